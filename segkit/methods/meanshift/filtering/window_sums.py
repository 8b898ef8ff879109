"""Weighted sums over pixels' windows, vectorised along each row of a window.

Windows are read from *samples*: four padded planes holding a lattice of the image's colours and a tag, which
is the colour region, or -1 where there is no pixel.
"""

from typing import NamedTuple

import numpy as np

from segkit._support import simd
from segkit._support.jit import inlined, subroutine
from segkit._support.simd import LANES, Vector, load, splat, store, where
from segkit.methods.meanshift.filtering.settings import UNIT
from segkit.metrics.native import DISTANCES, DistanceCallback, load_colours, measure
from segkit.metrics.regional import form_at, quadratic

# How squared distances are found.
EUCLIDEAN, OWN_OR_GLOBAL, TABLE, MEASURED = range(4)
# The kernel profile g.
NORMAL, ROUGH_NORMAL, EPANECHNIKOV = range(3)

TAGS = 3

# Rows of a *run*, the scratch array that holds neighbouring pixels of one image row side by side.
COLOUR, SCALED = 0, 3
X, Y, MOVING, STEP, REGION, SKIPPED, LEFT, TOP, FIRST_COLUMN, FIRST_ROW, SUMS = range(6, 17)
RUN_ROWS = SUMS + LANES

f32 = np.float32


class Weighting(NamedTuple):
    method: int
    profile: int
    radius: float
    stride: int  # pixels between samples, across and down
    row_stride: int
    span: int  # samples in a window, across and down
    rows: int
    inverse_bandwidth: float
    gain: float  # samples hold colours times this
    centres: np.ndarray
    table: np.ndarray  # (K * K, 8) coefficients that give u * UNIT


@inlined
def _first_sample(samples: np.ndarray, run: np.ndarray, i: int) -> int:
    return int(run[FIRST_ROW, i]) * samples.shape[2] + int(run[FIRST_COLUMN, i])


@inlined
def _offsets(samples: np.ndarray, at: int, colour: tuple[Vector, ...]) -> tuple[Vector, Vector, Vector]:
    c0, c1, c2 = load_colours(samples, at, samples.shape[1] * samples.shape[2])
    return c0 - colour[0], c1 - colour[1], c2 - colour[2]


@inlined
def _colour(run: np.ndarray, i: int) -> tuple[Vector, Vector, Vector]:
    return splat(run[SCALED, i]), splat(run[SCALED + 1, i]), splat(run[SCALED + 2, i])


@subroutine
def measure_windows(
    weighting: Weighting,
    samples: np.ndarray,
    origin: int,
    run: np.ndarray,
    moving: np.ndarray,
    callback: DistanceCallback,
    batch: np.ndarray,
) -> None:
    """Leave each window's colour terms in the batch, from the distance's own function."""
    pitch, plane, width = samples.shape[2], samples.shape[1] * samples.shape[2], batch.shape[1]
    cursor = 0
    for i in moving:
        own, first = _colour(run, i), origin + _first_sample(samples, run, i)
        for column in range(0, weighting.span, LANES):
            for row in range(weighting.rows):
                at = first + column + row * pitch
                absent = load(samples, at + TAGS * plane) < 0.0
                for channel in range(3):
                    other = where(absent, own[channel], load(samples, at + channel * plane))
                    store(batch, channel * width + cursor, own[channel])
                    store(batch, (3 + channel) * width + cursor, other)
                cursor += LANES
    measure(callback, batch, cursor)
    for at in range(DISTANCES * width, DISTANCES * width + cursor, LANES):
        scaled = load(batch, at) * (weighting.inverse_bandwidth * UNIT**0.5)
        store(batch, at, scaled * scaled)


@subroutine
def look_up_windows(
    weighting: Weighting,
    samples: np.ndarray,
    origin: int,
    run: np.ndarray,
    moving: np.ndarray,
    batch: np.ndarray,
) -> None:
    """Leave each window's colour terms in the batch, from the table of quadratic forms.

    Most windows lie in one colour region and need one form. Short loops keep a form in registers.
    """
    pitch, tags_at = samples.shape[2], TAGS * samples.shape[1] * samples.shape[2]
    k, table, rows = weighting.centres.shape[0], weighting.table, weighting.rows
    cursor = DISTANCES * batch.shape[1]
    for i in moving:
        colour, first = _colour(run, i), origin + _first_sample(samples, run, i)
        tag, region = splat(run[REGION, i]), int(run[REGION, i])
        for top in range(first, first + weighting.span, LANES):
            own, strangers = form_at(table, region * k + region), splat(0.0)
            for row in range(rows):
                d0, d1, d2 = _offsets(samples, top + row * pitch, colour)
                store(batch, cursor + row * LANES, quadratic(own, d0, d1, d2))
                strangers += simd.absolute(load(samples, top + row * pitch + tags_at) - tag)
            mixed = k > 1 and simd.any_lane(splat(0.0) < strangers)
            if mixed and weighting.method == OWN_OR_GLOBAL:
                shared = form_at(table, 1)
                for row in range(rows):
                    d0, d1, d2 = _offsets(samples, top + row * pitch, colour)
                    same, at = load(samples, top + row * pitch + tags_at) == tag, cursor + row * LANES
                    store(batch, at, where(same, load(batch, at), quadratic(shared, d0, d1, d2)))
            elif mixed:
                for row in range(rows):
                    tags = simd.maximum(load(samples, top + row * pitch + tags_at), 0.0)
                    forms = simd.gather_columns(table, region * k, tags)
                    d0, d1, d2 = _offsets(samples, top + row * pitch, colour)
                    store(batch, cursor + row * LANES, quadratic(forms, d0, d1, d2))
            cursor += rows * LANES


@inlined
def sum_windows(
    euclidean: bool,
    profile: int,
    columns: int,
    weighting: Weighting,
    samples: np.ndarray,
    origin: int,
    run: np.ndarray,
    moving: np.ndarray,
    batch: np.ndarray,
) -> None:
    """Store eight SUMS per moving pixel: weighted colour, x and y offsets, the weights, and two unused."""
    pitch, plane = samples.shape[2], samples.shape[1] * samples.shape[2]
    stride, squared_radius = f32(weighting.stride), f32(weighting.radius**2)
    per_area = f32(UNIT) / squared_radius
    lattice_steps = simd.lane_numbers() * stride
    cursor = DISTANCES * batch.shape[1]
    for i in moving:
        colour, first = _colour(run, i), origin + _first_sample(samples, run, i)
        s0 = s1 = s2 = sx = sy = weights = splat(-0.0)
        dx = lattice_steps + run[LEFT, i]
        for column in range(0, columns, LANES):
            dy, at, column_weights = splat(run[TOP, i]), first + column, splat(0.0)
            for _ in range(weighting.rows):
                d0, d1, d2 = _offsets(samples, at, colour)
                spread = dy * dy + dx * dx
                inside = spread < squared_radius
                if not euclidean:  # there, absent samples are too far away in colour to count
                    inside = inside & (splat(-0.5) < load(samples, at + TAGS * plane))
                # Less the colour term, the first of these is the bits of a rough exp(-2u).
                rough = profile == ROUGH_NORMAL
                bits = where(inside, simd.BITS_OF_ONE - spread * per_area, 0.0) if rough else splat(0.0)
                if euclidean:
                    bits = bits - d0 * d0 - d1 * d1 - d2 * d2
                else:
                    bits -= simd.absolute(load(batch, cursor))  # a singular form can round to below 0
                    cursor += LANES
                if rough:
                    w = simd.from_bits(simd.maximum(bits, 0.0))
                elif profile == NORMAL:
                    w = where(inside & (splat(-20 * UNIT) < bits), simd.exp_of_bits(bits - spread * per_area), 0.0)
                else:
                    w = where(inside & (splat(-UNIT) < bits), 1.0, 0.0)
                s0, s1, s2, sy = s0 + w * d0, s1 + w * d1, s2 + w * d2, sy + w * dy
                column_weights += w
                dy += weighting.row_stride
                at += pitch
            sx += column_weights * dx
            weights += column_weights
            dx += stride * f32(LANES)
        store(run, SUMS * run.shape[1] + np.intp(i) * LANES, simd.totals(s0, s1, s2, sx, sy, weights))
