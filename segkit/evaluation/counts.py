"""Finding the threshold that gives as many segments as a person drew, as in the supplement of Perrot et al."""

import numpy as np

from segkit.methods.segment import segment
from segkit.metrics import Metric
from segkit.results.segmentation import Segmentation

LARGE = 150  # pixels
_STEPS_DOWN, _BISECTIONS = 14, 8


def count_large(labels: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(labels.ravel())[1:] > LARGE))


def match_count(image: np.ndarray, metric: Metric, wanted: int) -> tuple[Segmentation, float]:
    """The segmentation whose count of large segments is nearest `wanted`, and its threshold.

    That count is also low at tiny thresholds, where all segments are specks, so the search comes from above.
    """
    tried: dict[float, Segmentation] = {}

    def excess(threshold: float) -> int:
        if threshold not in tried:
            tried[threshold] = segment(image, metric, threshold=threshold)
        return count_large(tried[threshold].labels) - wanted

    low = high = float(f"{24 * metric.scale:.4g}")
    for _ in range(_STEPS_DOWN):
        if excess(low) >= 0:
            break
        low, high = float(f"{low / 1.5:.4g}"), low
    for _ in range(_BISECTIONS):
        if excess(low) <= 0:
            break
        middle = float(f"{(low * high) ** 0.5:.4g}")
        low, high = (middle, high) if excess(middle) >= 0 else (low, middle)
    best = min(tried, key=lambda threshold: (abs(excess(threshold)), -threshold))
    return tried[best], best
