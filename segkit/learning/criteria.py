"""How well a distance matches reference differences."""

import numpy as np
from numpy.typing import ArrayLike

from segkit._support.files import PathLike
from segkit.errors import DataError
from segkit.learning.pair_files import as_pairs
from segkit.learning.pairs import Pairs
from segkit.metrics import C2LM, LocalMetric
from segkit.metrics.loading import MetricLike, load_metric


def _matching(predicted: ArrayLike, reference: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    predicted, reference = np.asarray(predicted, float), np.asarray(reference, float)
    if predicted.shape != reference.shape or not predicted.size:
        raise DataError(f"differences of shapes {predicted.shape} and {reference.shape} cannot be compared")
    return predicted.ravel(), reference.ravel()


def mean_error(predicted: ArrayLike, reference: ArrayLike) -> float:
    """The mean absolute difference."""
    return float(np.abs(np.subtract(*_matching(predicted, reference))).mean())


def stress(predicted: ArrayLike, reference: ArrayLike) -> float:
    """STRESS (García et al., 2007): the error left after the best rescaling, from 0 to 100.

    >>> round(stress([1, 2], [2, 1]), 6)
    60.0
    """
    predicted, reference = _matching(predicted, reference)
    if not predicted.any() or not reference.any():
        return 100.0 * (predicted.any() or reference.any())
    residual = reference - predicted * (predicted @ reference) / (predicted @ predicted)
    return float(100 * np.linalg.norm(residual) / np.linalg.norm(reference))


def errors(metric: MetricLike, pairs: Pairs | PathLike) -> dict[str, float]:
    """`mean_error` and `stress` of a distance on these pairs."""
    pairs = as_pairs(pairs)
    predicted = load_metric(metric)(pairs.a, pairs.b)
    return {"mean_error": mean_error(predicted, pairs.delta_e), "stress": stress(predicted, pairs.delta_e)}


def significance(first: ArrayLike, second: ArrayLike, reference: ArrayLike) -> dict[str, float]:
    """Two-sided p-values that two predictions are equally good: a paired t test on their absolute errors,
    and an F test on their squared STRESS. Both take the pairs to be independent."""
    from scipy import stats

    (first, reference), second = _matching(first, reference), _matching(second, reference)[0]
    gains, freedom = np.abs(first - reference) - np.abs(second - reference), len(reference) - 1
    t_test = stats.ttest_1samp(gains, 0).pvalue if gains.std() > 1e-12 else float(abs(gains.mean()) < 1e-12)
    ratio = ((stress(first, reference) + 1e-12) / (stress(second, reference) + 1e-12)) ** 2
    return {"t_test_p": float(t_test), "f_test_p": float(2 * stats.f.cdf(min(ratio, 1 / ratio), freedom, freedom))}


def border_jump(metric: LocalMetric | C2LM, pairs: Pairs) -> float:
    """The mean relative change in a pair's distance when a small shift takes one colour into another region."""
    rows = np.resize(np.arange(len(pairs)), 100_000)
    a, b, shift = pairs.a[rows], pairs.b[rows], np.random.default_rng(0).normal(0, 1, (len(rows), 3))
    crossed = (metric.regions(a) != metric.regions(a + shift)) | (metric.regions(b) != metric.regions(b + shift))
    if not crossed.any():
        return 0.0
    a, b, shift = a[crossed], b[crossed], shift[crossed]
    before, after = metric(a, b), metric(a + shift, b + shift)
    return float(np.mean(2 * np.abs(after - before) / np.maximum(after + before, 1e-12)))
