"""First regions from basins: each pixel runs downhill on the colours' slope, and similar basins are then joined.

A border between basins lies where the colour changes fastest. So it is smooth, and a blurred edge gives one border,
where grouping by a threshold gives a band of slivers.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from segkit._support.jit import inlined, kernel
from segkit._support.progress import report
from segkit._support.threads import thread_map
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
    if valid.all() or not valid.any():
        return colours
    rows, columns = nearest_visible(valid)
    return np.ascontiguousarray(colours[:, rows, columns])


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
            here, there = colours[channel, y], colours[channel, y + down, right:]
            for x in range(width):
                batch[channel, x], batch[3 + channel, x] = here[x], there[x]
        measure(ruler, batch, width)
        for x in range(width):
            distances[y, x] = batch[DISTANCES, x]
    return distances


def _neighbour_distances(colours: np.ndarray, reach: int, ruler: Ruler) -> list[np.ndarray]:
    """Between pixels `reach` apart: across, and down."""
    steps = ((0, reach), (reach, 0))
    return thread_map(lambda step: _distances_at(colours, *step, ruler, new_batch(colours.shape[2])), steps)


def _slopes(colours: np.ndarray, ruler: Ruler) -> np.ndarray:
    across, down = _neighbour_distances(_blurred(np.pad(colours, ((0, 0), (3, 3), (3, 3)), mode="edge")), 2, ruler)
    with np.errstate(over="ignore"):
        return np.sqrt(across[1:-1] ** 2 + down[:, 1:-1] ** 2)


@inlined
def _consider(best: tuple[Any, Any, int], own: float, slope: float, step: float, way: int) -> tuple[Any, Any, int]:
    """The cost, the colour step and the way of the better of two moves."""
    cost = slope + f32(_STEP_COST) * step
    is_better = (slope < own) & (cost < best[0])
    return cost if is_better else best[0], step if is_better else best[1], way if is_better else best[2]


@kernel
def _ways_downhill(slopes: np.ndarray, across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """Each pixel's best lower neighbour. The arguments are `_walled`, so that no way leads outside."""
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


def _walled(values: np.ndarray, rows: int, columns: int) -> np.ndarray:
    return np.pad(values, ((rows, rows), (columns, columns)), constant_values=np.inf)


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
        across, down = _neighbour_distances(colours, 1, ruler)
        if valid.size > _TOO_SMALL_FOR_SLOPES:
            slopes = _slopes(colours, ruler)
            slopes[~valid] = np.inf
            ways = _ways_downhill(_walled(slopes, 1, 1), _walled(across, 0, 1), _walled(down, 1, 0))
            labels, count = label_linked(_links(ways, across, down), valid)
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
