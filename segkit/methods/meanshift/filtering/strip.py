"""The rows of an image that the filter by stencils is working on.

A large image goes through in strips, so that the filter needs little memory and finds its rows in the cache. Each pass
stays a stencil's reach behind the one before, whose results it needs. So no row is computed twice, and the result is
that of whole passes.
"""

import math

import numpy as np

from segkit._support.wide import padded
from segkit.methods.meanshift.filtering.stencil_terms import ABSENT, REGIONS

STRIP_PIXELS = 1_000_000
_CACHE_LINE = 64  # bytes


def _aligned(shape: tuple[int, ...]) -> np.ndarray:
    """Empty float32 that starts on a cache line, so that a vector does not lie across two."""
    room = np.empty(4 * math.prod(shape) + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, np.float32, room, -room.ctypes.data % _CACHE_LINE)


class Strip:
    """`planes` has two sets, which passes read and write by turns. Its first rows are kept from the last strip."""

    def __init__(self, shape: tuple[int, ...], reach: tuple[int, int], passes: int, n_planes: int) -> None:
        (self._height, self._width), self.passes = shape, passes
        self._lag, self.border = max(reach[0], 1), padded(reach[1])
        pitch = padded(self._width) + 2 * self.border
        self._kept = (passes + 1) * self._lag
        self._rows = max(STRIP_PIXELS // pitch, 2 * self._kept)
        if self._rows >= self._height:
            self._rows, self._kept = self._height, self._lag
        self.tops = range(0, self._height, self._rows)
        self._top = 0
        size = self._kept + self._rows + self._lag, pitch
        self.planes, self.offsets = _aligned((2, n_planes, *size)), _aligned((2, *size))
        self._make_absent(np.s_[:, : self.border])
        self._make_absent(np.s_[:, self.border + self._width :])

    def _make_absent(self, part: tuple[slice, slice]) -> None:
        self.planes[:, 0, *part], self.planes[:, 1:, *part] = ABSENT, 0

    def move_to(self, top: int) -> None:
        """Make room for the strip that starts at this row of the image."""
        self._top = top
        if top == 0:
            self._make_absent(np.s_[self._kept - self._lag : self._kept, :])
        else:
            for plane in (*self.planes[0], *self.planes[1], *self.offsets):
                plane[: self._kept] = plane[self._rows : self._rows + self._kept]
        new = self.own(self.rows_after(0))
        self.offsets[:, new] = 0
        self._make_absent(np.s_[new.stop : new.stop + self._lag, :])

    def rows_after(self, passes: int) -> slice:
        """The image's rows that this strip takes through so many passes. The last strip finishes all."""
        lag, end = passes * self._lag, self._top + self._rows
        return slice(max(self._top - lag, 0), self._height if end >= self._height else end - lag)

    def own(self, rows: slice) -> slice:
        """Where rows of the image are in the planes."""
        return slice(rows.start - self._top + self._kept, rows.stop - self._top + self._kept)

    def colours_after(self, passes: int) -> np.ndarray:
        """A view of the colours in `rows_after`."""
        columns = slice(self.border, self.border + self._width)
        return self.planes[passes % 2, :REGIONS, self.own(self.rows_after(passes)), columns]
