"""Stencils: the offsets at which every pixel reads its neighbours in one pass.

Offsets come in opposite pairs, so an even slope of colour pulls a pixel neither way. One of each pair is listed.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from segkit._support import simd
from segkit.methods.meanshift.filtering.settings import UNIT

# In radii. A window moves while its stencil stays, so the stencil is the wider.
REACH = 8.5 / 7
# Pairs in each pass, at radius 7. Early passes get more, since they decide which side of an edge a pixel joins.
# The first is also the only pass of "learned-v2" and of classifiers, and so never changes.
_PAIRS = (18, 8, 7, 7, 6, 6, 5, 5, 5, 5)
_PAIRS_RADIUS = 7
_CROWDING = 0.7  # 0.5 would spread a spiral's points evenly; more puts them near the centre, where weights are large
# Irrational steps never repeat: the half turns between a spiral's points, and its turn and offset between passes.
_GOLDEN, _TURN, _OFFSET = 0.6180339887, 0.41421356, 0.7548776662


class Stencil(NamedTuple):
    """One float32 for each pair of offsets."""

    down: np.ndarray
    across: np.ndarray
    spread: np.ndarray  # the spatial term, for a window that has not moved
    nearness: np.ndarray  # the bits of its weight there, times the number of pixels that it stands for

    @property
    def reach(self) -> tuple[int, int]:
        """The longest offsets, down and across."""
        down, across = (int(max(map(abs, each.tolist()), default=0)) for each in (self.down, self.across))
        return down, across

    def within(self, height: int) -> "Stencil":
        """Without the offsets that always miss an image so low, for which it would need a tall border."""
        return self if self.reach[0] < height else Stencil(*(each[np.abs(self.down) < height] for each in self))


def _stencil(down: np.ndarray, across: np.ndarray, areas: np.ndarray, radius: float) -> Stencil:
    spread = (down**2 + across**2) * (UNIT / radius**2)
    nearness = simd.BITS_OF_ONE - spread + np.log(areas) * simd.BITS_PER_E_FOLD
    return Stencil(*(np.array(each, np.float32) for each in (down, across, spread, nearness)))


@lru_cache(64)
def whole_window(radius: float) -> Stencil:
    """Every pixel of a window that has not moved."""
    most = math.ceil(radius)
    down, across = np.mgrid[: most + 1, -most : most + 1]
    listed = ((down > 0) | (across > 0)) & (down**2 + across**2 < radius**2)
    return _stencil(down[listed], across[listed], np.ones(listed.sum()), radius)


@lru_cache(64)
def spiral(radius: float, pass_number: int) -> Stencil:
    """A few points on a sunflower's spiral, and other ones in each pass. Each stands for a ring of pixels."""
    pairs = round(_PAIRS[pass_number] * max(radius / _PAIRS_RADIUS, 1) ** 2)
    reach, numbers = REACH * radius, np.arange(pairs)
    disc = math.pi * reach**2
    # A point's position runs from 0 to 1, and the share of the disc inside it is position ** (2 * _CROWDING).
    start = disc ** (-1 / (2 * _CROWDING))  # where the pixel itself ends
    spacing = (1 - start) / pairs
    positions = start + (numbers + (0.5 + pass_number * _OFFSET) % 1) * spacing
    rings = disc * 2 * _CROWDING * positions ** (2 * _CROWDING - 1) * spacing
    lengths, angles = reach * positions**_CROWDING, math.pi * (numbers * _GOLDEN + pass_number * _TURN)
    stencil = _stencil(np.rint(lengths * np.sin(angles)), np.rint(lengths * np.cos(angles)), rings / 2, radius)
    # In the first pass no window has moved, so what lies outside it is known.
    return stencil if pass_number else Stencil(*(each[stencil.spread < np.float32(UNIT)] for each in stencil))
