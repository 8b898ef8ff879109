"""Stacks of eight channels at halving sizes. A pixel of a stack is one vector.

Every level shares the image's centre, and positions are measured from that centre. So the pyramid of a turned or
mirrored image is the turned or mirrored pyramid.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from segkit._support import simd
from segkit._support.jit import inlined, lean_kernel, subroutine
from segkit._support.simd import LANES, Vector, load, splat, store
from segkit.methods.hierarchy.merging.lanes import aligned_empty, store_indices

# An odd side keeps every second pixel, and an even one takes the points between two. Both blur about equally.
_ON_A_PIXEL = tuple(np.array([1, 4, 6, 4, 1], np.float32) / 16)
_BETWEEN_PIXELS = tuple(np.array([0, 1, 3, 3, 1], np.float32) / 8)
START, HEIGHT, WIDTH, LEVEL = range(4)  # the columns of `Stacks.layout`
f32: Any = np.float32


class Stacks(NamedTuple):
    """Stacks of several sizes in one array, so that a kernel can pick one by its number.

    Each is followed by eight spare pixels, so kernels may read and write its rows eight pixels at a time.
    """

    values: np.ndarray
    layout: np.ndarray  # a row for each stack. Its LEVEL says how often the image was halved for it.

    def stack(self, number: int) -> np.ndarray:
        start, height, width, _ = self.layout[number].tolist()
        return self.values[start : start + height * width * LANES].reshape(height, width, LANES)

    def fill_by_halving(self, first: int, count: int) -> None:
        """Make a pyramid of `count` stacks, of which the first is there already."""
        for number in range(first, first + count - 1):
            stack = self.stack(number)
            down, across = (_ON_A_PIXEL if side % 2 else _BETWEEN_PIXELS for side in stack.shape[:2])
            _halve(stack, down, across, aligned_empty(stack.shape[1] + 4, LANES), self.stack(number + 1))


def new_stacks(shape: tuple[int, ...], levels: Sequence[int]) -> Stacks:
    layout, end = [], 0
    for level in levels:
        height, width = (-(-side >> level) for side in shape)
        layout.append((end, height, width, level))
        end += (height * width + LANES) * LANES
    stacks = Stacks(aligned_empty(end), np.array(layout))
    for start, height, width, _ in layout:
        stacks.values[start + height * width * LANES :][: LANES * LANES] = 0
    return stacks


@lean_kernel
def _halve(stack: np.ndarray, down: tuple[float, ...], across: tuple[float, ...], line: np.ndarray, half: Any) -> None:
    """`line` is room for a row with its first and last pixel repeated twice."""
    height, pitch = len(stack), stack.shape[1] * LANES
    for y in range(len(half)):
        c = 2 * y * pitch
        a, b = (c - 2 * pitch, c - pitch) if y else (c, c)
        d = c + pitch * (2 * y + 1 < height)
        e = d + pitch * (2 * y + 2 < height)
        for at in range(0, pitch, LANES):
            total = load(stack, a + at) * down[0] + load(stack, b + at) * down[1] + load(stack, c + at) * down[2]
            store(line, at + 2 * LANES, total + load(stack, d + at) * down[3] + load(stack, e + at) * down[4])
        for at in range(0, 2 * LANES, LANES):
            store(line, at, load(line, 2 * LANES))
            store(line, pitch + 2 * LANES + at, load(line, pitch + LANES))
        for x in range(half.shape[1]):
            total = splat(0.0)
            for tap in range(5):
                total += load(line, (2 * x + tap) * LANES) * across[tap]
            store(half, (y * half.shape[1] + x) * LANES, total)


@inlined
def _between(positions: Vector, side: int, level: int) -> tuple[Vector, Vector]:
    """Along one axis: the pixel before each position, and how far it is from there to the next."""
    positions = positions * (f32(1) / f32(1 << level)) + f32(side - 1) * f32(0.5)
    positions = simd.minimum(simd.maximum(positions, 0.0), side - 1)
    before = simd.floor(simd.minimum(positions, side - 1 - (side > 1)))
    return before, positions - before


@inlined
def locate(layout: np.ndarray, y: Vector, x: Vector, corners: np.ndarray, shares: np.ndarray, at: int) -> None:
    """Note eight positions in the stack with this row of the layout, for `interpolate`. They go from `at` on.

    They are given in full-size pixels from the centre. Each gets the pixel above and to the left of it in `corners`,
    and how far down and right of that it lies in the two rows of `shares`.
    """
    top, down = _between(y, layout[HEIGHT], layout[LEVEL])
    left, right = _between(x, layout[WIDTH], layout[LEVEL])
    store_indices(corners, at, layout[START] // LANES, top, layout[WIDTH], left)
    store(shares, at, down)
    store(shares, shares.shape[1] + at, right)


@inlined
def interpolate(
    values: np.ndarray, below: int, beside: int, corners: np.ndarray, shares: np.ndarray, at: int
) -> Vector:
    """The channels at a located position. `below` and `beside` are the steps to a pixel's neighbours in `values`."""
    corner, down, right = corners[np.uintp(at)] * LANES, shares[0, np.uintp(at)], shares[1, np.uintp(at)]
    near, far = load(values, corner), load(values, corner + beside)
    near += (load(values, corner + below) - near) * down
    far += (load(values, corner + below + beside) - far) * down
    return near + (far - near) * right


@inlined
def _before_pixel(pixel: int, full_side: int, side: int, level: int) -> tuple[int, float]:
    """Like `_between`, for a full-size pixel. It is not kept inside, so the pixel before it can be -1."""
    steps = 2 << level
    position = 2 * pixel - (full_side - 1) + ((side - 1) << level)
    return position >> (level + 1), f32(position & (steps - 1)) / f32(steps)


@subroutine
def enlarge_row(stacks: Stacks, number: int, y: int, line: np.ndarray, out: np.ndarray) -> None:
    """Interpolate a stack at each pixel in row `y` of the first stack. `line` is room for a row and two pixels."""
    values, full, layout = stacks.values, stacks.layout[0], stacks.layout[number]
    height, pitch, level = layout[HEIGHT], layout[WIDTH] * LANES, layout[LEVEL]
    top, down = _before_pixel(y, full[HEIGHT], height, level)
    upper, lower = layout[START] + (top + (top < 0)) * pitch, layout[START] + (top + (top + 1 < height)) * pitch
    for at in range(0, pitch, LANES):
        near = load(values, upper + at)
        store(line, LANES + at, near + (load(values, lower + at) - near) * down)
    store(line, 0, load(line, LANES))
    store(line, LANES + pitch, load(line, pitch))
    for first in range(1 << level):  # pixels so far apart lie alike between their neighbours
        left, right = _before_pixel(first, full[WIDTH], layout[WIDTH], level)
        for x in range(first, full[WIDTH], 1 << level):
            left += 1
            near = load(line, left * LANES)
            store(out, x * LANES, near + (load(line, (left + 1) * LANES) - near) * right)
