"""labelme's format. Its polygons cannot have holes, so a part with any is one of its mask shapes.

Shapes that are read get the pixels that labelme's own export gives them.
"""

import base64
import io
import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from segkit._support.files import PathLike
from segkit.errors import DataError
from segkit.formats.annotated import NO_PIXELS, AnnotatedImage, AnnotationFile, Patch, Shape, Size, box_of, polygon
from segkit.formats.names import tidy_name
from segkit.formats.shapes import (
    Polygon,
    Ring,
    Shapes,
    json_with_keys,
    write_marked_json,
)
from segkit.io.writing import png_bytes

_LABELME_VERSION = "5.4.0"  # older releases have no mask shapes
_INSET = 0.01
BACKGROUND_NAME = "_background_"  # labelme's name for the pixels in no shape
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


def _outline(rings: Polygon, shapes: Shapes) -> dict[str, Any]:
    if len(rings) == 1:
        points = _inset_corners(rings[0]) if shapes.is_exact else rings[0][:-1]
        return {"shape_type": "polygon", "points": points, "mask": None}
    window, mask = shapes.pixels_in(rings)
    first_and_last_pixel = [[window.left, window.top], [window.right - 1, window.bottom - 1]]
    return {"shape_type": "mask", "points": first_and_last_pixel, "mask": _embedded(mask.astype(np.uint8))}


def write_labelme(path: PathLike, shapes: Shapes, image_path: str, pixels: np.ndarray | None) -> None:
    """One shape for each part. The parts of a label share a group. 8-bit `pixels` are kept in the file."""
    drawn = [
        {
            "label": shapes.class_name(label) or str(label),
            "group_id": label if len(polygons) > 1 else None,
            "description": "",
            "flags": {},
            **_outline(rings, shapes),
        }
        for label, polygons in shapes.polygons.items()
        for rings in polygons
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


def _stored_mask(shape: dict[str, Any], size: Size) -> Image.Image:
    with Image.open(io.BytesIO(base64.b64decode(shape["mask"])), formats=["PNG"]) as stored:
        if stored.height > 2 * size[0] or stored.width > 2 * size[1]:
            raise DataError("a mask shape is far larger than its image")
        return Image.fromarray(np.asarray(stored.convert("L")) > 0)


def _circles(centres: np.ndarray, radius: float, size: Size) -> Patch:
    window = box_of(centres, size, radius + 2)
    if radius > sum(size):  # Pillow would trace all of its rim, however little of that is in the image
        rows, columns = np.ogrid[window.slices]
        return Patch(window, np.hypot(columns - centres[0, 0], rows - centres[0, 1]) <= radius)
    canvas = Image.new("1", window.shape[::-1])
    for x, y in centres:
        corners = np.trunc([x - radius, y - radius, x + radius, y + radius]) - (window.left, window.top) * 2
        ImageDraw.Draw(canvas).ellipse(corners.tolist(), fill=1, outline=1)
    return Patch(window, np.asarray(canvas) > 0)


def _pixels(shape: dict[str, Any], kind: str, points: np.ndarray, size: Size) -> Patch:
    if not len(points):
        return NO_PIXELS
    if not (np.abs(points) < _FARTHEST).all():
        raise DataError(f"a point of {shape['label']!r} is far outside the image")
    if kind == "circle":
        return _circles(points[:1], math.dist(*points), size)
    if kind in ("point", "points"):
        return _circles(points, _POINT_RADIUS, size)
    mask = _stored_mask(shape, size) if kind == "mask" else None
    window = box_of(np.array([points[0], points[0] + mask.size]) if mask else points, size, _LINE_WIDTH)
    canvas = Image.new("1", window.shape[::-1])
    pen, moved = ImageDraw.Draw(canvas), (np.trunc(points) - (window.left, window.top)).astype(int)
    if kind in ("polygon", "oriented_rectangle"):
        pen.polygon(moved.ravel().tolist(), fill=1, outline=1)
    elif kind == "rectangle":
        pen.rectangle([*moved.min(axis=0).tolist(), *moved.max(axis=0).tolist()], fill=1, outline=1)
    elif kind in ("line", "linestrip"):
        pen.line(moved.ravel().tolist(), fill=1, width=_LINE_WIDTH)
    elif mask:
        canvas.paste(1, tuple(moved[0].tolist()), mask)
    else:
        raise DataError(f"a shape is of the unknown type {kind!r:.40}")
    return Patch(window, np.asarray(canvas) > 0)


def _shape(shape: dict[str, Any]) -> Shape:
    name, kind = tidy_name(shape["label"]), shape.get("shape_type") or "polygon"
    if kind == "polygon" and (checked := polygon(name, [shape["points"]])).fault:
        return checked
    points = np.array(shape["points"], float).reshape(-1, 2)
    return Shape(name, partial(_pixels, shape, kind, points), shape.get("group_id"))


def read_labelme(path: Path) -> AnnotationFile | None:
    if (contents := json_with_keys(path, "shapes", "imagePath")) is None:
        return None
    height, width = contents.get("imageHeight"), contents.get("imageWidth")  # early releases left them out
    size = (int(height), int(width)) if height and width else None
    image = AnnotatedImage(list(map(_shape, contents["shapes"])), size)
    return AnnotationFile({str(contents["imagePath"]): image}, is_layered=True, is_named_after_image=True)
