"""Moving border pixels to the neighbouring cluster that suits them best. No cluster is cut in two, lost or overfilled.

A pixel's *pattern* for a cluster has a bit for each of its eight neighbours, which is set if the cluster holds it.
"""

import math
from typing import NamedTuple

import numpy as np

from segkit._support.jit import inlined, lean_kernel
from segkit._support.progress import checkpoint
from segkit.methods.superpixels.clusters import AREA, COLUMN, ROW, cluster_means
from segkit.methods.superpixels.settings import Terms
from segkit.metrics.native import DISTANCES, DistanceCallback, measure, new_batch

# These were chosen on BSDS train.
_SWEEPS = 4  # in each pass
_MOST_PASSES = 8
_INDEX_WEIGHT = 0.7
_COMPANY_WEIGHT = 0.6  # the reward for each neighbour in the same cluster, which straightens borders

_AROUND = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))  # as (down, right)
_SIDES = 0b01010101  # the neighbours that share a side
_MOST_CHOICES = 5  # a pixel's own cluster, and one on each side


def _can_leave_table() -> np.ndarray:
    """By pattern: whether the cluster's pixels beside this one stay joined without it. A cluster's last has none."""
    held = [(np.arange(256) >> bit % 8 & 1).astype(bool) for bit in range(9)]
    groups = np.sum([held[side] & ~(held[side + 1] & held[side + 2]) for side in (0, 2, 4, 6)], axis=0)
    return groups == 1


_CAN_LEAVE = _can_leave_table()
_COMPANY = np.bitwise_count(np.arange(256))


class _Choices(NamedTuple):
    """The clusters open to one row's border pixels. Each pixel's are together, with its own first."""

    columns: np.ndarray
    clusters: np.ndarray
    batch: np.ndarray  # the distance from the pixel to the cluster's mean colour


@inlined
def _pattern(labels: np.ndarray, y: int, x: int, cluster: int) -> int:
    pattern = 0
    for bit in range(8):
        pattern |= (labels[y + _AROUND[bit][0], x + _AROUND[bit][1]] == cluster) << bit
    return pattern


@inlined
def _list_choices(labels: np.ndarray, is_due: np.ndarray, y: int, choices: _Choices) -> int:
    count = 0
    for x in range(1, labels.shape[1] - 1):
        if not is_due[y, x]:
            continue
        is_due[y, x] = False
        own, left, up, right, down = (
            labels[y, x],
            labels[y, x - 1],
            labels[y - 1, x],
            labels[y, x + 1],
            labels[y + 1, x],
        )
        if own == 0 or ((left == own) & (up == own) & (right == own) & (down == own)):
            continue
        first = count
        for cluster in (own, left, up, right, down):
            is_new = cluster != 0
            for listed in range(first, count):
                is_new &= choices.clusters[listed] != cluster
            choices.columns[count], choices.clusters[count] = x, cluster
            count += is_new
    return count


@inlined
def _cost(means: np.ndarray, choices: _Choices, choice: int, y: int, pattern: int, terms: Terms) -> float:
    cluster, row, column = choices.clusters[choice], y - 1, choices.columns[choice] - 1
    index = ((means[cluster, ROW] - row) ** 2 + (means[cluster, COLUMN] - column) ** 2) / terms.mean_area
    shape = _INDEX_WEIGHT * terms.compactness * index - _COMPANY_WEIGHT * terms.compactness**0.5 * _COMPANY[pattern]
    return choices.batch[DISTANCES, choice] / terms.colour_unit + shape


@inlined
def _best_cluster(
    labels: np.ndarray, means: np.ndarray, choices: _Choices, first: int, end: int, y: int, terms: Terms
) -> int:
    x, best = choices.columns[first], choices.clusters[first]
    pattern = _pattern(labels, y, x, best)
    if not _CAN_LEAVE[pattern]:
        return best
    lowest = _cost(means, choices, first, y, pattern, terms)
    for choice in range(first + 1, end):
        cluster = choices.clusters[choice]
        pattern = _pattern(labels, y, x, cluster)
        cost = _cost(means, choices, choice, y, pattern, terms)
        still_touches = pattern & _SIDES != 0  # the pixel to the left may just have moved
        if cost < lowest and still_touches and means[cluster, AREA] + 1 <= terms.max_area:
            best, lowest = cluster, cost
    return best


@lean_kernel
def _sweep(
    labels: np.ndarray,
    is_due: np.ndarray,
    colours: np.ndarray,
    means: np.ndarray,
    terms: Terms,
    callback: DistanceCallback,
    choices: _Choices,
) -> None:
    """`labels` and `is_due` have a frame of one pixel. A pixel is due again once a neighbour has moved."""
    for y in range(1, labels.shape[0] - 1):
        count = _list_choices(labels, is_due, y, choices)
        for choice in range(count):
            for channel in range(3):
                choices.batch[channel, choice] = colours[channel, y - 1, choices.columns[choice] - 1]
                choices.batch[3 + channel, choice] = means[choices.clusters[choice], channel]
        measure(callback, choices.batch, count)
        first = 0
        while first < count:
            x, own, end = choices.columns[first], choices.clusters[first], first + 1
            while end < count and choices.columns[end] == x:
                end += 1
            best = _best_cluster(labels, means, choices, first, end, y, terms)
            if best != own:
                labels[y, x] = best
                means[own, AREA] -= 1
                means[best, AREA] += 1
                for down, right in _AROUND:
                    is_due[y + down, x + right] = True
            first = end


def _passes(compactness: float) -> int:
    """Rounder clusters need their borders to travel farther, with their centres following."""
    return min(1 + round(3 * math.log10(max(compactness, 1))), _MOST_PASSES)


def fit_borders(
    labels: np.ndarray, colours: np.ndarray, means: np.ndarray, terms: Terms, callback: DistanceCallback
) -> np.ndarray:
    """The new labels, given the `means` of the present ones. It changes their areas."""
    framed = np.pad(labels, 1)
    inside = framed[1:-1, 1:-1]
    room = _MOST_CHOICES * framed.shape[1]
    choices = _Choices(np.empty(room, np.int32), np.empty(room, np.int32), new_batch(room))
    for done in range(_passes(terms.compactness)):
        if done:
            means = cluster_means(inside.copy(), len(means) - 1, colours)
        is_due = np.ones(framed.shape, bool)
        for _ in range(_SWEEPS):
            checkpoint()
            _sweep(framed, is_due, colours, means, terms, callback, choices)
    return inside.copy()
