"""Correcting a classifier's areas by random points that a person has named."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit.errors import DataError, warn
from segkit.evaluation.intervals import stratified_estimate
from segkit.formats.names import SharedNames, tidy_name
from segkit.results.label_map import LabelMap
from segkit.results.points import Point, PointSample, Stratum, draw_points, look_up_points

FEWEST_POINTS = 50
_FEWEST_IN_A_CLASS = 2  # that give a standard error
MOST_UNNAMED = 0.1  # of the points

Table = dict[str, np.ndarray]


def _is_one_map(given: Any) -> bool:
    if isinstance(given, LabelMap | str | os.PathLike) or not isinstance(given, Iterable):
        return True
    if isinstance(given, Sequence):
        return bool(given) and isinstance(given[0], Sequence) and not isinstance(given[0], str)
    return getattr(given, "ndim", None) == 2


def sample_points(class_map: Any, n: int = defaults.POINTS, *, seed: int = defaults.SEED) -> np.ndarray:
    """Draw random pixels for a person to name, from each class of the map apart.

    The order is random too, so you may stop after any number of them. A larger `n` adds to the same points.

    Parameters
    ----------
    class_map : a `ClassMap`, a class map's file of any size, or an array of classes. Or a list of these.
    n : how many points.
    seed : take a new one after any change to the model.

    Returns
    -------
    (n, 2) rows and columns. For a list of maps it is (n, 3), with each point's place in the list first.

    Examples
    --------
    >>> segkit.evaluation.sample_points(np.eye(100, dtype=int), 200).shape
    (200, 2)
    """
    is_one = _is_one_map(class_map)
    sample = draw_points([class_map] if is_one else class_map, n, seed)
    places = np.array([(point.image, point.row, point.column) for point in sample.points])
    return places[:, 1:] if is_one else places


def _true_label(answer: Any, names: SharedNames) -> int | None:
    """A class that the maps lack is added to the `names`."""
    if answer is None or answer != answer or tidy_name(answer) == "":  # NaN differs from itself
        return None
    if isinstance(answer, str):
        text = tidy_name(answer)
        if names.value_of(text) is None and not text.removeprefix("-").isdecimal():
            names.add({max(names.names) + 1: text})
        answer = int(text) if (label := names.value_of(text)) is None else label
    if not isinstance(answer, Real | np.bool_) or answer % 1:
        raise DataError(f"a true class is a label or a name, not {answer!r:.40}")
    names.names.setdefault(label := int(float(answer)), str(label))
    return label


def _corrected(sizes: np.ndarray, mapped: np.ndarray, true: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The fields of `Estimate`, each for all classes. Points count by `weights`, since pixels may differ in size."""
    confusion = np.zeros((len(sizes), len(sizes)))
    np.add.at(confusion, (mapped, true), weights)
    totals, squares = confusion.sum(axis=1), np.bincount(mapped, weights**2, len(sizes))
    has_points = totals > 0
    shares, points = np.eye(len(sizes)), np.zeros(len(sizes))  # where nothing was checked, the map stands
    shares[has_points] = confusion[has_points] / totals[has_points, None]
    points[has_points] = (totals[has_points] ** 2 / squares[has_points]).round(9)  # Kish's effective number
    return np.array([stratified_estimate(sizes, column, points) for column in shares.T]).T


def why_too_small(sample: PointSample, true_classes: Sequence[Any]) -> str | None:
    """A sentence, if the first points with these answers are too few to report."""
    names = SharedNames({stratum.label: stratum.name for stratum in sample.strata})
    named = Counter(
        point.label
        for point, answer in zip(sample.points, true_classes, strict=False)
        if _true_label(answer, names) is not None
    )
    if named.total() < FEWEST_POINTS:
        return f"the sample is too small: {named.total()} points are named, and it takes at least {FEWEST_POINTS}"
    if any(named[each.label] < _FEWEST_IN_A_CLASS and named[each.label] != each.pixels for each in sample.strata):
        return f"the sample is too small: a class of the map has fewer than {_FEWEST_IN_A_CLASS} named points"
    return None


def area_table(sample: PointSample, true_classes: Sequence[Any]) -> Table:
    """As `estimate_areas`, from the answers for the first points of a sample. It gives no warning."""
    if len(true_classes) > len(sample.points):
        raise DataError(f"there are {len(true_classes)} true classes for {len(sample.points)} points")
    names = SharedNames()
    names.add({stratum.label: stratum.name for stratum in sample.strata})
    names.names |= {stratum.label: stratum.name for stratum in sample.strata}  # two may share a name
    answers = [_true_label(answer, names) for answer in true_classes]
    named = [(point, label) for point, label in zip(sample.points, answers, strict=False) if label is not None]
    known = {stratum.label: stratum for stratum in sample.strata}
    strata = [known.get(label, Stratum(label, name, 0, 0)) for label, name in sorted(names.names.items())]
    labels, pixels = np.array([each.label for each in strata]), np.array([each.pixels for each in strata])
    mapped = np.searchsorted(labels, [point.label for point, _ in named])
    true = np.searchsorted(labels, [label for _, label in named])

    estimate, low, high, standard_error = _corrected(pixels.astype(float), mapped, true, np.ones(len(named)))
    table = {"label": labels, "name": np.array([each.name for each in strata])}
    table |= {"area": pixels, "estimate": estimate, "low": low, "high": high, "standard_error": standard_error}
    areas = {name: table[name] for name in ("area", "estimate", "low", "high")}
    if sample.unit:
        sizes, weights = np.array([each.area for each in strata]), np.array([point.area for point, _ in named])
        areas = dict(zip(areas, (sizes, *_corrected(sizes, mapped, true, weights)), strict=False))
        table |= {f"{name}_{sample.unit}2": column for name, column in areas.items()}
    table |= {f"{name}_share": column / areas["area"].sum() for name, column in areas.items()}

    points, agreeing = (np.bincount(each, minlength=len(strata)) for each in (mapped, mapped[mapped == true]))
    with np.errstate(invalid="ignore", divide="ignore"):
        users_accuracy = agreeing / points
        accuracies = {
            "users_accuracy": users_accuracy,
            "producers_accuracy": np.where(pixels, users_accuracy, 0) * pixels / estimate,
        }
    is_too_small = why_too_small(sample, true_classes) is not None
    return table | accuracies | {"points": points, "too_small": np.full(len(strata), is_too_small)}


def reported_areas(sample: PointSample, true_classes: Iterable[Any]) -> Table:
    """`area_table` for all of a sample's points, with a warning of each reason to doubt it."""
    answers = list(true_classes)
    if len(answers) != len(sample.points):
        raise DataError(f"there are {len(answers)} true classes for {len(sample.points)} points")
    table = area_table(sample, answers)
    if reason := why_too_small(sample, answers):
        warn(reason)
    if (unnamed := len(answers) - table["points"].sum()) > MOST_UNNAMED * len(answers):
        warn(f"{unnamed} of {len(answers)} points have no class: if those were the hard ones, the rest are not random")
    return table


def estimate_areas(class_map: Any, points: Any, true_classes: Iterable[Any]) -> Table:
    """Correct each class's area, and give its 95% interval.

    It holds only for random points, such as those of `sample_points`, that were drawn once the map was final. Points
    that you chose, or that the model has since learned from, make the map look better than it is.

    Parameters
    ----------
    class_map, points : as `sample_points` takes and returns them.
    true_classes : each point's label or name. One that the map lacks gets a row. None leaves the point out.

    Returns
    -------
    One array per column:

    - each class's `label` and `name`, and its `area` on the map, in pixels
    - the corrected `estimate`, the interval from `low` to `high`, and the `standard_error` of Olofsson et al. (2014)
    - with a pixel size: `area_m2`, `estimate_m2`, `low_m2` and `high_m2`, or the like in its unit
    - as shares of the whole: `area_share`, `estimate_share`, `low_share` and `high_share`
    - `users_accuracy`, `producers_accuracy`, and how many named `points` lie in the class on the map
    - whether the sample is `too_small` to report, which also gives a warning

    Examples
    --------
    >>> columns = np.tile(np.arange(100), (100, 1))
    >>> mapped, truth = (columns < 40).astype(int), (columns < 30).astype(int)
    >>> points = segkit.evaluation.sample_points(mapped, 200, seed=1)
    >>> table = segkit.evaluation.estimate_areas(mapped, points, truth[tuple(points.T)])
    >>> print(table["area"][1], table["low"][1] < 3000 < table["high"][1] < 4000)
    4000 True
    """
    is_one, places = _is_one_map(class_map), np.asarray(points)
    if places.shape[1:] != (2 if is_one else 3,) or places.dtype.kind not in "iuf" or (places % 1).any():
        columns = "(n, 2) rows and columns" if is_one else "(n, 3) maps, rows and columns"
        raise DataError(f"the points are {columns}, in whole numbers, not {places.dtype} of shape {places.shape}")
    places = np.pad(places.astype(np.int64), ((0, 0), (int(is_one), 0)))
    return reported_areas(look_up_points([class_map] if is_one else class_map, places), true_classes)


def estimate_areas_from_strata(
    areas: Mapping[Any, float], mapped_classes: Iterable[Any], true_classes: Iterable[Any]
) -> Table:
    """As `estimate_areas`, with no map at hand.

    Parameters
    ----------
    areas : each class's area on the map, in any unit, by its label or its name.
    mapped_classes, true_classes : what the map and the person say of each point.

    Returns
    -------
    The same table, in the unit of `areas`.

    Examples
    --------
    >>> mapped, true = ["crop"] * 40 + ["soil"] * 60, ["crop"] * 30 + ["soil"] * 70
    >>> segkit.evaluation.estimate_areas_from_strata({"crop": 20, "soil": 80}, mapped, true)["estimate"].tolist()
    [15.0, 85.0]
    """
    labels = {key: number if isinstance(key, str) else int(key) for number, key in enumerate(areas, 1)}
    strata = [
        Stratum(labels[key], str(key), checks.number(f"the area of {key}", area, 0), 0) for key, area in areas.items()
    ]
    checks.positive("the whole area", sum(areas.values()))
    mapped = list(mapped_classes)
    if unknown := [key for key in mapped if not areas.get(key)]:
        raise DataError(f"a point is mapped as {unknown[0]}, which has no area")
    return reported_areas(PointSample(strata, [Point(0, 0, 0, labels[key], 1) for key in mapped], None), true_classes)
