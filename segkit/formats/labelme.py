"""labelme's format. Its polygons cannot have holes, so a part with any is one of its mask shapes."""

import base64
import os
from pathlib import Path
from typing import Any

import numpy as np

from segkit._support.files import PathLike
from segkit.formats.filling import filled_box
from segkit.formats.shapes import Polygon, Ring, Shapes, write_marked_json
from segkit.io.writing import png_bytes

_LABELME_VERSION = "5.4.0"  # older releases have no mask shapes
_INSET = 0.01


def link_to(image: PathLike, annotation: PathLike) -> str:
    """The image's path as labelme follows it: from the annotation's folder."""
    target = Path(os.path.realpath(Path(image).parent), Path(image).name)
    try:
        return Path(os.path.relpath(target, os.path.realpath(Path(annotation).parent))).as_posix()
    except ValueError:  # they are on different drives
        return target.as_posix()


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
            "label": str(label) if shapes.class_names is None else shapes.class_names[label],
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
