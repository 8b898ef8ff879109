"""From the regions' probabilities to each full-size pixel's class.

Away from borders between classes, a pixel takes its region's class. Near one, the probabilities of the regions
around it are weighed against what a forest says of its own colour.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from segkit._support.jit import kernel
from segkit._support.threads import row_bands
from segkit.methods.classes.cutout import Cutout
from segkit.methods.classes.familiarity import Comparison

# (rows, columns) to (pixels, classes) weights.
PixelWeights = Callable[[np.ndarray, np.ndarray], np.ndarray]

_REACH = 2  # in the regions' pixels
_SPREAD = 1.0


def near_borders(indices: np.ndarray) -> np.ndarray:
    size = 2 * _REACH + 1
    return ndimage.maximum_filter(indices, size) != ndimage.minimum_filter(indices, size)


@kernel
def _probabilities_around(
    labels: np.ndarray, probabilities: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """A Gaussian-weighted sum of the regions' probabilities around each point. Pixel (0, 0) spans 0 to 1."""
    height, width = labels.shape
    sums = np.zeros((len(rows), probabilities.shape[1]), np.float32)
    across = np.empty(2 * _REACH + 1)
    for point in range(len(rows)):
        row, column = rows[point], columns[point]
        left, right = max(int(column) - _REACH, 0), min(int(column) + _REACH + 1, width)
        for x in range(left, right):
            across[x - left] = np.exp(-((x + 0.5 - column) ** 2) / (2 * _SPREAD**2))
        for y in range(max(int(row) - _REACH, 0), min(int(row) + _REACH + 1, height)):
            down = np.exp(-((y + 0.5 - row) ** 2) / (2 * _SPREAD**2))
            for x in range(left, right):
                if labels[y, x]:
                    for index in range(probabilities.shape[1]):
                        sums[point, index] += down * across[x - left] * probabilities[labels[y, x] - 1, index]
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

    def along_borders(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The rows and columns of some of the pixels near a border, and the weight of each class there."""
        probabilities = np.ascontiguousarray(self.probabilities)  # the kernel is compiled for one layout
        doubtful = self.cutout.enlarged(near_borders(self._small_classes())) & self.valid
        for top, bottom in row_bands(self.valid.shape, 400_000):
            rows, columns = np.nonzero(doubtful[top:bottom])
            if len(rows):
                rows += top
                weights = _probabilities_around(self.labels, probabilities, *self.cutout.in_copy(rows, columns))
                yield rows, columns, weights * self.pixel_weights(rows, columns) if self.pixel_weights else weights

    def best(self) -> tuple[np.ndarray, np.ndarray]:
        """The index of each pixel's class, and its confidence."""
        highest = np.append(0, self.probabilities.max(axis=1)).astype(np.float32)
        indices, confidence = self.of_regions_alone(), self.cutout.enlarged(highest.take(self.labels))
        for rows, columns, weights in self.along_borders():
            indices[rows, columns] = weights.argmax(axis=1)
            confidence[rows, columns] = weights.max(axis=1) / weights.sum(axis=1)
        return indices, confidence.clip(0, 1, out=confidence)

    def of_all_classes(self) -> np.ndarray:
        """(H, W, classes) probabilities."""
        by_label = np.pad(self.probabilities, ((1, 0), (0, 0))).astype(np.float32)
        found = by_label.take(self.cutout.enlarged(self.labels), axis=0)
        for rows, columns, weights in self.along_borders():
            found[rows, columns] = weights / weights.sum(axis=1, keepdims=True)
        return found.clip(0, 1, out=found)
