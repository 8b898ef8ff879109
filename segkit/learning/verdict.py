"""The verdict that ends every training from images: is the result better than the default on images it never saw?

A verdict is a plain dictionary, so that it can be kept in a model's `info`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from segkit._support.jobs import map_jobs
from segkit.errors import DataError, warn

_MANY_IMAGES = 25  # from here on, one held-out part says enough
_MOST_HELD_OUT = 40
_NEGLIGIBLE = 1e-3  # all measures run from 0 to 1


class Fold(NamedTuple):
    """Indices in the list of images."""

    train: list[int]
    held_out: list[int]


class PairedScores(NamedTuple):
    """One measure on each held-out image. Higher is better."""

    learned: list[float]
    default: list[float]


def held_out_folds(n_images: int, seed: int, most_folds: int = 5) -> list[Fold]:
    """With few images each is held out once. With many, a fifth of them are. One image gives no fold."""
    order = np.random.default_rng(seed).permutation(n_images)
    if n_images >= _MANY_IMAGES:
        parts = [order[: min(n_images // 5, _MOST_HELD_OUT)]]
    else:
        parts = np.array_split(order, min(n_images, most_folds)) if n_images > 1 else []
    return [Fold(np.setdiff1d(order, part).tolist(), np.sort(part).tolist()) for part in parts]


def compare(measure: str, scores: PairedScores) -> dict[str, Any]:
    """The mean difference, with its 95% interval by Student's t: a bootstrap is too sure of itself with few images."""
    from scipy.special import stdtrit

    differences = np.subtract(scores.learned, scores.default)
    mean, count = differences.mean(), len(differences)
    margin = stdtrit(count - 1, 0.975) * differences.std(ddof=1) / count**0.5 if count > 1 else 2.0
    low, high = max(mean - margin, -1), min(mean + margin, 1)
    is_clear = abs(mean) >= _NEGLIGIBLE and (low > 0 or high < 0)
    numbers = {
        "learned": np.mean(scores.learned),
        "default": np.mean(scores.default),
        "difference": mean,
        "low": low,
        "high": high,
    }
    return {
        "measure": measure,
        **{name: round(float(value), 4) for name, value in numbers.items()},
        "outcome": ("better" if mean > 0 else "worse") if is_clear else "unclear",
    }


def _summary(what: str, default: str, comparisons: list[dict[str, Any]]) -> str:
    def measures(*outcomes: str) -> str:
        return " and ".join(each["measure"] for each in comparisons if each["outcome"] in outcomes)

    if not measures("better"):
        worse = f", and worse in {measures('worse')}" if measures("worse") else ""
        return f"The trained {what} is no better than the default ({default}) on these images{worse}."
    if not measures("unclear", "worse"):
        return f"The trained {what} is better than the default ({default})."
    rest = f"worse in {measures('worse')}" if measures("worse") else f"no better in {measures('unclear')}"
    return f"The trained {what} is better than the default ({default}) in {measures('better')}, but {rest}."


def no_verdict(reason: str, default: str) -> dict[str, Any]:
    summary = f"there is no verdict against {default}: {reason}"
    warn(summary)
    summary = f"T{summary[1:]}."
    return {"against": default, "images": 0, "folds": 0, "comparisons": [], "better": None, "summary": summary}


def reach_verdict(
    what: str, default: str, folds: list[Fold], judge: Callable[[Fold], dict[str, PairedScores]]
) -> dict[str, Any]:
    """`judge` trains on a fold's training images, and scores that and the default on the held-out ones."""
    if not folds:
        return no_verdict("a single image leaves none to hold out, so label a second one", default)

    def try_fold(fold: Fold) -> dict[str, PairedScores] | DataError:
        try:
            return judge(fold)
        except DataError as error:  # all that can be learned from is in the held-out images
            return error

    outcomes = map_jobs("Held-out images", try_fold, folds)
    judged = [outcome for outcome in outcomes if not isinstance(outcome, DataError)]
    if not judged:
        return no_verdict(f"once some images are held out, {outcomes[0]}", default)
    pooled = {measure: PairedScores([], []) for measure in judged[0]}
    for fold_scores in judged:
        for measure, scores in fold_scores.items():
            pooled[measure].learned.extend(scores.learned)
            pooled[measure].default.extend(scores.default)
    if np.min([values for scores in pooled.values() for values in scores]) > 1 - _NEGLIGIBLE:
        return no_verdict("both are perfect on the held-out labels, which are too few or too easy to judge by", default)
    if len(judged) < len(folds):
        reason = next(outcome for outcome in outcomes if isinstance(outcome, DataError))
        warn(f"the verdict leaves out {len(folds) - len(judged)} of {len(folds)} folds, where {reason}")
    comparisons = [compare(measure, scores) for measure, scores in pooled.items()]
    found = {each["outcome"] for each in comparisons}
    return {
        "against": default,
        "images": len(next(iter(pooled.values())).learned),
        "folds": len(judged),
        "comparisons": comparisons,
        "better": "better" in found and "worse" not in found,
        "summary": _summary(what, default, comparisons),
    }
