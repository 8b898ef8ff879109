"""Basins: each pixel runs downhill on the colours' slope, and those that arrive at one position belong together.

A border between basins lies where the colour changes fastest. So it is smooth, and a blurred edge gives one border,
where grouping by a threshold gives a band of slivers.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from segkit._support.jit import inlined, lean_kernel
from segkit._support.threads import side_by_side
from segkit.methods.meanshift.filtering import FilterSettings, filtered_colours
from segkit.metrics import Metric
from segkit.metrics.native import DISTANCES, DistanceCallback, measure, new_batch
from segkit.regions.components import number_sets, renumber, unite

_RADIUS_SHARE = 1 / 3  # so small a window is read whole, and the result does not depend on where the image starts
_STEP_COST = 0.5  # a pixel prefers a neighbour of its own colour to one that is a little lower
_TOO_SMALL_FOR_SLOPES = 2500  # pixels
_NOWHERE, _LEFT, _UP, _RIGHT, _DOWN = np.arange(5, dtype=np.uint8)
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


@lean_kernel
def _blur(plane: np.ndarray, row: np.ndarray, out: np.ndarray) -> None:
    """The 1 4 6 4 1 mean along both axes, with edges repeated. `out` is one pixel larger on every side.

    `row` is float64, in which the sums are exact, so they do not depend on which axis comes first.
    """
    height, width = plane.shape
    for y in range(-1, height + 1):
        a, b, c = _inside(y - 2, height), _inside(y - 1, height), _inside(y, height)
        d, e = _inside(y + 1, height), _inside(y + 2, height)
        for x in range(width):
            outer, inner = np.float64(plane[a, x]) + plane[e, x], np.float64(plane[b, x]) + plane[d, x]
            row[x + 3] = outer + 4 * inner + 6 * np.float64(plane[c, x])
        for x in range(3):
            row[x], row[width + 3 + x] = row[3], row[width + 2]
        for x in range(width + 2):
            out[y + 1, x] = (row[x] + row[x + 4] + 4 * (row[x + 1] + row[x + 3]) + 6 * row[x + 2]) / 256


@inlined
def _inside(position: int, size: int) -> int:
    return 0 if position < 0 else position if position < size else size - 1


@lean_kernel
def _measure_steps(
    colours: np.ndarray, down: int, right: int, callback: DistanceCallback, batch: np.ndarray, out: np.ndarray
) -> None:
    """From each pixel to the one so far down and to the right. The distance goes to the latter's position in `out`."""
    width, shift = colours.shape[2] - right, np.uintp(right)
    for y in range(colours.shape[1] - down):
        for channel in range(3):
            for x in range(width):
                batch[channel, x] = colours[channel, y, x]
                batch[3 + channel, x] = colours[channel, y + down, np.uintp(x) + shift]
        measure(callback, batch, width)
        for x in range(width):
            out[y + down, np.uintp(x) + shift] = batch[DISTANCES, x]


def _steps(colours: np.ndarray, reach: int, callback: DistanceCallback) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's distance from the one `reach` to its left, and from the one so far above.

    It is infinite where there is none, and in one more row and column.
    """
    _, height, width = colours.shape
    across, down = steps = np.empty((2, height + 1, width + 1), f32)
    across[:, :reach] = down[:reach] = steps[:, -1] = steps[:, :, -1] = np.inf
    _measure_steps(colours, 0, reach, callback, new_batch(width), across)
    _measure_steps(colours, reach, 0, callback, new_batch(width), down)
    return across, down


def _slopes(colours: np.ndarray, valid: np.ndarray, callback: DistanceCallback) -> np.ndarray:
    """With a wall of one pixel all round, which is infinitely steep, like the hidden pixels."""
    height, width = valid.shape
    blurred = np.empty((3, height + 2, width + 2), f32)
    for plane, out in zip(colours, blurred, strict=True):
        _blur(plane, np.empty(width + 6), out)
    across, down = _steps(blurred, 2, callback)
    with np.errstate(over="ignore"):
        slopes = np.square(across, out=across)[:-1, 1:] + np.square(down, out=down)[1:, :-1]
    slopes[0] = slopes[-1] = slopes[:, 0] = slopes[:, -1] = np.inf
    if not valid.all():
        slopes[1:-1, 1:-1][~valid] = np.inf
    return np.sqrt(slopes, out=slopes)


@inlined
def _consider(best: tuple[Any, Any, int], own: float, slope: float, step: float, way: int) -> tuple[Any, Any, int]:
    """The cost, the colour step and the way of the better of two moves."""
    cost = slope + f32(_STEP_COST) * step
    is_better = (slope < own) & (cost < best[0])
    return cost if is_better else best[0], step if is_better else best[1], way if is_better else best[2]


@lean_kernel
def _find_ways(slopes: np.ndarray, across: np.ndarray, down: np.ndarray, ways: np.ndarray) -> None:
    """Each pixel's best lower neighbour. `ways` is laid out like the slopes, and no way leads into their wall."""
    for y in range(len(ways) - 2):
        for x in range(ways.shape[1] - 2):
            own, best = slopes[y + 1, x + 1], (f32(np.inf), f32(0), _NOWHERE)
            left, up, right, below = across[y, x], down[y, x], across[y, x + 1], down[y + 1, x]
            best = _consider(best, own, slopes[y + 1, x], left, _LEFT)
            best = _consider(best, own, slopes[y, x + 1], up, _UP)
            best = _consider(best, own, slopes[y + 1, x + 2], right, _RIGHT)
            best = _consider(best, own, slopes[y + 2, x + 1], below, _DOWN)
            # In a drawing's sharp corner, the only way down may cross the edge. There the pixel stays.
            has_twin = (left == 0) | (up == 0) | (right == 0) | (below == 0)
            ways[y + 1, x + 1] = _NOWHERE if has_twin & (best[1] > own) else best[2]


def _links(ways: np.ndarray, across: np.ndarray, down: np.ndarray, valid: np.ndarray) -> list[np.ndarray]:
    """To the left and upwards: along the ways, and between pixels of one colour that go nowhere."""
    own, left, above = ways[1:-1, 1:-1], ways[1:-1, :-2], ways[:-2, 1:-1]
    to_left = (own == _LEFT) | (left == _RIGHT) | ((own | left) == _NOWHERE) & (across[:-1, :-1] == 0)
    to_above = (own == _UP) | (above == _DOWN) | ((own | above) == _NOWHERE) & (down[:-1, :-1] == 0)
    if not valid.all():
        to_left[:, 1:] &= valid[:, 1:] & valid[:, :-1]
        to_above[1:] &= valid[1:] & valid[:-1]
    return [to_left, to_above]


@lean_kernel
def _label_roughly(
    to_left: np.ndarray, to_above: np.ndarray, valid: np.ndarray, labels: np.ndarray, joints: np.ndarray, parents: Any
) -> int:
    """Each pixel takes a linked neighbour's label or a new one. Labels that meet are united. Returns their count.

    Links are as good as random, so this multiplies by them, and lists the meetings, where it might branch.
    """
    count = label = 0
    for y in range(len(labels)):
        n_joints, above = 0, labels[y - (y > 0)]
        for x in range(labels.shape[1]):
            is_left, is_up = to_left[y, x], to_above[y, x]
            is_new = valid[y, x] & (not is_left | is_up)
            count += is_new
            label = (label & -np.intp(is_left)) + above[x] * (is_up & (not is_left)) + count * is_new
            labels[y, x], joints[np.uintp(n_joints)] = label, x
            n_joints += is_left & is_up
        for i in range(n_joints):
            unite(parents, above[joints[i]], labels[y, joints[i]])
    return count


def _labelled(ways: np.ndarray, across: np.ndarray, down: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, int]:
    labels, parents = np.empty(valid.shape, np.int32), np.arange(valid.size + 1, dtype=np.int32)
    joints = np.empty(valid.shape[1], np.uint32)
    rough = _label_roughly(*_links(ways, across, down, valid), valid, labels, joints, parents)
    count = number_sets(parents[: rough + 1]) - 1
    renumber(labels, parents, labels)
    return labels, count


def find_basins(colours: np.ndarray, valid: np.ndarray, metric: Metric, at_least: int) -> tuple[np.ndarray, int]:
    """Labels in reading order, and their count. If basins would be too few, each patch of one colour stands alone."""
    ways = np.full(np.add(valid.shape, 2), _NOWHERE, np.uint8)
    with metric.form.callback() as callback:
        if valid.size <= _TOO_SMALL_FOR_SLOPES:
            return _labelled(ways, *_steps(colours, 1, callback), valid)
        slopes, (across, down) = side_by_side(
            lambda: _slopes(colours, valid, callback), lambda: _steps(colours, 1, callback)
        )
    _find_ways(slopes, across, down, ways)
    labels, count = _labelled(ways, across, down, valid)
    return (labels, count) if count >= at_least else _labelled(np.full_like(ways, _NOWHERE), across, down, valid)
