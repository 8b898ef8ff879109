"""Cross-validation on unseen colours or cameras, for a range of K.

Errors get a paired t test, and STRESS an F test. Two pairs that share one patch count as independent. `border_jump` is
the relative change in a distance when a tiny shift crosses a region's border.
"""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, product
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.files import PathLike
from segkit._support.progress import track
from segkit.errors import DataError, SegkitWarning
from segkit.learning.colour_pairs.files import as_pairs
from segkit.learning.colour_pairs.pairs import Pairs
from segkit.learning.distances.bounds import generalisation_bounds
from segkit.learning.distances.c2lm import MAX_C2LM_K
from segkit.learning.distances.criteria import border_jump, mean_error, significance, stress
from segkit.learning.distances.learners import LEARNERS
from segkit.learning.distances.local import Regulariser
from segkit.metrics import C2LM, CIEDE2000, LocalMetric, Metric

DEFAULT_FOLDS = {"patch": 6, "camera": 4, "pair": 6}
BASELINE = "ciede2000"


class Key(NamedTuple):
    name: str  # of the learner
    k: int  # 1 for a learner without regions, and 0 for the baseline


def make_folds(
    pairs: Pairs, by: str = "patch", *, n_folds: int | None = None, seed: int = defaults.SEED
) -> list[np.ndarray]:
    """Boolean test masks, from folds of patches, cameras or single pairs.

    Any pair that touches a held-out patch is a test pair, so a pair can be tested in two folds.

    Parameters
    ----------
    pairs : with `patch1` and `patch2`, or `camera`, if the folds are by those.
    by : "patch", "camera" or "pair".
    n_folds : the default is 6, or 4 by camera.

    Returns
    -------
    An (n,) mask for each fold, true for its test pairs.

    Examples
    --------
    >>> folds = segkit.learning.make_folds(segkit.learning.simulate(300), "pair", n_folds=3)
    >>> [int(test.sum()) for test in folds]
    [100, 100, 100]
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
    tests : t and F tests of each model against each simpler one, with all captures of two patches as one observation.
    bounds : `generalisation_bounds` of each regional model on the first fold.

    Examples
    --------
    >>> pairs = segkit.learning.simulate(400)
    >>> segkit.learning.cross_validate(pairs, ks=[], space=False, n_folds=2).tests[0]["against"]
    'ciede2000'
    """

    by: str
    folds: int
    scores: list[dict[str, Any]]
    tests: list[dict[str, Any]]
    bounds: list[dict[str, Any]]


def _train_all(pairs: Pairs, ks_of: dict[str, Sequence[int]], seed: int, **lambdas: Regulariser) -> dict[Key, Metric]:
    """Models without regions come before or after those with, as in `LEARNERS`; those with regions go by K."""
    models: dict[Key, Metric] = {Key(BASELINE, 0): CIEDE2000()}
    for _, run in groupby(LEARNERS, lambda name: LEARNERS[name].has_regions):
        for key in sorted((Key(name, k) for name in run for k in set(ks_of[name])), key=lambda key: key.k):
            learner, known = LEARNERS[key.name], {**lambdas, "k": key.k, "local": models.get(Key("local", key.k))}
            options = {name: value for name, value in known.items() if name in learner.options}
            models[key] = resolve_name(learner.from_pairs)(pairs, seed=seed, **options)
    return models


def _is_simpler(other: Key, model: Key) -> bool:
    order = [BASELINE, *LEARNERS]
    both_have_regions = all(name in LEARNERS and LEARNERS[name].has_regions for name, _ in (other, model))
    return order.index(other.name) < order.index(model.name) and (other.k == model.k or not both_have_regions)


def _tests(predictions: dict[Key, np.ndarray], tested: Pairs) -> list[dict[str, Any]]:
    groups = tested.patch_pairs()
    return [
        {
            "model": model.name,
            "k": model.k,
            "against": other.name,
            **significance(predictions[model], predictions[other], tested.delta_e, groups=groups),
            "against_k": other.k,
            "observations": int(groups.max()) + 1,
        }
        for model, other in product(predictions, repeat=2)
        if _is_simpler(other, model)
    ]


def cross_validate(
    pairs: Pairs | PathLike,
    *,
    by: str = "patch",
    ks: Sequence[int] = (defaults.COLOUR_REGIONS,),
    c2lm_ks: Sequence[int] | None = None,
    space: bool = True,
    lam: Regulariser = defaults.LAMBDA,
    lam1: Regulariser = defaults.LAMBDA1,
    lam2: Regulariser = defaults.LAMBDA2,
    n_folds: int | None = None,
    seed: int = defaults.SEED,
) -> Validation:
    """Compare every learner, and ΔE00 of the pairs' own colours, on pairs that were held out.

    Parameters
    ----------
    pairs : `Pairs`, or a pair file.
    by, n_folds : as for `make_folds`.
    ks : the numbers of colour regions to try, for the local metric and C2LM.
    c2lm_ks : C2LM is the slow one, so this limits it to some of `ks`, or to none.
    space : include the learned space.
    lam, lam1, lam2 : as for `train_c2lm`.

    Returns
    -------
    A `Validation`.

    Examples
    --------
    >>> found = segkit.learning.cross_validate(segkit.learning.simulate(400), ks=[2], space=False, n_folds=2)
    >>> [score["model"] for score in found.scores]
    ['ciede2000', 'global', 'local', 'c2lm']
    """
    pairs = as_pairs(pairs)
    ks_of: dict[str, Sequence[int]] = {name: ks if each.has_regions else [1] for name, each in LEARNERS.items()}
    ks_of["c2lm"] = [k for k in ks if k <= MAX_C2LM_K] if c2lm_ks is None else c2lm_ks
    ks_of["local"] = [*ks, *ks_of["c2lm"]]  # C2LM combines its matrices
    ks_of["space"] = [1] if space else []
    folds = make_folds(pairs, by, n_folds=n_folds, seed=seed)
    predictions, jumps, bounds = defaultdict(list), defaultdict(list), []
    for fold, mask in enumerate(track("Folds", folds)):
        train, test = pairs[~mask], pairs[mask]
        with warnings.catch_warnings(action="ignore", category=SegkitWarning):  # each fold would repeat them
            models = _train_all(train, ks_of, seed, lam=lam, lam1=lam1, lam2=lam2)
        for key, model in models.items():
            predictions[key].append(model(test.a, test.b))
            if isinstance(model, LocalMetric | C2LM):
                jumps[key].append(border_jump(model, test))
                if fold == 0:
                    bounds.append({"model": key.name, "k": key.k, **generalisation_bounds(model, train, test)})

    tested = np.concatenate([np.flatnonzero(mask) for mask in folds])
    pooled = {key: np.concatenate(parts) for key, parts in predictions.items()}
    scores = [
        {
            "model": name,
            "k": k,
            "mean_error": mean_error(values, pairs.delta_e[tested]),
            "stress": stress(values, pairs.delta_e[tested]),
            "border_jump": float(np.mean(jumps.get(Key(name, k), np.nan))),
        }
        for (name, k), values in pooled.items()
    ]
    rows, first_time = np.unique(tested, return_index=True)  # a pair that was tested twice counts once in the tests
    tests = _tests({key: values[first_time] for key, values in pooled.items()}, pairs[rows])
    return Validation(by, len(folds), scores, tests, bounds)
