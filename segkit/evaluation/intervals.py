"""The 95% interval of a total, from a stratified random sample that says yes or no at each point."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import rel_entr

_DEVIANCE = 3.841459  # chi-squared's 95% point, for one degree of freedom
# After n points that all agree, the likelihood ratio allows for 1.92 / n that do not, but 3 / n cannot be ruled out.
_IF_ALL_AGREE = 1.92 / 3
_FAINTEST, _STRONGEST = -30, 60  # logarithms of the pull on the shares


class Estimate(NamedTuple):
    estimate: float
    low: float
    high: float
    standard_error: float


def _pulled(shares: np.ndarray, pull: np.ndarray) -> np.ndarray:
    """The p that maximise `shares log(p) + (1 - shares) log(1 - p) + pull p`, for a positive pull."""
    root = np.sqrt((1 - pull) ** 2 + 4 * pull * shares)
    with np.errstate(invalid="ignore", divide="ignore"):  # each form of the root is exact on its own side
        return np.where(pull < 1, 2 * shares / (root + 1 - pull), (root + pull - 1) / (2 * pull)).clip(0, 1)


def _highest(sizes: np.ndarray, shares: np.ndarray, points: np.ndarray) -> float:
    """The largest total that the likelihood ratio allows. Raising all shares by Lagrange's method finds it."""
    can_rise = (points > 0) & (shares < 1) & (sizes > 0)
    full = sizes[~can_rise].sum()
    if not can_rise.any():
        return full
    sizes, shares = sizes[can_rise], shares[can_rise]
    points = points[can_rise] * np.where(shares == 0, _IF_ALL_AGREE, 1)

    def raised(log_pull: float) -> np.ndarray:
        return _pulled(shares, np.exp(log_pull) * sizes / sizes.sum() / points).clip(max=1 - 1e-15)

    def excess(log_pull: float) -> float:
        other = raised(log_pull)
        return 2 * points @ (rel_entr(shares, other) + rel_entr(1 - shares, 1 - other)) - _DEVIANCE

    return full + sizes @ raised(
        brentq(excess, _FAINTEST, _STRONGEST, xtol=1e-8) if excess(_STRONGEST) > 0 else _STRONGEST
    )


def stratified_estimate(sizes: np.ndarray, shares: np.ndarray, points: np.ndarray) -> Estimate:
    """Of strata's `sizes`, the `shares` of their points that say yes, and how many `points` each has.

    The estimate and its standard error are those of Olofsson et al. (2014). Their interval of 1.96 standard errors is
    far too narrow when few mistakes are seen. This one is the profile likelihood's, and the two agree in large samples.
    A stratum with no points may hold anything.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        variances = np.where(points > 1, sizes**2 * shares * (1 - shares) / (points - 1), np.nan)
    estimate, low = sizes @ shares, sizes.sum() - _highest(sizes, 1 - shares, points)
    high = max(_highest(sizes, shares, points), estimate)
    return Estimate(estimate, np.clip(low, 0, estimate), high, np.sqrt(variances[sizes != points].sum()))
