"""What the user marked: strokes, points and a box, checked and brought to one form."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from segkit._support import checks
from segkit.errors import ImageError, SegkitError
from segkit.io.rasters.named_axes import rows_first
from segkit.io.windows import Window
from segkit.methods.clicks.places import checked_box, pixels_at

UNMARKED = 0
_LARGEST_LABEL = 2**63 - 1


class Marks(NamedTuple):
    """The marked pixels. Indices are into `labels`."""

    labels: np.ndarray  # ascending
    pixels: np.ndarray  # indices into the flattened image
    indices: np.ndarray  # the index of each of those pixels' labels
    outside: np.ndarray | None  # (H, W), true outside the box
    background: int  # the place of the label that lies outside the box or round the objects, if there is one
    box: Window | None
    points: dict[int, np.ndarray]  # each label's (n, 2) pixels, in the order given. They are among `pixels` too.
    is_alone: bool  # whether there is only a box, or only one label, so that nothing marks where the object ends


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


def _checked_points(points: Any, shape: tuple[int, ...]) -> dict[int, np.ndarray]:
    if not isinstance(points, Mapping):
        raise SegkitError("points must map each label to its (row, column) pairs, as in {1: [(20, 30)], 2: [(5, 5)]}")
    return {
        checks.whole_number("a point's label", label, 0, _LARGEST_LABEL): pixels_at(own, f"of label {label}", shape)
        for label, own in points.items()
    }


def _marked(seeds: np.ndarray, points: dict[int, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The marked pixels' indices in the flattened image, and their labels. Only a point can have the label 0."""
    is_marked, seeds = seeds != UNMARKED, seeds.astype(np.int64) if points else seeds
    for label, own in points.items():
        for row, column in own:
            if is_marked[row, column] and seeds[row, column] != label:
                raise SegkitError(f"row {row}, column {column} is marked as both {seeds[row, column]} and {label}")
            seeds[row, column], is_marked[row, column] = label, True
    return np.flatnonzero(is_marked), seeds[is_marked].astype(np.int64)


def _commonest(values: np.ndarray) -> int:
    labels, counts = np.unique(values, return_counts=True)
    return int(labels[counts.argmax()])


def gather_marks(
    shape: tuple[int, ...], seeds: Any, points: Any, box: Any, background: int | None, *, has_model: bool = False
) -> Marks:
    strokes = np.zeros(shape, np.uint8) if seeds is None else _checked_seeds(seeds, shape)
    points = {} if points is None else _checked_points(points, shape)
    pixels, values = _marked(strokes, points)
    if not len(pixels) and box is None:
        raise SegkitError("there are no strokes or points, and no box: mark an object, with a label other than 0")
    if box is None and background is not None and not has_model:
        raise SegkitError("background is the label outside the box, so it needs a box")

    labels, outside = np.unique(values), None
    box = None if box is None else checked_box(box, shape)
    if box and box.shape != shape:
        outside = np.ones(shape, bool)
        outside[box.slices] = False
        if background is None and len(labels) > 1 and len(beyond := values[outside.ravel()[pixels]]):
            background = _commonest(beyond)
    background = checks.whole_number("background", background or UNMARKED, -_LARGEST_LABEL, _LARGEST_LABEL)

    is_box_alone = box is not None and (labels == background).all()
    is_alone = is_box_alone or (len(labels) == 1 and outside is None)
    if is_box_alone:
        labels = np.array([2 if background == 1 else 1])
    elif (labels == background).all():
        raise SegkitError(f"only the background ({background}) is marked: mark an object with another label")
    elif is_alone and strokes.any() and not has_model:
        raise SegkitError(
            f"only one label ({labels[0]}) is marked: mark the background with a second, or give a box round the object"
        )
    if is_alone or has_model or outside is not None:
        labels = np.union1d(labels, [background])
    indices, background = np.searchsorted(labels, values), int(np.searchsorted(labels, background))
    return Marks(labels, pixels, indices, outside, background, box, points, is_alone)
