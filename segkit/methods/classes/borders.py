"""From the regions' chances to each full-size pixel's class.

Away from borders between classes, a pixel takes its region's class. Near one, the chances of the regions around it are
weighed against what a forest says of its own colour.
"""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from segkit._support.jit import kernel
from segkit._support.threads import row_bands
from segkit.methods.classes.cutout import Cutout

# (rows, columns) to (pixels, classes) weights.
PixelWeights = Callable[[np.ndarray, np.ndarray], np.ndarray]

_REACH = 2  # in the regions' pixels
_SPREAD = 1.0


def near_borders(places: np.ndarray) -> np.ndarray:
    size = 2 * _REACH + 1
    return ndimage.maximum_filter(places, size) != ndimage.minimum_filter(places, size)


@kernel
def _chances_around(labels: np.ndarray, chances: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A Gaussian-weighted sum of the regions' chances around each point. Pixel (0, 0) spans 0 to 1."""
    height, width = labels.shape
    sums = np.zeros((len(rows), chances.shape[1]), np.float32)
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
                    for place in range(chances.shape[1]):
                        sums[point, place] += down * across[x - left] * chances[labels[y, x] - 1, place]
    return sums


def fit_borders(
    labels: np.ndarray, chances: np.ndarray, valid: np.ndarray, pixel_weights: PixelWeights | None, cutout: Cutout
) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's class, as a column of `chances`, and its confidence. Neither means anything outside `valid`."""
    chances = np.ascontiguousarray(chances)  # the kernel is compiled for one layout
    small_places = np.append(-1, chances.argmax(axis=1)).astype(np.int16).take(labels)
    places = cutout.enlarged(small_places)
    confidence = cutout.enlarged(np.append(0, chances.max(axis=1)).astype(np.float32).take(labels))
    doubtful = cutout.enlarged(near_borders(small_places)) & valid
    for top, bottom in row_bands(valid.shape, 400_000):
        rows, columns = np.nonzero(doubtful[top:bottom])
        if not len(rows):
            continue
        rows += top
        evidence = _chances_around(labels, chances, *cutout.in_copy(rows, columns))
        if pixel_weights:
            evidence = evidence * pixel_weights(rows, columns)
        places[rows, columns] = evidence.argmax(axis=1)
        confidence[rows, columns] = evidence.max(axis=1) / evidence.sum(axis=1)
    return places, confidence.clip(0, 1, out=confidence)
