"""Gaussian blur, with the sums of SciPy's `gaussian_filter` in their order, since classifiers were trained on those.

SciPy finishes one pixel before it starts the next. Adding one weight to many pixels at a time is three times as fast.
"""

import numpy as np

from segkit._support.jit import kernel

_PIXELS_AT_A_TIME = 1024


def _weights(sigma: float, truncate: float) -> np.ndarray:
    radius = int(truncate * sigma + 0.5)
    weights: np.ndarray = np.exp(-0.5 / sigma**2 * np.arange(-radius, radius + 1) ** 2)
    weights /= weights.sum()
    return weights


@kernel
def _correlate(values: np.ndarray, weights: np.ndarray, step: int) -> None:
    """Replace each value by the weighted sum of those that start at it, `step` apart. The weights are symmetric."""
    radius, sums = len(weights) // 2, np.empty(_PIXELS_AT_A_TIME)
    end = len(values) - 2 * radius * step
    for start in range(0, end, _PIXELS_AT_A_TIME):
        count = min(_PIXELS_AT_A_TIME, end - start)
        own, middle = values[start:], values[start + radius * step :]
        for i in range(count):
            sums[i] = middle[i] * weights[radius]
        for index in range(radius):
            before, after, weight = own[index * step :], own[(2 * radius - index) * step :], weights[index]
            for i in range(count):
                sums[i] += (np.float64(before[i]) + after[i]) * weight
        for i in range(count):
            own[i] = sums[i]


def blurred(planes: np.ndarray, down: float, across: float, truncate: float = 4) -> np.ndarray:
    """Of float32, over the last two axes, by these standard deviations. Beyond its sides a plane is mirrored."""
    height, width = planes.shape[-2:]
    vertical, horizontal = _weights(down, truncate), _weights(across, truncate)
    margins = [(0, 0)] * (planes.ndim - 2) + [(len(each) // 2,) * 2 for each in (vertical, horizontal)]
    padded = np.ascontiguousarray(np.pad(planes, margins, mode="symmetric"))
    _correlate(padded.ravel(), vertical, padded.shape[-1])
    _correlate(padded.ravel(), horizontal, 1)
    return padded[..., :height, :width]
