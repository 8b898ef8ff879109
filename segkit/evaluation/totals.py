"""Correcting a model's count by a few random images, or windows of a slide, that a person has counted."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import stdtrit

from segkit import defaults
from segkit._support import checks
from segkit.errors import DataError, warn
from segkit.io.windows import Window
from segkit.results.points import lots

FEWEST_CHECKED = 10
# Both are shares of the mean count, and were chosen on the training images of nuclei and of particles.
_EMPTY_WEIGHT = 0.25  # an image in which nothing was found can be wrong too
_UNSEEN_ERROR = 0.25  # most of the error lies in a few images, which a small sample tends to miss


def sample_images(n: int, *, seed: int = defaults.SEED) -> np.ndarray:
    """The order in which to check images or windows. However many you take from its start, they are a random sample.

    Parameters
    ----------
    n : how many there are.
    seed : take a new one after any change to the model.

    Returns
    -------
    The numbers from 0 to n - 1, shuffled.

    Examples
    --------
    >>> sorted(segkit.evaluation.sample_images(3).tolist())
    [0, 1, 2]
    """
    return np.argsort(lots(seed, 0, np.arange(checks.whole_number("n", n, 1))))


def count_in_windows(table: Mapping[str, Any], shape: tuple[int, ...], side: int) -> tuple[list[Window], np.ndarray]:
    """Divide a large image into windows to check. Each counts the objects whose centroid it holds.

    Parameters
    ----------
    table : of the objects, with their `row` and `column`.
    shape : the image's.
    side : of the windows, at most. They are all of nearly one size.

    Returns
    -------
    Each window's (top, left, bottom, right), and its count.

    Examples
    --------
    >>> windows, counts = segkit.evaluation.count_in_windows({"row": [3, 4], "column": [70, 90]}, (50, 100), 64)
    >>> tuple(windows[1]), counts.tolist()
    ((0, 50, 50, 100), [0, 2])
    """
    side = checks.whole_number("side", side, 1)
    tops, lefts = (np.linspace(0, length, math.ceil(length / side) + 1).round().astype(int) for length in shape[:2])
    # A pixel's centre is at its number, so a window reaches half a pixel before its first.
    counts, _, _ = np.histogram2d(table["row"], table["column"], (tops - 0.5, lefts - 0.5))
    if counts.sum() < len(table["row"]):
        raise DataError(f"some of the objects lie outside an image of shape {tuple(shape[:2])}")
    spans = [list(zip(cuts[:-1].tolist(), cuts[1:].tolist(), strict=True)) for cuts in (tops, lefts)]
    windows = [Window(top, left, bottom, right) for top, bottom in spans[0] for left, right in spans[1]]
    return windows, counts.ravel().astype(np.int64)


def why_too_few(n_images: int, n_checked: int) -> str | None:
    """A sentence, if so few checked images are too few to report."""
    if n_checked >= (fewest := min(FEWEST_CHECKED, n_images)):
        return None
    return f"the sample is too small: {n_checked} of {n_images:,} are checked, and it takes at least {fewest}"


def _total(counts: np.ndarray, checked: np.ndarray, true: np.ndarray) -> tuple[float, float]:
    """The estimate, and half the width of its interval. Errors are taken to grow with the count."""
    if len(checked) == len(counts):
        return true.sum(), 0
    if not len(checked):
        return counts.sum(), math.inf
    typical = counts.mean() + 1
    weights = counts + 1 + _EMPTY_WEIGHT * counts.mean()
    shares = weights[checked] / weights[checked].sum()
    expansion = weights.sum() / weights[checked].sum()
    errors = true - counts[checked]
    estimate = counts.sum() + expansion * errors.sum()
    if len(checked) == 1:
        return estimate, math.inf
    # An image's own error pulls the fit towards it, by its share.
    squares = ((errors - shares * errors.sum()) ** 2 / (1 - shares)).sum()
    # One more error than was seen: the noise of counting, and a part of the count.
    squares += typical + (_UNSEEN_ERROR * typical) ** 2
    return estimate, stdtrit(len(checked) - 1, 0.975) * math.sqrt(squares * expansion * (expansion - 1))


def count_table(counts: Any, checked: Mapping[int, float]) -> dict[str, Any]:
    """As `estimate_count`, with no warning."""
    counts = np.asarray(counts)
    if (
        counts.ndim != 1
        or not len(counts)
        or counts.dtype.kind not in "iuf"
        or not (np.isfinite(counts) & (counts >= 0)).all()
    ):
        raise DataError("counts is a list with each image's count, and none may be missing or negative")
    if not isinstance(checked, Mapping):
        raise DataError(
            f"checked maps an image's place in counts to its true count, as in {{3: 41}}, not {checked!r:.40}"
        )
    places = np.array(
        [checks.whole_number("a checked image's place", each, 0, len(counts) - 1) for each in checked], int
    )
    true = np.array([checks.number("a true count", each, 0) for each in checked.values()])
    estimate, margin = _total(counts.astype(float), places, true)
    # What the person has counted is there for certain.
    estimate = max(estimate, true.sum())
    totals = {
        "estimate": float(estimate),
        "low": float(max(estimate - margin, true.sum())),
        "high": float(estimate + margin),
    }
    means = {
        name: total / len(counts)
        for name, total in zip(("mean", "mean_low", "mean_high"), totals.values(), strict=True)
    }
    sizes = {"images": len(counts), "checked": len(places), "too_small": bool(why_too_few(len(counts), len(places)))}
    return {"count": counts.sum().item(), **totals, **means, **sizes}


def estimate_count(counts: Any, checked: Mapping[int, float]) -> dict[str, Any]:
    """Correct the total and the mean of a model's counts, and give their 95% intervals.

    It holds only for a random choice, such as the start of `sample_images`, and for a model that has not learned from
    any of the images. A sample can miss a rare image on which the model fails outright, so look through the overlays.

    Parameters
    ----------
    counts : the model's count in each image, or in each window of `count_in_windows`.
    checked : the true count of a random few, by their place in `counts`.

    Returns
    -------
    A dict: the model's total `count`; the corrected `estimate`, from `low` to `high`; the same for one image, as
    `mean`, `mean_low` and `mean_high`; how many `images` there are and were `checked`; and whether that is `too_small`
    to report, which also gives a warning.

    Examples
    --------
    >>> counts = np.arange(20, 120)
    >>> checked = {place: counts[place] + 5 for place in segkit.evaluation.sample_images(100)[:10]}
    >>> found = segkit.evaluation.estimate_count(counts, checked)
    >>> found["count"], found["low"] < 7450 < found["high"]
    (6950, True)
    """
    table = count_table(counts, checked)
    if reason := why_too_few(table["images"], table["checked"]):
        warn(reason)
    return table
