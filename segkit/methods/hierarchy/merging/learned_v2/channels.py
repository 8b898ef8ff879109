"""Eight channels of colour and eight of texture, each at several sizes."""

from typing import Any

import numpy as np

from segkit._support import simd
from segkit._support.jit import inlined, lean_kernel
from segkit._support.simd import LANES, Vector, lane, load, store
from segkit._support.threads import side_by_side
from segkit.methods.hierarchy.merging.lanes import aligned_empty, load_columns, store_columns, with_lane
from segkit.methods.hierarchy.merging.learned_v2.basins import nearest_visible
from segkit.methods.hierarchy.merging.learned_v2.pyramids import Stacks, new_stacks
from segkit.methods.meanshift.first_regions import FirstRegions
from segkit.metrics.native import measure_planes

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

# The number of each pyramid's first stack. Texture is measured on colours of three sizes, and starts at that size.
COLOUR_STACK, FINE_STACK, MEDIUM_STACK, COARSE_STACK = 0, 5, 8, 11
_LEVELS = (0, 1, 2, 3, 4, 0, 1, 2, 1, 2, 3, 2, 3, 4)

_LONGEST = 1e4  # in scales; beyond it, squares would swamp float32 sums
f32: Any = np.float32


@inlined
def working_length(colours: Vector) -> float:
    """The length of a colour difference under the distance."""
    squares = colours * colours
    return np.sqrt(lane(squares, 0) + lane(squares, 1) + lane(squares, 2))


@inlined
def _bounded(values: Vector) -> Vector:
    return simd.minimum(simd.maximum(values, -_LONGEST), _LONGEST)  # NaN too


@lean_kernel
def _fill_colours(
    pixels: np.ndarray,
    per_white: float,
    working: np.ndarray,
    centre: np.ndarray,
    gain: float,
    planes: np.ndarray,
    stack: np.ndarray,
) -> None:
    """`planes` is room for a row of the working colours, red, green and blue."""
    width, pitch = stack.shape[1], planes.shape[1]
    for y in range(len(stack)):
        for channel in range(3):
            for x in range(width):
                planes[channel, x] = (working[channel, y, x] - centre[channel]) * gain
                planes[WORKING + channel, x] = pixels[y, x, channel]
        for x in range(0, width, LANES):
            first, second, third = load(planes, x), load(planes, x + pitch), load(planes, x + 2 * pitch)
            red, green, blue = load(planes, x + 3 * pitch), load(planes, x + 4 * pitch), load(planes, x + 5 * pitch)
            luma = (0.3 * red + 0.59 * green + 0.11 * blue) * per_white
            redness, yellowness = (red - green) * per_white, (0.5 * (red + green) - blue) * per_white
            per_brightness = 1.0 / ((red + green + blue) * per_white + 0.15)
            channels = (
                _bounded(first), _bounded(second), _bounded(third),
                luma, redness, yellowness, redness * per_brightness, yellowness * per_brightness,
            )  # fmt: skip
            store_columns(stack, (y * width + x) * LANES, channels)


@inlined
def _root(power: Vector) -> Vector:
    """The constant keeps the root from magnifying steps of one grey level, which any compression changes."""
    return simd.sqrt(simd.sqrt(power + 3e-5))


@lean_kernel
def _fill_texture(colours: np.ndarray, changes: np.ndarray, stack: np.ndarray) -> None:
    """`changes` is room for a row. It takes each pixel's squared gradients, and the differences of its luma."""
    height, pitch = len(colours), colours.shape[1] * LANES
    for y in range(height):
        row = y * pitch
        above, below = row - pitch * (y > 0), row + pitch * (y + 1 < height)
        left = own = load(colours, row)
        for at in range(0, pitch, LANES):
            right = load(colours, row + at + LANES) if at + LANES < pitch else own
            upper, lower = load(colours, above + at), load(colours, below + at)
            across, down, bend = right - left, lower - upper, (left + right) + (upper + lower) - own * 4.0
            change = with_lane(across * across + down * down, LUMA, lane(across, LUMA))
            store(changes, at, with_lane(with_lane(change, RED_TINT, lane(down, LUMA)), YELLOW_TINT, lane(bend, LUMA)))
            left, own = own, right
        for at in range(0, pitch, LANES * LANES):
            first, second, third, dx, red_green, yellow_blue, dy, bend = load_columns(changes, at)
            slope, power = first + second + third, dx * dx + dy * dy
            energy, curvature = _root(power), _root(bend * bend)
            turn = energy / (power + 1e-4)
            channels = (
                _root(slope * (1 / 1024)), energy, curvature, _root(red_green + yellow_blue),
                1.0 / (1.0 + 4.0 * slope), bend / curvature, (dx * dx - dy * dy) * turn, 2.0 * dx * dy * turn,
            )  # fmt: skip
            store_columns(stack, row + at, channels)


def region_distances(regions: FirstRegions) -> tuple[np.ndarray, float]:
    """For each edge, the distance between its regions' means in scales; and what takes working colours to that unit.

    That factor is exact for a distance that is Euclidean in its working space, and else is this image's average.
    """
    first, second = (regions.means.T[:WORKING].take(ends, axis=1) for ends in regions.adjacency.pairs.T)
    with regions.metric.form.callback() as callback:
        measured = measure_planes(callback, first, second) / np.float64(regions.metric.scale)
    distances = np.fmin(measured, _LONGEST).clip(0)
    return distances, float(distances.sum() / max(np.linalg.norm(first - second, axis=0).sum(), 1e-20))


def _full_size_colours(pixels: np.ndarray, valid: np.ndarray, working: np.ndarray, gain: float) -> Stacks:
    """Room for all channels, with the first stack filled in."""
    visible = working.reshape(WORKING, -1)
    if not valid.all():  # hidden colours must not leak in through the blur
        visible, (rows, columns) = working[:, valid], nearest_visible(valid)
        pixels, working = pixels[rows, columns], np.ascontiguousarray(working[:, rows, columns])
    centre = visible.mean(axis=1, dtype=float).astype(f32)
    channels, planes = new_stacks(valid.shape, _LEVELS), np.zeros((6, simd.padded(pixels.shape[1])), f32)
    per_white = f32(1 / np.iinfo(pixels.dtype).max)
    pixels = pixels[..., :3].astype(np.uint16, order="C")  # one type, so that the kernel is compiled once
    _fill_colours(pixels, per_white, working, centre, f32(gain), planes, channels.stack(COLOUR_STACK))
    return channels


def all_channels(pixels: np.ndarray, valid: np.ndarray, working: np.ndarray, gain: float) -> Stacks:
    """`working` holds the filtered colours, and `gain` is as `region_distances` gives it."""
    channels = _full_size_colours(pixels, valid, working, gain)

    def texture(level: int, first: int) -> None:
        colours = channels.stack(COLOUR_STACK + level)
        changes = aligned_empty(simd.padded(colours.shape[1]), LANES)
        changes.fill(0)
        _fill_texture(colours, changes, channels.stack(first))
        channels.fill_by_halving(first, 3)

    def smaller_sizes() -> None:
        channels.fill_by_halving(COLOUR_STACK, 5)
        texture(1, MEDIUM_STACK)
        texture(2, COARSE_STACK)

    side_by_side(lambda: texture(0, FINE_STACK), smaller_sizes)
    return channels
