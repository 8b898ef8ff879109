"""Comparing curves at matched segment sizes, with bootstrap intervals over images."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from segkit.evaluation.scores import Scores

RESAMPLES = 1000


def resampling_weights(n_images: int) -> np.ndarray:
    """How often each image is drawn. Row 0 is the set itself; every method gets the same rows, so they pair."""
    draws = np.random.RandomState(0).multinomial(n_images, np.full(n_images, 1 / n_images), RESAMPLES)
    return np.vstack([np.ones(n_images), draws])


def at_sizes(scores: Scores, measure: str, sizes: Sequence[float], size: str = "size") -> np.ndarray:
    """(1 + resamples, sizes): the curve read at each size, linearly in log size.

    Sizes that the set's own curve does not reach are NaN.
    """
    weights = resampling_weights(len(scores.names))
    curves = zip(np.log(scores.curve(size, weights)), scores.curve(measure, weights), strict=True)
    values = np.array([np.interp(np.log(sizes), x[np.argsort(x)], y[np.argsort(x)], np.nan, np.nan) for x, y in curves])
    values[:, np.isnan(values[0])] = np.nan
    return values


def interval(values: np.ndarray) -> tuple[float, float, float]:
    """The estimate in `values[0]`, and the 95% interval of the resamples that reach this size."""
    resamples = values[1:][~np.isnan(values[1:])]
    low, high = np.percentile(resamples, [2.5, 97.5]) if len(resamples) else (np.nan, np.nan)
    return float(values[0]), float(low), float(high)


def matched_table(curves: Mapping[str, Scores], sizes: Sequence[float], size: str = "size") -> list[dict[str, Any]]:
    """Each method's value at each size, then each pair's difference (`method` minus `baseline`)."""
    records = []
    for measure in next(iter(curves.values())).measures:
        read = {name: at_sizes(scores, measure, sizes, size) for name, scores in curves.items()}
        entries = [(name, "", values) for name, values in read.items()]
        entries += [(name, baseline, read[name] - read[baseline]) for baseline, name in combinations(read, 2)]
        for name, baseline, values in entries:
            for target, column in zip(sizes, values.T, strict=True):
                estimate = dict(zip(("value", "low", "high"), interval(column), strict=True))
                records.append({"measure": measure, "size": target, "method": name, "baseline": baseline, **estimate})
    return records
