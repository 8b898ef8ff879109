"""The generalisation bounds of both papers, beside the gap that was measured.

The suprema in the bounds (the widest pair, the largest ΔE) are taken over the given pairs.

Lemma 1 and Theorem 1 take colours divided by 255√3, and λ by its fourth power. C2LM's bound is on its best grid cover,
and treats each cell as lying in one pair of regions, as the poster does.
"""

import math
from typing import Any

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.files import PathLike
from segkit.errors import MetricError
from segkit.learning.colour_pairs.files import as_pairs
from segkit.learning.colour_pairs.pairs import Pairs
from segkit.metrics import C2LM, LocalMetric, Mahalanobis
from segkit.metrics.learned import matrix_choice
from segkit.metrics.loading import MetricLike, load_metric

CUBE_DIAGONAL = 255 * math.sqrt(3)


def lemma_1(n: int, width: float, lam: float, largest: float, delta: float) -> float:
    """Perrot's bound for one region of n pairs, in the unit ball."""
    spread = 4 * width**4 / lam + largest * (2 * width**2 / math.sqrt(lam) + 2 * largest)
    return 2 * width**4 / (lam * n) + spread * math.sqrt(math.log(2 / delta) / (2 * n))


def theorem_1(n: int, k: int, width: float, lam: float, largest: float, delta: float) -> float:
    """Perrot's bound for the whole local metric, in the unit ball."""
    loss_bound = max(largest / math.sqrt(lam), largest**2)
    regions = loss_bound * math.sqrt((2 * (k + 1) * math.log(2) + 2 * math.log(2 / delta)) / n)
    stability = (k * width**4 + 1) / lam
    spread = 4 * stability + largest * (2 * (k * width**2 + 1) / math.sqrt(lam) + 2 * (k + 1) * largest)
    return regions + 2 * stability / n + spread * math.sqrt(math.log(4 * (k + 1) / delta) / (2 * n))


def robustness_bound(
    n: int, theta: float, gamma1: float, gamma2: float, cells: int, loss_bound: float, delta: float
) -> float:
    """The poster's bound, for a cover of `cells` parts."""
    return (
        theta * math.sqrt(2) * gamma1
        + gamma2
        + loss_bound * math.sqrt((2 * cells * math.log(2) + 2 * math.log(1 / delta)) / n)
    )


def _gap(train_losses: np.ndarray, test_losses: np.ndarray) -> float:
    return float(abs(test_losses.mean() - train_losses.mean())) if len(test_losses) else math.nan


def _local_bounds(
    metric: Mahalanobis | LocalMetric, both: tuple[Pairs, Pairs], largest: float, delta: float
) -> dict[str, Any]:
    centres = metric.centres if isinstance(metric, LocalMetric) else np.zeros((1, 3))
    k = len(centres)
    if np.shape(metric.info.get("lambdas", [])) != (k + 1,):
        raise MetricError("the bounds need the λ of each region, which only metrics trained on pairs record")
    # Dividing colours by the diagonal multiplies M by its square, and so divides λ by its fourth power.
    lambdas = np.array(metric.info["lambdas"]) / CUBE_DIAGONAL**4
    losses = [np.abs(metric(pairs.a, pairs.b) ** 2 - pairs.delta_e**2) for pairs in both]
    choices = [matrix_choice(pairs.a, pairs.b, centres) for pairs in both]
    widths = np.zeros(k + 1)
    for pairs, choice in zip(both, choices, strict=True):
        np.maximum.at(widths, choice, np.linalg.norm(pairs.a - pairs.b, axis=1) / CUBE_DIAGONAL)
    regions = []
    for region in np.unique(choices[0]).tolist():
        train, test = (loss[choice == region] for loss, choice in zip(losses, choices, strict=True))
        bound = lemma_1(len(train), widths[region], lambdas[region], largest, delta) if lambdas[region] else math.inf
        regions.append({"region": region, "pairs": len(train), "gap": _gap(train, test), "bound": float(bound)})
    whole = theorem_1(len(both[0]), k, widths[:k].max(), lambdas.min(), largest, delta) if lambdas.min() else math.inf
    return {"name": "Theorem 1", "loss": "|d² - ΔE²|", "gap": _gap(*losses), "bound": float(whole), "lemma_1": regions}


def _c2lm_bound(metric: C2LM, both: tuple[Pairs, Pairs], largest: float, delta: float) -> dict[str, Any]:
    stretch = math.sqrt(max(np.linalg.eigvalsh(metric.matrices).max(), 0))
    widest = max(np.linalg.norm(pairs.a - pairs.b, axis=1).max() for pairs in both)
    # A Mahalanobis distance is √2 ‖L‖-Lipschitz in the pair. The cover is a grid, as fine as suits the bound.
    bound, sides, steps = min(
        (
            robustness_bound(
                len(both[0]),
                math.sqrt(2) * stretch,
                CUBE_DIAGONAL / sides,
                largest / steps,
                sides**6 * steps,
                max(stretch * widest, largest),
                delta,
            ),
            sides,
            steps,
        )
        for sides in range(1, 33)
        for steps in range(1, 17)
    )
    losses = [np.abs(metric(pairs.a, pairs.b) - pairs.delta_e) for pairs in both]
    return {
        "name": "robustness",
        "loss": "|d - ΔE|",
        "gap": _gap(*losses),
        "bound": float(bound),
        "cells": sides**6 * steps,
    }


def generalisation_bounds(
    metric: MetricLike, train: Pairs | PathLike, test: Pairs | PathLike, *, delta: float = defaults.BOUND_FAILURE
) -> dict[str, Any]:
    """How far a metric's loss on unseen pairs may exceed that on its training pairs, by the papers' theorems.

    Parameters
    ----------
    metric : a global or local metric, which gets Theorem 1 and Lemma 1 per region, or a C2LM, which gets its
        robustness bound.
    train, test : `Pairs`, or pair files.
    delta : the chance that the bound does not hold.

    Returns
    -------
    A dictionary with the measured `gap` between the two losses, and the `bound` on it.

    Examples
    --------
    >>> pairs = segkit.learning.simulate(400)
    >>> metric = segkit.learning.train_global(pairs[:300])
    >>> found = segkit.learning.generalisation_bounds(metric, pairs[:300], pairs[300:])
    >>> found["gap"] < found["bound"]
    True
    """
    metric, both = load_metric(metric), (as_pairs(train), as_pairs(test))
    checks.number("delta", delta, 1e-12, 1)
    largest = float(max(pairs.delta_e.max() for pairs in both))
    if isinstance(metric, C2LM):
        return _c2lm_bound(metric, both, largest, delta)
    if isinstance(metric, Mahalanobis | LocalMetric):
        return _local_bounds(metric, both, largest, delta)
    raise MetricError(f"bounds exist for learned distances, not for {metric.name}")
