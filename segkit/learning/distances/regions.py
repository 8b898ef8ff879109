"""Splitting the RGB cube into regions, and fitting one matrix to each."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.cluster.vq import kmeans2

from segkit._support import checks
from segkit._support.progress import track
from segkit.errors import SolverError, warn
from segkit.metrics.learned import MAX_REGIONS, matrix_choice
from segkit.metrics.regional import nearest_centre

LEAST_PAIRS = 12  # twice a matrix's free entries


def note(notes: list[str], message: str) -> None:
    """Tell the user now, and keep it with the model."""
    notes.append(message)
    warn(message)


def find_centres(colours: np.ndarray, k: int, seed: int, notes: list[str]) -> np.ndarray:
    """Seeded k-means."""
    checks.whole_number("k", k, 1, MAX_REGIONS)
    distinct = np.unique(colours, axis=0)
    if len(distinct) <= k:
        if len(distinct) < k:
            note(notes, f"there are only {len(distinct)} distinct colours, so K is {len(distinct)}, not {k}")
        return distinct
    with warnings.catch_warnings(action="ignore"):  # an empty cluster is reported when its matrix is fitted
        return kmeans2(colours, k, iter=40, minit="++", seed=np.random.RandomState(seed % 2**32))[0]


def fit_regions(
    a: np.ndarray,
    b: np.ndarray,
    centres: np.ndarray,
    usable: np.ndarray,
    fit: Callable[[np.ndarray], tuple[np.ndarray, Any]],
    notes: list[str],
) -> tuple[np.ndarray, list[Any], list[int]]:
    """`fit(rows)` for each region and then for the pairs across regions: matrices, details and pair counts.

    A region with too few `usable` pairs, or whose solver fails, gets the fit to all pairs.
    """
    k, choice = len(centres), matrix_choice(a, b, centres)
    fits: dict[int, tuple[np.ndarray, Any]] = {}
    sparse = []
    for region in track("Matrices", range(k + 1 if k > 1 else 0)):
        name = f"region {region}" if region < k else "the global matrix"
        try:
            if np.count_nonzero(usable[choice == region]) < LEAST_PAIRS:
                sparse.append(name)
            else:
                fits[region] = fit(choice == region)
        except SolverError as error:
            note(notes, f"{name} uses the fit to all pairs: {error}")
    if sparse:
        note(notes, f"too few pairs (under {LEAST_PAIRS}), so the fit to all pairs is used, for {', '.join(sparse)}")
    fallback = fit(np.ones(len(a), bool)) if len(fits) <= k else fits[k]
    matrices, details = zip(*(fits.get(region, fallback) for region in range(k + 1)), strict=True)
    return np.array(matrices), list(details), np.bincount(choice, minlength=k + 1).tolist()


def region_pairs(a: np.ndarray, b: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return nearest_centre(a, centres), nearest_centre(b, centres)
