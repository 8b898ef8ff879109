"""Distances made of Mahalanobis matrices, on RGB in 0-255."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from segkit.errors import MetricError
from segkit.metrics.base import Metric, as_colours
from segkit.metrics.forms import Form
from segkit.metrics.parameters import checked_numbers
from segkit.metrics.regional import monomials, nearest_centre, regional_form, upper_entries

MAX_REGIONS = 256
_ROUNDING = 1e-6  # relative; enough for matrices that were stored as float32


def _centres(values: ArrayLike) -> np.ndarray:
    centres = checked_numbers("centres", values, (None, 3))
    if not 1 <= len(centres) <= MAX_REGIONS:
        raise MetricError(f"K, the number of centres, must be from 1 to {MAX_REGIONS}, not {len(centres):,}")
    return centres


def _matrices(name: str, values: ArrayLike, *count: int) -> np.ndarray:
    matrices = checked_numbers(name, values, (*count, 3, 3))
    for index, matrix in enumerate(matrices.reshape(-1, 3, 3)):
        which = f"{name}[{index}]" if count else name
        tolerance = _ROUNDING * np.abs(matrix).max()
        if np.abs(matrix - matrix.T).max() > tolerance:
            raise MetricError(f"{which} is not symmetric")
        if (lowest := np.linalg.eigvalsh(matrix)[0]) < -tolerance:
            raise MetricError(f"{which} is indefinite (eigenvalue {lowest:.3g}): it must be positive semi-definite")
    return matrices


def _refuse_all_zero(name: str, matrices: np.ndarray) -> None:
    if not matrices.any():
        raise MetricError(f"every entry of {name} is zero, so no two colours would differ")


def _lengths(differences: np.ndarray, entries: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum((monomials(differences) * entries).sum(axis=1), 0))


def model_distances(differences: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """(n, K): every matrix's length of every difference."""
    return np.sqrt(np.maximum(monomials(differences) @ upper_entries(matrices).T, 0))


class Mahalanobis(Metric):
    """sqrt(ΔᵀMΔ) for one positive semi-definite 3 x 3 matrix.

    Examples
    --------
    >>> float(segkit.metrics.Mahalanobis(np.diag([4, 1, 0]))([0, 0, 0], [2, 3, 9]))
    5.0
    """

    kind = "global"

    def __init__(self, matrix: ArrayLike, *, info: dict[str, Any] | None = None) -> None:
        super().__init__(info=info)
        self.matrix = _matrices("matrix", matrix)
        _refuse_all_zero("matrix", self.matrix)

    def _distances(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return _lengths(a - b, upper_entries(self.matrix))

    def _make_form(self) -> Form:
        return regional_form(np.zeros((1, 3)), self.matrix[None], np.ones((1, 1, 1)))

    def _arrays(self) -> dict[str, np.ndarray]:
        return {"matrix": self.matrix}


class _Regional(Metric):
    def __init__(self, centres: ArrayLike, matrices: ArrayLike, info: dict[str, Any] | None) -> None:
        super().__init__(info=info)
        self.centres = _centres(centres)
        self.matrices = _matrices("matrices", matrices, len(self.centres))

    def regions(self, colours: ArrayLike) -> np.ndarray:
        """The index of the nearest centre to each of (..., 3) colours."""
        colours = as_colours(colours)
        return nearest_centre(colours.reshape(-1, 3), self.centres).reshape(colours.shape[:-1])


class LocalMetric(_Regional):
    """The local metric of Perrot, Habrard, Muselet and Sebban (ECCV 2014).

    Two colours nearest the same one of the (K, 3) `centres` are compared by that region's one of the
    (K, 3, 3) `matrices`; any other pair by `global_matrix`.

    Examples
    --------
    >>> metric = segkit.metrics.LocalMetric([[0, 0, 0], [100, 0, 0]], [np.eye(3)] * 2, 4 * np.eye(3))
    >>> metric([40, 0, 0], [[30, 0, 0], [60, 0, 0]])  # the second pair crosses a border
    array([10., 40.])
    """

    kind = "local"

    def __init__(
        self,
        centres: ArrayLike,
        matrices: ArrayLike,
        global_matrix: ArrayLike,
        *,
        info: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(centres, matrices, info)
        self.global_matrix = _matrices("global_matrix", global_matrix)
        _refuse_all_zero("matrices and global_matrix", self._all_matrices())

    def _all_matrices(self) -> np.ndarray:
        return np.concatenate([self.matrices, self.global_matrix[None]])

    def _distances(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return _lengths(a - b, upper_entries(self._all_matrices())[matrix_choice(a, b, self.centres)])

    def _make_form(self) -> Form:
        k = len(self.centres)
        choice = np.where(np.eye(k, dtype=bool), np.arange(k), k)
        return regional_form(self.centres, self._all_matrices(), np.eye(k + 1, dtype=np.uint8)[choice])

    def _arrays(self) -> dict[str, np.ndarray]:
        return {"centres": self.centres, "matrices": self.matrices, "global_matrix": self.global_matrix}


def matrix_choice(a: np.ndarray, b: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The region that each pair shares, or K for a pair that takes the global matrix."""
    first = nearest_centre(a, centres)
    return np.where(first == nearest_centre(b, centres), first, len(centres))


class C2LM(_Regional):
    """Convex combinations of local models (Zantedeschi, Emonet and Sebban, CVPR 2016).

    Colours in regions i and j are `Σ_z weights[i, j, z] sqrt(Δᵀ matrices[z] Δ)` apart. `weights` is
    (K, K, K) and symmetric in i and j, and each `weights[i, j]` is non-negative and sums to 1.

    Examples
    --------
    >>> metric = segkit.metrics.C2LM([[0, 0, 0], [100, 0, 0]], [np.eye(3), 9 * np.eye(3)], np.full((2, 2, 2), 0.5))
    >>> float(metric([0, 0, 0], [10, 0, 0]))  # the mean of 10 and 30
    20.0
    """

    kind = "c2lm"

    def __init__(
        self,
        centres: ArrayLike,
        matrices: ArrayLike,
        weights: ArrayLike,
        *,
        info: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(centres, matrices, info)
        self.weights = checked_numbers("weights", weights, (len(self.centres),) * 3)
        if self.weights.min() < -_ROUNDING:
            raise MetricError(f"weights must not be negative, but one is {self.weights.min():.3g}")
        if np.abs(self.weights.sum(axis=2) - 1).max() > 100 * _ROUNDING:
            raise MetricError("the weights of each pair of regions must sum to 1")
        if np.abs(self.weights - self.weights.swapaxes(0, 1)).max() > _ROUNDING:
            raise MetricError("weights must be symmetric: weights[i, j] equal to weights[j, i]")
        _refuse_all_zero("the weighted matrices", self.matrices[(self.weights > 0).any(axis=(0, 1))])

    def _distances(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        weights = self.weights[nearest_centre(a, self.centres), nearest_centre(b, self.centres)]
        return (np.maximum(weights, 0) * model_distances(a - b, self.matrices)).sum(axis=1)

    def _make_form(self) -> Form:
        return regional_form(self.centres, self.matrices, np.maximum(self.weights, 0))

    def _arrays(self) -> dict[str, np.ndarray]:
        return {"centres": self.centres, "matrices": self.matrices, "weights": self.weights}
