"""Scores of one segmentation against one or more people's.

`labels` is an (H, W) map of any integers, or a `Segmentation`; 0 is a label like any other. `truths` is one
such map, a list of them or a `GroundTruth`. Results are means over the people.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from segkit.evaluation.contours import label_boundaries, thin
from segkit.evaluation.displacement import distances_at, gradient_boundary
from segkit.evaluation.label_maps import Overlaps, as_label_map, overlaps
from segkit.evaluation.matching import matched_pixels, offsets_within
from segkit.evaluation.truth import GroundTruth, as_ground_truth

MATCH_RADIUS = 0.0075  # of the image's diagonal


def _checked(labels: Any, truths: Any) -> tuple[np.ndarray, GroundTruth]:
    labels, truths = as_label_map(labels), as_ground_truth(truths)
    truths.check_shape(labels.shape)
    return labels, truths


def _rand_index(table: Overlaps) -> float:
    n = table.shared.sum()
    disagreements = (table.segment_areas**2).sum() + (table.region_areas**2).sum() - 2 * (table.shared**2).sum()
    return 1 - disagreements / (n * (n - 1)) if n > 1 else 1.0


def _variation_of_information(table: Overlaps) -> float:
    margins = table.segment_areas[table.segment] * table.region_areas[table.region]
    return (table.shared * np.log2(margins / table.shared**2)).sum() / table.shared.sum()


def _consistency_error(table: Overlaps) -> float:
    margins = table.segment_areas[table.segment], table.region_areas[table.region]
    return 1 - max((table.shared**2 / margin).sum() for margin in margins) / table.shared.sum()


def _covering(table: Overlaps) -> float:
    union = table.segment_areas[table.segment] + table.region_areas[table.region] - table.shared
    best = np.zeros(len(table.region_areas))
    np.maximum.at(best, table.region, table.shared / union)
    return (best * table.region_areas).sum() / table.shared.sum()


_FROM_TABLE: dict[str, Callable[[Overlaps], float]] = {
    "pri": _rand_index,
    "vi": _variation_of_information,
    "gce": _consistency_error,
    "covering": _covering,
}


def _table_scores(labels: np.ndarray, truths: GroundTruth, *names: str) -> dict[str, float]:
    tables = overlaps(labels, list(truths))
    scores = {name: float(np.mean([_FROM_TABLE[name](table) for table in tables])) for name in names}
    return scores | {"n_segments": int(np.count_nonzero(tables[0].segment_areas))}


def pri(labels: Any, truths: Any) -> float:
    """Probabilistic Rand index: the share of pixel pairs on which result and person agree. Best is 1.

    >>> pri([[1, 1, 2, 2]], [[1, 1, 1, 2]])
    0.5
    """
    return _table_scores(*_checked(labels, truths), "pri")["pri"]


def vi(labels: Any, truths: Any) -> float:
    """Variation of information in bits (Meilă, 2005). Best is 0."""
    return _table_scores(*_checked(labels, truths), "vi")["vi"]


def gce(labels: Any, truths: Any) -> float:
    """Global consistency error (Martin et al., 2001), in the smaller direction. Best is 0."""
    return _table_scores(*_checked(labels, truths), "gce")["gce"]


def covering(labels: Any, truths: Any) -> float:
    """The area-weighted best IoU of each human region (Arbeláez et al., 2011). Best is 1."""
    return _table_scores(*_checked(labels, truths), "covering")["covering"]


def bde(labels: Any, truths: Any) -> float:
    """Boundary displacement error in pixels, as in Wright and Yang's toolbox. Best is 0."""
    labels, truths = _checked(labels, truths)
    points = gradient_boundary(labels)
    drawn, to_drawn = zip(*truths.displacement_maps, strict=True)
    from_drawn = np.split(
        distances_at(points, np.concatenate(drawn), *labels.shape),
        np.cumsum([len(each) for each in drawn[:-1]], dtype=int),
    )
    both_ways = [back.mean() + forth[points].mean() for back, forth in zip(from_drawn, to_drawn, strict=True)]
    return float(np.mean(both_ways) / 2)


def region_scores(labels: Any, truths: Any) -> dict[str, float]:
    """`pri`, `vi`, `gce`, `covering`, `bde` and `n_segments`, from one set of contingency tables."""
    labels, truths = _checked(labels, truths)
    return _table_scores(labels, truths, *_FROM_TABLE) | {"bde": bde(labels, truths)}


def precision_recall_f(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From (..., 4) counts in `BoundaryScore`'s order. Without any pixels, a ratio is 0."""
    recall = counts[..., 0] / np.maximum(counts[..., 1], 1)
    precision = counts[..., 2] / np.maximum(counts[..., 3], 1)
    return precision, recall, harmonic_mean(precision, recall)


def harmonic_mean(precision: np.ndarray, recall: np.ndarray) -> np.ndarray:
    return 2 * precision * recall / np.maximum(precision + recall, 1e-300)


class BoundaryScore(NamedTuple):
    """Counts of boundary pixels: drawn ones summed over people, and found ones that match anyone's."""

    drawn_matched: int
    drawn: int
    found_matched: int
    found: int

    @property
    def precision(self) -> float:
        return float(precision_recall_f(np.array(self))[0])

    @property
    def recall(self) -> float:
        return float(precision_recall_f(np.array(self))[1])

    @property
    def f(self) -> float:
        return float(precision_recall_f(np.array(self))[2])


def contour_score(contours: Any, truths: Any) -> BoundaryScore:
    """Boundary precision, recall and F of an (H, W) map that is true on contours."""
    contours, truths = np.asarray(contours, bool), as_ground_truth(truths)
    truths.check_shape(contours.shape, "the contour map")
    found = np.flatnonzero(thin(contours))
    found_index = np.full(contours.shape, -1)
    found_index.flat[found] = np.arange(len(found))
    offsets = offsets_within(MATCH_RADIUS * np.hypot(*contours.shape))
    matched = np.array([matched_pixels(drawn, found_index, len(found), offsets) for drawn in truths.drawn_pixels])
    n_drawn = sum(map(len, truths.drawn_pixels))
    return BoundaryScore(int(matched.sum()), n_drawn, int(matched.any(axis=0).sum()), len(found))


def boundary_score(labels: Any, truths: Any) -> BoundaryScore:
    """Boundary precision, recall and F of a segmentation, as in the BSDS benchmark."""
    labels, truths = _checked(labels, truths)
    return contour_score(label_boundaries(labels), truths)
