"""Random points on class maps, for a person to name. The sample is stratified: each mapped class is drawn apart."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segkit._support import checks
from segkit.composites import Origin
from segkit.errors import DataError
from segkit.formats.aligning import open_labels
from segkit.io.labels import whole_labels
from segkit.io.notes import read_class_names, read_left_out
from segkit.io.pixel_size import PixelSize
from segkit.io.rasters.opening import open_raster
from segkit.io.rasters.raster import Raster
from segkit.io.windows import Window
from segkit.results.class_map import ClassMap
from segkit.results.label_map import LabelMap

_MOST_CLASSES = 256
_EVEN_SHARE = 0.15  # of the points is spread evenly over the classes, so that a rare one gets some
_AREA_POWER = 0.75  # the rest go by this power of the area, since a large class is wrong less often
_ROUND = 50  # points are shuffled in rounds of this many, each with all classes in proportion


class Stratum(NamedTuple):
    """All the pixels that the maps give one class."""

    label: int
    name: str
    pixels: float
    area: float  # in the square of the sample's unit, if it has one


class Point(NamedTuple):
    image: int  # which of the class maps it is on
    row: int
    column: int
    label: int  # what the map says
    area: float  # of its pixel


class PointSample(NamedTuple):
    """All that an estimate needs but the person's answers. It survives JSON: see `from_json`."""

    strata: list[Stratum]
    points: list[Point]
    unit: str | None  # of length, if every map has a pixel size

    @classmethod
    def from_json(cls, stored: Any) -> "PointSample":
        strata, points, unit = stored
        return cls([Stratum(*each) for each in strata], [Point(*each) for each in points], unit)


class SavedClassMap(LabelMap):
    """A class map's file, read by window.

    The `image` that it was made from knows the pixel size that a PNG lacks, and the model's `names` any absent class.
    """

    def __init__(self, path: Path, image: Raster | None = None, names: dict[int, str] | None = None) -> None:
        raster = image or open_raster(path)
        self._origin, self._shape = Origin(raster, None), raster.shape
        self._file, self.names = open_labels(path, raster), names or read_class_names(path)
        left_out = [*read_left_out(path), self._file.nodata]
        self._left_out = next((int(value) for value in left_out if value is not None and value == value), None)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def nodata(self) -> int:
        return np.iinfo(np.int64).min

    def windows(self) -> list[Window]:
        return Window.whole(self.shape).divided(1024, 1024)

    def read(self, window: Window, step: int = 1) -> np.ndarray:
        labels, is_labelled, _ = self._file.read(window)
        return np.where(is_labelled & (labels != self._left_out), labels.astype(np.int64), self.nodata)[::step, ::step]


def _as_map(given: Any) -> LabelMap:
    if isinstance(given, str | os.PathLike):
        return SavedClassMap(Path(given))
    if isinstance(given, ClassMap | SavedClassMap):
        return given
    if isinstance(given, LabelMap) or np.ndim(given) != 2:
        raise DataError(f"a class map is a ClassMap, its file, or a 2-D array of classes, not {given!r:.60}")
    return LabelMap(whole_labels(np.asarray(given)))


def _mixed(numbers: np.ndarray) -> np.ndarray:
    """SplitMix64 (Steele, Lea and Flood, 2014), which turns consecutive numbers into random ones."""
    bits = (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def lots(seed: int, stream: int, numbers: np.ndarray) -> np.ndarray:
    """A random lot for each number. Unlike a generator's, they are the same however the numbers are divided up."""
    start = _mixed(_mixed(np.array([checks.whole_number("seed", seed, 0, 2**63 - 1)])) + np.uint64(stream))
    return _mixed(start + numbers.astype(np.uint64))


class Tally:
    """Adds up the classes of one map after another."""

    def __init__(self) -> None:
        self._names: dict[int, str] = {}
        self._pixels, self._areas = Counter[int](), defaultdict[int, float](float)
        self._units: list[str | None] = []

    @property
    def unit(self) -> str | None:
        return self._units[0] if self._units and all(self._units) else None

    def _to_first_unit(self, class_map: LabelMap) -> float:
        own, first = (PixelSize(1, 1, unit or "m") for unit in (_unit_of(class_map), self._units[0]))
        return own.in_micrometres().area / first.in_micrometres().area

    def classes_of(self, class_map: LabelMap) -> Iterator[tuple[Window, int, np.ndarray]]:
        """Add a map. Meanwhile give each window, each class in it, and the mask of that class."""
        for label, name in getattr(class_map, "names", {}).items():
            if self._names.setdefault(label, name) != name:
                raise DataError(f"class {label} is {self._names[label]!r} in one class map and {name!r} in another")
        self._units.append(_unit_of(class_map))
        ruler, nodata, factor = class_map.ruler, class_map.nodata, self._to_first_unit(class_map)
        for window in class_map.windows():
            labels = class_map.read(window)
            flat = labels.ravel()
            present = set(np.unique(np.append(flat[0], flat[1:][flat[1:] != flat[:-1]])).tolist()) - {nodata}
            if len(present | self._pixels.keys()) > _MOST_CLASSES:
                raise DataError(f"a class map has at most {_MOST_CLASSES} classes: are these segments or objects?")
            for label in present:
                mask = labels == label
                pixels = np.array([np.count_nonzero(mask)])
                self._pixels[label] += int(pixels[0])
                if ruler:
                    self._areas[label] += factor * float(ruler.areas(pixels, [(window, mask.view(np.int8))])[0])
                yield window, label, mask

    def points(self, image: int, class_map: LabelMap, places: np.ndarray, labels: Iterable[int]) -> list[Point]:
        """At (n, 2) rows and columns of a map that has been added."""
        ruler = class_map.ruler if len(places) else None
        areas = np.broadcast_to(ruler.at(*places.T).area * self._to_first_unit(class_map) if ruler else 1, len(places))
        own = zip(places.tolist(), labels, areas.tolist(), strict=True)
        return [Point(image, row, column, label, area) for (row, column), label, area in own]

    def strata(self) -> list[Stratum]:
        if not self._pixels:
            raise DataError("no pixel has a class, so there is nothing to check")
        return [
            Stratum(label, self._names.get(label, str(label)), self._pixels[label], self._areas[label])
            for label in sorted({*self._names, *self._pixels})
        ]


def _unit_of(class_map: LabelMap) -> str | None:
    return class_map.ruler.unit if class_map.ruler else None


def _order_of_strata(pixels: np.ndarray, n: int, seed: int) -> np.ndarray:
    """Which stratum each point comes from. It does not depend on `n`, so that a sample can be added to."""
    weights = pixels**_AREA_POWER
    shares = (1 - _EVEN_SHARE) * weights / weights.sum() + _EVEN_SHARE / np.count_nonzero(pixels)
    turns = np.arange(n + -n % _ROUND)
    # As seats are given to parties: the next point goes to the stratum that is furthest behind its share.
    due = np.where(turns < pixels[:, None], (turns + 0.5) / shares[:, None], np.inf)
    first = np.argsort(due, axis=None, kind="stable")[: min(len(turns), int(pixels.sum()))]
    turns = turns[: len(first)]
    return (first // due.shape[1])[np.lexsort((lots(seed, 0, turns), turns // _ROUND))][:n]


def draw_points(class_maps: Iterable[Any], n: int, seed: int) -> PointSample:
    """The first so many points, however few, are a stratified random sample too.

    Every pixel draws a lot, and each class takes its lowest. So each map is read once, by window, and is not kept.
    """
    n, tally = checks.whole_number("the number of points", n, 1, 100_000), Tally()
    lowest = defaultdict[int, list[tuple[int, Point]]](list)
    for image, class_map in enumerate(map(_as_map, class_maps)):
        for window, label, mask in tally.classes_of(class_map):
            rows, columns = np.nonzero(mask)
            rows, columns = rows + window.top, columns + window.left
            drawn, kept = lots(seed, image + 1, rows * class_map.shape[1] + columns), lowest[label]
            chosen = np.flatnonzero(drawn < kept[-1][0]) if len(kept) == n else np.arange(len(drawn))
            if len(chosen) > n:
                chosen = chosen[np.argpartition(drawn[chosen], n)[:n]]
            places = np.column_stack([rows[chosen], columns[chosen]])
            points = tally.points(image, class_map, places, [label] * len(places))
            lowest[label] = sorted([*kept, *zip(drawn[chosen].tolist(), points, strict=True)])[:n]
    strata = tally.strata()
    queues = [(point for _, point in lowest[stratum.label]) for stratum in strata]
    order = _order_of_strata(np.array([stratum.pixels for stratum in strata], float), n, seed)
    return PointSample(strata, [next(queues[stratum]) for stratum in order], tally.unit)


def look_up_points(class_maps: Iterable[Any], places: np.ndarray) -> PointSample:
    """The sample of given points: (n, 3) images, rows and columns."""
    tally, points = Tally(), dict[int, Point]()
    for image, class_map in enumerate(map(_as_map, class_maps)):
        own, labels = np.flatnonzero(places[:, 0] == image), dict[int, int]()
        for window, label, mask in tally.classes_of(class_map):
            within = places[own, 1:] - (window.top, window.left)
            is_within = ((within >= 0) & (within < window.shape)).all(axis=1)
            labels |= dict.fromkeys(own[is_within][mask[tuple(within[is_within].T)]].tolist(), label)
        points.update(
            zip(labels, tally.points(image, class_map, places[list(labels), 1:], labels.values()), strict=True)
        )
    if missing := [number for number in range(len(places)) if number not in points]:
        _, row, column = places[missing[0]].tolist()
        raise DataError(
            f"the point at row {row} and column {column} is outside its class map, or on a masked-out pixel"
        )
    return PointSample(tally.strata(), [points[number] for number in range(len(places))], tally.unit)
