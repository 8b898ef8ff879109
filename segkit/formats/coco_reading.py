"""Drawing COCO's annotations: polygons, and masks that are run-length encoded (RLE)."""

import math
from typing import Any

import numpy as np

from segkit.errors import DataError

_LONGEST_NUMBER = 40  # bits


def _runs_in(text: str) -> list[int]:
    """Each letter holds five bits of a signed number, lowest first, and a sixth that says whether more follow."""
    runs: list[int] = []
    number = n_bits = 0
    for letter in text:
        continues, bits = divmod(ord(letter) - ord("0"), 32)
        number, n_bits = number | bits << n_bits, n_bits + 5
        if continues not in (0, 1) or n_bits > _LONGEST_NUMBER:
            raise DataError("an RLE mask's text is garbled")
        if not continues:
            number -= (bits >= 16) << n_bits
            runs.append(number + runs[-2] if len(runs) > 2 else number)  # later runs are stored as differences
            number = n_bits = 0
    return runs


def _decoded(rle: dict[str, Any], size: tuple[int, int]) -> np.ndarray:
    """Runs of outside and inside take turns, down each column."""
    runs = np.array(_runs_in(rle["counts"]) if isinstance(rle["counts"], str) else rle["counts"], np.int64)
    if tuple(rle["size"]) != size or (runs < 0).any() or sum(runs.tolist()) != math.prod(size):
        raise DataError(f"an RLE mask does not cover its image's {size[1]} x {size[0]} pixels")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(size, order="F")


def _fill(mask: np.ndarray, coordinates: list[float]) -> None:
    """Add the pixels whose centres are inside the polygon x0, y0, x1, y1, ..."""
    xs, ys = np.array(coordinates, float).reshape(-1, 2).T - 0.5
    if not np.isfinite([xs, ys]).all():
        raise DataError("a polygon has a point that is not a number")
    if len(xs) < 3:
        return
    height, width = mask.shape
    first_rows = np.ceil(ys).clip(0, height).astype(int)
    top, bottom = first_rows.min(), first_rows.max()
    switches = np.zeros((bottom - top, width + 1), bool)
    for end in range(len(xs)):
        start = end - 1
        rows = np.arange(*sorted((first_rows[start], first_rows[end])))
        if len(rows):
            crossings = xs[start] + (rows - ys[start]) * (xs[end] - xs[start]) / (ys[end] - ys[start])
            switches[rows - top, np.ceil(crossings).clip(0, width).astype(int)] ^= True
    mask[top:bottom] |= np.logical_xor.accumulate(switches[:, :-1], axis=1)


def _pixels_of(annotation: dict[str, Any], size: tuple[int, int]) -> np.ndarray:
    """Indices into the flattened image."""
    outline = annotation.get("segmentation")
    if isinstance(outline, dict):
        return np.flatnonzero(_decoded(outline, size))
    mask = np.zeros(size, bool)
    for polygon in outline or ():
        _fill(mask, polygon)
    return np.flatnonzero(mask)


def draw_coco(annotations: list[dict[str, Any]], size: tuple[int, int], rest: int) -> np.ndarray:
    """Each pixel's category. COCO has no order, so smaller objects cover larger ones. Pixels in none get `rest`."""
    labels = np.full(size, rest)
    objects = [(_pixels_of(annotation, size), int(annotation["category_id"])) for annotation in annotations]
    for pixels, category in sorted(objects, key=lambda each: -len(each[0])):
        labels.ravel()[pixels] = category
    return labels
