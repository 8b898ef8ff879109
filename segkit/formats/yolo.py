"""YOLO's polygons: a line for each object, with its class from 0 and its points as shares of the image's sides."""

import json
from collections.abc import Iterable

from segkit._support.files import PathLike, write_text
from segkit.formats.shapes import FORMAT_VERSION, Shapes, one_ring
from segkit.io.notes import VERSION_KEY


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
