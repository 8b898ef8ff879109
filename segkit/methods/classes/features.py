"""The numbers that describe a region or a pixel to a forest. Their order is part of the classifier's file format.

*Colour* is a pixel's three coordinates under the distance. *Tone* is its log brightness and two log ratios between
channels, which exposure only shifts or leaves alone. *Texture* is how the log brightness varies nearby.
"""

from functools import reduce

import numpy as np

from segkit._support.arrays import read_only
from segkit._support.jit import kernel
from segkit._support.threads import row_bands, side_by_side, thread_map
from segkit.io.arrays import on_colour_scale
from segkit.methods.classes.blurring import blurred
from segkit.methods.classes.cutout import Cutout
from segkit.metrics import Metric
from segkit.regions.working import band_colours

# A region's features come in this order. A forest reads the first few, or all.
N_LOOK_FEATURES = 44  # its colour, texture and near surroundings
N_LOCAL_FEATURES = N_LOOK_FEATURES + 3  # its shape
N_PLACED_FEATURES = N_LOCAL_FEATURES + 6  # where in the image it lies. Files before version 3 read no more.
N_REGION_FEATURES = N_PLACED_FEATURES + 48  # its *layout*: what lies further around, above and below
N_PIXEL_FEATURES = 12

_COLOUR, _TONE, _TEXTURE, _BRIGHTNESS = slice(0, 3), slice(3, 6), slice(6, 11), 3  # among the planes
_DARK_NOISE, _TEXTURE_NOISE = 8, 0.003  # added before taking logarithms
_BLUR = 2
_BLOCK = 4  # surroundings are averaged over blocks of this many pixels a side
_SURROUNDINGS = (1, 3)  # the spreads of two Gaussian windows, in blocks
_FAR = 7  # in blocks
_PIXELS_AT_A_TIME = 40_000  # which keeps the steps between in the cache


def _tones(pixels: np.ndarray) -> list[np.ndarray]:
    red, green, blue = on_colour_scale(np.moveaxis(pixels, -1, 0)) + _DARK_NOISE
    return [np.log(red + green + blue), np.log(red / green), np.log(blue / green)]


def _slopes(plane: np.ndarray) -> list[np.ndarray]:
    """Across and down, without the outermost pixels."""
    return [np.abs(plane[1:-1, 2:] - plane[1:-1, :-2]) / 2, np.abs(plane[2:, 1:-1] - plane[:-2, 1:-1]) / 2]


def log_brightness(pixels: np.ndarray) -> np.ndarray:
    return _tones(pixels)[0]


def describe_planes(pixels: np.ndarray, valid: np.ndarray, colours: np.ndarray, reference: float | None) -> np.ndarray:
    """Colour, tone, then texture: the slopes across and down, sharp and blurred, and what blurring removes."""
    planes = np.empty((_TEXTURE.stop, *valid.shape), np.float32)
    planes[_COLOUR] = colours
    bands = row_bands(valid.shape, _PIXELS_AT_A_TIME)
    for top, bottom in bands:
        np.stack(_tones(pixels[top:bottom]), out=planes[_TONE, top:bottom])
    brightness = planes[_BRIGHTNESS]
    brightness -= brightness.mean(where=valid, dtype=float) if reference is None else np.float64(reference)
    padded = [np.pad(plane, 1, mode="edge") for plane in (brightness, blurred(brightness, _BLUR, _BLUR))]
    for top, bottom in bands:
        sharp, soft = (plane[top : bottom + 2] for plane in padded)
        removed = np.abs(sharp - soft)[1:-1, 1:-1]
        np.stack([*_slopes(sharp), *_slopes(soft), removed], out=planes[_TEXTURE, top:bottom])
    return planes


@kernel
def _moments(labels: np.ndarray, areas: np.ndarray, planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(planes + 2, regions) means and standard deviations. The last two are those of the rows and the columns."""
    count = len(planes)
    sums = np.zeros((len(areas) + 1, count + 2, 2))
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = np.uintp(labels[y, x])
            for plane in range(count + 2):
                value = np.float64(planes[plane, y, x] if plane < count else y if plane == count else x)
                sums[label, plane, 0] += value
                sums[label, plane, 1] += value * value
    means = sums[1:, :, 0].T / areas
    return means, np.sqrt(np.maximum(sums[1:, :, 1].T / areas - means**2, 0))


def _block_means(planes: np.ndarray, side: int = _BLOCK) -> np.ndarray:
    """Over the last two axes."""
    padding = [(0, 0)] * (planes.ndim - 2) + [(0, -length % side) for length in planes.shape[-2:]]
    if np.any(padding):
        planes = np.pad(planes, padding, mode="edge")
    rows = reduce(np.add, [planes[..., offset::side, :] for offset in range(side)])
    return reduce(np.add, [rows[..., offset::side] for offset in range(side)]) / side**2


def _summary(means: np.ndarray) -> list[np.ndarray]:
    """13 features from the planes' means: those means, and how upright the sharp and the blurred texture is."""
    texture = np.log(means[_TEXTURE] + _TEXTURE_NOISE)
    across, down, blurred_across, blurred_down, _ = texture
    return [*means[: _TEXTURE.start], *texture, across - down, blurred_across - blurred_down]


def _wide_surroundings(blocks: np.ndarray, row: np.ndarray, column: np.ndarray) -> list[np.ndarray]:
    """At these blocks: all around, above and below. Blocks of twice the side are fine enough for that."""
    blocks, row, column, far = _block_means(blocks, 2), row // 2, column // 2, _FAR / 2
    features = _summary(blurred(blocks, far, far, truncate=3)[:, row, column])
    flattened = blurred(blocks, 1, 2, truncate=3)
    for step in (-round(far), round(far)):
        features += _summary(flattened[:, (row + step).clip(0, blocks.shape[1] - 1), column])
    return features


def _smoothed_down(plane: np.ndarray) -> np.ndarray:
    """By the weights 1, 2, 1, without the first and the last row. SciPy's filters take five times as long."""
    return plane[:-2] + 2 * plane[1:-1] + plane[2:]


def _directions(brightness: np.ndarray, row: np.ndarray, column: np.ndarray) -> list[np.ndarray]:
    """At these blocks: the direction of edges, at three sizes. The slopes are Sobel's, after a slight blur."""
    smooth = _smoothed_down(_smoothed_down(np.pad(brightness, 2, mode="edge")).T).T / 16
    down, across = _smoothed_down((smooth[2:] - smooth[:-2]).T).T, _smoothed_down(smooth[:, 2:] - smooth[:, :-2])
    structure_tensor = np.stack([_block_means(plane) for plane in (across**2, down**2, across * down)])
    features = []
    for spread in (*_SURROUNDINGS, _FAR):
        xx, yy, xy = blurred(structure_tensor, spread, spread, truncate=3)[:, row, column]
        upright, slanted = np.array([xx - yy, 2 * np.abs(xy)]) / (xx + yy + _TEXTURE_NOISE**2)
        features += [upright, slanted, np.hypot(upright, slanted)]
    return features


def describe_regions(
    planes: np.ndarray, labels: np.ndarray, areas: np.ndarray, cutout: Cutout, with_layout: bool = True
) -> np.ndarray:
    """(regions, N_REGION_FEATURES), or fewer without the layout."""
    height, width = cutout.small_shape
    (*means, row, column), (*spreads, tallness, wideness) = _moments(labels, areas, planes)

    blocks = np.stack([_block_means(plane) for plane in planes])
    block_row, block_column = (row // _BLOCK).astype(np.intp), (column // _BLOCK).astype(np.intp)
    features = [*_summary(np.array(means)), *spreads[_COLOUR]]
    for around in thread_map(lambda spread: blurred(blocks, spread, spread), _SURROUNDINGS):
        own = around[:, block_row, block_column]
        features += [*_summary(own), means[_BRIGHTNESS] - own[_BRIGHTNESS]]
    features += [np.log(areas), np.log(tallness + 0.5), np.log(wideness + 0.5)]
    row, column = row + cutout.small.top, column + cutout.small.left
    down, off_centre = (row + 0.5) / height, np.abs((column + 0.5) / width - 0.5)
    half_height = 3**0.5 * tallness / height  # of a rectangle with this spread
    features += [down, off_centre, down - half_height, down + half_height, down - off_centre, down + off_centre]
    if with_layout:
        wide, directions = side_by_side(
            lambda: _wide_surroundings(blocks, block_row, block_column),
            lambda: _directions(planes[_BRIGHTNESS], block_row, block_column),
        )
        features += wide + directions
    return np.stack(features, axis=1, dtype=np.float32)


@kernel
def _own_and_around(pixels: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(3, n) colours on the 0-255 scale: of these pixels, and the mean of the 3 x 3 around each."""
    (height, width, _), step = pixels.shape, np.float32(np.iinfo(pixels.dtype).max // 255)
    own, around = np.empty((3, len(rows)), np.float32), np.empty((3, len(rows)), np.float32)
    for point, (row, column) in enumerate(zip(rows, columns)):  # noqa: B905 (numba has no strict)
        for channel in range(3):
            total = np.float32(0)
            for y in (max(row - 1, 0), row, min(row + 1, height - 1)):
                for x in (max(column - 1, 0), column, min(column + 1, width - 1)):
                    total += np.float32(pixels[y, x, channel]) / step
            own[channel, point] = np.float32(pixels[row, column, channel]) / step
            around[channel, point] = total / np.float32(9)
    return own, around


def describe_pixels(pixels: np.ndarray, rows: np.ndarray, columns: np.ndarray, metric: Metric) -> np.ndarray:
    """(n, N_PIXEL_FEATURES): the colour and tone of these pixels, and of the mean of the 3 x 3 around each."""
    pixels = read_only(np.ascontiguousarray(pixels))  # as some are already: the kernel is compiled for one kind
    features = []
    for colours in _own_and_around(pixels, rows, columns):
        features += [*band_colours(colours.T[None], metric.form.space)[:, 0], *_tones(colours.T)]
    return np.array(features, np.float32).T
