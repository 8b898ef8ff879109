"""Comparing curves at matched segment sizes, with bootstrap intervals over images."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from segkit.evaluation.scores import BETWEEN_LEVELS, LOWER_IS_BETTER, Scores
from segkit.measures.boundaries import harmonic_mean

RESAMPLES = 1000


def resampling_weights(n_images: int) -> np.ndarray:
    """How often each image is drawn. Row 0 is the set itself; every method gets the same rows, so they pair."""
    draws = np.random.RandomState(0).multinomial(n_images, np.full(n_images, 1 / n_images), RESAMPLES)
    return np.vstack([np.ones(n_images), draws])


def _read_curves(scores: Scores, measure: str, sizes: Sequence[float], size: str, outside: float | None) -> np.ndarray:
    """A size beyond a curve's ends reads as `outside`, or with None as the nearer end."""
    weights = resampling_weights(len(scores.names))
    curves = zip(np.log(scores.curve(size, weights)), scores.curve(measure, weights), strict=True)
    return np.array([np.interp(np.log(sizes), np.sort(x), y[np.argsort(x)], outside, outside) for x, y in curves])


def at_sizes(scores: Scores, measure: str, sizes: Sequence[float], size: str = "size") -> np.ndarray:
    """(1 + resamples, sizes): the curve read at each size, linearly in log size.

    Sizes that the set's own curve does not reach are NaN.
    """
    values = _read_curves(scores, measure, sizes, size, np.nan)
    values[:, np.isnan(values[0])] = np.nan
    return values


def mean_over_sizes(scores: Scores, measure: str, sizes: Sequence[float]) -> np.ndarray:
    """(1 + resamples,): the mean of the curve at sizes that it reaches.

    A resample that stops short of one is read at its end, since leaving it out would hide some of the spread.
    """
    return _read_curves(scores, measure, sizes, "size", None).mean(axis=1)


def at_best_level(scores: Scores, measure: str) -> np.ndarray:
    """(1 + resamples,): the ODS. Each resample chooses its own level, so the luck of that choice is in the spread."""
    weights = resampling_weights(len(scores.names))
    curves = scores.curve(measure, weights)
    best = curves.min(axis=1) if measure in LOWER_IS_BETTER else curves.max(axis=1)
    if measure == "f":  # whose best may lie between two levels
        precision, recall = scores.curve("precision", weights), scores.curve("recall", weights)
        for share in BETWEEN_LEVELS:
            between = [(1 - share) * each[:, :-1] + share * each[:, 1:] for each in (precision, recall)]
            best = np.maximum(best, harmonic_mean(*between).max(axis=1, initial=0))
    return best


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
