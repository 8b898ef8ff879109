"""YOLO's polygons: a line for each object, with its class from 0 and its points as shares of the image's sides."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from segkit._support.files import PathLike, write_text
from segkit.errors import DataError
from segkit.formats.annotated import AnnotatedImage, AnnotationFile, Shape, bare_box, corners_of, polygon
from segkit.formats.names import tidy_name
from segkit.formats.shapes import FORMAT_VERSION, Shapes, one_ring
from segkit.io.notes import VERSION_KEY

_FIRST_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*\d+(\.0)?([ \t]+-?[01]?(\.\d+|(?<=\d))(e-\d+)?){4}")
_NAME_LISTS = ("classes.txt", "obj.names")  # Label Studio's and Darknet's, with a name on each line


def write_yolo(path: PathLike, shapes: Shapes) -> None:
    index_of, lines = {value: index for index, value in enumerate(shapes.class_names or ())}, []
    for label, polygons in shapes.polygons.items():
        ring = one_ring([ring for polygon in polygons for ring in polygon])
        points = " ".join(f"{x / shapes.width:.7f} {y / shapes.height:.7f}" for x, y in ring[:-1])
        lines.append(f"{index_of[shapes.class_value(label)]} {points}\n")
    write_text(path, "".join(lines))


def write_yolo_names(path: PathLike, names: Iterable[str]) -> None:
    """The part of a data set's YAML file that names the classes. JSON's strings are YAML's too."""
    entries = "".join(f"  {index}: {json.dumps(name, ensure_ascii=False)}\n" for index, name in enumerate(names))
    write_text(path, f"# {VERSION_KEY}: {FORMAT_VERSION}\nnames:\n{entries}")


@lru_cache(maxsize=8)
def _names_in(path: Path, stamp: int) -> dict[int, str]:
    import yaml

    text = path.read_text("utf-8-sig")
    if path.name in _NAME_LISTS:
        return dict(enumerate(map(tidy_name, text.strip().splitlines())))
    try:
        contents = yaml.load(text, yaml.BaseLoader)  # which leaves a name such as "no" as text
    except yaml.YAMLError as error:
        raise DataError(f"{path}, which may name its classes, is not YAML ({error})") from None
    names = contents.get("names", ()) if isinstance(contents, dict) else ()
    entries = names.items() if isinstance(names, dict) else enumerate(names)
    return {int(index): tidy_name(name) for index, name in entries}


@lru_cache(maxsize=8)
def _name_files(folder: Path, stamp: int) -> list[Path]:
    return [*sorted(folder.glob("*.y*ml")), *filter(Path.is_file, map(folder.joinpath, _NAME_LISTS))]


def _class_names(path: Path) -> dict[int, str]:
    """From the nearest list, which lies two folders above `labels/train`."""
    files = (file for folder in path.parents[:3] for file in _name_files(folder, folder.stat().st_mtime_ns))
    return next(filter(None, (_names_in(file, file.stat().st_mtime_ns) for file in files)), {})


def _shape(name: str, numbers: list[float]) -> Shape:
    if len(numbers) != 4:
        return polygon(name, [numbers], in_shares=True)
    x, y, width, height = numbers
    return bare_box(corners_of(x - width / 2, y - height / 2, x + width / 2, y + height / 2), in_shares=True)


def read_yolo(path: Path) -> AnnotationFile | None:
    """Classes count from 1 here, so that the background is 0."""
    content = path.read_bytes()
    is_empty_label = not content.strip() and "labels" in path.parts[-3:-1]
    if not is_empty_label and not _FIRST_LINE.match(content):
        return None
    lines = [list(map(float, line.split())) for line in content.decode("utf-8-sig").splitlines() if line.strip()]
    listed = _class_names(path)
    if unlisted := [int(index) for index, *_ in lines if listed and index not in listed]:
        raise DataError(f"it has the class {unlisted[0]}, but the data set's list names only {len(listed)} from 0")
    names = listed or {int(index): f"class {int(index)}" for index, *_ in lines}
    image = AnnotatedImage([_shape(names[int(index)], numbers) for index, *numbers in lines])
    categories = {index + 1: name for index, name in names.items()}
    return AnnotationFile({path.name: image}, categories, is_named_after_image=True)
