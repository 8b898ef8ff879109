"""Measures for superpixels, which may divide an object freely but should never straddle its outline."""

from typing import Any

import numpy as np

from segkit._support import checks
from segkit.errors import DataError
from segkit.measures.contingency import Overlaps, as_label_map, overlaps
from segkit.measures.contours import counted_blocks, label_boundaries
from segkit.measures.truth import GroundTruth, Ignore, checked_against
from segkit.results.region_table import perimeters_and_neighbours

SUPERPIXEL_MEASURES = ("achievable_accuracy", "boundary_recall", "undersegmentation_error", "compactness")
_TOLERANCE = 2  # pixels


def _accuracy(tables: list[Overlaps]) -> float:
    shares = []
    for table in tables:
        largest = np.zeros(len(table.segment_areas))
        np.maximum.at(largest, table.segment, table.shared)
        shares.append(largest.sum() / table.shared.sum())
    return float(np.mean(shares))


def _leakage(tables: list[Overlaps]) -> float:
    shares = []
    for table in tables:
        outside = table.segment_areas[table.segment] - table.shared
        shares.append(np.minimum(table.shared, outside).sum() / table.shared.sum())
    return float(np.mean(shares))


def _share_found(drawn: np.ndarray, boundary: np.ndarray, reach: int) -> float:
    """Of the (n, 2) `drawn` positions, the share that have a boundary pixel within `reach` along each axis."""
    from scipy import ndimage

    is_near = ndimage.maximum_filter(boundary, 2 * reach + 1, mode="constant")
    return float(is_near[*drawn.T].mean()) if len(drawn) else 1.0


def _recall(labels: np.ndarray, truths: GroundTruth, reach: int) -> float:
    boundary = label_boundaries(labels)
    shares = [
        _share_found(drawn, boundary if counted is None else boundary & counted_blocks(counted), reach)
        for drawn, (_, counted) in zip(truths.drawn_pixels, truths.people, strict=True)
    ]
    return float(np.mean(shares))


def _compactness(labels: np.ndarray, counted: list[np.ndarray] | None) -> float:
    areas = np.bincount(labels.ravel())
    perimeters, _ = perimeters_and_neighbours([np.pad(labels + 1, 1)], len(areas))
    roundness = 4 * np.pi * areas / np.maximum(perimeters, 1) ** 2
    if counted is None:
        return float(np.average(roundness, weights=areas))
    return float(np.mean([roundness[labels[mask]].mean() for mask in counted]))


def achievable_accuracy(labels: Any, truths: Any, *, ignore: Ignore = None) -> float:
    """The share of pixels that would be right if each segment took the label that most of its pixels have (ASA).

    Parameters
    ----------
    labels, truths, ignore : as for `pri`.

    Returns
    -------
    The mean over the people, from 0 to 1. Best is 1. Compare only results with equal numbers of segments.

    Examples
    --------
    >>> segkit.evaluation.achievable_accuracy([[1, 1, 1, 2]], [[0, 0, 1, 1]])
    0.75
    """
    labels, truths = checked_against(labels, truths, ignore)
    return _accuracy(overlaps(labels, truths.parcels))


def undersegmentation_error(labels: Any, truths: Any, *, ignore: Ignore = None) -> float:
    """How much segments leak across outlines, in Neubert and Protzel's form.

    For each segment and each human region that it meets, the smaller of its parts inside and outside counts.

    Parameters
    ----------
    labels, truths, ignore : as for `pri`.

    Returns
    -------
    The mean over the people, as a share of the pixels. Best is 0.

    Examples
    --------
    >>> segkit.evaluation.undersegmentation_error([[1, 1, 1, 2]], [[0, 0, 1, 1]])
    0.5
    """
    labels, truths = checked_against(labels, truths, ignore)
    return _leakage(overlaps(labels, truths.parcels))


def boundary_recall(labels: Any, truths: Any, *, tolerance: int = _TOLERANCE, ignore: Ignore = None) -> float:
    """The share of a person's boundary pixels that have a segment's boundary nearby.

    Unlike in `boundary_score`, pixels are not matched one to one.

    Parameters
    ----------
    tolerance : how many rows and columns away still counts as nearby.
    labels, truths, ignore : as for `pri`.

    Returns
    -------
    The mean over the people, from 0 to 1. Best is 1, which is also the score where a person drew no boundary.

    Examples
    --------
    >>> segkit.evaluation.boundary_recall([[1, 2, 2, 2, 2, 2, 2]], [[1, 1, 2, 2, 2, 2, 3]])
    0.5
    """
    labels, truths = checked_against(labels, truths, ignore)
    return _recall(labels, truths, min(checks.whole_number("tolerance", tolerance, 0), max(labels.shape)))


def compactness(labels: Any, truths: Any = None, *, ignore: Ignore = None) -> float:
    """How round the segments are: the mean over the pixels of their segment's 4π area / perimeter².

    Parameters
    ----------
    labels, ignore : as for `pri`.
    truths : needed only to say which pixels are ignored. They leave the mean, but segments keep their shapes.

    Returns
    -------
    A number from 0 to π/4. Perimeters are counted in pixel sides, so squares score highest.

    Examples
    --------
    >>> round(segkit.evaluation.compactness([[1, 1, 2, 2], [1, 1, 2, 2]]), 4)
    0.7854
    """
    if truths is None:
        if ignore is not None:
            raise DataError("ignore names labels of the ground truth, so give that too")
        return _compactness(as_label_map(labels), None)
    labels, truths = checked_against(labels, truths, ignore)
    return _compactness(labels, truths.counted)


def superpixel_scores(labels: Any, truths: GroundTruth) -> dict[str, float]:
    """All of `SUPERPIXEL_MEASURES`, by name."""
    labels, truths = checked_against(labels, truths, None)
    tables = overlaps(labels, truths.parcels)
    return {
        "achievable_accuracy": _accuracy(tables),
        "boundary_recall": _recall(labels, truths, _TOLERANCE),
        "undersegmentation_error": _leakage(tables),
        "compactness": _compactness(labels, truths.counted),
    }
