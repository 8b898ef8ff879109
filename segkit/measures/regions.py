"""Region measures of one segmentation against one or more people's."""

from typing import Any, NamedTuple

import numpy as np

from segkit._support.jit import lean_kernel
from segkit.measures.contingency import Overlaps, overlaps
from segkit.measures.displacement import displacement
from segkit.measures.truth import GroundTruth, Ignore, checked_against


class _TableScores(NamedTuple):
    pri: float
    vi: float
    gce: float
    covering: float


@lean_kernel
def _sum_cells(
    table: Overlaps, segment_bits: np.ndarray, region_bits: np.ndarray, best_iou: np.ndarray
) -> tuple[float, float, float, float]:
    """The sums over cells that the measures need, and each region's `best_iou`. Bits are the areas' logarithms."""
    squares = bits = within_segments = within_regions = 0.0
    for cell in range(len(table.shared)):
        segment, region, shared = np.uint32(table.segment[cell]), np.uint32(table.region[cell]), table.shared[cell]
        segment_area, region_area = table.segment_areas[segment], table.region_areas[region]
        # Most small segments lie within one region, which saves the logarithm.
        shared_bits = segment_bits[segment] if shared == segment_area else np.log2(shared)
        bits += shared * (segment_bits[segment] + region_bits[region] - 2 * shared_bits)
        squares += shared * shared
        within_segments += shared * shared / segment_area
        within_regions += shared * shared / region_area
        best_iou[region] = max(best_iou[region], shared / (segment_area + region_area - shared))
    return squares, bits, within_segments, within_regions


class _Margin(NamedTuple):
    bits: np.ndarray
    squares: float


def _margin(areas: np.ndarray) -> _Margin:
    return _Margin(np.log2(np.maximum(areas, 1)), (areas**2).sum())


def _score_table(table: Overlaps, segments: _Margin) -> _TableScores:
    regions, best_iou = _margin(table.region_areas), np.zeros_like(table.region_areas)
    squares, bits, within_segments, within_regions = _sum_cells(table, segments.bits, regions.bits, best_iou)
    n = table.region_areas.sum()
    disagreements = segments.squares + regions.squares - 2 * squares
    return _TableScores(
        pri=1 - disagreements / (n * (n - 1)) if n > 1 else 1.0,
        vi=bits / n,
        gce=1 - max(within_segments, within_regions) / n,
        covering=(best_iou * table.region_areas).sum() / n,
    )


def _achievable_iou(table: Overlaps) -> float:
    largest_first = np.argsort(-table.shared, kind="stable")
    winners = largest_first[np.unique(table.segment[largest_first], return_index=True)[1]]
    taken, size = table.region[winners], len(table.region_areas)
    right = np.bincount(taken, table.shared[winners], size)
    claimed = np.bincount(taken, table.segment_areas[table.segment[winners]], size)
    is_drawn = table.region_areas > 0
    return np.mean(right[is_drawn] / (claimed + table.region_areas - right)[is_drawn])


def _table_scores(labels: np.ndarray, truths: GroundTruth) -> dict[str, float]:
    tables = overlaps(labels, truths.parcels)
    # Unless pixels are ignored, the segments have the same areas in everybody's table.
    common = None if truths.counted else _margin(tables[0].segment_areas)
    means = np.mean([_score_table(table, common or _margin(table.segment_areas)) for table in tables], axis=0)
    scores = dict(zip(_TableScores._fields, means.tolist(), strict=True))
    areas = tables[0].segment_areas if truths.counted is None else np.bincount(labels.ravel())
    return scores | {"n_segments": int(np.count_nonzero(areas))}


def pri(labels: Any, truths: Any, *, ignore: Ignore = None) -> float:
    """Probabilistic Rand index: the share of pixel pairs on which result and person agree.

    Parameters
    ----------
    labels : an (H, W) map of any whole numbers, or a `Segmentation`. 0 is a label like any other.
    truths : one such map, a list of them (one per person), or a `GroundTruth`.
    ignore : a label of `truths`, or several, whose pixels do not count.

    Returns
    -------
    The mean over the people, from 0 to 1. Best is 1.

    Examples
    --------
    >>> segkit.evaluation.pri([[1, 1, 2, 2]], [[1, 1, 1, 2]])
    0.5
    """
    return _table_scores(*checked_against(labels, truths, ignore))["pri"]


def vi(labels: Any, truths: Any, *, ignore: Ignore = None) -> float:
    """Variation of information (Meilă, 2005): how much each segmentation says that the other does not.

    Parameters
    ----------
    labels, truths, ignore : as for `pri`.

    Returns
    -------
    The mean over the people, in bits. Best is 0.

    Examples
    --------
    >>> segkit.evaluation.vi([[1, 1, 2, 2]], [[1, 1, 1, 1]])
    1.0
    """
    return _table_scores(*checked_against(labels, truths, ignore))["vi"]


def gce(labels: Any, truths: Any, *, ignore: Ignore = None) -> float:
    """Global consistency error (Martin et al., 2001): how far either segmentation is from refining the other.

    Parameters
    ----------
    labels, truths, ignore : as for `pri`.

    Returns
    -------
    The mean over the people, from 0 to 1. Best is 0.

    Examples
    --------
    >>> segkit.evaluation.gce([[1, 2, 3, 3]], [[1, 1, 2, 2]])
    0.0
    """
    return _table_scores(*checked_against(labels, truths, ignore))["gce"]


def covering(labels: Any, truths: Any, *, ignore: Ignore = None) -> float:
    """Covering (Arbeláez et al., 2011): each human region's best IoU with a segment, weighted by its area.

    Parameters
    ----------
    labels, truths, ignore : as for `pri`.

    Returns
    -------
    The mean over the people, from 0 to 1. Best is 1.

    Examples
    --------
    >>> segkit.evaluation.covering([[1, 1, 2, 2]], [[1, 1, 1, 1]])
    0.5
    """
    return _table_scores(*checked_against(labels, truths, ignore))["covering"]


def _displacement_error(labels: np.ndarray, truths: GroundTruth) -> float:
    return float(np.mean([displacement(labels, drawn) for drawn in truths.drawn_boundaries]))


def bde(labels: Any, truths: Any, *, ignore: Ignore = None) -> float:
    """Boundary displacement error, as in Wright and Yang's toolbox: how far each boundary lies from the other.

    Parameters
    ----------
    labels, truths, ignore : as for `pri`.

    Returns
    -------
    The mean over the people, in pixels. Best is 0.

    Examples
    --------
    >>> segkit.evaluation.bde([[1, 1, 2, 2, 2, 2]], [[1, 1, 1, 1, 2, 2]])
    1.5
    """
    return _displacement_error(*checked_against(labels, truths, ignore))


def region_scores(labels: Any, truths: Any, *, ignore: Ignore = None) -> dict[str, float]:
    """All the region measures at once, which is faster than one by one.

    Parameters
    ----------
    labels, truths, ignore : as for `pri`.

    Returns
    -------
    `pri`, `vi`, `gce`, `covering`, `bde` and `n_segments`, by name.

    Examples
    --------
    >>> segkit.evaluation.region_scores([[1, 1, 2, 2]], [[7, 7, 3, 3]])
    {'pri': 1.0, 'vi': 0.0, 'gce': 0.0, 'covering': 1.0, 'n_segments': 2, 'bde': 0.0}
    """
    labels, truths = checked_against(labels, truths, ignore)
    return _table_scores(labels, truths) | {"bde": _displacement_error(labels, truths)}


def achievable_iou(labels: Any, truths: Any, *, ignore: Ignore = None) -> float:
    """How well the segments could give back a mask, if each took the label that most of its pixels have.

    Parameters
    ----------
    labels, truths, ignore : as for `pri`.

    Returns
    -------
    The mean IoU of the mask's labels, averaged over the people. Best is 1. More segments always make it easier, so
    compare results with equal numbers of them.

    Examples
    --------
    >>> segkit.evaluation.achievable_iou([[1, 1, 1, 2]], [[0, 0, 1, 1]])  # the mean of 2/3 and 1/2
    0.5833333333333333
    """
    labels, truths = checked_against(labels, truths, ignore)
    return float(np.mean([_achievable_iou(table) for table in overlaps(labels, truths.parcels)]))
