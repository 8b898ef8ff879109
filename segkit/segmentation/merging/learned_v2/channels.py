"""Eight channels of colour and eight of texture, each at several sizes."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from segkit._support import simd
from segkit._support.jit import inlined, kernel
from segkit._support.simd import LANES, Vector, lane, load, store, where
from segkit._support.threads import thread_map
from segkit.metrics.native import measure_planes
from segkit.segmentation.first_regions import FirstRegions
from segkit.segmentation.merging.learned_v2.basins import nearest_visible
from segkit.segmentation.merging.learned_v2.pyramids import pyramid

# Colour. The first three channels are the distance's working colours, in units of its scale. Their axes mean something
# else for each distance, so networks see only lengths in them. A tint is a colour over its brightness, which shade
# leaves alone.
WORKING = 3
LUMA, RED_GREEN, YELLOW_BLUE, RED_TINT, YELLOW_TINT = range(3, 8)
# Texture.
SLOPE = 0  # how fast the working colours change
ENERGY = 1  # the same for luma
CURVATURE = 2  # of luma
CHROMA_EDGE = 3
FLATNESS = 4  # near 1 where the slope is well under the distance's scale
SPOT = 5  # curvature with its sign: light specks or dark ones
COSINE, SINE = 6, 7  # of twice the gradient's angle, times the energy

_LONGEST = 1e4  # in scales; beyond it, squares would swamp float32 sums
f32: Any = np.float32


class Channels(NamedTuple):
    """Pyramids. Texture is measured on colours of three sizes, and each of its pyramids starts at that size."""

    colour: tuple[np.ndarray, ...]
    fine: tuple[np.ndarray, ...]
    medium: tuple[np.ndarray, ...]
    coarse: tuple[np.ndarray, ...]


@inlined
def working_length(colours: Vector) -> float:
    """The length of a colour difference under the distance."""
    return np.sqrt(lane(colours, 0) ** 2 + lane(colours, 1) ** 2 + lane(colours, 2) ** 2)


@inlined
def with_lane(values: Vector, number: int, value: float) -> Vector:
    return where(simd.lane_numbers() == number, value, values)


@kernel
def _colour_stack(pixels: np.ndarray, white: float, working: np.ndarray, centre: np.ndarray, gain: float) -> np.ndarray:
    stack, per_white = np.empty((*pixels.shape[:2], LANES), f32), f32(1 / white)
    for y in range(stack.shape[0]):
        for x in range(stack.shape[1]):
            for channel in range(WORKING):
                value = (working[channel, y, x] - centre[channel]) * f32(gain)
                stack[y, x, channel] = min(value, f32(_LONGEST)) if value > -_LONGEST else f32(-_LONGEST)
            red, green, blue = f32(pixels[y, x, 0]), f32(pixels[y, x, 1]), f32(pixels[y, x, 2])
            redness, yellowness = (red - green) * per_white, (f32(0.5) * (red + green) - blue) * per_white
            per_brightness = f32(1) / ((red + green + blue) * per_white + f32(0.15))
            stack[y, x, LUMA] = (f32(0.3) * red + f32(0.59) * green + f32(0.11) * blue) * per_white
            stack[y, x, RED_GREEN], stack[y, x, YELLOW_BLUE] = redness, yellowness
            stack[y, x, RED_TINT], stack[y, x, YELLOW_TINT] = redness * per_brightness, yellowness * per_brightness
    return stack


@inlined
def _texture(across: Vector, down: Vector, bend: float) -> Vector:
    """From the colours' differences across and down a pixel, and the luma's second difference."""
    squares, lanes = across * across + down * down, simd.lane_numbers()
    slope, energy = lane(squares, 0) + lane(squares, 1) + lane(squares, 2), lane(squares, LUMA)
    powers = where(lanes == SLOPE, slope * f32(1 / 1024), where(lanes == ENERGY, energy, bend * bend))
    powers = with_lane(powers, CHROMA_EDGE, lane(squares, RED_GREEN) + lane(squares, YELLOW_BLUE))
    # The constant keeps the root from magnifying steps of one grey level, which any compression changes.
    roots = simd.sqrt(simd.sqrt(powers + f32(3e-5)))
    dx, dy, turn = lane(across, LUMA), lane(down, LUMA), lane(roots, ENERGY) / (energy + f32(1e-4))
    roots = with_lane(roots, FLATNESS, f32(1) / (f32(1) + f32(4) * slope))
    roots = with_lane(roots, SPOT, bend / lane(roots, CURVATURE))
    return with_lane(with_lane(roots, COSINE, (dx * dx - dy * dy) * turn), SINE, f32(2) * dx * dy * turn)


@kernel
def _texture_stack(colours: np.ndarray) -> np.ndarray:
    height, width = colours.shape[:2]
    stack = np.empty_like(colours)
    for y in range(height):
        above, row, below, out = colours[max(y - 1, 0)], colours[y], colours[min(y + 1, height - 1)], stack[y]
        for x in range(width):
            left, right = load(row, max(x - 1, 0) * LANES), load(row, min(x + 1, width - 1) * LANES)
            upper, lower = load(above, x * LANES), load(below, x * LANES)
            bend = lane((left + right) + (upper + lower) - load(row, x * LANES) * 4.0, LUMA)
            store(out, x * LANES, _texture(right - left, lower - upper, bend))
    return stack


def region_distances(regions: FirstRegions) -> tuple[np.ndarray, float]:
    """For each edge, the distance between its regions' means in scales; and what takes working colours to that unit.

    That factor is exact for a distance that is Euclidean in its working space, and else is this image's average.
    """
    first, second = regions.means[regions.adjacency.pairs.T, :WORKING]
    with regions.metric.form.ruler() as ruler:
        measured = measure_planes(ruler, first.T, second.T) / np.float64(regions.metric.scale)
    distances = np.nan_to_num(measured, nan=_LONGEST).clip(0, _LONGEST)
    return distances, float(distances.sum() / max(np.linalg.norm(first - second, axis=1).sum(), 1e-20))


def colour_stack(regions: FirstRegions, gain: float) -> np.ndarray:
    """`gain` comes from `region_distances`."""
    pixels, working = regions.pixels, regions.colours
    if not regions.valid.all():  # hidden colours must not leak in through the blur
        rows, columns = nearest_visible(regions.valid)
        pixels, working = pixels[rows, columns], np.ascontiguousarray(working[:, rows, columns])
    centre = np.average(regions.means[1:, :WORKING], axis=0, weights=regions.areas[1:]).astype(f32)
    return _colour_stack(pixels, float(np.iinfo(pixels.dtype).max), working, centre, gain)


def all_channels(colours: np.ndarray) -> Channels:
    def texture(stack: np.ndarray) -> tuple[np.ndarray, ...]:
        return pyramid(_texture_stack(stack), 3)

    def smaller_sizes() -> tuple[tuple[np.ndarray, ...], ...]:
        colour = pyramid(colours, 5)
        return colour, texture(colour[1]), texture(colour[2])

    tasks: list[Callable[[], Any]] = [lambda: texture(colours), smaller_sizes]
    fine, (colour, medium, coarse) = thread_map(operator.call, tasks)
    return Channels(colour, fine, medium, coarse)
