"""From the regions' probabilities to each full-size pixel's class.

Away from borders between classes, a pixel takes its region's class. Near one, the probabilities of the regions
around it are weighed against what a forest says of its own colour.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from segkit._support.jit import kernel
from segkit._support.threads import thread_map
from segkit.methods.classes.cutout import Cutout
from segkit.methods.classes.familiarity import Comparison

# (rows, columns) to (pixels, classes) weights.
PixelWeights = Callable[[np.ndarray, np.ndarray], np.ndarray]
Result = TypeVar("Result")

_REACH = 2  # in the regions' pixels
_SPREAD = 1.0
_PIXELS_AT_A_TIME, _WEIGHTS_AT_A_TIME = 8192, 250_000  # which keeps the work in the cache


def _extreme_nearby(values: np.ndarray, extreme: np.ufunc) -> np.ndarray:
    """As SciPy's maximum or minimum filter, in a fifth of the time."""
    (height, width), around, steps = values.shape, np.pad(values, _REACH, mode="edge"), range(2 * _REACH + 1)
    rows = reduce(extreme, [around[step : step + height] for step in steps])
    return reduce(extreme, [rows[:, step : step + width] for step in steps])


def near_borders(indices: np.ndarray) -> np.ndarray:
    return _extreme_nearby(indices, np.maximum) != _extreme_nearby(indices, np.minimum)


def _nearness(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Along one axis, where pixel 0 spans 0 to 1: the first pixel in reach of each place, and the weights."""
    firsts = places.astype(np.intp) - _REACH
    offsets = firsts[:, None] + np.arange(2 * _REACH + 1) + 0.5 - places[:, None]
    return firsts, np.exp(-(offsets**2) / (2 * _SPREAD**2))


@kernel
def _probabilities_around(
    labels: np.ndarray, probabilities: np.ndarray, rows: np.ndarray, columns: np.ndarray, nearness: tuple[Any, Any]
) -> np.ndarray:
    """A Gaussian-weighted sum of the regions' probabilities around each of these pixels."""
    (tops, down), (lefts, across) = nearness
    sums = np.zeros((len(rows), probabilities.shape[1]), np.float32)
    weights, met = np.zeros(len(probabilities) + 1), np.empty((2 * _REACH + 1) ** 2 + 1, np.uint32)
    for point, (row, column) in enumerate(zip(rows, columns)):  # noqa: B905 (numba has no strict)
        top, left, count = tops[row], lefts[column], 0
        for y in range(max(top, 0), min(top + 2 * _REACH + 1, labels.shape[0])):
            for x in range(max(left, 0), min(left + 2 * _REACH + 1, labels.shape[1])):
                label = met[count] = np.uint32(labels[y, x])
                count += weights[label] == 0
                weights[label] += down[row, y - top] * across[column, x - left]
        for label in met[:count]:  # so a region's classes are added once, however many of its pixels are near
            weight, weights[label] = np.float32(weights[label]), 0
            for index in range(sums.shape[1] if label else 0):
                sums[point, index] += weight * probabilities[label - 1, index]
    return sums


class Evidence(NamedTuple):
    """All that decides the pixels' classes. Outside `valid`, what it gives means nothing."""

    labels: np.ndarray  # the regions, in the cutout's smaller copy
    probabilities: np.ndarray  # (regions, classes)
    valid: np.ndarray
    pixel_weights: PixelWeights | None
    cutout: Cutout
    comparison: Comparison | None = None  # with what the model saw

    def of_regions_alone(self) -> np.ndarray:
        """The index of each pixel's class, before borders are fitted."""
        return self.cutout.enlarged(self._small_classes())

    def _small_classes(self) -> np.ndarray:
        return np.append(-1, self.probabilities.argmax(axis=1)).astype(np.int16).take(self.labels)

    def along_borders(self, use: Callable[[np.ndarray, np.ndarray, np.ndarray], Result]) -> list[Result]:
        """`use` gets the rows and columns of some of the pixels near a border, and the weight of each class there."""
        probabilities = np.ascontiguousarray(self.probabilities)  # the kernel is compiled for one layout
        doubtful = np.flatnonzero(self.cutout.enlarged(near_borders(self._small_classes())) & self.valid)
        nearness = tuple(map(_nearness, self.cutout.in_copy(*map(np.arange, self.valid.shape))))
        count = min(_PIXELS_AT_A_TIME, _WEIGHTS_AT_A_TIME // probabilities.shape[1])

        def weigh(start: int) -> Result:
            rows, columns = np.divmod(doubtful[start : start + count], self.valid.shape[1])
            weights = _probabilities_around(self.labels, probabilities, rows, columns, nearness)
            return use(rows, columns, weights * self.pixel_weights(rows, columns) if self.pixel_weights else weights)

        return thread_map(weigh, range(0, len(doubtful), count))

    def best(self) -> tuple[np.ndarray, np.ndarray]:
        """The index of each pixel's class, and its confidence."""
        highest = np.append(0, self.probabilities.max(axis=1)).astype(np.float32)
        indices, confidence = self.of_regions_alone(), self.cutout.enlarged(highest.take(self.labels))

        def use(rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> None:
            best = indices[rows, columns] = weights.argmax(axis=1)
            confidence[rows, columns] = weights[np.arange(len(best)), best] / weights.sum(axis=1)

        self.along_borders(use)
        return indices, confidence.clip(0, 1, out=confidence)

    def of_all_classes(self) -> np.ndarray:
        """(H, W, classes) probabilities."""
        by_label = np.pad(self.probabilities, ((1, 0), (0, 0))).astype(np.float32)
        found = by_label.take(self.cutout.enlarged(self.labels), axis=0)

        def use(rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> None:
            found[rows, columns] = weights / weights.sum(axis=1, keepdims=True)

        self.along_borders(use)
        return found.clip(0, 1, out=found)
