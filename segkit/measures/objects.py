"""Scoring objects. A found object matches a true one if their IoU reaches a threshold, as in StarDist's `matching`. It
must also exceed a half, so that each has at most one match (Kirillov et al., CVPR 2019)."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from segkit._support import checks

THRESHOLDS = tuple(percent / 100 for percent in range(50, 100, 5))


def _share(part: float, whole: float) -> float:
    return part / whole if whole else np.nan


@dataclass(frozen=True, eq=False)
class ObjectScores:
    """How found objects agree with the true ones, over all images' objects together.

    Attributes
    ----------
    n_found, n_true : how many there are.
    ious : of each pair whose IoU exceeds 0.5.
    images : from `evaluate_objects`, each image's own `ObjectScores` by its name.

    Examples
    --------
    >>> scores = segkit.evaluation.object_scores([[1, 1, 1, 0, 2, 3]], [[1, 1, 1, 1, 0, 2]])
    >>> scores.f1(), scores.f1(0.8), scores.panoptic_quality, scores.count_error
    (0.8, 0.4, 0.7, 0.5)
    """

    n_found: int
    n_true: int
    ious: np.ndarray
    images: Mapping[str, "ObjectScores"] = field(default_factory=dict)

    def __repr__(self) -> str:
        counts = f"{self.n_found:,} found of {self.n_true:,}"
        return f"<ObjectScores: F1 {self.f1():.3f}, panoptic quality {self.panoptic_quality:.3f}, {counts}>"

    def _matches(self, iou: float) -> int:
        return int((self.ious >= checks.number("iou", iou, 0.5, 1)).sum())

    def precision(self, iou: float = 0.5) -> float:
        """The share of the found objects that have a match, at this threshold."""
        return _share(self._matches(iou), self.n_found)

    def recall(self, iou: float = 0.5) -> float:
        """The share of the true objects that have a match, at this threshold."""
        return _share(self._matches(iou), self.n_true)

    def f1(self, iou: float = 0.5) -> float:
        """The harmonic mean of precision and recall, at this threshold."""
        return _share(2 * self._matches(iou), self.n_found + self.n_true)

    @property
    def panoptic_quality(self) -> float:
        """F1 at 0.5, times the matches' mean IoU."""
        return _share(2 * float(self.ious.sum()), self.n_found + self.n_true)

    @property
    def count_error(self) -> float:
        """How far the count of all objects is over the true one, as a share of that. Too few give a negative one."""
        return _share(self.n_found - self.n_true, self.n_true)

    @property
    def mean_count_error(self) -> float:
        """The mean size of `count_error`, over the images with objects. Here too many and too few cannot cancel."""
        errors = [abs(each.count_error) for each in self.images.values() or [self] if each.n_true]
        return _share(sum(errors), len(errors))

    def summary(self) -> dict[str, Any]:
        """All the scores, as JSON can hold them."""
        by_iou = [
            {"iou": iou, "precision": self.precision(iou), "recall": self.recall(iou), "f1": self.f1(iou)}
            for iou in THRESHOLDS
        ]
        names = ("n_found", "n_true", "panoptic_quality", "count_error", "mean_count_error")
        at_half = {name: value for name, value in by_iou[0].items() if name != "iou"}
        return {**at_half, **{name: getattr(self, name) for name in names}, "by_iou": by_iou}


def match_objects(found: np.ndarray, true: np.ndarray, counted: np.ndarray) -> ObjectScores:
    """Of objects numbered from 1. One that lies mostly outside the `counted` pixels, with no match, is left out."""
    whole_areas, found, true = np.bincount(found.ravel()), found[counted], true[counted]
    found_areas, true_areas = np.bincount(found, minlength=len(whole_areas)), np.bincount(true, minlength=1)
    in_both = (found > 0) & (true > 0)
    pairs, overlaps = np.unique(found[in_both] * np.int64(len(true_areas)) + true[in_both], return_counts=True)
    own, other = np.divmod(pairs, len(true_areas))
    ious = overlaps / (found_areas[own] + true_areas[other] - overlaps)
    is_counted = (found_areas > 0) & (2 * found_areas >= whole_areas)
    is_counted[own[ious > 0.5]] = True
    return ObjectScores(int(is_counted[1:].sum()), int(np.count_nonzero(true_areas[1:])), ious[ious > 0.5])


def pooled_objects(images: Mapping[str, ObjectScores]) -> ObjectScores:
    parts = images.values()
    counts = sum(each.n_found for each in parts), sum(each.n_true for each in parts)
    return ObjectScores(*counts, np.concatenate([each.ious for each in parts]), dict(images))
