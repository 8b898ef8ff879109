"""Points and boxes as users give them, checked against an image."""

from typing import Any

import numpy as np

from segkit.errors import SegkitError
from segkit.io.windows import Window


def pixels_at(points: Any, which: str, shape: tuple[int, ...]) -> np.ndarray:
    """The (n, 2) pixels nearest to the points."""
    try:
        given = np.array(points, float, ndmin=2) if len(points) else np.empty((0, 2))
    except (TypeError, ValueError):
        given = np.empty(0)
    if given.ndim != 2 or given.shape[1] != 2:
        raise SegkitError(f"the points {which} must be (row, column) pairs, not {points!r:.60}")
    nearest = np.floor(given + 0.5)
    for row, column in given[~((nearest >= 0) & (nearest < shape)).all(axis=1)]:
        raise SegkitError(
            f"the point at row {row:g}, column {column:g} is outside the image's {shape[0]} rows and {shape[1]} columns"
        )
    return nearest.astype(np.intp)


def checked_box(box: Any, shape: tuple[int, ...]) -> Window:
    """The part of it that lies in the image."""
    try:
        window = Window(*(round(float(side)) for side in box)).overlap(Window.whole(shape))
    except (TypeError, ValueError, OverflowError):
        raise SegkitError(f"box must be four numbers (top, left, bottom, right), not {box!r:.60}") from None
    if not window.size:
        raise SegkitError(
            f"the box {tuple(box)} holds no pixel of the image's {shape[0]} rows and {shape[1]} columns: "
            "its order is top, left, bottom, right"
        )
    return window
