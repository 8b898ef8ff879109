"""Cross-validation on unseen colours or cameras, for a range of K."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.files import PathLike
from segkit._support.progress import track
from segkit.errors import DataError, SegkitWarning
from segkit.learning.bounds import generalisation_bounds
from segkit.learning.c2lm import MAX_K, train_c2lm
from segkit.learning.criteria import border_jump, mean_error, significance, stress
from segkit.learning.local import Regulariser, train_global, train_local
from segkit.learning.pair_files import as_pairs
from segkit.learning.pairs import Pairs
from segkit.metrics import C2LM, CIEDE2000, LocalMetric, Metric

DEFAULT_FOLDS = {"patch": 6, "camera": 4, "pair": 6}


def make_folds(
    pairs: Pairs, by: str = "patch", *, n_folds: int | None = None, seed: int = defaults.SEED
) -> list[np.ndarray]:
    """Boolean test masks, from folds of patches, cameras or single pairs.

    Any pair that touches a held-out patch is a test pair, so a pair can be tested in two folds.
    """
    checks.one_of("by", by, DEFAULT_FOLDS)
    ids: Any = {"patch": [pairs.patch1, pairs.patch2], "camera": [pairs.camera], "pair": [np.arange(len(pairs))]}[by]
    if ids[0] is None:
        raise DataError(f"the pairs have no {by} columns, so use folds by pair")
    names, numbers = np.unique(ids, return_inverse=True)
    count = min(len(names), checks.whole_number("n_folds", DEFAULT_FOLDS[by] if n_folds is None else n_folds, 2))
    fold_of = np.random.default_rng(checks.whole_number("seed", seed, 0)).permutation(len(names)) % count
    folds = [(fold_of[numbers.reshape(len(ids), -1)] == fold).any(axis=0) for fold in range(count)]
    if any(test.all() for test in folds):
        raise DataError(f"folds by {by} leave nothing to train on: there are only {len(names)} to choose from")
    return folds


@dataclass(frozen=True)
class Validation:
    """Held-out scores, pooled over the folds.

    Attributes
    ----------
    scores : a record per model and K, with `mean_error`, `stress` and, for regional models, `border_jump`.
    tests : t and F tests of each model against each simpler one.
    bounds : `generalisation_bounds` of each regional model on the first fold.
    """

    by: str
    folds: int
    scores: list[dict[str, Any]]
    tests: list[dict[str, Any]]
    bounds: list[dict[str, Any]]


def cross_validate(
    pairs: Pairs | PathLike,
    *,
    by: str = "patch",
    ks: Sequence[int] = (defaults.COLOUR_REGIONS,),
    c2lm_ks: Sequence[int] | None = None,
    lam: Regulariser = defaults.LAMBDA,
    lam1: Regulariser = defaults.LAMBDA1,
    lam2: Regulariser = defaults.LAMBDA2,
    n_folds: int | None = None,
    seed: int = defaults.SEED,
) -> Validation:
    """Compare ΔE00 on the pairs' own colours, one matrix, and the local metric and C2LM at each K.

    C2LM is the slow one; `c2lm_ks` limits it to some of `ks`, or to none.
    """
    pairs = as_pairs(pairs)
    combined = [k for k in ks if k <= MAX_K] if c2lm_ks is None else c2lm_ks
    folds = make_folds(pairs, by, n_folds=n_folds, seed=seed)
    predictions, jumps, bounds = defaultdict(list), defaultdict(list), []
    for fold, mask in enumerate(track("Folds", folds)):
        train, test = pairs[~mask], pairs[mask]
        with warnings.catch_warnings(action="ignore", category=SegkitWarning):  # each fold would repeat them
            models: dict[tuple[str, int], Metric] = {
                ("ciede2000", 0): CIEDE2000(),
                ("global", 1): train_global(train, lam=lam, seed=seed),
            }
            for k in sorted({*ks, *combined}):
                models["local", k] = local = train_local(train, k=k, lam=lam, seed=seed)
                if k in combined:
                    models["c2lm", k] = train_c2lm(train, local=local, lam1=lam1, lam2=lam2, seed=seed)
        for key, model in models.items():
            predictions[key].append(model(test.a, test.b))
            if isinstance(model, LocalMetric | C2LM):
                jumps[key].append(border_jump(model, test))
                if fold == 0:
                    bounds.append({"model": key[0], "k": key[1], **generalisation_bounds(model, train, test)})

    reference = np.concatenate([pairs.delta_e[mask] for mask in folds])
    pooled = {key: np.concatenate(parts) for key, parts in predictions.items()}
    # A pair that was tested twice counts once in the tests.
    once = np.unique(np.concatenate([np.flatnonzero(mask) for mask in folds]), return_index=True)[1]
    scores, tests = [], []
    for (model_name, k), values in pooled.items():
        scores.append(
            {
                "model": model_name,
                "k": k,
                "mean_error": mean_error(values, reference),
                "stress": stress(values, reference),
            }
        )
        scores[-1]["border_jump"] = float(np.mean(jumps.get((model_name, k), np.nan)))
        simpler = [("ciede2000", 0), ("global", 1), ("local", k), ("c2lm", k)]
        for other in simpler[: simpler.index((model_name, k))]:
            tests.append(
                {
                    "model": model_name,
                    "k": k,
                    "against": other[0],
                    **significance(values[once], pooled[other][once], reference[once]),
                }
            )
    return Validation(by, len(folds), scores, tests, bounds)
