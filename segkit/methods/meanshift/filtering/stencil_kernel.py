"""One pass of mean shift by a stencil. `stencil_terms` explains planes, positions and steps.

A pixel's window is centred at the pixel plus its *offset*. The window weighs the stencil's samples, and those outside
it get no weight. `measuring` is None for a Euclidean distance, and numba then leaves out the code for the others.
"""

from typing import NamedTuple

import numpy as np

from segkit._support import simd
from segkit._support.jit import inlined, lean_kernel
from segkit._support.simd import Vector, store, where
from segkit._support.wide import LANES, load, load_colours, splat
from segkit.methods.meanshift.filtering.settings import CONVERGED, UNIT
from segkit.methods.meanshift.filtering.stencil_terms import (
    ABSENT,
    REGIONS,
    Measuring,
    find_terms,
    is_present,
    mark_positions,
)
from segkit.methods.meanshift.filtering.stencils import Stencil
from segkit.metrics.native import DISTANCES

# As offsets across. A stopped vector is *settled* once both sets of planes have its colours, and is then passed over.
_STOPPED, _SETTLED = ABSENT, 4 * ABSENT
# A stencil misses the far side of a window that has moved, which holds the window back. This makes up for it.
_OVERSHOOT = 1.15


class Pass(NamedTuple):
    source: int  # where the planes to read start, in the flat array that holds both sets
    to_target: np.ndarray  # the one step from there to the planes to write
    steps: np.ndarray  # of the stencil, each followed by its opposite
    per_area: float  # the spatial term of a squared pixel
    sharpness: float  # the colour term of a squared unit of distance
    border: int
    to_unread: int  # the step to the first row below the stencil
    is_last: bool  # then it does not matter which pixels would stop


@inlined
def _neighbour(
    planes: np.ndarray,
    plane: int,
    at: int,
    own: tuple[Vector, ...],
    sharpness: float,
    measuring: Measuring | None,
    number: int,
) -> tuple[Vector, Vector, Vector, Vector]:
    """How the colours at `at` differ from `own`, and their term, which is the batch's `number`th."""
    c0, c1, c2 = load_colours(planes, at, plane)
    d0, d1, d2 = c0 - own[0], c1 - own[1], c2 - own[2]
    if measuring is None:
        return d0, d1, d2, (d0 * d0 + d1 * d1 + d2 * d2) * sharpness
    return d0, d1, d2, load(measuring.batch, DISTANCES * measuring.batch.shape[1] + number * LANES)


@inlined
def _weight(nearness: Vector, is_inside: Vector, term: Vector) -> Vector:
    return simd.from_bits(simd.maximum(where(is_inside, nearness, 0.0) - term, 0.0))


@inlined
def _shift(
    planes: np.ndarray,
    offsets: np.ndarray,
    at: int,
    this: Pass,
    stencil: Stencil,
    measuring: Measuring | None,
    number: int,
) -> Vector:
    """Move the pixels at a position to their windows' means, and return the spatial term of their move."""
    plane, steps, sharpness = offsets.shape[1] * offsets.shape[2], this.steps, this.sharpness
    own = load_colours(planes, at, plane)
    x, y = load(offsets, at - this.source), load(offsets, at - this.source + plane)
    # A sample at p has the spatial term |p - offset|² = |p|² - 2 p·offset + |offset|². The middle part is its *lean*.
    # The last is the same for all samples, so it only decides which are inside the window.
    x_lean, y_lean = x * (2 * this.per_area), y * (2 * this.per_area)
    beyond = (x * x + y * y) * this.per_area - UNIT
    s0 = s1 = s2 = sx = sy = splat(0.0)
    total = simd.from_bits(splat(simd.BITS_OF_ONE))  # the pixel itself
    for i in range(len(steps) // 2):
        across, down, nearness = stencil.across[i], stencil.down[i], stencil.nearness[i]
        lean, least_lean = x_lean * across + y_lean * down, beyond + stencil.spread[i]
        d0, d1, d2, term = _neighbour(planes, plane, at + steps[2 * i], own, sharpness, measuring, number + 2 * i)
        ahead = _weight(nearness + lean, least_lean < lean, term)
        s0, s1, s2 = s0 + ahead * d0, s1 + ahead * d1, s2 + ahead * d2
        d0, d1, d2, term = _neighbour(planes, plane, at - steps[2 * i], own, sharpness, measuring, number + 2 * i + 1)
        behind = _weight(nearness - lean, least_lean + lean < 0.0, term)
        s0, s1, s2 = s0 + behind * d0, s1 + behind * d1, s2 + behind * d2
        total += ahead + behind
        sx, sy = sx + (ahead - behind) * across, sy + (ahead - behind) * down

    is_moving, share, target = is_present(own[0]) & is_present(x), 1.0 / total, at + this.to_target[0]
    c0, c1, c2 = own[0] + s0 * share, own[1] + s1 * share, own[2] + s2 * share
    store(planes, target, where(is_moving, c0, own[0]))
    store(planes, target + plane, where(is_moving, c1, own[1]))
    store(planes, target + 2 * plane, where(is_moving, c2, own[2]))
    new_x, new_y = sx * share * _OVERSHOOT, sy * share * _OVERSHOOT
    move = ((new_x - x) * (new_x - x) + (new_y - y) * (new_y - y)) * this.per_area
    if measuring is None:  # the whole step is known at once
        d0, d1, d2 = c0 - own[0], c1 - own[1], c2 - own[2]
        new_x = where(move + (d0 * d0 + d1 * d1 + d2 * d2) * sharpness < CONVERGED * UNIT, _STOPPED, new_x)
    store(offsets, at - this.source, where(is_moving, new_x, _STOPPED))
    store(offsets, at - this.source + plane, new_y)
    return move


@inlined
def _stop_converged(
    planes: np.ndarray, offsets: np.ndarray, positions: np.ndarray, this: Pass, measuring: Measuring, moves: np.ndarray
) -> None:
    """For a distance that is not Euclidean, whose steps in colour are measured together."""
    plane, terms = offsets.shape[1] * offsets.shape[2], DISTANCES * measuring.batch.shape[1]
    if planes.shape[1] > REGIONS:
        mark_positions(planes, plane, positions, this.to_target[0], measuring.centres)
    find_terms(planes, plane, positions, this.to_target, this.sharpness, measuring)
    for i in range(len(positions)):
        is_done = load(moves, i * LANES) + load(measuring.batch, terms + i * LANES) < CONVERGED * UNIT
        store(offsets, positions[i] - this.source, where(is_done, _STOPPED, load(offsets, positions[i] - this.source)))


@inlined
def _prefetch_next_row(planes: np.ndarray, offsets: np.ndarray, at: int, this: Pass) -> None:
    """A large image's planes are not in the cache, and waiting for them would take a fifth of the time."""
    pitch, plane = offsets.shape[2], offsets.shape[1] * offsets.shape[2]
    for channel in range(3):
        simd.prefetch(planes, at + this.to_unread + channel * plane)
        simd.prefetch(planes, at + this.to_target[0] + pitch + channel * plane)
    for axis in range(2):
        simd.prefetch(offsets, at - this.source + pitch + axis * plane)


@lean_kernel
def shift_rows(
    planes: np.ndarray,
    offsets: np.ndarray,
    this: Pass,
    stencil: Stencil,
    measuring: Measuring | None,
    band: tuple[int, int],
    room: np.ndarray,
    moves: np.ndarray,
) -> None:
    """Move a band's pixels one step, and stop those that barely moved. `room` and `moves` hold a run of positions."""
    pitch, plane, to_target = offsets.shape[2], offsets.shape[1] * offsets.shape[2], this.to_target[0]
    # Going down a wide image in columns keeps the rows that they share in the cache.
    for left in range(this.border, pitch - this.border, len(room) * LANES):
        right = min(left + len(room) * LANES, pitch - this.border)
        for y in range(band[0], band[1]):
            count = 0
            for at in range(this.source + y * pitch + left, this.source + y * pitch + right, LANES):
                room[count], across = at, load(offsets, at - this.source)
                if simd.lane(across, 0) > 2 * _STOPPED:
                    continue
                if simd.any_lane(is_present(load(planes, at)) & is_present(across)):
                    count += 1
                    continue
                store(offsets, at - this.source, splat(_SETTLED))
                for channel in range(planes.shape[1]):
                    store(planes, at + to_target + channel * plane, load(planes, at + channel * plane))
            positions = room[:count]

            if measuring is not None:
                find_terms(planes, plane, positions, this.steps, this.sharpness, measuring)
            for i in range(count):
                _prefetch_next_row(planes, offsets, positions[i], this)
                move = _shift(planes, offsets, positions[i], this, stencil, measuring, i * len(this.steps))
                store(moves, i * LANES, move)
            if measuring is not None:  # noqa: SIM102 (numba drops a branch only for this test alone)
                if not this.is_last:
                    _stop_converged(planes, offsets, positions, this, measuring, moves)
