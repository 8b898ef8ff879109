"""What a label image's objects are. Measuring, scoring and training all go by this one rule.

A *component* is connected pixels of one value, where touching at a corner is enough. If most values have several
components, as in a mask or a class map, each component is an object. Otherwise the values number the objects.
"""

from typing import NamedTuple

import numpy as np
import scipy

from segkit.errors import warn
from segkit.io.smoothed import is_flat, is_smoothed, lies_between, unsmoothed
from segkit.regions.background import find_background
from segkit.regions.components import split_into_components
from segkit.regions.nearest import filled_from_nearest

_CRUMB_SHARE = 0.05  # of its value's largest component. A smaller one may be a slip of the brush.


class Numbered(NamedTuple):
    numbers: np.ndarray  # each pixel's object, from 1, and 0 for none
    values: np.ndarray  # each object's value in the label image


def by_value(labels: np.ndarray, inside: np.ndarray) -> Numbered:
    """An object for each value, wherever its pixels lie."""
    values, indices = np.unique(labels[inside], return_inverse=True)
    numbers = np.zeros(labels.shape, np.int32)
    numbers[inside] = indices + 1
    return Numbered(numbers, values)


def by_component(labels: np.ndarray, inside: np.ndarray) -> Numbered:
    """An object for each component, in reading order."""
    numbers, count = split_into_components(labels, np.ascontiguousarray(inside), 8)
    values = np.zeros(count + 1, labels.dtype)
    values[numbers] = labels
    return Numbered(numbers, values[1:])


def _without_blends(labels: np.ndarray, components: Numbered) -> np.ndarray | None:
    """None if the edges were not smoothed."""
    if is_smoothed(labels, is_lossy=False):
        return unsmoothed(labels)
    crisp = np.unique(components.numbers[~lies_between(labels) & (components.numbers > 0)])
    if 2 * len(crisp) < len(components.values) and (flat := is_flat(labels)).any():  # numbers, resized as a picture
        return filled_from_nearest(labels, flat)
    return None


def are_classes(values: np.ndarray, areas: np.ndarray) -> bool:
    """Of the components."""
    values, indices = np.unique(values, return_inverse=True)
    largest = np.zeros(len(values))
    np.maximum.at(largest, indices, areas)
    is_large = areas >= _CRUMB_SHARE * largest[indices]
    return len(values) == 1 or is_large.sum() >= 2 * len(values) or len(areas) >= 10 * len(values)


def joined_parts(
    values: np.ndarray, areas: np.ndarray, starts: np.ndarray, stops: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From the components, with their boxes' corners: each one's object, from 0, and each object's value.

    Something may hide the middle of an object, so a component takes the smaller ones of its value that lie within
    twice its length. Those further off are other objects, whose number was used again.
    """
    order, objects, leaders = np.lexsort((-areas, values)), np.zeros(len(areas), np.int32), list[int]()
    for waiting in np.split(order, np.flatnonzero(np.diff(values[order])) + 1):
        while len(waiting):
            largest = waiting[0]
            gaps = np.maximum(starts[waiting] - stops[largest], starts[largest] - stops[waiting]).max(axis=1)
            is_part = gaps <= 2 * (stops[largest] - starts[largest]).max()
            is_part |= areas[waiting] < _CRUMB_SHARE * areas[largest]
            objects[waiting[is_part]] = len(leaders)
            leaders.append(largest)
            waiting = waiting[~is_part]
    return objects, values[leaders]


def _join_parts(components: Numbered, areas: np.ndarray) -> Numbered:
    boxes = scipy.ndimage.find_objects(components.numbers)
    starts = np.array([(rows.start, columns.start) for rows, columns in boxes])
    stops = np.array([(rows.stop, columns.stop) for rows, columns in boxes])
    objects, values = joined_parts(components.values, areas, starts, stops)
    return Numbered(np.append(np.int32(0), objects + 1)[components.numbers], values)


def numbered_objects(labels: np.ndarray, counted: np.ndarray, background: int | None) -> Numbered:
    """Pixels that are not `counted`, or negative, are in no object. Nor is the `background`, which can be found."""

    def inside(labels: np.ndarray) -> np.ndarray:
        left_out = find_background(labels, counted) if background is None else background
        if background is None and left_out > 0:
            warn(f"the value {left_out} surrounds the others in a label image, so it is taken for the background")
        return counted & (labels >= 0) & (labels != left_out)

    is_object = inside(labels)
    components, n_values = by_component(labels, is_object), len(np.unique(labels[is_object]))
    if len(components.values) == n_values:
        return by_value(labels, is_object)
    if n_values > 1 and (crisp := _without_blends(labels, components)) is not None:
        components = by_component(crisp, inside(crisp))
    areas = np.bincount(components.numbers.ravel())[1:]
    return components if not len(areas) or are_classes(components.values, areas) else _join_parts(components, areas)
