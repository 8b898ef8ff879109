"""From marks of many labels to the clicks for each label's object. A stroke counts as a few clicks along it."""

from itertools import chain, zip_longest

import numpy as np
from scipy import ndimage

from segkit.errors import SegkitError
from segkit.methods.clicks.view import Clicks
from segkit.methods.strokes.marks import Marks
from segkit.regions.components import split_into_components

_CLICKS_ON_A_STROKE = 5
_LEAST_GAP = 1 / 16  # between them, of the image's longer side
_MOST_STROKES = 5000  # more come only from a mistake


def _along(pixels: np.ndarray, least_gap: float) -> list[np.ndarray]:
    """First the stroke's middle pixel, and then each time the one farthest from those."""
    chosen = [pixels[np.linalg.norm(pixels - pixels.mean(axis=0), axis=1).argmin()]]
    gaps = np.linalg.norm(pixels - chosen[0], axis=1)
    while len(chosen) < _CLICKS_ON_A_STROKE and gaps.max() >= least_gap:
        chosen.append(pixels[gaps.argmax()])
        gaps = np.minimum(gaps, np.linalg.norm(pixels - chosen[-1], axis=1))
    return chosen


def _stroke_clicks(marks: Marks, valid: np.ndarray) -> list[list[np.ndarray]]:
    """For each label. Its strokes take turns, the largest first."""
    indices = np.full(valid.shape, -1, np.int32)
    indices.ravel()[marks.pixels] = marks.indices
    for points in marks.points.values():
        indices[tuple(points.T)] = -1
    numbers, count = split_into_components(indices, (indices >= 0) & valid, 8)
    if count > _MOST_STROKES:
        raise SegkitError(f"the seeds hold {count:,} strokes: were they saved with the photograph, or as a JPEG?")
    strokes = map(np.column_stack, ndimage.value_indices(numbers, ignore_value=0).values())
    by_label: list[list[list[np.ndarray]]] = [[] for _ in marks.labels]
    for pixels in sorted(strokes, key=len, reverse=True):
        by_label[indices[tuple(pixels[0])]].append(_along(pixels, _LEAST_GAP * max(valid.shape)))
    return [[each for each in chain(*zip_longest(*own)) if each is not None] for own in by_label]


def clicks_of(marks: Marks, valid: np.ndarray) -> dict[int, Clicks]:
    """By the index of each label but the background. All the other labels' marks are outside its object."""
    has_strokes = len(marks.pixels) > len({tuple(point) for point in chain(*marks.points.values())})
    on_strokes = _stroke_clicks(marks, valid) if has_strokes else [[] for _ in marks.labels]
    given = [
        np.array([*marks.points.get(label, ()), *own], np.intp).reshape(-1, 2)
        for label, own in zip(marks.labels.tolist(), on_strokes, strict=True)
    ]
    points, owners = np.vstack(given), np.repeat(np.arange(len(given)), [*map(len, given)])
    is_shown = valid[tuple(points.T)]
    box = marks.box if len(marks.labels) == 2 else None  # round several objects, it only limits them
    clicks = {}
    for index in range(len(marks.labels)):
        inside = points[is_shown & (owners == index)]
        if index != marks.background and (len(inside) or box):
            clicks[index] = Clicks(inside, points[is_shown & (owners != index)], box)
    if not clicks:
        raise SegkitError("every stroke and point of an object lies on a pixel that is transparent or masked out")
    return clicks
