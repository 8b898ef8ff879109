"""Pairs of colours with a reference difference."""

import re
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from segkit._support.archive import digest
from segkit._support.files import PathLike, write_csv
from segkit.errors import DataError, MetricError
from segkit.metrics.base import as_colours

COLUMNS = ("r1", "g1", "b1", "r2", "g2", "b2", "delta_e")
ID_COLUMNS = ("camera", "patch1", "patch2")
MAX_DIFFERENCE = 1e6
FORMAT_VERSION = 1


def _names(ids: Any) -> np.ndarray:
    """One spelling per name, or folds would take patch 7.0 for another than patch 7."""
    names, indices = np.unique(np.array(ids, str), return_inverse=True)
    return np.array([re.sub(r"^([0-9]+)[.,]0$", r"\1", " ".join(name.split())) for name in names], str)[indices]


@dataclass(frozen=True, eq=False)
class Pairs:
    """(n, 3) RGB colours `a` and `b` in 0-255, and the (n,) differences `delta_e` that a distance should give.

    `camera`, `patch1` and `patch2` are optional (n,) names, which decide the folds of a validation.
    Indexing with a mask or indices gives a subset.

    Examples
    --------
    >>> pairs = segkit.learning.Pairs([[0, 0, 0], [9, 9, 9]], [[3, 4, 0], [9, 9, 7]], [1.5, 0.4])
    >>> len(pairs[pairs.delta_e > 1])
    1
    """

    a: np.ndarray
    b: np.ndarray
    delta_e: np.ndarray
    camera: np.ndarray | None = None
    patch1: np.ndarray | None = None
    patch2: np.ndarray | None = None

    def __post_init__(self) -> None:
        try:
            a, b, delta_e = (np.array(v, float) for v in (as_colours(self.a), as_colours(self.b), self.delta_e))
        except (MetricError, ValueError, TypeError) as error:
            raise DataError(f"the pairs are not usable: {error}") from None
        if a.ndim != 2 or a.shape != b.shape or delta_e.shape != (len(a),) or not len(a):
            raise DataError(f"pairs need shapes (n, 3), (n, 3) and (n,), not {a.shape}, {b.shape} and {delta_e.shape}")
        if not (in_range := ((a >= 0) & (a <= 255) & (b >= 0) & (b <= 255)).all(axis=1)).all():
            raise DataError(f"pair {np.argmin(in_range)} has a colour outside 0-255")
        if not (in_range := (delta_e >= 0) & (delta_e <= MAX_DIFFERENCE)).all():
            raise DataError(f"pair {np.argmin(in_range)} has a delta_e that is negative, huge or not finite")
        if (self.patch1 is None) != (self.patch2 is None):
            raise DataError("patch1 and patch2 go together: give both or neither")
        values = {"a": a, "b": b, "delta_e": delta_e}
        values |= {name: _names(ids) for name in ID_COLUMNS if (ids := getattr(self, name)) is not None}
        for name, array in values.items():
            if name in ID_COLUMNS and array.shape != delta_e.shape:
                raise DataError(f"{name} must have shape {delta_e.shape}, not {array.shape}")
            object.__setattr__(self, name, array)

    def __len__(self) -> int:
        return len(self.delta_e)

    def __getitem__(self, rows: Any) -> "Pairs":
        columns = (getattr(self, field.name) for field in fields(self))
        subset: list[Any] = [None if column is None else column[rows] for column in columns]
        return Pairs(*subset)

    def patch_pairs(self) -> np.ndarray:
        """(n,) numbers, equal for captures of the same two patches. Without patch names, each pair has its own."""
        if self.patch1 is None or self.patch2 is None:
            return np.arange(len(self))
        patches = np.unique([self.patch1, self.patch2], return_inverse=True)[1].reshape(2, -1)
        return np.unique(np.sort(patches, axis=0), axis=1, return_inverse=True)[1].ravel()

    def fingerprint(self) -> str:
        return digest([self.a, self.b, self.delta_e])

    def save(self, path: PathLike) -> None:
        """Write a CSV file that `read_pairs` reads back exactly."""
        ids = {name: values.tolist() for name in ID_COLUMNS if (values := getattr(self, name)) is not None}
        numbers = np.column_stack([self.a, self.b, self.delta_e]).tolist()
        rows = (
            [*(int(v) if v.is_integer() else v for v in row), *names, FORMAT_VERSION]
            for row, *names in zip(numbers, *ids.values(), strict=True)
        )
        write_csv(path, [*COLUMNS, *ids, "format_version"], rows)
