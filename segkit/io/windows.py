"""Rectangles of pixels."""

import math
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from segkit.errors import ImageError


class Window(NamedTuple):
    """`bottom` and `right` are exclusive."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def whole(cls, shape: Sequence[int]) -> "Window":
        return cls(0, 0, shape[0], shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def moved(self, down: int, across: int) -> "Window":
        return Window(self.top + down, self.left + across, self.bottom + down, self.right + across)

    def inside(self, outer: "Window") -> tuple[slice, slice]:
        """Where this window lies in an array that holds `outer`."""
        return self.moved(-outer.top, -outer.left).slices

    def overlap(self, other: "Window") -> "Window":
        top, left = max(self.top, other.top), max(self.left, other.left)
        return Window(top, left, max(min(self.bottom, other.bottom), top), max(min(self.right, other.right), left))

    def grown(self, margin: int, shape: Sequence[int]) -> "Window":
        """With a margin on every side, as far as an image of this shape reaches."""
        wider = Window(self.top - margin, self.left - margin, self.bottom + margin, self.right + margin)
        return wider.overlap(Window.whole(shape))

    def nearest_in(self, shape: Sequence[int], other_shape: Sequence[int]) -> list[np.ndarray]:
        """In a resized copy of an image of this `shape`: the row under each of the window's, then the columns."""
        spans = zip(self.slices, other_shape, shape, strict=True)
        return [(2 * np.arange(span.start, span.stop) + 1) * other // (2 * own) for span, other, own in spans]

    def divided(self, height: int, width: int) -> list["Window"]:
        """Windows of at most this size that fill this one, in reading order."""
        return [
            Window(top, left, min(top + height, self.bottom), min(left + width, self.right))
            for top in range(self.top, self.bottom, height)
            for left in range(self.left, self.right, width)
        ]


# A window of an image to its (H, W, 3) pixels, and which of them are valid.
Read = Callable[[Window], tuple[np.ndarray, np.ndarray]]


def reader_of(pixels: np.ndarray, valid: np.ndarray) -> Read:
    return lambda window: (pixels[window.slices], valid[window.slices])


class Block(NamedTuple):
    """A part of an image, for a network that cannot take it all at once."""

    window: Window  # it overlaps its neighbours'
    own: Window  # the part of that which lies deeper in it than in any other


def _spans(length: int, longest: float, overlap: float) -> list[tuple[slice, slice]]:
    """Along one axis: each block's window, and its own part."""
    count = max(1, math.ceil((length - overlap) / (longest - overlap)))
    starts = np.linspace(0, length - overlap, count + 1)
    cuts = [0, *(round(start + overlap / 2) for start in starts[1:-1]), length]
    return [(slice(round(starts[i]), round(starts[i + 1] + overlap)), slice(*cuts[i : i + 2])) for i in range(count)]


def overlapping_blocks(shape: Sequence[int], longest: float, overlap: float) -> list[Block]:
    """As few as cover the image with no side over `longest`, and all of one size, in reading order."""

    def window(rows: slice, columns: slice) -> Window:
        return Window(rows.start, columns.start, rows.stop, columns.stop)

    down, across = (_spans(length, longest, overlap) for length in shape[:2])
    return [Block(*map(window, rows, columns)) for rows in down for columns in across]


def checked_window(sides: Any, shape: Sequence[int]) -> Window:
    numbers = list(sides) if hasattr(sides, "__len__") else []
    if len(numbers) != 4 or not all(isinstance(side, Integral) for side in numbers):
        raise ImageError(f"a window is four whole numbers, (top, left, bottom, right), not {sides!r:.60}")
    window = Window(*map(int, numbers))
    if not (0 <= window.top < window.bottom <= shape[0] and 0 <= window.left < window.right <= shape[1]):
        raise ImageError(
            f"the window {tuple(window)} is not (top, left, bottom, right) within {shape[0]:,} rows and "
            f"{shape[1]:,} columns"
        )
    return window
