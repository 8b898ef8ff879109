"""The files in which exports of masks name their classes: CVAT's, labelme's and Roboflow's."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

from segkit.errors import DataError
from segkit.formats.names import tidy_name

Colour = tuple[int, int, int]


class ListedClass(NamedTuple):
    value: int  # in a grey mask
    name: str
    colour: Colour | None = None  # in a coloured one


def _colour(numbers: str) -> Colour:
    red, green, blue = map(int, re.split(r"[,\s]+", numbers.strip()))
    return red, green, blue


def _voc(lines: list[str]) -> list[ListedClass]:
    """Lines such as `leaf:48,112,32::`, which end with a class's parts and actions."""
    fields = [line.rsplit(":", 3) for line in lines if not line.startswith("#")]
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
    """A header, and then lines such as `1, leaf`."""
    return [ListedClass(int(value), name) for value, name in csv.reader(lines[1:], skipinitialspace=True)]


_READERS = {"labelmap.txt": _voc, "label_colors.txt": _camvid, "class_names.txt": _labelme, "_classes.csv": _roboflow}


def find_class_list(mask: Path) -> list[ListedClass]:
    """From the mask's own folder, or one of the two above it. Empty if there is none."""
    paths = (folder / name for folder in mask.absolute().parents[:3] for name in _READERS)
    if (path := next(filter(Path.is_file, paths), None)) is None:
        return []
    try:
        lines = [line.strip() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
        return [each._replace(name=tidy_name(each.name)) for each in _READERS[path.name](lines)]
    except (ValueError, csv.Error) as error:
        raise DataError(f"{path} should name the masks' classes, but cannot be read ({error})") from None
