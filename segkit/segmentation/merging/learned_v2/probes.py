"""Where the channels are read around a piece of border, in the piece's own frame: across it and along it.

A *probe* reads both sides of the piece, first the one that the normal points to. A *reading* is the mean of one
or three *taps*, each of which interpolates one stack at one place.
"""

import numpy as np

from segkit._support.jit import subroutine
from segkit._support.simd import LANES, load, splat, store
from segkit.segmentation.merging.lanes import with_lane
from segkit.segmentation.merging.learned_v2.borders import NORMAL_X, NORMAL_Y, X, Y
from segkit.segmentation.merging.learned_v2.channels import COARSE_STACK, COLOUR_STACK, FINE_STACK, MEDIUM_STACK
from segkit.segmentation.merging.learned_v2.pyramids import Stacks, sample_eight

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

# Eight pieces are read at once, so a reading is eight vectors. This is where each kind starts:
READING = LANES * LANES
MIDDLE = 0  # the medium and the coarse texture at the piece itself
CLOSE_BY = 2 * READING
COLOUR_SIDES = CLOSE_BY + 2 * READING
TEXTURE_SIDES = COLOUR_SIDES + 2 * READING * COLOUR_PROBES
BEYOND = TEXTURE_SIDES + 2 * READING * TEXTURE_PROBES  # for each probe, both sides ahead and both sides behind
READINGS = (len(_PLAN) + 2) * READING  # with room for two more taps


@subroutine
def read_probes(channels: Stacks, pieces: np.ndarray, first: int, room: np.ndarray, readings: np.ndarray) -> None:
    """Take all readings of eight pieces, from `first` on. That one stands in for any that are missing."""
    y = x = ny = nx = splat(0.0)
    for i in range(LANES):
        piece = pieces[first + i if first + i < len(pieces) else first]
        y, x = with_lane(y, i, piece[Y]), with_lane(x, i, piece[X])
        ny, nx = with_lane(ny, i, piece[NORMAL_Y]), with_lane(nx, i, piece[NORMAL_X])
    for number in range(len(_PLAN)):
        stack, at = int(_PLAN[number, _STACK]), number * READING
        across, along, spacing = _PLAN[number, _ACROSS], _PLAN[number, _ALONG], _PLAN[number, _SPACING]
        along -= spacing
        for tap in range(3 if spacing else 1):
            tap_y, tap_x = y + nx * along + ny * across, x - ny * along + nx * across
            sample_eight(channels, stack, tap_y, tap_x, room, readings, at + tap * READING)
            along += spacing
        if spacing:
            for middle in range(at + READING, at + 2 * READING, LANES):
                ends = load(readings, middle - READING) + load(readings, middle + READING)
                store(readings, middle - READING, (load(readings, middle) + ends) * (1 / 3))
