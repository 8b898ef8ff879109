"""The files in which exports of masks name their classes: CVAT's, labelme's and Roboflow's."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

from segkit.errors import DataError
from segkit.formats.names import tidy_name
from segkit.io.smoothed import Colour


class ListedClass(NamedTuple):
    value: int  # in a grey mask
    name: str
    colour: Colour | None = None  # in a coloured one


def _colour(numbers: str) -> Colour:
    if not (match := re.fullmatch(r"(\d+)[,\s]+(\d+)[,\s]+(\d+)", numbers.strip())):
        raise DataError(f"{numbers!r} is not a colour's red, green and blue")
    red, green, blue = map(int, match.groups())
    return red, green, blue


def _voc(lines: list[str]) -> list[ListedClass]:
    """Lines such as `leaf:48,112,32::`, which end with a class's parts and actions."""
    fields = [line.rsplit(":", 3) for line in lines if not line.startswith("#")]
    if lone := next((each for each in fields if len(each) == 1), None):
        raise DataError(f"{lone[0]!r} is not a line such as leaf:48,112,32::")
    return [
        ListedClass(value, name, _colour(colour) if colour else None) for value, (name, colour, *_) in enumerate(fields)
    ]


def _camvid(lines: list[str]) -> list[ListedClass]:
    """Lines such as `48 112 32 leaf`."""
    fields = [line.split(maxsplit=3) for line in lines]
    return [ListedClass(value, name, _colour(" ".join(colour))) for value, (*colour, name) in enumerate(fields)]


def _labelme(lines: list[str]) -> list[ListedClass]:
    return [ListedClass(value, name) for value, name in enumerate(lines)]


def _roboflow(lines: list[str]) -> list[ListedClass]:
    """The header `Pixel Value, Class`, and then lines such as `1, leaf`, with the separator of any spreadsheet."""
    separator = max(";\t|,", key=lambda each: sum(each in line for line in lines))
    rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)]
    value_column, name_column, width, has_header = 0, 1, 2, False
    classes: dict[int, str] = {}
    for row in filter(any, rows):
        titles = [re.sub("[^a-z]", "", cell.lower()) for cell in row]
        value, name = ("".join(row[column : column + 1]) for column in (value_column, name_column))
        if "pixelvalue" in titles and "class" in titles:
            value_column, name_column, width = titles.index("pixelvalue"), titles.index("class"), len(row)
            has_header = True
        elif (number := re.fullmatch(r"(-?\d+)([.,]0+)?", value)) and name and not any(row[width:]):
            if classes.setdefault(int(number[1]), name) != name:
                raise DataError(f"{value} is both {classes[int(number[1])]!r} and {name!r}")
        elif has_header or classes or number:  # above them there may be a title
            raise DataError(f"{separator.join(row)!r} is not a pixel value and a class")
    if not classes:
        raise DataError("it has no line with a pixel value and a class, such as 1, leaf")
    return [ListedClass(*each) for each in classes.items()]


_READERS = {"labelmap.txt": _voc, "label_colors.txt": _camvid, "class_names.txt": _labelme, "_classes.csv": _roboflow}


def find_class_list(mask: Path) -> list[ListedClass]:
    """From the mask's own folder, or one of the two above it. Empty if there is none."""
    paths = (folder / name for folder in mask.absolute().parents[:3] for name in _READERS)
    if (path := next(filter(Path.is_file, paths), None)) is None:
        return []
    try:
        lines = [line.strip(" ") for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
        return [each._replace(name=tidy_name(each.name)) for each in _READERS[path.name](lines)]
    except UnicodeDecodeError:
        raise DataError(f"{path} should name the masks' classes, but is not UTF-8 text: save it as that") from None
    except (DataError, csv.Error) as error:
        raise DataError(f"{path} should name the masks' classes, but cannot be read: {error}") from None
