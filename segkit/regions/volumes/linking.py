"""Joining the sections of one slice after another into objects.

Sections are joined in descending order of their overlap, so each object grows outwards from its widest part. Where two
objects lie on top of each other, they meet at a *neck*: an overlap that is clearly smaller than the widest section of
either. The constants were chosen on simulated volumes, by `evaluation/volumes.py`.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy

from segkit._support.jit import lean_kernel
from segkit.errors import ImageError
from segkit.io.slices import Slices, label_slices
from segkit.regions.components import find
from segkit.regions.volumes.sections import Overlaps, counted_from, in_order_of_appearance, section_numbers


class Rule(NamedTuple):
    neck: float = 0.8  # an overlap under this share of the smaller object's widest section is a neck
    lone_neck: float = 0.6  # the same, if that object has one section so far. Such an end often lies askew.
    slack: float = 0.5  # that section may be this many pixels too long, since outlines are rough
    gap: float = 0.9  # an overlap across a missed section counts only so much
    within: float = 0.7  # a section lies within another if they share this much of it
    crumb_slices: int = 2  # the most that a stray piece of an object spans
    faded: float = 0.65  # at an object's ends, sections under this share of its greatest brightness are only blur


RULE = Rule()


class Sections(NamedTuple):
    slices: np.ndarray  # the one that each lies in
    areas: np.ndarray
    brightness: np.ndarray  # each one's mean. Out of focus, an object stays as wide but fades.
    overlaps: Overlaps  # with the next slice; and with the one after, on the pixels that are empty in between

    @classmethod
    def of(cls, numbers: Slices[np.ndarray]) -> "Sections":
        """Of each slice's `section_numbers`. All are equally bright."""
        areas, overlaps, count = [], [], 0
        before: list[np.ndarray] = []  # the last two slices
        for plane in numbers.tracked("Overlaps"):
            own = counted_from(count, plane)
            areas.append(np.bincount(plane[plane > 0])[1:].astype(np.int32))
            if before:
                overlaps.append(Overlaps.between(before[-1], own))
            if len(before) == 2:
                overlaps.append(Overlaps.between(before[0], own, before[1] < 0))
            before, count = [*before[-1:], own], count + len(areas[-1])
        places = np.repeat(np.arange(len(areas), dtype=np.int32), list(map(len, areas)))
        return cls(places, np.concatenate(areas), np.ones(count, np.float32), Overlaps.joined(overlaps))


def _wholes(sections: Sections, rule: Rule) -> np.ndarray:
    """A slice may have cut an object apart. Its pieces lie within one section on either side, and the first of them
    stands for all."""
    earlier, later, pixels = sections.overlaps
    is_direct = sections.slices[later] - sections.slices[earlier] == 1
    around = np.full((len(sections.areas), 2), -1, np.int32)
    for side, (own, other) in enumerate([(later, earlier), (earlier, later)]):
        is_within = is_direct & (pixels >= rule.within * sections.areas[own])
        around[own[is_within], side] = other[is_within]
    wholes, held = np.arange(len(around), dtype=np.int32), np.flatnonzero((around >= 0).all(axis=1))
    _, firsts, indices = np.unique(around[held].view(np.int64).ravel(), return_index=True, return_inverse=True)
    wholes[held] = held[firsts][indices]
    return wholes


class _Growing(NamedTuple):
    """A disjoint set of sections. An object's facts are kept at its root."""

    parents: np.ndarray
    firsts: np.ndarray  # slices
    lasts: np.ndarray
    widest: np.ndarray  # the section with the most light in it


@lean_kernel
def _join(sections: Sections, objects: _Growing, rule: Rule, is_joined: np.ndarray) -> None:
    """The overlaps come in descending order."""
    (earlier, later, pixels), areas, brightness = sections.overlaps, sections.areas, sections.brightness
    parents, firsts, lasts, widest = objects
    for at in range(len(pixels)):
        one, other = find(parents, earlier[at]), find(parents, later[at])
        if lasts[one] >= firsts[other]:  # they lie side by side, or are one already
            continue
        light_of_one = areas[widest[one]] * brightness[widest[one]]
        light_of_other = areas[widest[other]] * brightness[widest[other]]
        small, large = (one, other) if light_of_one < light_of_other else (other, one)
        shared = pixels[at] * min(brightness[earlier[at]], brightness[later[at]])
        share = shared / min(light_of_one, light_of_other) + rule.slack / np.sqrt(areas[widest[small]])
        if share >= (rule.lone_neck if firsts[small] == lasts[small] else rule.neck):
            parents[other], lasts[one], widest[one], is_joined[at] = one, lasts[other], widest[large], True


@lean_kernel
def _gather_crumbs(sections: Sections, objects: _Growing, rule: Rule) -> None:
    """A thin piece beside an object joins it, if it lies within that object's next section."""
    (earlier, later, pixels), (parents, firsts, lasts, widest) = sections.overlaps, objects
    for at in range(len(pixels)):
        one, other = find(parents, earlier[at]), find(parents, later[at])
        if lasts[one] < firsts[other] or sections.slices[later[at]] - sections.slices[earlier[at]] > 1:
            continue
        crumb, whole = (one, other) if lasts[one] - firsts[one] < lasts[other] - firsts[other] else (other, one)
        is_thin = lasts[crumb] - firsts[crumb] < min(rule.crumb_slices, lasts[whole] - firsts[whole])
        if is_thin and pixels[at] >= rule.within * sections.areas[widest[crumb]]:
            parents[crumb] = whole


class Links(NamedTuple):
    slices: np.ndarray  # of each section
    objects: np.ndarray  # each section's, from 1 in the order in which they begin. 0 is none.
    bridges: np.ndarray  # (n, 2): the sections on either side of a missed one, in ascending order of the first

    @property
    def n_objects(self) -> int:
        return int(self.objects.max(initial=0))


def _are_in_focus(sections: Sections, objects: np.ndarray, rule: Rule) -> np.ndarray:
    """Whether each section lies from the first of its object's bright ones to the last."""
    peaks = np.zeros_like(sections.brightness)
    np.maximum.at(peaks, objects, sections.brightness)
    is_bright = sections.brightness >= rule.faded * peaks[objects]
    firsts, lasts = np.full((2, len(objects)), [[np.iinfo(np.int32).max], [0]], np.int32)
    np.minimum.at(firsts, objects[is_bright], sections.slices[is_bright])
    np.maximum.at(lasts, objects[is_bright], sections.slices[is_bright])
    return (firsts[objects] <= sections.slices) & (sections.slices <= lasts[objects])


def _roots(sections: Sections, rule: Rule) -> tuple[np.ndarray, np.ndarray]:
    """For each section, the one that stands for its object. And (n, 2) pairs that were joined across a gap."""
    parents, (earlier, later, pixels) = _wholes(sections, rule), sections.overlaps
    areas = np.bincount(parents, sections.areas, len(parents)).astype(np.int32)
    earlier, later, pixels = Overlaps.counted(parents[earlier], parents[later], pixels)
    is_gap = sections.slices[later] - sections.slices[earlier] > 1
    pixels = np.where(is_gap, rule.gap * pixels, pixels).astype(np.float32)
    order = np.argsort(-pixels * np.minimum(sections.brightness[earlier], sections.brightness[later]), kind="stable")
    wholes = sections._replace(areas=areas, overlaps=Overlaps(earlier[order], later[order], pixels[order]))
    growing = _Growing(parents, sections.slices.copy(), sections.slices.copy(), parents.copy())
    is_joined = np.zeros(len(order), bool)
    _join(wholes, growing, rule, is_joined)
    _gather_crumbs(wholes, growing, rule)
    while (parents[parents] != parents).any():
        parents = parents[parents]
    bridges = np.sort(order[is_joined & is_gap[order]])
    return parents, np.column_stack([earlier[bridges], later[bridges]])


def link(sections: Sections, min_size: int = 1, rule: Rule = RULE) -> Links:
    """`min_size` is the fewest voxels that count as an object."""
    roots, bridges = _roots(sections, rule)
    is_kept = _are_in_focus(sections, roots, rule)
    is_kept &= np.bincount(roots, sections.areas * is_kept)[roots] >= min_size
    objects = np.zeros(len(roots), np.int32)
    objects[is_kept] = in_order_of_appearance(roots[is_kept])
    return Links(sections.slices, objects, bridges[is_kept[bridges].all(axis=1)])


def _halfway(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The shape between two: where the distances to their outlines, negative outside, add up to more than 0."""
    padded, distances = np.pad([one, other], ((0, 0), (1, 1), (1, 1))), scipy.ndimage.distance_transform_edt
    return np.sum([distances(each) - distances(~each) for each in padded], axis=0)[1:-1, 1:-1] > 0


def linked_slices(numbers: Slices[np.ndarray], links: Links) -> Iterator[np.ndarray]:
    """From the `section_numbers` to the objects'. A missed section is drawn in, on pixels that are in no other."""
    starts = np.searchsorted(links.slices, np.arange(len(numbers) + 1))  # each slice's first section
    bridge_starts, following = np.searchsorted(links.bridges[:, 0], starts), numbers.tracked("Linking")
    before = own = next(following)
    for z in range(len(numbers)):
        after = next(following, own)
        labels = np.append(np.int32(0), links.objects[starts[z] : starts[z + 1]])[own]
        if len(bridges := links.bridges[bridge_starts[max(z - 1, 0)] : bridge_starts[z]]):
            boxes_before, boxes_after = scipy.ndimage.find_objects(before), scipy.ndimage.find_objects(after)
            for section, (one, other) in zip(bridges[:, 0], bridges - starts[[z - 1, z + 1]], strict=True):
                spans = zip(boxes_before[one], boxes_after[other], strict=True)
                box = tuple(slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in spans)
                is_between = _halfway(before[box] == one + 1, after[box] == other + 1)
                labels[box][is_between & (labels[box] == 0)] = links.objects[section]
        yield labels
        before, own = own, after


def written_to(out: Any, planes: Iterable[np.ndarray], shape: tuple[int, ...], count: int) -> Any:
    """Into the caller's array, or else a new one."""
    out = np.empty(shape, np.int32) if out is None else out
    if tuple(np.shape(out)) != shape or np.dtype(getattr(out, "dtype", object)).kind not in "iu":
        raise ImageError(f"out must be an array of integers, of the shape {shape}")
    if np.iinfo(out.dtype).max < count:
        raise ImageError(f"out holds {out.dtype}, which is too small to number {count:,} objects")
    for z, plane in enumerate(planes):
        out[z] = plane
    return out


def link_slices(labels: Any, *, out: Any = None) -> np.ndarray:
    """Join the objects of a stack's slices into objects in three dimensions.

    Objects that lie on top of each other are parted at their neck. Where one slice misses an object, it is drawn in.

    Parameters
    ----------
    labels : (Z, H, W) integers, numbered in each slice on its own, where 0 and less are no object. In a mask, each
        component is one. A list of slices serves too. A Zarr, Dask or mapped array is read a slice at a time.
    out : an array to write into, such as one on disk. Only a few slices are then in memory at once.

    Returns
    -------
    (Z, H, W) int32, or `out`. Objects are numbered from 1 in the order in which they begin.

    Examples
    --------
    >>> segkit.link_slices([[[1, 0, 2]], [[0, 0, 1]], [[5, 0, 3]]]).tolist()
    [[[1, 0, 2]], [[1, 0, 2]], [[1, 0, 2]]]
    """
    slices, shape = label_slices(labels)
    numbers = slices.mapped(section_numbers)
    links = link(Sections.of(numbers))
    return written_to(out, linked_slices(numbers, links), shape, links.n_objects)
