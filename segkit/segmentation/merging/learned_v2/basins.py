"""First regions from basins: each pixel runs downhill on the colours' slope, and similar basins are then joined.

A border between basins lies where the colour changes fastest. So it is smooth, and a blurred edge gives one border,
where grouping by a threshold gives a band of slivers.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from segkit._support.jit import inlined, kernel
from segkit._support.progress import report
from segkit.metrics import Metric
from segkit.metrics.native import DISTANCES, Ruler, measure, new_batch
from segkit.segmentation.components import label_linked
from segkit.segmentation.filtering import FilterSettings, filtered_colours
from segkit.segmentation.first_regions import FirstRegions
from segkit.segmentation.merging.learned_v2.joining import join_basins

_RADIUS_SHARE = 1 / 3  # so small a window is read whole, and the result does not depend on where the image starts
_STEP_COST = 0.5  # a pixel prefers a neighbour of its own colour to one that is a little lower
_WARD_LIMIT = 5.5  # in bandwidths
_WANTED_AREA = 100  # pixels in the average region, at the default bandwidth
_SMALLEST = 6  # pixels
_TOO_SMALL_FOR_SLOPES = 2500  # pixels
_NOWHERE, _LEFT, _UP, _RIGHT, _DOWN = range(5)
f32: Any = np.float32


def lightly_filtered(pixels: np.ndarray, valid: np.ndarray, metric: Metric, filtering: FilterSettings) -> np.ndarray:
    """Working colours after one pass of mean shift, which calms noise. Hidden pixels copy the nearest visible one."""
    narrow = replace(filtering, spatial_radius=max(1.0, filtering.spatial_radius * _RADIUS_SHARE))
    colours = filtered_colours(pixels, valid, metric.form, narrow, 1)
    return colours if valid.all() else np.ascontiguousarray(colours[:, *nearest_visible(valid)])


def nearest_visible(valid: np.ndarray) -> tuple[np.ndarray, ...]:
    from scipy.ndimage import distance_transform_edt

    return tuple(distance_transform_edt(~valid, return_distances=False, return_indices=True))


@kernel
def _blurred(padded: np.ndarray) -> np.ndarray:
    """The 1 4 6 4 1 mean along both axes. The result is two pixels smaller on every side."""
    height, width = padded.shape[1] - 4, padded.shape[2] - 4
    out, row = np.empty((3, height, width), f32), np.empty(width + 4, np.float64)
    for channel in range(3):
        plane = padded[channel]
        for y in range(height):
            # Sums in float64 are exact, so they do not depend on which axis comes first.
            for x in range(width + 4):
                outer = np.float64(plane[y, x]) + np.float64(plane[y + 4, x])
                inner = np.float64(plane[y + 1, x]) + np.float64(plane[y + 3, x])
                row[x] = outer + 4 * inner + 6 * np.float64(plane[y + 2, x])
            for x in range(width):
                out[channel, y, x] = (row[x] + row[x + 4] + 4 * (row[x + 1] + row[x + 3]) + 6 * row[x + 2]) / 256
    return out


@kernel
def _distances_at(colours: np.ndarray, down: int, right: int, ruler: Ruler, batch: np.ndarray) -> np.ndarray:
    """From each pixel to the one so far down and to the right, where there is one."""
    distances = np.empty((colours.shape[1] - down, colours.shape[2] - right), f32)
    width = distances.shape[1]
    for y in range(len(distances)):
        for channel in range(3):
            _copy(colours[channel, y], batch[channel], width)
            _copy(colours[channel, y + down, right:], batch[3 + channel], width)
        measure(ruler, batch, width)
        _copy(batch[DISTANCES], distances[y], width)
    return distances


@inlined
def _copy(source: np.ndarray, target: np.ndarray, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


def _slopes(colours: np.ndarray, ruler: Ruler) -> np.ndarray:
    smooth = _blurred(np.pad(colours, ((0, 0), (3, 3), (3, 3)), mode="edge"))
    batch = new_batch(smooth.shape[2])
    across, down = _distances_at(smooth, 0, 2, ruler, batch)[1:-1], _distances_at(smooth, 2, 0, ruler, batch)[:, 1:-1]
    with np.errstate(over="ignore"):
        return np.sqrt(across * across + down * down)


@inlined
def _consider(best: tuple[Any, Any, int], own: float, slope: float, step: float, way: int) -> tuple[Any, Any, int]:
    """The cost, the colour step and the way of the better of two moves."""
    cost = slope + f32(_STEP_COST) * step
    is_better = (slope < own) & (cost < best[0])
    return cost if is_better else best[0], step if is_better else best[1], way if is_better else best[2]


@kernel
def _ways_downhill(slopes: np.ndarray, across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """Each pixel's best lower neighbour. The arguments are padded, with infinity, on the sides that are read."""
    ways = np.empty((len(across), down.shape[1]), np.uint8)
    for y in range(len(ways)):
        above, row, below, out = slopes[y], slopes[y + 1], slopes[y + 2], ways[y]
        sideways, upwards, downwards = across[y], down[y], down[y + 1]
        for x in range(len(out)):
            own, best = row[x + 1], (f32(np.inf), f32(0), _NOWHERE)
            best = _consider(best, own, row[x], sideways[x], _LEFT)
            best = _consider(best, own, above[x + 1], upwards[x], _UP)
            best = _consider(best, own, row[x + 2], sideways[x + 1], _RIGHT)
            best = _consider(best, own, below[x + 1], downwards[x], _DOWN)
            # In a drawing's sharp corner, the only way down may cross the edge. There the pixel stays.
            has_twin = min(min(sideways[x], sideways[x + 1]), min(upwards[x], downwards[x])) == 0
            out[x] = _NOWHERE if has_twin & (best[1] > own) else best[2]
    return ways


def _links(ways: np.ndarray, across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """Links as `label_linked` takes them: along the ways, and between pixels of one colour that go nowhere."""
    stays, links = ways == _NOWHERE, np.zeros(ways.shape, np.uint8)
    to_left = (ways[:, 1:] == _LEFT) | (ways[:, :-1] == _RIGHT) | (stays[:, 1:] & stays[:, :-1] & (across == 0))
    to_above = (ways[1:] == _UP) | (ways[:-1] == _DOWN) | (stays[1:] & stays[:-1] & (down == 0))
    links[:, 1:] = to_left
    links[1:] |= to_above.view(np.uint8) * np.uint8(2)
    return links


def _find_basins(colours: np.ndarray, valid: np.ndarray, metric: Metric, at_least: int) -> tuple[np.ndarray, int]:
    """Where basins would be too few, each patch of one colour stands alone."""
    with metric.form.ruler() as ruler:
        batch = new_batch(valid.shape[1])
        across, down = _distances_at(colours, 0, 1, ruler, batch), _distances_at(colours, 1, 0, ruler, batch)
        if valid.size > _TOO_SMALL_FOR_SLOPES:
            slopes = _slopes(colours, ruler)
            slopes[~valid] = np.inf
            margins = (1, ((0, 0), (1, 1)), ((1, 1), (0, 0)))
            padded = (
                np.pad(*each, constant_values=np.inf) for each in zip((slopes, across, down), margins, strict=True)
            )
            labels, count = label_linked(_links(_ways_downhill(*padded), across, down), valid)
            if count >= at_least:
                return labels, count
    return label_linked(_links(np.full(valid.shape, _NOWHERE), across, down), valid)


def basin_regions(
    pixels: np.ndarray,
    valid: np.ndarray,
    metric: Metric,
    filtering: FilterSettings,
    min_size: int | None = None,
    at_least: int = 0,
) -> FirstRegions:
    """About 1,900 regions in a photograph of 481 x 321, or `at_least` so many if its colours allow."""
    colours = lightly_filtered(pixels, valid, metric, filtering)
    report("Grouping", 0, 1)
    basins = FirstRegions(pixels, valid, metric, colours, *_find_basins(colours, valid, metric, at_least))
    smallest = min(_SMALLEST, valid.size // 1000, _SMALLEST if min_size is None else min_size)
    wanted = int(np.count_nonzero(valid) / _WANTED_AREA * min(metric.scale / filtering.bandwidth, _WANTED_AREA))
    regions = join_basins(basins, _WARD_LIMIT * filtering.bandwidth / basins.zoom, smallest, wanted, at_least)
    report("Grouping", 1, 1)
    return regions
