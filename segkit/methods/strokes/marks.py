"""What the user marked: strokes, points and a box, checked and brought to one form."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from segkit._support import checks
from segkit.errors import ImageError, SegkitError
from segkit.io.rasters.named_axes import rows_first
from segkit.io.windows import Window

UNMARKED = 0
_LARGEST_LABEL = 2**63 - 1


class Marks(NamedTuple):
    """The marked pixels. Indices are into `labels`."""

    labels: np.ndarray  # ascending
    pixels: np.ndarray  # indices into the flattened image
    indices: np.ndarray  # the index of each of those pixels' labels
    outside: np.ndarray | None  # (H, W), true outside the box
    background: int  # the place of the label that lies outside the box, if there is one


def _checked_seeds(seeds: Any, shape: tuple[int, ...]) -> np.ndarray:
    if isinstance(seeds, str) or hasattr(seeds, "__fspath__"):
        raise ImageError(f"expected seeds, not the path {seeds}: read it with segkit.read_labels")
    try:
        seeds = np.asarray(rows_first(seeds))
    except ValueError:
        raise ImageError("the seeds are not a rectangular array") from None
    if seeds.shape != shape:
        hint = ", so one is transposed or turned" if seeds.shape == shape[::-1] else ""
        hint = ": give one label a pixel, as segkit.read_labels does" if seeds.shape[:-1] == shape else hint
        raise ImageError(f"the seeds have shape {seeds.shape} but the image has shape {shape}{hint}")
    if seeds.dtype.kind in "iu":
        return seeds
    is_whole = seeds.dtype.kind == "f" and (np.abs(seeds) < _LARGEST_LABEL).all() and (seeds == np.rint(seeds)).all()
    if seeds.dtype != bool and not is_whole:
        raise ImageError(f"the seeds must be whole numbers, but these are other {seeds.dtype} values")
    return seeds.astype(np.int64)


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


def _with_points(seeds: np.ndarray, points: Any) -> np.ndarray:
    if not isinstance(points, Mapping):
        raise SegkitError("points must map each label to its (row, column) pairs, as in {1: [(20, 30)], 2: [(5, 5)]}")
    seeds = seeds.astype(np.int64)
    for label, own in points.items():
        checks.whole_number("a point's label", label, 1, _LARGEST_LABEL)
        for row, column in pixels_at(own, f"of label {label}", seeds.shape):
            if seeds[row, column] not in (UNMARKED, label):
                raise SegkitError(f"row {row}, column {column} is marked as both {seeds[row, column]} and {label}")
            seeds[row, column] = label
    return seeds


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


def _outside(box: Any, shape: tuple[int, ...]) -> np.ndarray:
    outside = np.ones(shape, bool)
    outside[checked_box(box, shape).slices] = False
    return outside


def _commonest(values: np.ndarray) -> int:
    labels, counts = np.unique(values, return_counts=True)
    return int(labels[counts.argmax()])


def gather_marks(shape: tuple[int, ...], seeds: Any, points: Any, box: Any, background: int | None) -> Marks:
    seeds = np.zeros(shape, np.uint8) if seeds is None else _checked_seeds(seeds, shape)
    if points is not None:
        seeds = _with_points(seeds, points)
    pixels = np.flatnonzero(seeds != UNMARKED)
    values = seeds.ravel()[pixels].astype(np.int64)
    if not len(pixels):
        raise SegkitError("there are no strokes or points: mark at least two labels, with values other than 0")
    if box is None and background is not None:
        raise SegkitError("background is the label outside the box, so it needs a box")

    labels = np.unique(values)
    outside = None if box is None else _outside(box, shape)
    if outside is not None and outside.any():
        if background is None:
            beyond = values[outside.ravel()[pixels]]
            background = _commonest(beyond) if len(beyond) and len(labels) > 1 else UNMARKED
        labels = np.union1d(labels, [checks.whole_number("background", background, -_LARGEST_LABEL, _LARGEST_LABEL)])
    else:
        outside = None
    if len(labels) == 1:
        raise SegkitError(
            f"only one label ({labels[0]}) is marked: mark the background with a second, or give a box round the object"
        )
    return Marks(
        labels, pixels, np.searchsorted(labels, values), outside, int(np.searchsorted(labels, background or 0))
    )
