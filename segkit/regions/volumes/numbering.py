"""What the objects of anybody's label volume are, by the rule of `regions/numbering.py`."""

from collections import Counter
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.sparse import coo_array, csgraph

from segkit.errors import DataError, warn
from segkit.io.slices import Slices
from segkit.regions.background import find_background
from segkit.regions.numbering import Numbered, are_classes, by_component, joined_parts
from segkit.regions.volumes.sections import Overlaps, counted_from

_SLICES_JUDGED = 5
# Labels were numbered slice by slice if, among sections that overlap by this IoU, over this share changes its value;
# and if there are over this many components for each value.
_ALIKE, _MOST_CHANGES, _MOST_COMPONENTS = 0.6, 0.1, 1.25


class NumberedVolume(NamedTuple):
    numbers: Slices[np.ndarray]  # each voxel's object, from 1, and 0 for none
    values: np.ndarray  # each object's value in the labels


def volume_background(labels: Slices[np.ndarray]) -> int:
    """That of most of a few slices. A slice that is all one value says little, and counts last."""
    votes = Counter[int]()
    for z in np.unique(np.linspace(0, len(labels) - 1, _SLICES_JUDGED).astype(int)).tolist():
        plane = labels[z]
        votes[find_background(plane, np.ones(plane.shape, bool))] += 1 if np.ptp(plane) == 0 else _SLICES_JUDGED
    if (background := max(sorted(votes), key=votes.__getitem__)) > 0:
        warn(f"the value {background} surrounds the others in a label image, so it is taken for the background")
    return background


def _by_value(labels: Slices[np.ndarray], background: int) -> NumberedVolume:
    values = np.unique(np.concatenate([np.unique(plane) for plane in labels.tracked("Numbering")]))
    values = values[values != background]

    def numbers(plane: np.ndarray) -> np.ndarray:
        return np.where(plane == background, 0, np.searchsorted(values, plane) + 1).astype(np.int32)

    return NumberedVolume(labels.mapped(numbers), values)


class _Survey(NamedTuple):
    """An entry for each section, which is here a component in its slice."""

    values: np.ndarray
    areas: np.ndarray
    starts: np.ndarray  # (n, 3) corners of its box
    stops: np.ndarray


def _touching_aslant(before: np.ndarray, own: np.ndarray) -> list[Overlaps]:
    """Only pixels that do not lie straight on one section can add to those that overlap."""
    rows, columns = np.nonzero((own >= 0) & (ndimage.maximum_filter(before, 3) != ndimage.minimum_filter(before, 3)))
    padded, later = np.pad(before, 1, constant_values=-1), own[rows, columns]
    return [
        Overlaps.between(padded[rows + down, columns + across], later) for down, across in product(range(3), repeat=2)
    ]


def _surveyed(sections: Slices[Numbered]) -> tuple[_Survey, Overlaps, Overlaps]:
    """And the sections that overlap, and those that touch aslant."""
    parts, overlaps, aslant, before, count = [], [], [], None, 0
    for z, (numbers, values) in enumerate(sections.tracked("Numbering")):
        boxes = [(z, y.start, x.start, z + 1, y.stop, x.stop) for y, x in ndimage.find_objects(numbers)]
        corners = np.array(boxes, np.int32).reshape(-1, 2, 3)
        parts.append(_Survey(values, np.bincount(numbers[numbers > 0])[1:], corners[:, 0], corners[:, 1]))
        own = counted_from(count, numbers)
        if before is not None:
            overlaps.append(Overlaps.between(before, own))
            aslant.append(Overlaps.counted(*Overlaps.joined(_touching_aslant(before, own))))
        before, count = own, count + len(values)
    return _Survey(*map(np.concatenate, zip(*parts, strict=True))), Overlaps.joined(overlaps), Overlaps.joined(aslant)


def _components(survey: _Survey, touching: Overlaps) -> tuple[np.ndarray, _Survey]:
    """Each section's component in three dimensions, and the survey of those."""
    is_same = survey.values[touching.earlier] == survey.values[touching.later]
    graph = coo_array((is_same[is_same], (touching.earlier[is_same], touching.later[is_same])), 2 * survey.values.shape)
    components = csgraph.connected_components(graph, directed=False)[1]
    order = np.argsort(components, kind="stable")
    firsts = np.flatnonzero(np.diff(components[order], prepend=-1))
    ways = np.maximum, np.add, np.minimum, np.maximum
    return components, _Survey(*(way.reduceat(each[order], firsts) for way, each in zip(ways, survey, strict=True)))


def _refuse_unlinked(sections: _Survey, overlaps: Overlaps, components: _Survey) -> None:
    earlier, later, pixels = overlaps
    is_alike = pixels > _ALIKE * (sections.areas[earlier] + sections.areas[later] - pixels)
    n_changes = (sections.values[earlier] != sections.values[later])[is_alike].sum()
    is_scattered = len(components.values) > _MOST_COMPONENTS * len(np.unique(components.values))
    if is_scattered and n_changes > _MOST_CHANGES * is_alike.sum():
        raise DataError(
            "the labels seem to be numbered slice by slice: join them with link_slices (--link), or measure each slice "
            "(--z all). If each number is one object, say numbered (--numbered)."
        )


def numbered_volume(labels: Slices[np.ndarray], background: int | None, numbered: bool) -> NumberedVolume:
    """Negative values are in no object, unless each value is said to be one."""
    if numbered:
        return _by_value(labels, background or 0)
    left_out = volume_background(labels) if background is None else background
    sections = labels.mapped(lambda plane: by_component(plane, (plane >= 0) & (plane != left_out)))
    survey, overlaps, aslant = _surveyed(sections)
    objects, values = np.empty(0, int), survey.values
    if len(values):
        objects, components = _components(survey, Overlaps.joined([overlaps, aslant]))
        _refuse_unlinked(survey, overlaps, components)
        values = components.values
        if not are_classes(values, components.areas):
            wholes, values = joined_parts(*components)
            objects = wholes[objects]
    starts = np.searchsorted(survey.starts[:, 0], np.arange(len(labels) + 1))

    def numbers(z: int) -> np.ndarray:
        return np.append(0, objects[starts[z] : starts[z + 1]] + 1).astype(np.int32)[sections[z].numbers]

    return NumberedVolume(Slices(len(labels), numbers), values)
