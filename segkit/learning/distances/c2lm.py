"""C2LM (Zantedeschi, Emonet and Sebban, CVPR 2016): a convex combination of local models per pair of regions."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist

from segkit import defaults
from segkit._support import checks
from segkit._support.files import PathLike
from segkit._support.progress import report, track
from segkit.errors import DataError
from segkit.learning.colour_pairs.files import as_pairs
from segkit.learning.colour_pairs.pairs import Pairs
from segkit.learning.distances.criteria import errors
from segkit.learning.distances.local import Regulariser, check_regulariser, inner_folds, refit_matrices, train_local
from segkit.learning.distances.regions import region_pairs
from segkit.learning.distances.solving import solve
from segkit.metrics import C2LM, LocalMetric
from segkit.metrics.base import as_colours
from segkit.metrics.learned import model_distances

MAX_C2LM_K = 32  # the problem has K³/2 coupled variables
_GRID = (0.01, 1.0, 100.0)  # multiples of the defaults that cross-validation tries
_NEGLIGIBLE = 1e-5
LocalModel = Callable[[np.ndarray, np.ndarray], np.ndarray]


def bilinear(matrix: ArrayLike) -> LocalModel:
    """The similarity `aᵀ M b`, as a local model for `learn_weights`.

    Parameters
    ----------
    matrix : (3, 3).

    Returns
    -------
    A function of two (..., 3) colour arrays.

    Examples
    --------
    >>> float(segkit.learning.bilinear(np.eye(3))([1, 2, 3], [1, 1, 1]))
    6.0
    """
    matrix = np.array(matrix, float)
    return lambda a, b: np.einsum("...i,ij,...j->...", a, matrix, b)


def tree_hops(centres: np.ndarray) -> np.ndarray:
    """Edge counts between centres along their minimum spanning tree."""
    tree = csgraph.minimum_spanning_tree(cdist(centres, centres) + 1)  # the 1 keeps equal centres connected
    return csgraph.shortest_path(tree, directed=False, unweighted=True)


def _solve_weights(
    outputs: np.ndarray,
    targets: np.ndarray,
    regions: tuple[np.ndarray, np.ndarray],
    centres: np.ndarray,
    lam1: float,
    lam2: float,
) -> np.ndarray:
    """The poster's problem, given every model's (n, K) outputs. W_ij and W_ji are one variable."""
    import cvxpy as cp

    (n, k), hops = outputs.shape, tree_hops(centres)
    i, j = np.triu_indices(k)
    row_of = np.empty((k, k), int)
    row_of[i, j] = row_of[j, i] = np.arange(len(i))
    copies = np.where(i == j, 1.0, 2.0)  # the poster sums over ordered pairs

    def by_rows(values: np.ndarray, rows: np.ndarray) -> Any:
        columns = (rows[:, None] * k + np.arange(k)).ravel()
        return sparse.csr_array((values.ravel(), columns, k * np.arange(len(rows) + 1)), (len(rows), len(i) * k))

    between = np.minimum(hops[np.ix_(i, i)] + hops[np.ix_(j, j)], hops[np.ix_(i, j)] + hops[np.ix_(j, i)])
    laplacian = csgraph.laplacian(np.exp(-between) * np.outer(copies, copies))
    influence = by_rows((hops[i] + hops[j]) * np.sqrt(copies)[:, None], np.arange(len(i)))
    penalty = lam1 * influence.T @ influence + 2 * lam2 * sparse.kron(laplacian, sparse.eye_array(k))

    # Weights sum to 1, so each pair's mean output can go, which leaves far better conditioned numbers.
    common = outputs.mean(axis=1)
    unit = float(np.abs(outputs - common[:, None]).mean()) or 1.0
    weights = cp.Variable(len(i) * k, nonneg=True)
    residuals = by_rows((outputs - common[:, None]) / unit, row_of[regions]) @ weights - (targets - common) / unit
    objective = cp.norm1(residuals) + cp.quad_form(weights, sparse.csc_array(penalty * (n / unit)), assume_PSD=True)
    on_simplex = by_rows(np.ones((len(i), k)), np.arange(len(i))) @ weights == 1
    problem = cp.Problem(cp.Minimize(objective / n**0.5), [on_simplex])
    solve(problem, "the C2LM weights", direct_solve_method="faer", max_threads=1, tol_gap_rel=1e-7)
    solution = np.where(weights.value > _NEGLIGIBLE, weights.value, 0).reshape(-1, k)
    return (solution / solution.sum(axis=1, keepdims=True))[row_of]


def learn_weights(
    models: Sequence[LocalModel],
    centres: ArrayLike,
    a: ArrayLike,
    b: ArrayLike,
    targets: ArrayLike,
    *,
    lam1: float = defaults.LAMBDA1,
    lam2: float = defaults.LAMBDA2,
) -> np.ndarray:
    """Learn how C2LM should combine any local models.

    Parameters
    ----------
    models : one per centre. Each is a function of two (n, 3) colour arrays: a distance or a similarity.
    centres : (K, 3) colours, which divide the RGB cube into regions.
    a, b, targets : (n, 3) pairs of colours, and the (n,) values that the combination should give.
    lam1 : weighs D(W), which favours nearby models.
    lam2 : weighs S(W), which keeps nearby pairs of regions alike.

    Returns
    -------
    (K, K, K) weights with which `Σ_z weights[i, j, z] models[z](a, b)` matches `targets`.

    Examples
    --------
    >>> a, b = np.random.default_rng(0).uniform(0, 255, (2, 100, 3))
    >>> rgb, lab = segkit.load_metric("rgb"), segkit.load_metric("lab")
    >>> weights = segkit.learning.learn_weights([rgb, lab], [[60] * 3, [190] * 3], a, b, lab(a, b))
    >>> weights[0, 1].round(2)
    array([0., 1.])
    """
    centres, a, b = (as_colours(colours).astype(float).reshape(-1, 3) for colours in (centres, a, b))
    checks.whole_number("the number of centres", len(centres), 1, MAX_C2LM_K)
    targets, outputs = np.asarray(targets, float), [np.asarray(model(a, b), float) for model in models]
    if len(models) != len(centres):
        raise DataError(f"there are {len(models)} models for {len(centres)} centres, not one each")
    if not len(a) or any(values.shape != (len(a),) or not np.isfinite(values).all() for values in (targets, *outputs)):
        raise DataError("the targets, and each model's output, must be one finite number per pair")
    lam1, lam2 = checks.number("lam1", lam1, 0), checks.number("lam2", lam2, 0)
    return _solve_weights(np.column_stack(outputs), targets, region_pairs(a, b, centres), centres, lam1, lam2)


def _combine(local: LocalMetric, pairs: Pairs, lam1: float, lam2: float) -> C2LM:
    outputs, regions = model_distances(pairs.a - pairs.b, local.matrices), region_pairs(pairs.a, pairs.b, local.centres)
    return C2LM(
        local.centres, local.matrices, _solve_weights(outputs, pairs.delta_e, regions, local.centres, lam1, lam2)
    )


def _choose_lambdas(
    local: LocalMetric, pairs: Pairs, lam1: Regulariser, lam2: Regulariser, seed: int
) -> tuple[float, ...]:
    grids = [
        [default * m for m in _GRID] if lam == "cv" else [float(lam)]
        for lam, default in ((lam1, defaults.LAMBDA1), (lam2, defaults.LAMBDA2))
    ]
    losses = dict.fromkeys(product(*grids), 0.0)
    if len(losses) > 1:
        for test in track("Cross-validating", inner_folds(pairs, seed)):
            # Matrices that had seen the held-out pairs would favour weights that stay at home.
            unseen = refit_matrices(local, pairs[~test])
            for lambdas in track("Regularisers", list(losses)):
                losses[lambdas] += (
                    errors(_combine(unseen, pairs[~test], *lambdas), pairs[test])["mean_error"] * test.sum()
                )
    return min(losses, key=losses.__getitem__)


def train_c2lm(
    pairs: Pairs | PathLike,
    *,
    k: int = defaults.COLOUR_REGIONS,
    lam: Regulariser = defaults.LAMBDA,
    lam1: Regulariser = defaults.LAMBDA1,
    lam2: Regulariser = defaults.LAMBDA2,
    seed: int = defaults.SEED,
    local: LocalMetric | None = None,
) -> C2LM:
    """Learn a local metric, and then the weights that combine its matrices smoothly.

    Parameters
    ----------
    pairs : `Pairs`, or a pair file.
    k, lam, seed : as for `train_local`. K is at most 32.
    lam1, lam2 : as for `learn_weights`, or "cv" to choose them by cross-validation.
    local : a local metric to start from, in place of learning one.

    Returns
    -------
    A `metrics.C2LM`.

    Examples
    --------
    >>> segkit.learning.train_c2lm(segkit.learning.simulate(400), k=2).weights.shape
    (2, 2, 2)
    """
    pairs = as_pairs(pairs)
    checks.whole_number("k for C2LM", k if local is None else len(local.centres), 1, MAX_C2LM_K)
    check_regulariser("lam1", lam1)
    check_regulariser("lam2", lam2)
    local = local or train_local(pairs, k=k, lam=lam, seed=seed)
    lambda1, lambda2 = _choose_lambdas(local, pairs, lam1, lam2, seed)
    report("C2LM weights", 0, 1)
    metric = _combine(local, pairs, lambda1, lambda2)
    report("C2LM weights", 1, 1)
    metric.info = local.info | {"lambda1": lambda1, "lambda2": lambda2, "training_scores": errors(metric, pairs)}
    return metric
