"""Scoring class maps, whose values must agree with the ground truth's and not merely divide the image alike."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from segkit.errors import DataError, ImageError
from segkit.io.rasters.named_axes import rows_first
from segkit.measures.contingency import as_label_map
from segkit.measures.truth import Ignore, NothingLabelled, ignored_labels

_MOST_CLASSES = 4096


@dataclass(frozen=True, eq=False)
class ClassScores:
    """How class maps agree with their ground truth, over all counted pixels together.

    Attributes
    ----------
    names : the name of each class that is in the ground truth or the results, by its value, ascending.
    confusion : (classes, classes) pixel counts, with a row for each true class and a column for each given one.
    images : from `evaluate_classes`, each image's own `ClassScores` by its name.

    Examples
    --------
    >>> scores = segkit.evaluation.class_scores([[1, 1, 1, 2]], [[1, 1, 2, 2]])
    >>> scores.confusion.tolist(), scores.accuracy, scores.iou[2]
    ([[2, 0], [1, 1]], 0.75, 0.5)
    """

    names: dict[int, str]
    confusion: np.ndarray
    images: dict[str, "ClassScores"]

    def __repr__(self) -> str:
        return f"<ClassScores: accuracy {self.accuracy:.3f}, mean IoU {self.mean_iou:.3f}, kappa {self.kappa:.3f}>"

    @property
    def accuracy(self) -> float:
        """The share of pixels with the right class."""
        return float(np.trace(self.confusion) / self.confusion.sum()) if self.names else np.nan

    @property
    def iou(self) -> dict[int, float]:
        """For each class: the pixels that have it in both maps, over those that have it in either."""
        both = np.diag(self.confusion)
        either = self.confusion.sum(axis=0) + self.confusion.sum(axis=1) - both
        return dict(zip(self.names, (both / either).tolist(), strict=True))

    @property
    def mean_iou(self) -> float:
        """The mean of `iou`."""
        return float(np.mean(list(self.iou.values()))) if self.names else np.nan

    def _right_shares(self, axis: int) -> dict[int, float]:
        totals = self.confusion.sum(axis=axis)
        return dict(zip(self.names, (np.diag(self.confusion) / np.where(totals, totals, np.nan)).tolist(), strict=True))

    @property
    def producers_accuracy(self) -> dict[int, float]:
        """For each class: the share of its true pixels that were given it, also called recall."""
        return self._right_shares(1)

    @property
    def users_accuracy(self) -> dict[int, float]:
        """For each class: the share of the pixels given it that truly have it, also called precision."""
        return self._right_shares(0)

    @property
    def kappa(self) -> float:
        """Cohen's: how much of the way from chance to 1 the accuracy goes."""
        shares = self.confusion / max(self.confusion.sum(), 1)
        by_chance = float(shares.sum(axis=0) @ shares.sum(axis=1))
        return (self.accuracy - by_chance) / (1 - by_chance) if by_chance < 1 else np.nan

    def summary(self) -> dict[str, Any]:
        """All the scores, as JSON can hold them."""
        true_areas, given_areas = self.confusion.sum(axis=1).tolist(), self.confusion.sum(axis=0).tolist()
        classes = [
            {"label": value, "name": self.names[value], "iou": iou, "true_area": true, "area": given}
            for (value, iou), true, given in zip(self.iou.items(), true_areas, given_areas, strict=True)
        ]
        for each, *own in zip(classes, self.producers_accuracy.values(), self.users_accuracy.values(), strict=True):
            each["producers_accuracy"], each["users_accuracy"] = (None if np.isnan(share) else share for share in own)
        kappa = None if np.isnan(self.kappa) else self.kappa
        overall = {"accuracy": self.accuracy, "mean_iou": self.mean_iou, "kappa": kappa}
        return {**overall, "classes": classes, "confusion": self.confusion.tolist()}


def _names_of(values: np.ndarray, names: Mapping[int, str]) -> dict[int, str]:
    if len(values) > _MOST_CLASSES:
        raise DataError(f"there are {len(values):,} different labels: these are segments or colours, not classes")
    return {value: names.get(value, str(value)) for value in values.tolist()}


def count_confusion(given: np.ndarray, true: np.ndarray, names: Mapping[int, str]) -> ClassScores:
    """From the values of the counted pixels."""
    given, true = given.astype(np.int64), true.astype(np.int64)
    values = np.union1d(np.unique(given), np.unique(true))
    names = _names_of(values, names)
    cells = np.searchsorted(values, true) * len(values) + np.searchsorted(values, given)
    return ClassScores(names, np.bincount(cells, minlength=len(values) ** 2).reshape(len(values), len(values)), {})


def pooled(images: Mapping[str, ClassScores]) -> ClassScores:
    parts: Iterable[ClassScores] = images.values()
    named = {value: name for part in parts for value, name in part.names.items()}
    values = np.array(sorted(named), np.int64)
    names = _names_of(values, named)
    confusion = np.zeros((len(values), len(values)), np.int64)
    for part in parts:
        indices = np.searchsorted(values, list(part.names))
        confusion[np.ix_(indices, indices)] += part.confusion
    return ClassScores(names, confusion, dict(images))


def check_same_shape(labels: np.ndarray, truth: np.ndarray, what: object) -> None:
    if labels.shape != truth.shape:
        raise ImageError(f"{what} has shape {labels.shape} but the ground truth has shape {truth.shape}")


def class_scores(labels: Any, truth: Any, *, ignore: Ignore = None) -> ClassScores:
    """Score one class map: IoU by class, accuracy and confusion.

    Parameters
    ----------
    labels : a `ClassMap`, or (H, W) whole numbers.
    truth : (H, W) whole numbers, with the same value for the same class. `segkit.read_labels` reads them.
    ignore : a label of the truth, or several, whose pixels do not count.

    Returns
    -------
    `ClassScores`.

    Examples
    --------
    >>> segkit.evaluation.class_scores([[7, 7, 3]], [[7, 255, 3]], ignore=255).iou
    {3: 1.0, 7: 1.0}
    """
    given, true = np.asarray(rows_first(labels)), np.asarray(rows_first(truth))
    as_label_map(given, "the class map")  # only for its checks, since it may renumber
    as_label_map(true, "the ground truth")
    check_same_shape(given, true, "the class map")
    counted = ~np.isin(true, ignored_labels(ignore))
    if not counted.any():
        raise NothingLabelled("every pixel of the ground truth has an ignored label")
    return count_confusion(given[counted], true[counted], getattr(labels, "names", {}))
