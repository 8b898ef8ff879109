"""Stacks of eight channels at halving sizes. A pixel of a stack is one vector.

Every level shares the image's centre, and places are measured from that centre. So the pyramid of a turned or
mirrored image is the turned or mirrored pyramid.
"""

from typing import Any

import numpy as np

from segkit._support.jit import inlined, kernel
from segkit._support.simd import LANES, Vector, load, splat, store

# An odd side keeps every second pixel, and an even one takes the points between two. Both blur about equally.
_ON_A_PIXEL = np.array([1, 4, 6, 4, 1], np.float32) / 16
_BETWEEN_PIXELS = np.array([1, 3, 3, 1], np.float32) / 8
f32: Any = np.float32


@inlined
def _blur(values: np.ndarray, start: int, step: int, size: int, place: int, weights: np.ndarray) -> Vector:
    """The mean for `place` in the halved line. The line's ends are repeated."""
    total, first = splat(0.0), 2 * place - (len(weights) - 1) // 2
    for tap in range(len(weights)):
        total += load(values, start + min(max(first + tap, 0), size - 1) * step) * weights[tap]
    return total


@kernel
def _halved(stack: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    height, width = stack.shape[:2]
    half, line = np.empty(((height + 1) // 2, (width + 1) // 2, LANES), f32), np.empty(width * LANES, f32)
    for y in range(len(half)):
        for at in range(0, len(line), LANES):
            store(line, at, _blur(stack, at, len(line), height, y, down))
        for x in range(half.shape[1]):
            store(half[y], x * LANES, _blur(line, 0, LANES, width, x, across))
    return half


def pyramid(stack: np.ndarray, levels: int) -> tuple[np.ndarray, ...]:
    stacks = [stack]
    while len(stacks) < levels:
        weights = (_ON_A_PIXEL if side % 2 else _BETWEEN_PIXELS for side in stacks[-1].shape[:2])
        stacks.append(_halved(stacks[-1], *weights))
    return tuple(stacks)


@inlined
def sample(stack: np.ndarray, level: int, y: float, x: float) -> Vector:
    """The channels at a point, given in full-size pixels from the centre, of a stack halved `level` times."""
    last_row, last_column, shrink = stack.shape[0] - 1, stack.shape[1] - 1, f32(1) / f32(1 << level)
    y = min(max(y * shrink + f32(0.5) * f32(last_row), f32(0)), f32(last_row))
    x = min(max(x * shrink + f32(0.5) * f32(last_column), f32(0)), f32(last_column))
    top, left = np.floor(y), np.floor(x)
    row, column, pitch = int(top), int(left), stack.shape[1] * LANES
    upper = row * pitch + column * LANES
    lower, right = upper + (pitch if row < last_row else 0), LANES if column < last_column else 0
    near, far, down = load(stack, upper), load(stack, upper + right), splat(y - top)
    near, far = near + (load(stack, lower) - near) * down, far + (load(stack, lower + right) - far) * down
    return near + (far - near) * (x - left)
