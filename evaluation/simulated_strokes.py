"""Strokes simulated from a human segmentation. They see only its shapes, never the photograph."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from skimage.draw import line
from skimage.graph import route_through_array

OBJECT, BACKGROUND = 1, 2
UNCOUNTED = 0
_BRUSH_RADIUS = 2
_LEAST_SHARE = 0.01  # of the image: smaller segments get no stroke, and are not scored
_BACKGROUND_STROKES, _BACKGROUND_LENGTH, _BACKGROUND_GAP = 3, 120, 12


class Task(NamedTuple):
    name: str
    image: np.ndarray
    seeds: np.ndarray
    truth: np.ndarray  # in the seeds' labels, or UNCOUNTED
    scored: tuple[int, ...]  # the labels whose IoU counts
    box: tuple[int, ...] | None = None


def _depth(area):
    """Each pixel's distance to the outside of the area, or to the image's edge."""
    return ndimage.distance_transform_edt(np.pad(area, 1))[1:-1, 1:-1]


def _brushed(rows, columns, area):
    path = np.zeros(area.shape, bool)
    path[rows, columns] = True
    return (ndimage.distance_transform_edt(~path) <= _BRUSH_RADIUS) & area


def _stroke_along(area, random):
    """From a random place well inside the area to a far one, keeping to the middle."""
    depth = _depth(area)
    pieces = ndimage.label(area)[0]
    inside = np.argwhere((depth >= depth.max() / 2) & (pieces == pieces.flat[depth.argmax()]))
    start = random.choice(inside)
    end = inside[np.linalg.norm(inside - start, axis=1).argmax()]
    path, _ = route_through_array(np.where(area, 1 / np.maximum(depth, 1), -1), start, end)
    return _brushed(*np.transpose(path), area)


def _straight_strokes(area, random):
    """A few short strokes, far from each other."""
    inside = np.argwhere(_depth(area) >= _BACKGROUND_GAP)
    strokes, starts = np.zeros(area.shape, bool), [random.choice(inside)]
    for _ in range(_BACKGROUND_STROKES):
        ends = random.permutation(inside[np.linalg.norm(inside - starts[-1], axis=1) <= _BACKGROUND_LENGTH])[:20]
        paths = [line(*starts[-1], *end) for end in ends]
        clear = [path for path in paths if area[path].all()] or [line(*starts[-1], *starts[-1])]
        strokes |= _brushed(*max(clear, key=lambda path: len(path[0])), area)
        tried = random.choice(inside, 10)
        starts.append(max(tried, key=lambda place: np.linalg.norm(starts - place, axis=1).min()))
    return strokes


def _shares_clear_of_edge(segments):
    """Each segment's share of the image, or 0 if it takes up over a tenth of the image's edge."""
    edge = np.concatenate([segments[0], segments[-1], segments[:, 0], segments[:, -1]])
    shares = np.bincount(segments.ravel()) / segments.size
    shares[np.bincount(edge, minlength=len(shares)) > 0.1 * len(edge)] = 0
    return shares


def _against_the_rest(name, image, area, random):
    if not 0.03 <= area.mean() <= 0.6 or _depth(~area).max() < _BACKGROUND_GAP:
        return None
    seeds = OBJECT * _stroke_along(area, random) + BACKGROUND * _straight_strokes(~area, random)
    return Task(name, image, seeds, np.where(area, OBJECT, BACKGROUND), (OBJECT,))


def one_object(name, image, segments, random):
    """The largest segment that keeps clear of the image's edge, against the rest. None if it is under 3% of it."""
    shares = _shares_clear_of_edge(segments)
    return _against_the_rest(name, image, (segments == shares.argmax()) & (shares.max() > 0), random)


def whole_thing(name, image, segments, random):
    """As `one_object`, with the other such segments that touch it: often a whole person, and not just the shirt."""
    shares = _shares_clear_of_edge(segments)
    things = ndimage.label(shares[segments] > 0)[0]
    return _against_the_rest(
        name, image, (things == things[segments == shares.argmax()].max(initial=0)) & (things > 0), random
    )


def boxed_thing(name, image, segments, random):
    """A `whole_thing` with a loose box round it, and one point on it."""
    task = whole_thing(name, image, segments, random)
    if task is None:
        return None
    seeds, places = np.zeros_like(task.seeds), np.argwhere(task.truth == OBJECT)
    seeds[tuple(random.choice(np.argwhere(task.seeds == OBJECT)))] = OBJECT
    box = *(places.min(axis=0) - random.integers(3, 20, 2)), *(places.max(axis=0) + random.integers(3, 20, 2))
    is_inside = box[0] <= 0 and box[1] <= 0 and box[2] >= seeds.shape[0] and box[3] >= seeds.shape[1]
    return None if is_inside else task._replace(seeds=seeds, box=box)


def pointed_thing(name, image, segments, random):
    """A `whole_thing` with one point on each of its strokes."""
    task = whole_thing(name, image, segments, random)
    if task is None:
        return None
    seeds, (strokes, count) = np.zeros_like(task.seeds), ndimage.label(task.seeds, np.ones((3, 3)))
    for stroke in range(1, count + 1):
        point = tuple(random.choice(np.argwhere(strokes == stroke)))
        seeds[point] = task.seeds[point]
    return task._replace(seeds=seeds)


def flat_colours(name, image, segments, random):
    """In place of the photograph, its segments in two noisy colours. One point marks each colour, wherever it is."""
    truth = random.integers(OBJECT, BACKGROUND + 1, segments.max() + 1)[segments]
    colours, seeds = random.uniform(0, 255, (BACKGROUND + 1, 3)), np.zeros_like(truth)
    if not 0.05 < (truth == OBJECT).mean() < 0.95:
        return None
    for label in (OBJECT, BACKGROUND):
        seeds.flat[_depth(truth == label).argmax()] = label
    picture = (colours[truth] + random.normal(0, 4, image.shape)).clip(0, 255).astype(np.uint8)
    return Task(name, picture, seeds, truth, (OBJECT, BACKGROUND))


def every_segment(name, image, segments, random):
    """One stroke in each segment. None if there is only one."""
    labels = np.flatnonzero(np.bincount(segments.ravel()) >= _LEAST_SHARE * segments.size)
    if len(labels) < 2:
        return None
    seeds = sum(label * _stroke_along(segments == label, random) for label in labels)
    return Task(name, image, seeds, np.where(np.isin(segments, labels), segments, UNCOUNTED), tuple(labels))
