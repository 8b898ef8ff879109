"""Stacks of eight channels at halving sizes. A pixel of a stack is one vector.

Every level shares the image's centre, and places are measured from that centre. So the pyramid of a turned or
mirrored image is the turned or mirrored pyramid.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from segkit._support import simd
from segkit._support.jit import inlined, lean_kernel
from segkit._support.simd import LANES, Vector, load, splat, store
from segkit.segmentation.merging.lanes import aligned_empty

# An odd side keeps every second pixel, and an even one takes the points between two. Both blur about equally.
_ON_A_PIXEL = tuple(np.float32([1, 4, 6, 4, 1]) / 16)
_BETWEEN_PIXELS = tuple(np.float32([0, 1, 3, 3, 1]) / 8)
START, HEIGHT, WIDTH, LEVEL = range(4)  # the columns of `Stacks.layout`
_TOP, _LEFT, _DOWN, _RIGHT = range(0, 4 * LANES, LANES)  # where `sample_eight` notes its places
SAMPLING_ROOM = 4 * LANES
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
def _between(places: Vector, side: int, level: int) -> tuple[Vector, Vector]:
    """Along one axis: the pixel before each place, and how far it is from there to the next."""
    places = places * (f32(1) / f32(1 << level)) + f32(side - 1) * f32(0.5)
    places = simd.minimum(simd.maximum(places, 0.0), side - 1)
    before = simd.floor(simd.minimum(places, side - 1 - (side > 1)))
    return before, places - before


@inlined
def sample_eight(stacks: Stacks, number: int, y: Vector, x: Vector, room: np.ndarray, out: np.ndarray, at: int) -> None:
    """Interpolate a stack at eight places, given in full-size pixels from the centre, into `out` from `at` on."""
    values, layout = stacks.values, stacks.layout[number]
    start, height, width = layout[START], layout[HEIGHT], layout[WIDTH]
    top, down = _between(y, height, layout[LEVEL])
    left, right = _between(x, width, layout[LEVEL])
    store(room, _TOP, top)
    store(room, _LEFT, left)
    store(room, _DOWN, down)
    store(room, _RIGHT, right)
    below, beside = width * LANES * (height > 1), LANES * (width > 1)
    for i in range(LANES):
        corner = start + (int(room[_TOP + i]) * width + int(room[_LEFT + i])) * LANES
        near, far, share = load(values, corner), load(values, corner + beside), splat(room[_DOWN + i])
        near += (load(values, corner + below) - near) * share
        far += (load(values, corner + below + beside) - far) * share
        store(out, at + i * LANES, near + (far - near) * room[_RIGHT + i])
