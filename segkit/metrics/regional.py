"""The form of learned distances: quadratic forms chosen by the colour regions that a pair falls in."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import carray

from segkit._support import wide
from segkit._support.jit import inlined
from segkit._support.simd import (
    LANES,
    Vector,
    any_lane,
    full_like,
    gather_columns,
    largest,
    maximum,
    minimum,
    padded,
    splat,
    sqrt,
    store,
    where,
)
from segkit.metrics.forms import CompiledForm
from segkit.metrics.native import BATCH_ROWS, DISTANCES
from segkit.metrics.spaces import RGB

# A symmetric matrix as the coefficients of (rr, gg, bb, rg, rb, gb).
_ROWS, _COLUMNS = np.array([0, 1, 2, 0, 0, 1]), np.array([0, 1, 2, 1, 2, 2])
_MULTIPLICITY = np.array([1.0, 1, 1, 2, 2, 2])


def monomials(differences: np.ndarray) -> np.ndarray:
    """(n, 6) terms whose product with `upper_entries(M)` is ΔᵀMΔ."""
    return differences[:, _ROWS] * differences[:, _COLUMNS] * _MULTIPLICITY


def upper_entries(matrices: np.ndarray) -> np.ndarray:
    return matrices[..., _ROWS, _COLUMNS]


def from_upper_entries(entries: np.ndarray) -> np.ndarray:
    matrices = np.empty((*entries.shape[:-1], 3, 3))
    matrices[..., _ROWS, _COLUMNS] = matrices[..., _COLUMNS, _ROWS] = entries
    return matrices


def square_roots(matrices: np.ndarray) -> np.ndarray:
    """R with RᵀR = M, after dropping negative eigenvalues."""
    values, vectors = np.linalg.eigh(matrices)
    return np.sqrt(np.maximum(values, 0))[..., None] * vectors.swapaxes(-1, -2)


def nearest_semidefinite(matrices: np.ndarray) -> np.ndarray:
    roots = square_roots(matrices)
    return roots.swapaxes(-1, -2) @ roots


def nearest_centre(colours: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The region of each of (n, 3) colours. Ties go to the first centre."""
    best = np.full(len(colours), np.inf)
    regions = np.zeros(len(colours), np.intp)
    red, green, blue = np.ascontiguousarray(colours.T)
    for region, (r, g, b) in enumerate(centres):
        squared = (red - r) ** 2 + (green - g) ** 2 + (blue - b) ** 2
        regions[squared < best] = region
        np.minimum(best, squared, out=best)
    return regions


@inlined
def nearest_centres(c0: Vector, c1: Vector, c2: Vector, centres: np.ndarray) -> Vector:
    """`nearest_centre` for one vector of colours."""
    best, region, number = full_like(c0, np.inf), full_like(c0, 0.0), full_like(c0, 0.0)
    for k in range(centres.shape[0]):
        d0, d1, d2 = c0 - centres[k, 0], c1 - centres[k, 1], c2 - centres[k, 2]
        squared = d0 * d0 + d1 * d1 + d2 * d2
        region = where(squared < best, number, region)
        best, number = minimum(squared, best), number + 1.0
    return region


@inlined
def form_at(table: np.ndarray, row: int) -> tuple[Vector, ...]:
    """One row's six coefficients, in every lane."""
    m = table[np.uintp(row)]
    return splat(m[0]), splat(m[1]), splat(m[2]), splat(m[3]), splat(m[4]), splat(m[5])


@inlined
def quadratic(m: tuple[Vector, ...], d0: Vector, d1: Vector, d2: Vector) -> Vector:
    return d0 * (m[0] * d0 + m[3] * d1 + m[4] * d2) + d1 * (m[1] * d1 + m[5] * d2) + d2 * (m[2] * d2)


def _regional_batch(packed: Any, data: Any, width: int, count: int) -> None:
    batch = carray(data, (BATCH_ROWS, width))
    k, table_at, starts, terms = int(packed[0]), int(packed[1]), int(packed[2]), int(packed[3])
    centres, table = carray(packed, (k + 2, 3))[2:], carray(packed, (starts // LANES, LANES))
    for at in range(0, count, wide.LANES):  # a batch has room for that
        a0, a1, a2 = wide.load_colours(batch, at, width)
        b0, b1, b2 = wide.load_colours(batch, at + 3 * width, width)
        pairs = nearest_centres(a0, a1, a2, centres) * k + nearest_centres(b0, b1, b2, centres)
        d0, d1, d2 = a0 - b0, a1 - b1, a2 - b2
        if not terms:
            squared = quadratic(gather_columns(table, table_at, pairs), d0, d1, d2)
            store(batch, at + DISTANCES * width, sqrt(maximum(squared, 0.0)))
            continue
        # Neighbours mostly share a pair of regions. So each pair that occurs is worked out for all lanes, once.
        distances, waiting = wide.splat(0.0), where(wide.lane_numbers() < count - at, pairs, -1.0)
        while any_lane(wide.splat(-1.0) < waiting):
            pair, lengths = int(largest(waiting)), wide.splat(0.0)
            for term in range(terms + 2 * int(packed[starts + pair]), terms + 2 * int(packed[starts + pair + 1]), 2):
                model = table[np.uintp(table_at + int(packed[term]))]
                lengths += packed[term + 1] * sqrt(maximum(quadratic(model, d0, d1, d2), 0.0))
            is_done = waiting == pair
            distances, waiting = where(is_done, lengths, distances), where(is_done, -1.0, waiting)
        store(batch, at + DISTANCES * width, distances)


def _pack(centres: np.ndarray, coefficients: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """`_regional_batch`'s parameters: a header, the centres, and a table of forms eight columns wide.

    The forms are those of the region pairs, or with `weights` those of the models. Then follow where each
    pair's terms start, and the terms, each a model's number and its weight.
    """
    head = np.zeros(padded(6 + centres.size))
    head[6 : 6 + centres.size] = centres.ravel()
    parts = [head, np.pad(coefficients, ((0, 0), (0, 2))).ravel()]
    head[:3] = len(centres), len(head) // LANES, sum(map(len, parts))
    if weights is not None:
        pairs, models = np.nonzero(weights)
        parts.append(np.searchsorted(pairs, np.arange(len(weights) + 1)))
        head[3] = sum(map(len, parts))
        parts.append(np.column_stack([models, weights[pairs, models]]).ravel())
    return np.concatenate(parts).astype(np.float32)


@dataclass(frozen=True, eq=False, kw_only=True)
class RegionalForm(CompiledForm):
    """`table[i, j]` holds the six coefficients of the squared distance between regions i and j.

    Where a pair of regions mixes several matrices the table is only a fit, and `table_is_exact` is false.
    The batch function is always exact.
    """

    centres: np.ndarray
    table: np.ndarray
    table_is_exact: bool


def fit_quadratic_forms(matrices: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row of weights, the one matrix that stands in for Σ w sqrt(ΔᵀMΔ).

    By Cauchy-Schwarz, (Σ w d)² <= (Σ w s)(Σ w d²/s) for any s > 0, with equality where each d is
    proportional to its s. Taking s as each model's typical size makes the bound tight; one factor then
    removes its mean excess. Unlike a least-squares fit, the result is always positive semi-definite.
    """
    directions = np.random.RandomState(0).normal(size=(256, 3))
    terms = monomials(directions)
    lengths = np.sqrt(np.maximum(upper_entries(matrices) @ terms.T, 0))
    sizes = np.maximum(lengths.mean(axis=1), 1e-30)
    bound = (weights @ sizes)[:, None] * (weights @ (upper_entries(matrices) / sizes[:, None]))
    ratio = (weights @ lengths + 1e-30) / (np.sqrt(np.maximum(bound @ terms.T, 0)) + 1e-30)
    return from_upper_entries(bound * ratio.mean(axis=1, keepdims=True) ** 2)


def regional_form(centres: np.ndarray, matrices: np.ndarray, weights: np.ndarray) -> RegionalForm:
    """The form of Σ_z weights[i, j, z] sqrt(Δᵀ matrices[z] Δ)."""
    k = len(centres)
    by_pair = weights.reshape(k * k, -1)
    is_exact = np.count_nonzero(by_pair) == k * k
    fitted = matrices[by_pair.argmax(axis=1)] if is_exact else fit_quadratic_forms(matrices, by_pair)
    table = upper_entries(fitted) * _MULTIPLICITY
    packed = (
        _pack(centres, table, None) if is_exact else _pack(centres, upper_entries(matrices) * _MULTIPLICITY, by_pair)
    )
    return RegionalForm(
        RGB,
        _regional_batch,
        packed,
        centres=centres.astype(np.float32),
        table=table.reshape(k, k, 6),
        table_is_exact=is_exact,
    )
