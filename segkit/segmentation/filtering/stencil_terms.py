"""Colour terms between pixels and their neighbours, for distances that are not Euclidean.

*Planes* hold the three working colours, inside a border of absent pixels. Where colour regions matter, a fourth holds
each pixel's region. A *place* is the flat index of eight pixels side by side, and a *step* leads from it to eight others.
"""

from typing import NamedTuple

import numpy as np

from segkit._support import simd
from segkit._support.jit import inlined, lean_kernel, subroutine
from segkit._support.simd import LANES, Vector, load, splat, store, where
from segkit.metrics.native import DISTANCES, Ruler, load_colours, measure
from segkit.metrics.regional import nearest_centres, quadratic

ABSENT = 1e30  # as a first coordinate, it marks a pixel that is not there; as a term, it leaves no weight
REGIONS = 3
# Where terms come from: a table by colour regions, in which all mixed pairs may share one form; a quadratic form at
# the pixel's own colour; or the distance itself.
OWN_OR_GLOBAL, TABLE, NEAR_FORMS, MEASURED = range(4)


class Measuring(NamedTuple):
    method: int
    ruler: Ruler  # the distance, or for NEAR_FORMS the function that gives the forms
    centres: np.ndarray
    table: np.ndarray
    batch: np.ndarray  # its row of distances receives the terms


@inlined
def is_present(first_coordinate: Vector) -> Vector:
    return first_coordinate < ABSENT / 2


@inlined
def _mark(planes: np.ndarray, plane: int, at: int, centres: np.ndarray) -> None:
    c0, c1, c2 = load_colours(planes, at, plane)
    store(planes, at + REGIONS * plane, nearest_centres(c0, c1, c2, centres))


@lean_kernel
def mark_regions(planes: np.ndarray, centres: np.ndarray, band: tuple[int, int]) -> None:
    """Fill in the colour regions of some rows of (4, H, W) planes."""
    for at in range(band[0] * planes.shape[2], band[1] * planes.shape[2], LANES):
        _mark(planes, planes.shape[1] * planes.shape[2], at, centres)


@subroutine
def mark_places(planes: np.ndarray, plane: int, places: np.ndarray, step: int, centres: np.ndarray) -> None:
    for at in places:
        _mark(planes, plane, at + step, centres)


@inlined
def _term(form: tuple[Vector, ...], planes: np.ndarray, plane: int, at: int, own: tuple[Vector, ...]) -> Vector:
    c0, c1, c2 = load_colours(planes, at, plane)
    term = simd.absolute(quadratic(form, c0 - own[0], c1 - own[1], c2 - own[2]))  # a singular form can round below 0
    return where(is_present(c0), term, ABSENT)


@subroutine
def _look_up(planes: np.ndarray, plane: int, places: np.ndarray, steps: np.ndarray, measuring: Measuring) -> None:
    table, batch, count = measuring.table, measuring.batch, len(measuring.centres)
    cursor = DISTANCES * batch.shape[1]
    for at in places:
        own, region = load_colours(planes, at, plane), load(planes, at + REGIONS * plane)
        own_form = simd.gather_columns(table, 0, region * (count + 1))
        if measuring.method == OWN_OR_GLOBAL:
            shared = simd.gather_columns(table, 0, splat(min(count - 1, 1)))
            for step in steps:
                within, across = (
                    _term(own_form, planes, plane, at + step, own),
                    _term(shared, planes, plane, at + step, own),
                )
                store(batch, cursor, where(load(planes, at + step + REGIONS * plane) == region, within, across))
                cursor += LANES
            continue
        for step in steps:
            form, other = own_form, load(planes, at + step + REGIONS * plane)
            if simd.any_lane(splat(0.0) < simd.absolute(other - region)):
                form = simd.gather_columns(table, 0, region * count + other)
            store(batch, cursor, _term(form, planes, plane, at + step, own))
            cursor += LANES


@subroutine
def _by_near_forms(
    planes: np.ndarray, plane: int, places: np.ndarray, steps: np.ndarray, sharpness: float, measuring: Measuring
) -> None:
    batch, width = measuring.batch, measuring.batch.shape[1]
    for i in range(len(places)):
        for channel in range(3):
            store(batch, channel * width + i * LANES, load(planes, places[i] + channel * plane))
    measure(measuring.ruler, batch, len(places) * LANES)
    cursor = DISTANCES * width
    for i in range(len(places)):
        own = load_colours(planes, places[i], plane)
        form = load_colours(batch, i * LANES, width) + load_colours(batch, 3 * width + i * LANES, width)
        for step in steps:
            term = _term(form, planes, plane, places[i] + step, own)
            store(batch, cursor, where(is_present(term), term * sharpness, ABSENT))
            cursor += LANES


@subroutine
def _measure(
    planes: np.ndarray, plane: int, places: np.ndarray, steps: np.ndarray, sharpness: float, measuring: Measuring
) -> None:
    batch, width = measuring.batch, measuring.batch.shape[1]
    cursor = 0
    for at in places:
        for step in steps:
            both = is_present(load(planes, at)) & is_present(load(planes, at + step))
            for channel in range(3):  # the distance is never shown an absent colour
                first = at + channel * plane
                store(batch, channel * width + cursor, where(both, load(planes, first), 0.0))
                store(batch, (3 + channel) * width + cursor, where(both, load(planes, first + step), 0.0))
            cursor += LANES
    measure(measuring.ruler, batch, cursor)
    cursor = DISTANCES * width
    for at in places:
        for step in steps:
            distance = load(batch, cursor)
            store(batch, cursor, where(is_present(load(planes, at + step)), distance * distance * sharpness, ABSENT))
            cursor += LANES


@subroutine
def find_terms(
    planes: np.ndarray, plane: int, places: np.ndarray, steps: np.ndarray, sharpness: float, measuring: Measuring
) -> None:
    """Leave a vector of terms in the batch for each step from each place. A term is `sharpness` times distance²."""
    if measuring.method in (OWN_OR_GLOBAL, TABLE):
        _look_up(planes, plane, places, steps, measuring)
    elif measuring.method == NEAR_FORMS:
        _by_near_forms(planes, plane, places, steps, sharpness, measuring)
    else:
        _measure(planes, plane, places, steps, sharpness, measuring)
