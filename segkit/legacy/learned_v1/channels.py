"""Brightness and texture at several scales, eight channels to a pixel so that a pixel is one vector.

The channels are luma, red-green, yellow-blue, gradient strength, the gradient's doubled-angle cosine and
sine, curvature, and chroma gradient. They give the merge cost what no colour distance can: texture and context.
"""

from typing import Any, NamedTuple

import numpy as np

from segkit._support.jit import inlined, kernel
from segkit._support.simd import LANES, Vector, load, store
from segkit.regions.nearest import filled_from_nearest

LUMA, RED_GREEN, YELLOW_BLUE, ENERGY, COSINE, SINE, CURVATURE, CHROMA_EDGE = range(8)
f32: Any = np.float32


class Channels(NamedTuple):
    """Pyramids of (h, w, 8) arrays, each level half the size of the last."""

    fine: tuple[np.ndarray, ...]  # five levels, from full size
    coarse: tuple[np.ndarray, ...]  # texture measured at half size; three levels, from there


@kernel
def _opponent_colours(pixels: np.ndarray, white: float) -> np.ndarray:
    stack = np.empty((pixels.shape[0], pixels.shape[1], LANES), np.float32)
    for y in range(pixels.shape[0]):
        for x in range(pixels.shape[1]):
            r, g, b = (
                f32(pixels[y, x, 0]) / f32(white),
                f32(pixels[y, x, 1]) / f32(white),
                f32(pixels[y, x, 2]) / f32(white),
            )
            stack[y, x, LUMA] = f32(0.3) * r + f32(0.59) * g + f32(0.11) * b
            stack[y, x, RED_GREEN] = r - g
            stack[y, x, YELLOW_BLUE] = f32(0.5) * (r + g) - b
    return stack


@kernel
def _add_texture(stack: np.ndarray) -> None:
    height, width = stack.shape[:2]
    for y in range(height):
        above, row, below = stack[max(y - 1, 0)], stack[y], stack[min(y + 1, height - 1)]
        for x in range(width):
            left, right = np.uintp(max(x - 1, 0)), np.uintp(min(x + 1, width - 1))
            gx = row[right, LUMA] - row[left, LUMA]
            gy = below[x, LUMA] - above[x, LUMA]
            squared = gx * gx + gy * gy
            energy = np.sqrt(np.sqrt(squared))
            turn = energy / (squared + f32(1e-8))
            row[x, ENERGY] = energy
            row[x, COSINE] = (gx * gx - gy * gy) * turn
            row[x, SINE] = f32(2) * gx * gy * turn
            around = row[left, LUMA] + row[right, LUMA] + above[x, LUMA] + below[x, LUMA]
            row[x, CURVATURE] = np.sqrt(abs(around - f32(4) * row[x, LUMA]))
            chroma = f32(0)
            for channel in (RED_GREEN, YELLOW_BLUE):
                chroma += abs(row[right, channel] - row[left, channel])
                chroma += abs(below[x, channel] - above[x, channel])
            row[x, CHROMA_EDGE] = np.sqrt(chroma)


@inlined
def _smooth(values: np.ndarray, start: int, step: int, centre: int, size: int) -> Vector:
    """The binomial 1 3 3 1 mean around `centre + 1/2`, with the ends repeated."""
    outer = load(values, start + max(centre - 1, 0) * step) + load(values, start + min(centre + 2, size - 1) * step)
    inner = load(values, start + centre * step) + load(values, start + min(centre + 1, size - 1) * step)
    return 0.125 * outer + 0.375 * inner


@kernel
def _halve(stack: np.ndarray) -> np.ndarray:
    height, width = stack.shape[:2]
    half = np.empty(((height + 1) // 2, (width + 1) // 2, LANES), np.float32)
    row = np.empty((width, LANES), np.float32)
    for y in range(half.shape[0]):
        for x in range(width):
            store(row, x * LANES, _smooth(stack, x * LANES, width * LANES, 2 * y, height))
        for x in range(half.shape[1]):
            store(half, (y * half.shape[1] + x) * LANES, _smooth(row, 0, LANES, 2 * x, width))
    return half


def _pyramid(colours: np.ndarray, levels: int) -> tuple[np.ndarray, ...]:
    _add_texture(colours)
    stacks = [colours]
    while len(stacks) < levels:
        stacks.append(_halve(stacks[-1]))
    return tuple(stacks)


def image_channels(pixels: np.ndarray, valid: np.ndarray) -> Channels:
    pixels = filled_from_nearest(pixels, valid)  # hidden colours must not leak in through the blur
    fine = _pyramid(_opponent_colours(pixels, float(np.iinfo(pixels.dtype).max)), 5)
    return Channels(fine, _pyramid(fine[1].copy(), 3))


@inlined
def interpolate(stack: np.ndarray, level: int, y: float, x: float) -> Vector:
    """The channels at a point given in full-size pixels."""
    height, width = stack.shape[:2]
    shrink, half = f32(1) / f32(1 << level), f32(0.5)
    y = min(max((y + half) * shrink - half, f32(0)), f32(height - 1))
    x = min(max((x + half) * shrink - half, f32(0)), f32(width - 1))
    top, left = int(y), int(x)
    at = (top * width + left) * LANES
    right, down = LANES * (left + 1 < width), LANES * width * (top + 1 < height)
    a, b, c, d = (
        load(stack, at),
        load(stack, at + right),
        load(stack, at + down),
        load(stack, at + down + right),
    )
    upper, lower = a + (b - a) * (x - f32(left)), c + (d - c) * (x - f32(left))
    return upper + (lower - upper) * (y - f32(top))
