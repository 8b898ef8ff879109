"""Algorithm 1 of Perrot et al. (ECCV 2014): k-means, then one regularised matrix per region."""

import warnings
from typing import Any, Literal

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.files import PathLike
from segkit._version import __version__
from segkit.errors import DataError, SegkitWarning
from segkit.learning.colour_pairs.files import as_pairs
from segkit.learning.colour_pairs.pairs import Pairs
from segkit.learning.distances.criteria import errors
from segkit.learning.distances.regions import find_centres, fit_regions, note
from segkit.learning.distances.solving import matrix_variable, solve, squared_norm
from segkit.metrics import LocalMetric, Mahalanobis
from segkit.metrics.regional import monomials, nearest_semidefinite, upper_entries

LAMBDAS = (0.01, 1.0, 100.0, 10_000.0)
INNER_FOLDS = 3
Regulariser = float | Literal["cv"]


def check_regulariser(name: str, value: Regulariser) -> None:
    if value != "cv":
        checks.number(f"{name} (or 'cv')", value, 0)


def fit_matrix(differences: np.ndarray, delta_e: np.ndarray, lam: float) -> np.ndarray:
    """The paper's Problem 1: minimise mean |ΔᵀMΔ - ΔE²| + λ ‖M‖² over positive semi-definite M."""
    import cvxpy as cp

    # Identical colours add only a constant to the loss.
    moved = differences.any(axis=1)
    if not moved.any() or not delta_e[moved].any():
        return np.zeros((3, 3))
    terms, targets = monomials(differences[moved]), delta_e[moved] ** 2
    # In these units the solver sees numbers near 1, whatever the data's.
    unit = targets.mean() / terms[:, :3].sum(axis=1).mean()
    matrix, entries = matrix_variable()
    loss = cp.norm1(terms * (unit / targets.mean()) @ entries - targets / targets.mean())
    penalty = lam * len(differences) * unit**2 / targets.mean() * squared_norm(entries)
    solve(cp.Problem(cp.Minimize((loss + penalty) / len(targets) ** 0.5)), "a matrix")
    return nearest_semidefinite(matrix.value * unit)


def inner_folds(pairs: Pairs, seed: int) -> list[np.ndarray]:
    """Test masks for choosing a regulariser. Repeated captures of one pair of patches stay together."""
    groups = np.arange(len(pairs))
    if pairs.patch1 is not None and pairs.patch2 is not None:
        by_patch = np.unique(np.column_stack([pairs.patch1, pairs.patch2]), axis=0, return_inverse=True)[1].ravel()
        groups = by_patch if by_patch.max() >= INNER_FOLDS else groups
    if len(pairs) < INNER_FOLDS:
        raise DataError(f"cross-validation needs at least {INNER_FOLDS} pairs")
    fold_of = np.random.default_rng(seed).permutation(groups.max() + 1) % INNER_FOLDS
    return [fold_of[groups] == fold for fold in range(INNER_FOLDS)]


def _choose_lambda(pairs: Pairs, seed: int) -> float:
    differences, folds = pairs.a - pairs.b, inner_folds(pairs, seed)

    def held_out_loss(lam: float) -> float:
        matrices = (fit_matrix(differences[~test], pairs.delta_e[~test], lam) for test in folds)
        return sum(
            np.abs(monomials(differences[test]) @ upper_entries(matrix) - pairs.delta_e[test] ** 2).sum()
            for test, matrix in zip(folds, matrices, strict=True)
        )

    return min(LAMBDAS, key=held_out_loss)


def train_local(
    pairs: Pairs | PathLike,
    *,
    k: int = defaults.COLOUR_REGIONS,
    lam: Regulariser = defaults.LAMBDA,
    seed: int = defaults.SEED,
) -> LocalMetric:
    """Learn a matrix for each of K colour regions, and one for pairs that span two.

    Parameters
    ----------
    pairs : `Pairs`, or a pair file.
    k : the number of regions, up to 256.
    lam : the paper's regulariser λ, for RGB in 0-255. "cv" chooses one per region by cross-validation.
    seed : for k-means and the folds.

    Returns
    -------
    A `metrics.LocalMetric`. Regions that could not be fitted on their own raise a `SegkitWarning`, and are listed in
    its `info["notes"]`.

    Examples
    --------
    >>> segkit.learning.train_local(segkit.learning.simulate(400), k=2).matrices.shape
    (2, 3, 3)
    """
    pairs, notes = as_pairs(pairs), list[str]()
    check_regulariser("lam", lam)
    checks.whole_number("seed", seed, 0)
    differences = pairs.a - pairs.b
    usable = differences.any(axis=1)
    if not pairs.delta_e[usable].any():
        raise DataError("there is nothing to learn: every pair has identical colours or a delta_e of 0")
    if not usable.all():
        note(notes, f"{np.count_nonzero(~usable):,} pairs have identical colours, and cannot affect the fit")
    if np.linalg.matrix_rank(monomials(differences)) < 6:
        note(notes, "the pairs differ in too few directions to determine a matrix; the regulariser decides the rest")

    def fit(rows: np.ndarray) -> tuple[np.ndarray, float]:
        chosen = _choose_lambda(pairs[rows], seed) if lam == "cv" else float(lam)
        return fit_matrix(differences[rows], pairs.delta_e[rows], chosen), chosen

    centres = find_centres(np.vstack([pairs.a, pairs.b]), k, seed, notes)
    matrices, lambdas, counts = fit_regions(pairs.a, pairs.b, centres, usable, fit, notes)
    info: dict[str, Any] = {
        "segkit": __version__,
        "pairs": len(pairs),
        "pairs_hash": pairs.fingerprint(),
        "seed": seed,
    }
    info |= {"lambdas": lambdas, "pairs_per_region": counts, "notes": notes}
    metric = LocalMetric(centres, matrices[:-1], matrices[-1], info=info)
    metric.info["training_scores"] = errors(metric, pairs)
    return metric


def train_global(
    pairs: Pairs | PathLike, *, lam: Regulariser = defaults.LAMBDA, seed: int = defaults.SEED
) -> Mahalanobis:
    """Learn one matrix for all colours.

    Parameters
    ----------
    pairs, lam, seed : as for `train_local`.

    Returns
    -------
    A `metrics.Mahalanobis`.

    Examples
    --------
    >>> segkit.learning.train_global(segkit.learning.simulate(400)).matrix.shape
    (3, 3)
    """
    local = train_local(pairs, k=1, lam=lam, seed=seed)
    return Mahalanobis(local.global_matrix, info=local.info)


def refit_matrices(local: LocalMetric, pairs: Pairs) -> LocalMetric:
    """The same regions and typical λ, fitted to other pairs."""
    differences, lam = pairs.a - pairs.b, float(np.median(local.info.get("lambdas", 1.0)))

    def fit(rows: np.ndarray) -> tuple[np.ndarray, None]:
        return fit_matrix(differences[rows], pairs.delta_e[rows], lam), None

    with warnings.catch_warnings(action="ignore", category=SegkitWarning):
        matrices = fit_regions(pairs.a, pairs.b, local.centres, differences.any(axis=1), fit, [])[0]
    return LocalMetric(local.centres, matrices[:-1], matrices[-1])
