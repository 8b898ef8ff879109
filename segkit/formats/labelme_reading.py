"""Drawing a labelme file's shapes, with the pixels that labelme's own export gives them."""

import base64
import io
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from segkit.errors import DataError

BACKGROUND_NAME, IGNORE_NAME = "_background_", "__ignore__"  # labelme's conventions
_LINE_WIDTH, _POINT_RADIUS = 10, 5
_FARTHEST = 1e7


def shape_names(contents: dict[str, Any]) -> set[str]:
    return {str(shape["label"]) for shape in contents["shapes"]}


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


def draw_labelme(contents: dict[str, Any], size: tuple[int, int], values: Mapping[str, int], rest: int) -> np.ndarray:
    """Later shapes cover earlier ones. Pixels in none get the value `rest`."""
    canvas, shapes = Image.new("I", size[::-1]), contents["shapes"]
    for number, shape in enumerate(shapes, 1):
        _draw(canvas, shape, number)
    return np.array([rest, *(values[str(shape["label"])] for shape in shapes)])[np.asarray(canvas)]
