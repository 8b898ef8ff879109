"""Fitting a border inside a region, pixel by pixel, so that it follows the image and not the grid that cut it up."""

import heapq
from typing import Any

import numpy as np

from segkit._support.jit import kernel

_EDGE_COST = 0.25  # pixels of distance for each squared step in colour, on the 0-255 scale


@kernel
def _flood(places: np.ndarray, doubtful: np.ndarray, regions: np.ndarray, pixels: np.ndarray, gain: float) -> None:
    """Dijkstra's algorithm, from the settled pixels inwards. No path leaves its region."""
    height, width = places.shape
    queue: list[Any] = [(0.0, 0, 0, 0)][:0]  # cost, row, column and place
    for y, x in np.argwhere(doubtful):
        for row in range(max(y - 1, 0), min(y + 2, height)):
            for column in range(max(x - 1, 0), min(x + 2, width)):
                if not doubtful[row, column] and regions[row, column] == regions[y, x]:
                    queue.append((0.0, row, column, np.intp(places[row, column])))
    queue = sorted(set(queue))
    cheapest = np.full(places.shape, np.inf, np.float32)
    while queue:
        cost, y, x, place = heapq.heappop(queue)
        if cost > 0 and not doubtful[y, x]:
            continue
        places[y, x], doubtful[y, x] = place, False
        for row in range(max(y - 1, 0), min(y + 2, height)):
            for column in range(max(x - 1, 0), min(x + 2, width)):
                if doubtful[row, column] and regions[row, column] == regions[y, x]:
                    step = np.hypot(row - y, column - x)
                    for channel in range(3):
                        step += gain * (float(pixels[row, column, channel]) - float(pixels[y, x, channel])) ** 2
                    if cost + step < cheapest[row, column]:
                        cheapest[row, column] = cost + step
                        heapq.heappush(queue, (cost + step, row, column, place))


def refit(places: np.ndarray, doubtful: np.ndarray, regions: np.ndarray, pixels: np.ndarray) -> None:
    """Give each doubtful pixel, in place, the class of the settled pixel that it reaches most cheaply."""
    _flood(places, doubtful, regions, pixels, _EDGE_COST * (255 / np.iinfo(pixels.dtype).max) ** 2)
