"""The first clusters, of a few pixels each, and the graph of them that merging works on."""

import math
from typing import NamedTuple

import numpy as np

from segkit._support.jit import inlined, kernel
from segkit._support.threads import row_bands, thread_map
from segkit.metrics.native import DistanceCallback, measure_planes
from segkit.regions.components import NEIGHBOURS, label_linked

AREA, ROW, COLUMN = 3, 4, 5  # the columns of a cluster's row, after its mean colour
NONE = -1
_LEFT, _UP = range(2)  # as in NEIGHBOURS
_LARGEST_TILE = 16
_SLACK = 0.1  # in units of the distance's scale


class Borders(NamedTuple):
    """One entry for each pair of clusters that touch."""

    pairs: np.ndarray  # (n, 2)
    lengths: np.ndarray  # in pixel sides
    contrasts: np.ndarray  # the distances between the pixels on either side, summed


class Clusters(NamedTuple):
    labels: np.ndarray  # (H, W), from 1; 0 is left out
    means: np.ndarray  # a row for each label: its mean colour, its AREA, and its centre's ROW and COLUMN
    borders: Borders


def _neighbour_slices(
    shape: tuple[int, ...], band: tuple[int, int], step: tuple[int, int]
) -> tuple[tuple[slice, slice], tuple[slice, slice]]:
    """The pixels in a band of rows that have a neighbour at `step`, and those neighbours."""
    down, right = step
    top, left, end = max(band[0], -down), max(0, -right), shape[1] - max(0, right)
    return np.s_[top : band[1], left:end], np.s_[top + down : band[1] + down, left + right : end + right]


def _pixel_steps(colours: np.ndarray, valid: np.ndarray, callback: DistanceCallback) -> np.ndarray:
    """(2, H + 1, W + 1): each pixel's distance from the ones to its left and above, or infinity if there is none."""
    steps = np.full((2, valid.shape[0] + 1, valid.shape[1] + 1), np.inf, np.float32)

    def measure_band(band: tuple[int, int]) -> None:
        for side in (_LEFT, _UP):
            here, there = _neighbour_slices(valid.shape, band, NEIGHBOURS[side])
            distances = measure_planes(callback, colours[:, *here], colours[:, *there])
            np.copyto(steps[side][here], distances, where=valid[here] & valid[there])

    thread_map(measure_band, row_bands(valid.shape))
    return steps


def _links(steps: np.ndarray, tile: int, slack: float) -> np.ndarray:
    """Link each pixel to its most similar neighbour and any within `slack` of that, unless they are in other tiles."""
    left, up = steps[_LEFT, :-1, :-1], steps[_UP, :-1, :-1]
    nearest = np.minimum(np.minimum(left, up), np.minimum(steps[_LEFT, :-1, 1:], steps[_UP, 1:, :-1]))
    reach = nearest + np.float32(slack)
    links = np.zeros(nearest.shape, np.uint8)
    for side, step in ((_LEFT, left), (_UP, up)):
        here, there = _neighbour_slices(links.shape, (0, len(links)), NEIGHBOURS[side])
        links[here] |= (step[here] <= np.maximum(reach[here], reach[there])).view(np.uint8) << side
    links[:, ::tile] &= ~np.uint8(1 << _LEFT)
    links[::tile] &= ~np.uint8(1 << _UP)
    return links


@kernel
def cluster_means(labels: np.ndarray, count: int, colours: np.ndarray) -> np.ndarray:
    means = np.zeros((count + 1, COLUMN + 1))
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = labels[y, x]
            for channel in range(3):
                means[label, channel] += colours[channel, y, x]
            means[label, AREA] += 1
            means[label, ROW] += y
            means[label, COLUMN] += x
    for label in range(1, count + 1):
        share = 1 / means[label, AREA]
        for column in (0, 1, 2, ROW, COLUMN):
            means[label, column] *= share
    return means


@inlined
def add_border(
    borders: Borders, used: int, latest: np.ndarray, earlier: np.ndarray, a: int, b: int, length: float, contrast: float
) -> int:
    """Add to the border between two clusters, making it if it is new, and return how many are `used`.

    A cluster's borders with lower clusters form a chain, from its `latest` one through the `earlier` ones.
    """
    low, high = min(a, b), max(a, b)
    border = latest[high]
    while border != NONE and borders.pairs[border, 0] != low:
        border = earlier[border]
    if border != NONE:
        borders.lengths[border] += length
        borders.contrasts[border] += contrast
        return used
    borders.pairs[used, 0], borders.pairs[used, 1] = low, high
    borders.lengths[used], borders.contrasts[used] = length, contrast
    earlier[used], latest[high] = latest[high], used
    return used + 1


@kernel
def _find_borders(labels: np.ndarray, count: int, steps: np.ndarray) -> Borders:
    room = 3 * count  # connected clusters in a plane have under three borders each
    borders = Borders(np.empty((room, 2), np.int32), np.empty(room, np.float32), np.empty(room, np.float32))
    latest, earlier = np.full(count + 1, NONE, np.int32), np.empty(room, np.int32)
    used = 0
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            own, left, up = labels[y, x], labels[y, max(x - 1, 0)], labels[max(y - 1, 0), x]
            if own != left and min(own, left) > 0:
                used = add_border(borders, used, latest, earlier, own, left, 1.0, steps[_LEFT, y, x])
            if own != up and min(own, up) > 0:
                used = add_border(borders, used, latest, earlier, own, up, 1.0, steps[_UP, y, x])
    return Borders(borders.pairs[:used], borders.lengths[:used], borders.contrasts[:used])


def first_clusters(
    colours: np.ndarray, valid: np.ndarray, callback: DistanceCallback, largest: float, colour_unit: float
) -> Clusters:
    """Clusters of at most `largest` pixels, or of one. Square tiles keep them that small in flat areas."""
    tile = min(max(math.isqrt(int(largest)), 1), _LARGEST_TILE)
    steps = _pixel_steps(colours, valid, callback)
    labels, count = label_linked(_links(steps, tile, _SLACK * colour_unit), valid)
    return Clusters(labels, cluster_means(labels, count, colours), _find_borders(labels, count, steps))
