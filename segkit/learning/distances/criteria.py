"""How well a distance matches reference differences."""

import numpy as np
from numpy.typing import ArrayLike

from segkit._support.files import PathLike
from segkit.errors import DataError
from segkit.learning.colour_pairs.files import as_pairs
from segkit.learning.colour_pairs.pairs import Pairs
from segkit.metrics import C2LM, LocalMetric
from segkit.metrics.loading import MetricLike, load_metric


def _matching(predicted: ArrayLike, reference: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    predicted, reference = np.asarray(predicted, float), np.asarray(reference, float)
    if predicted.shape != reference.shape or not predicted.size:
        raise DataError(f"differences of shapes {predicted.shape} and {reference.shape} cannot be compared")
    return predicted.ravel(), reference.ravel()


def mean_error(predicted: ArrayLike, reference: ArrayLike) -> float:
    """The mean absolute error.

    Parameters
    ----------
    predicted, reference : differences between colours, of one shape.

    Returns
    -------
    The error, in their units.

    Examples
    --------
    >>> segkit.learning.mean_error([1, 2], [2, 2])
    0.5
    """
    return float(np.abs(np.subtract(*_matching(predicted, reference))).mean())


def stress(predicted: ArrayLike, reference: ArrayLike) -> float:
    """STRESS (García et al., 2007): the error left after the best rescaling.

    Parameters
    ----------
    predicted, reference : differences between colours, of one shape.

    Returns
    -------
    A number from 0 (proportional) to 100.

    Examples
    --------
    >>> round(segkit.learning.stress([1, 2], [2, 1]), 6)
    60.0
    """
    predicted, reference = _matching(predicted, reference)
    if not predicted.any() or not reference.any():
        return 100.0 * (predicted.any() or reference.any())
    residual = reference - predicted * (predicted @ reference) / (predicted @ predicted)
    return float(100 * np.linalg.norm(residual) / np.linalg.norm(reference))


def errors(metric: MetricLike, pairs: Pairs | PathLike) -> dict[str, float]:
    """Score a distance on pairs with known differences.

    Parameters
    ----------
    metric : a name, a path, a distance or a function.
    pairs : `Pairs`, or a pair file.

    Returns
    -------
    `mean_error` and `stress`, by name.

    Examples
    --------
    >>> segkit.learning.errors("rgb", segkit.learning.Pairs([[0, 0, 0]], [[3, 4, 0]], [4]))
    {'mean_error': 1.0, 'stress': 0.0}
    """
    pairs = as_pairs(pairs)
    predicted = load_metric(metric)(pairs.a, pairs.b)
    return {"mean_error": mean_error(predicted, pairs.delta_e), "stress": stress(predicted, pairs.delta_e)}


def significance(
    first: ArrayLike, second: ArrayLike, reference: ArrayLike, *, groups: ArrayLike | None = None
) -> dict[str, float]:
    """Test whether two sets of predictions are equally good.

    Parameters
    ----------
    first, second, reference : (n,) differences.
    groups : (n,) names. Pairs with one name, such as captures of the same two patches, count as one observation.
        By default every pair is taken to be independent.

    Returns
    -------
    Two-sided p-values: `t_test_p` from a paired t test on the groups' mean absolute errors, and `f_test_p` from an F
    test on the squared STRESS, with one degree of freedom fewer than there are groups.

    Examples
    --------
    >>> found = segkit.learning.significance([1.0, 2.1, 3.0, 4.1], [2.0, 3.0, 4.2, 5.0], [1, 2, 3, 4])
    >>> found["t_test_p"] < 0.01
    True
    """
    from scipy import stats

    (first, reference), second = _matching(first, reference), _matching(second, reference)[0]
    gains = np.abs(first - reference) - np.abs(second - reference)
    if groups is not None:
        group = np.unique(np.ravel(groups), return_inverse=True)[1]
        if len(group) != len(gains):
            raise DataError(f"there are {len(group):,} group names for {len(gains):,} pairs")
        gains = np.bincount(group, gains) / np.bincount(group)
    freedom = len(gains) - 1
    if not freedom:
        return {"t_test_p": np.nan, "f_test_p": np.nan}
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
