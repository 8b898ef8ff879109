"""Where the channels are read around a fragment of border, in the fragment's own frame: across it and along it.

A *probe* reads both sides of the fragment, first the one that the normal points to. A *reading* is the mean of one
or three *taps*, each of which interpolates one stack at one position.
"""

from typing import NamedTuple

import numpy as np

from segkit._support.jit import inlined, subroutine
from segkit._support.simd import LANES, Vector, prefetch, splat, store
from segkit.methods.hierarchy.merging.lanes import with_lane
from segkit.methods.hierarchy.merging.learned_v2.channels import COARSE_STACK, COLOUR_STACK, FINE_STACK, MEDIUM_STACK
from segkit.methods.hierarchy.merging.learned_v2.cracks import NORMAL_X, NORMAL_Y, X, Y
from segkit.methods.hierarchy.merging.learned_v2.pyramids import HEIGHT, WIDTH, Stacks, interpolate, locate

# (stack, distance across, spacing of three taps along, or 0 for one tap)
_COLOUR_PROBES = (
    (COLOUR_STACK, 1.2, 1.5), (COLOUR_STACK, 2.5, 2.5), (COLOUR_STACK + 1, 4, 3.5),
    (COLOUR_STACK + 2, 8, 6), (COLOUR_STACK + 3, 16, 0), (COLOUR_STACK + 4, 36, 0),
)  # fmt: skip
_TEXTURE_PROBES = (
    (FINE_STACK, 2.5, 2), (FINE_STACK + 1, 4.5, 3.5), (FINE_STACK + 2, 9, 6),
    (MEDIUM_STACK + 1, 7, 5), (MEDIUM_STACK + 2, 16, 10), (COARSE_STACK + 2, 30, 0),
)  # fmt: skip
_CLOSE_BY_PROBE = (COLOUR_STACK + 1, 3, 0)  # it tells which side is lighter
# Whether the contrast goes on beyond both ends: (stack, distance across, distance along).
_BEYOND_PROBES = ((COLOUR_STACK + 1, 3, 8), (COLOUR_STACK + 2, 6, 18))
COLOUR_PROBES, TEXTURE_PROBES, BEYOND_PROBES = len(_COLOUR_PROBES), len(_TEXTURE_PROBES), len(_BEYOND_PROBES)

_STACK, _ACROSS, _ALONG, _SPACING = range(4)
_PLAN = np.array(
    [(MEDIUM_STACK, 0, 0, 0), (COARSE_STACK, 0, 0, 0)]
    + [
        (stack, side * across, 0, spacing)
        for stack, across, spacing in (_CLOSE_BY_PROBE, *_COLOUR_PROBES, *_TEXTURE_PROBES)
        for side in (1, -1)
    ]
    + [
        (stack, side * across, end * along, 0)
        for stack, across, along in _BEYOND_PROBES
        for end in (1, -1)
        for side in (1, -1)
    ],
    np.float32,
)

# Eight fragments are read at once, so a reading is eight vectors. This is where each kind starts:
READING = LANES * LANES
MIDDLE = 0  # the medium and the coarse texture at the fragment itself
CLOSE_BY = 2 * READING
COLOUR_SIDES = CLOSE_BY + 2 * READING
TEXTURE_SIDES = COLOUR_SIDES + 2 * READING * COLOUR_PROBES
BEYOND = TEXTURE_SIDES + 2 * READING * TEXTURE_PROBES  # for each probe, both sides ahead and both sides behind
READINGS = len(_PLAN) * READING
_TAPS = 3 * len(_PLAN) * LANES  # of eight fragments, at most


class Taps(NamedTuple):
    """Room for the located taps of two blocks of eight fragments: the one that is being read, and the next."""

    corners: np.ndarray
    shares: np.ndarray


def new_taps() -> Taps:
    return Taps(np.empty(2 * _TAPS, np.uint32), np.empty((2, 2 * _TAPS), np.float32))


@subroutine
def locate_taps(channels: Stacks, fragments: np.ndarray, chosen: np.ndarray, block: int, taps: Taps) -> None:
    """For a block of the `chosen` fragments. The last fragment stands in for any that are missing."""
    y = x = ny = nx = splat(0.0)
    for i in range(LANES):
        fragment = fragments[chosen[min(block * LANES + i, len(chosen) - 1)]]
        y, x = with_lane(y, i, fragment[Y]), with_lane(x, i, fragment[X])
        ny, nx = with_lane(ny, i, fragment[NORMAL_Y]), with_lane(nx, i, fragment[NORMAL_X])
    at = (block & 1) * _TAPS
    for number in range(len(_PLAN)):
        layout, spacing = channels.layout[int(_PLAN[number, _STACK])], _PLAN[number, _SPACING]
        across, along = _PLAN[number, _ACROSS], _PLAN[number, _ALONG] - spacing
        for _ in range(3 if spacing else 1):
            locate(layout, y + nx * along + ny * across, x - ny * along + nx * across, taps.corners, taps.shares, at)
            along, at = along + spacing, at + LANES


@inlined
def _read_tap(values: np.ndarray, below: int, beside: int, taps: Taps, at: int, to_next: int) -> Vector:
    """Half of the time goes on waiting for memory, unless the next block's tap is fetched meanwhile."""
    coming = taps.corners[np.uintp(at + to_next)] * LANES
    prefetch(values, coming)
    prefetch(values, coming + below + beside)
    prefetch(values, coming + below)
    prefetch(values, coming + beside)
    return interpolate(values, below, beside, taps.corners, taps.shares, at)


@subroutine
def take_readings(channels: Stacks, block: int, taps: Taps, readings: np.ndarray) -> None:
    """Of a block whose taps are located, like those of the next."""
    values, at, to_next = channels.values, (block & 1) * _TAPS, -_TAPS if block & 1 else _TAPS
    for number in range(len(_PLAN)):
        layout, has_three = channels.layout[int(_PLAN[number, _STACK])], _PLAN[number, _SPACING] > 0
        below, beside = layout[WIDTH] * LANES * (layout[HEIGHT] > 1), LANES * (layout[WIDTH] > 1)
        for i in range(LANES):
            reading = _read_tap(values, below, beside, taps, at + i, to_next)
            if has_three:
                reading += _read_tap(values, below, beside, taps, at + i + 2 * LANES, to_next)
                reading = (reading + _read_tap(values, below, beside, taps, at + i + LANES, to_next)) * (1 / 3)
            store(readings, number * READING + i * LANES, reading)
        at += 3 * LANES if has_three else LANES
