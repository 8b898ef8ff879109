"""Fitting a border inside a region, pixel by pixel, so that it follows the image and not the grid that cut it up."""

import heapq

import numpy as np

from segkit._support.jit import kernel
from segkit._support.threads import thread_map

_DIAGONAL = 2**0.5
_REGIONS_AT_A_TIME = 32
_EDGE_COST = 0.25  # pixels of distance for each squared step in colour, on the 0-255 scale


@kernel
def _flood(
    indices: np.ndarray,
    doubtful: np.ndarray,
    cheapest: np.ndarray,
    starts: np.ndarray,
    regions: np.ndarray,
    pixels: np.ndarray,
    gain: float,
) -> None:
    """Dijkstra's algorithm, from the settled pixels `starts` inwards.

    No path leaves its region. So the starts come by region, and each is finished alone, which keeps the queue short.
    """
    height, width = indices.shape
    queue = [(0.0, start) for start in starts[:0]]
    taken, region = 0, 0
    while queue or taken < len(starts):
        if taken < len(starts) and (not queue or regions.flat[starts[taken]] == region):
            cost, pixel, taken = 0.0, starts[taken], taken + 1
        else:
            cost, pixel = heapq.heappop(queue)
        y, x = divmod(pixel, width)
        if cost > 0 and not doubtful[y, x]:
            continue
        doubtful[y, x], region = False, regions[y, x]
        for row in range(max(y - 1, 0), min(y + 2, height)):
            for column in range(max(x - 1, 0), min(x + 2, width)):
                if doubtful[row, column] and regions[row, column] == region:
                    step = 1.0 if row == y or column == x else _DIAGONAL
                    for channel in range(3):
                        step += gain * (float(pixels[row, column, channel]) - float(pixels[y, x, channel])) ** 2
                    if cost + step < cheapest[row, column]:
                        cheapest[row, column], indices[row, column] = cost + step, indices[y, x]
                        heapq.heappush(queue, (cost + step, row * width + column))


def refit(indices: np.ndarray, doubtful: np.ndarray, regions: np.ndarray, pixels: np.ndarray) -> None:
    """Give each doubtful pixel, in place, the class of the settled pixel that it reaches most cheaply."""
    touching = doubtful.copy()
    for near, far in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        touching[near] |= touching[far]
        touching[far] |= touching[near]
    starts = np.flatnonzero(touching & ~doubtful)
    starts = starts[np.argsort(regions.ravel()[starts], kind="stable")]
    batches = np.split(starts, 1 + np.flatnonzero(np.diff(regions.ravel()[starts] // _REGIONS_AT_A_TIME)))
    cheapest, gain = np.full(indices.shape, np.inf, np.float32), _EDGE_COST * (255 / np.iinfo(pixels.dtype).max) ** 2
    thread_map(lambda batch: _flood(indices, doubtful, cheapest, batch, regions, pixels, gain), batches)
