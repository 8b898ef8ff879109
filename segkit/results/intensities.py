"""The values under each object. They come a part at a time: a window of an image, or a slice of a volume."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from segkit._support.jit import lean_kernel
from segkit.io.rasters.raster import Raster
from segkit.io.windows import Window
from segkit.results.region_table import Columns

STATISTICS = ("mean", "std", "min", "max", "median", "sum")


class Plane(NamedTuple):
    """One quantity in one part."""

    name: str  # its columns start with it
    values: np.ndarray
    is_known: np.ndarray | None = None


def band_planes(raster: Raster, window: Window | None = None) -> Iterator[Plane]:
    for band, (values, is_known) in zip(raster.measured_bands, raster.measurements(window), strict=True):
        yield Plane(f"band_{band}", values, is_known)


class Statistics:
    """Of one quantity, for each object. The squares are about a value of its own, and so lose no digits."""

    def __init__(self, count: int) -> None:
        self.counts, self._sums, self._squares, self._anchors = np.zeros((4, count))
        self.lowest, self.highest = np.full(count, np.nan), np.full(count, np.nan)

    def add(self, objects: np.ndarray, values: np.ndarray) -> np.ndarray:
        """It returns the values less their objects' anchors."""
        values = values.astype(float)
        _accumulate(objects, values, self.counts, self._anchors, self._sums, self._squares, self.lowest, self.highest)
        return values

    @property
    def offsets(self) -> np.ndarray:
        """From the anchors to the means."""
        return self._sums / np.where(self.counts > 0, self.counts, np.nan)

    @property
    def means(self) -> np.ndarray:
        return self._anchors + self.offsets

    @property
    def totals(self) -> np.ndarray:
        return np.where(self.counts > 0, self._anchors * self.counts + self._sums, np.nan)

    @property
    def variances(self) -> np.ndarray:
        return np.maximum(self._squares / self.counts.clip(1) - self.offsets**2, 0)


@lean_kernel
def _accumulate(
    objects: np.ndarray,
    values: np.ndarray,
    counts: np.ndarray,
    anchors: np.ndarray,
    sums: np.ndarray,
    squares: np.ndarray,
    lowest: np.ndarray,
    highest: np.ndarray,
) -> None:
    for at in range(len(objects)):
        own, value = objects[at], values[at]
        if counts[own] == 0:
            anchors[own] = lowest[own] = highest[own] = value
        lowest[own], highest[own] = min(lowest[own], value), max(highest[own], value)
        values[at] = value - anchors[own]
        counts[own] += 1
        sums[own] += values[at]
        squares[own] += values[at] ** 2


class _Tally(NamedTuple):
    """How often each object has each value, sorted by object and then by value."""

    objects: np.ndarray
    values: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, objects: np.ndarray, values: np.ndarray, counts: np.ndarray | None = None) -> "_Tally":
        narrow = objects - objects.min()
        order = np.lexsort((values, narrow.astype(np.min_scalar_type(narrow.max()))))  # 16 bits sort far faster
        objects, values = objects[order], values[order]
        starts = np.flatnonzero(np.append(True, (objects[1:] != objects[:-1]) | (values[1:] != values[:-1])))
        totals = np.diff(starts, append=len(order)) if counts is None else np.add.reduceat(counts[order], starts)
        return cls(objects[starts], values[starts], totals)

    @classmethod
    def joined(cls, tallies: list["_Tally"]) -> "_Tally":
        return tallies[0] if len(tallies) == 1 else cls.of(*map(np.concatenate, zip(*tallies, strict=True)))

    def medians(self) -> tuple[np.ndarray, np.ndarray]:
        """The objects, and their medians."""
        starts = np.flatnonzero(np.diff(self.objects, prepend=-1))
        ranks, sizes = np.cumsum(self.counts), np.add.reduceat(self.counts, starts)
        before = ranks[starts] - self.counts[starts]
        middles = np.searchsorted(ranks, [before + (sizes - 1) // 2, before + sizes // 2], side="right")
        return self.objects[starts], self.values[middles].mean(axis=0, dtype=float)


class _Medians:
    """Exact ones. An object's distinct values are kept only until the last part that it lies in."""

    def __init__(self, last_parts: np.ndarray) -> None:
        self.values = np.full(len(last_parts), np.nan)
        self._last_parts, self._waiting = last_parts, defaultdict[int, list[_Tally]](list)

    def add(self, part: int, objects: np.ndarray, values: np.ndarray) -> None:
        if len(objects):
            self._keep(_Tally.of(objects, values))
        if finished := self._waiting.pop(part, None):
            objects, medians = _Tally.joined(finished).medians()
            self.values[objects] = medians

    def _keep(self, tally: _Tally) -> None:
        last_parts = self._last_parts[tally.objects]
        for last in np.flatnonzero(np.bincount(last_parts)).tolist():
            waiting, is_own = self._waiting[last], last_parts == last
            waiting.append(_Tally(*(each[is_own] for each in tally)))
            # Joining drops repeated values. Waiting for the size to triple keeps the time linear.
            if sum(len(each.values) for each in waiting) > 3 * len(waiting[0].values):
                waiting[:] = [_Tally.joined(waiting)]


class Intensities:
    """The `STATISTICS` of any number of planes. Each plane must come in every part, and the parts in order."""

    def __init__(self, last_parts: np.ndarray) -> None:
        """`last_parts` has, for each object, the index of the last part that it lies in, or of a later one."""
        self._statistics = defaultdict[str, Statistics](lambda: Statistics(len(last_parts)))
        self._medians = defaultdict[str, _Medians](lambda: _Medians(last_parts))

    def add(self, part: int, numbers: np.ndarray, planes: list[Plane]) -> None:
        """`numbers` are the objects', from 1."""
        is_object = numbers > 0
        all_objects = numbers[is_object].astype(np.int64) - 1
        for plane in planes:
            known = slice(None) if plane.is_known is None else plane.is_known[is_object]
            objects, values = all_objects[known], plane.values[is_object][known]
            self._statistics[plane.name].add(objects, values)
            self._medians[plane.name].add(part, objects, values)

    def columns(self, prefix: str = "") -> Columns:
        table: Columns = {}
        for name, own in self._statistics.items():
            found = own.means, np.sqrt(own.variances), own.lowest, own.highest, self._medians[name].values, own.totals
            table |= {f"{prefix}{name}_{kind}": each for kind, each in zip(STATISTICS, found, strict=True)}
        return table
