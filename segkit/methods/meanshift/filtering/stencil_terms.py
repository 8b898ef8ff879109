"""Colour terms between pixels and their neighbours, for distances that are not Euclidean.

*Planes* hold the three working colours, inside a border of absent pixels. Where colour regions matter, a fourth holds
each pixel's region. A *position* is the flat index of a vector of pixels side by side, and a *step* leads from it
to as many others.
"""

from typing import NamedTuple

import numpy as np

from segkit._support import simd
from segkit._support.jit import inlined, lean_kernel, subroutine
from segkit._support.simd import Vector, store, where
from segkit._support.wide import LANES, lane_numbers, load, load_colours, splat
from segkit.metrics.native import DISTANCES, DistanceCallback, measure
from segkit.metrics.regional import quadratic

ABSENT = 1e30  # as a first coordinate, it marks a pixel that is not there; as a term, it leaves no weight
REGIONS = 3
# Where terms come from: a table by colour regions, in which all mixed pairs may share one form; a `SmoothForm`'s
# formula at the pixel's own colour; or the distance itself.
OWN_OR_GLOBAL, TABLE, NEAR_FORMS, MEASURED = range(4)


class Measuring(NamedTuple):
    method: int
    callback: DistanceCallback  # the distance, or for NEAR_FORMS the function that gives the forms
    centres: np.ndarray
    table: np.ndarray
    batch: np.ndarray  # its row of distances receives the terms


@inlined
def is_present(first_coordinate: Vector) -> Vector:
    return first_coordinate < ABSENT / 2


def centre_scores(centres: np.ndarray) -> np.ndarray:
    """For each centre m: -2 m and |m|². A colour's product with those is its squared distance, less its own square."""
    return np.column_stack([-2 * centres, (centres.astype(float) ** 2).sum(axis=1)]).astype(np.float32)


@inlined
def _mark(planes: np.ndarray, plane: int, at: int, centres: np.ndarray) -> None:
    """`centres` are as `centre_scores` gives them."""
    c0, c1, c2 = load_colours(planes, at, plane)
    best, region, number = splat(np.inf), splat(0.0), splat(0.0)
    for k in range(len(centres)):
        score = c0 * centres[k, 0] + (c1 * centres[k, 1] + (c2 * centres[k, 2] + centres[k, 3]))
        region, best, number = where(score < best, number, region), simd.minimum(score, best), number + 1.0
    store(planes, at + REGIONS * plane, region)


@lean_kernel
def mark_regions(planes: np.ndarray, centres: np.ndarray, band: tuple[int, int]) -> None:
    """Fill in the colour regions of some rows of (4, H, W) planes."""
    for at in range(band[0] * planes.shape[2], band[1] * planes.shape[2], LANES):
        _mark(planes, planes.shape[1] * planes.shape[2], at, centres)


@subroutine
def mark_positions(planes: np.ndarray, plane: int, positions: np.ndarray, step: int, centres: np.ndarray) -> None:
    for at in positions:
        _mark(planes, plane, at + step, centres)


@inlined
def _either(takes_first: Vector, a: tuple[Vector, ...], b: tuple[Vector, ...]) -> tuple[Vector, ...]:
    """Of two forms, lane by lane."""
    return (
        where(takes_first, a[0], b[0]), where(takes_first, a[1], b[1]), where(takes_first, a[2], b[2]),
        where(takes_first, a[3], b[3]), where(takes_first, a[4], b[4]), where(takes_first, a[5], b[5]),
    )  # fmt: skip


@inlined
def _differ(a: Vector, b: Vector | float) -> bool:
    return simd.any_lane(splat(0.0) < simd.absolute(a - b))


@inlined
def _forms(table: np.ndarray, rows: Vector) -> tuple[Vector, ...]:
    """Each lane's row of the table. Mostly all want the same, which needs no gathering."""
    first = simd.lane(rows, 0)
    if _differ(rows, first):
        return simd.gather_columns(table, 0, rows)
    m = table[np.uintp(first)]
    return splat(m[0]), splat(m[1]), splat(m[2]), splat(m[3]), splat(m[4]), splat(m[5])


@subroutine
def _look_up(planes: np.ndarray, plane: int, positions: np.ndarray, steps: np.ndarray, measuring: Measuring) -> None:
    """A pixel's neighbours seldom lie in more than one other region, so the form for the last such one is kept."""
    table, batch, count = measuring.table, measuring.batch, len(measuring.centres)
    cursor, first_mixed = DISTANCES * batch.shape[1], simd.gather_columns(table, min(count - 1, 1), splat(0.0))
    for at in positions:
        own, region = load_colours(planes, at, plane), load(planes, at + REGIONS * plane)
        within = _forms(table, region * (count + 1))
        across, last_other = first_mixed, region
        if measuring.method == TABLE:  # each pixel starts with the first that it will meet: one look-up serves all
            for step in steps:
                last_other = where(last_other == region, load(planes, at + step + REGIONS * plane), last_other)
            if _differ(last_other, region):
                across = simd.gather_columns(table, 0, region * count + last_other)
        for step in steps:
            other = load(planes, at + step + REGIONS * plane)
            if measuring.method == TABLE:
                wanted = where(other == region, last_other, other)
                if _differ(wanted, last_other):
                    across, last_other = simd.gather_columns(table, 0, region * count + wanted), wanted
            c0, c1, c2 = load_colours(planes, at + step, plane)
            term = quadratic(_either(other == region, within, across), c0 - own[0], c1 - own[1], c2 - own[2])
            store(batch, cursor, where(is_present(c0), simd.absolute(term), ABSENT))  # it can round below 0
            cursor += LANES


@subroutine
def _by_near_forms(
    planes: np.ndarray, plane: int, positions: np.ndarray, steps: np.ndarray, sharpness: float, measuring: Measuring
) -> None:
    batch, width = measuring.batch, measuring.batch.shape[1]
    for i in range(len(positions)):
        for channel in range(3):
            store(batch, channel * width + i * LANES, load(planes, positions[i] + channel * plane))
    measure(measuring.callback, batch, len(positions) * LANES)
    cursor = DISTANCES * width
    for i in range(len(positions)):
        own = load_colours(planes, positions[i], plane)
        lightness, aa, bb = load_colours(batch, i * LANES, width)
        ab, ga, gb = load_colours(batch, 3 * width + i * LANES, width)
        for step in steps:
            c0, c1, c2 = load_colours(planes, positions[i] + step, plane)
            d0, d1, d2 = c0 - own[0], c1 - own[1], c2 - own[2]
            divisor = simd.maximum(1.0 + ga * d1 + gb * d2, 0.3)
            squared = lightness * d0 * d0 + (d1 * (aa * d1 + ab * d2) + bb * d2 * d2) / (divisor * divisor)
            store(batch, cursor, where(is_present(c0), squared * sharpness, ABSENT))
            cursor += LANES


@subroutine
def _measure(
    planes: np.ndarray, plane: int, positions: np.ndarray, steps: np.ndarray, sharpness: float, measuring: Measuring
) -> None:
    batch, width = measuring.batch, measuring.batch.shape[1]
    cursor = 0
    for at in positions:
        # The distance is shown only colours that the image has, so one of those stands in for absent ones.
        is_here = is_present(load(planes, at))
        stand_in = int(simd.largest(where(is_here, lane_numbers(), 0.0)))
        for step in steps:
            is_there = is_present(load(planes, at + step))
            for channel in range(3):
                own = load(planes, at + channel * plane)
                own = where(is_here, own, simd.lane(own, stand_in))
                store(batch, channel * width + cursor, own)
                other = where(is_there, load(planes, at + step + channel * plane), own)
                store(batch, (3 + channel) * width + cursor, other)
            cursor += LANES
    measure(measuring.callback, batch, cursor)
    cursor = DISTANCES * width
    for at in positions:
        for step in steps:
            distance = load(batch, cursor)
            store(batch, cursor, where(is_present(load(planes, at + step)), distance * distance * sharpness, ABSENT))
            cursor += LANES


@subroutine
def find_terms(
    planes: np.ndarray, plane: int, positions: np.ndarray, steps: np.ndarray, sharpness: float, measuring: Measuring
) -> None:
    """Leave a vector of terms in the batch for each step from each position. A term is `sharpness` times distance²."""
    if measuring.method in (OWN_OR_GLOBAL, TABLE):
        _look_up(planes, plane, positions, steps, measuring)
    elif measuring.method == NEAR_FORMS:
        _by_near_forms(planes, plane, positions, steps, sharpness, measuring)
    else:
        _measure(planes, plane, positions, steps, sharpness, measuring)
