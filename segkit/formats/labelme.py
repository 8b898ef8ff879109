"""labelme's format. Its polygons cannot have holes, so a part with any is one of its mask shapes.

Shapes that are read get the pixels that labelme's own export gives them.
"""

import base64
import io
import math
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from segkit._support.files import PathLike
from segkit.errors import DataError
from segkit.formats.filling import filled_box
from segkit.formats.shapes import (
    AnnotatedImage,
    AnnotationFile,
    Polygon,
    Ring,
    Shapes,
    json_with_keys,
    write_marked_json,
)
from segkit.io.writing import png_bytes

_LABELME_VERSION = "5.4.0"  # older releases have no mask shapes
_INSET = 0.01
BACKGROUND_NAME, IGNORE_NAME = "_background_", "__ignore__"  # labelme's conventions
_LINE_WIDTH, _POINT_RADIUS = 10, 5
_FARTHEST = 1e7


def _embedded(pixels: np.ndarray) -> str:
    return base64.b64encode(png_bytes(pixels)).decode("ascii")


def _inset_corners(ring: Ring) -> list[list[float]]:
    """An exact ring's corners, with its right and bottom sides moved a hair inwards.

    labelme fills every pixel that an outline touches, which would otherwise add a row and a column to each shape.
    """
    corners = []
    for (x0, y0), (x, y), (x1, y1) in zip([ring[-2], *ring], ring, ring[1:], strict=False):
        if x0 != x1 and y0 != y1:
            is_right_side, is_bottom_side = y1 > y0, x1 < x0
            corners.append([x - _INSET if is_right_side else x, y - _INSET if is_bottom_side else y])
    return corners


def _outline(polygon: Polygon, is_exact: bool) -> dict[str, Any]:
    if len(polygon) == 1:
        points = _inset_corners(polygon[0]) if is_exact else polygon[0][:-1]
        return {"shape_type": "polygon", "points": points, "mask": None}
    left, top, mask = filled_box(polygon)
    first_and_last_pixel = [[left, top], [left + mask.shape[1] - 1, top + mask.shape[0] - 1]]
    return {"shape_type": "mask", "points": first_and_last_pixel, "mask": _embedded(mask.astype(np.uint8))}


def write_labelme(path: PathLike, shapes: Shapes, image_path: str, pixels: np.ndarray | None) -> None:
    """One shape for each part. The parts of a label share a group. 8-bit `pixels` are kept in the file."""
    drawn = [
        {
            "label": shapes.class_name(label) or str(label),
            "group_id": label if len(polygons) > 1 else None,
            "description": "",
            "flags": {},
            **_outline(polygon, shapes.is_exact),
        }
        for label, polygons in shapes.polygons.items()
        for polygon in polygons
    ]
    contents: dict[str, Any] = {
        "version": _LABELME_VERSION,
        "flags": {},
        "shapes": drawn,
        "imagePath": image_path,
        "imageData": None if pixels is None else _embedded(pixels),
        "imageHeight": shapes.height,
        "imageWidth": shapes.width,
    }
    write_marked_json(path, contents)


def _paste_mask(canvas: Image.Image, shape: dict[str, Any], corner: tuple[float, float], ink: int) -> None:
    with Image.open(io.BytesIO(base64.b64decode(shape["mask"])), formats=["PNG"]) as stored:
        if stored.width > 2 * canvas.width or stored.height > 2 * canvas.height:
            raise DataError("a mask shape is far larger than its image")
        mask = Image.fromarray(np.asarray(stored.convert("L")) > 0)
    canvas.paste(ink, (int(corner[0]), int(corner[1])), mask)


def _draw(canvas: Image.Image, shape: dict[str, Any], ink: int) -> None:
    kind, points = shape.get("shape_type") or "polygon", [(float(x), float(y)) for x, y in shape["points"]]
    if not (np.abs(points) < _FARTHEST).all():
        raise DataError(f"a point of {shape['label']!r} is far outside the image")
    pen = ImageDraw.Draw(canvas)
    if kind in ("polygon", "oriented_rectangle"):
        pen.polygon(points, fill=ink, outline=ink)
    elif kind == "rectangle":
        xs, ys = zip(*points, strict=True)
        pen.rectangle((min(xs), min(ys), max(xs), max(ys)), fill=ink, outline=ink)
    elif kind in ("line", "linestrip"):
        pen.line(points, fill=ink, width=_LINE_WIDTH)
    elif kind in ("circle", "point", "points"):
        radius = math.dist(*points) if kind == "circle" else _POINT_RADIUS
        for x, y in points[:1] if kind == "circle" else points:
            pen.ellipse((x - radius, y - radius, x + radius, y + radius), fill=ink, outline=ink)
    elif kind == "mask":
        _paste_mask(canvas, shape, points[0], ink)
    else:
        raise DataError(f"a shape is of the unknown type {kind!r:.40}")


def _draw_shapes(shapes: list[dict[str, Any]], size: tuple[int, int]) -> np.ndarray:
    """Each pixel's shape, from 1. Later shapes cover earlier ones."""
    canvas = Image.new("I", size[::-1])
    for number, shape in enumerate(shapes, 1):
        _draw(canvas, shape, number)
    return np.asarray(canvas)


def _draw_all(shapes: list[dict[str, Any]], size: tuple[int, int], values: Mapping[str, int], rest: int) -> np.ndarray:
    """Pixels in no shape get the value `rest`."""
    return np.array([rest, *(values[str(shape["label"])] for shape in shapes)])[_draw_shapes(shapes, size)]


def _number_objects(shapes: list[dict[str, Any]], size: tuple[int, int]) -> np.ndarray:
    """Shapes that share a label and a group are one object."""
    groups: dict[Any, int] = {}
    numbers = [
        number if shape.get("group_id") is None else groups.setdefault((shape["label"], shape["group_id"]), number)
        for number, shape in enumerate(shapes, 1)
    ]
    return np.array([0, *numbers])[_draw_shapes(shapes, size)]


def read_labelme(path: Path) -> AnnotationFile | None:
    if (contents := json_with_keys(path, "shapes", "imagePath")) is None:
        return None
    shapes, size = contents["shapes"], (int(contents["imageHeight"]), int(contents["imageWidth"]))
    image = AnnotatedImage(size, partial(_draw_all, shapes, size), partial(_number_objects, shapes, size))
    return AnnotationFile({str(contents["imagePath"]): image}, {str(shape["label"]) for shape in shapes})
