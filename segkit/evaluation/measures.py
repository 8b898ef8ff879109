"""Region measures of one segmentation against one or more people's."""

from collections.abc import Callable
from typing import Any

import numpy as np

from segkit.evaluation.displacement import distances_at, gradient_boundary
from segkit.evaluation.label_maps import Overlaps, overlaps
from segkit.evaluation.truth import GroundTruth, Ignore, checked_against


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


def _achievable_iou(table: Overlaps) -> float:
    largest_first = np.argsort(-table.shared, kind="stable")
    winners = largest_first[np.unique(table.segment[largest_first], return_index=True)[1]]
    taken, size = table.region[winners], len(table.region_areas)
    right = np.bincount(taken, table.shared[winners], size)
    claimed = np.bincount(taken, table.segment_areas[table.segment[winners]], size)
    is_drawn = table.region_areas > 0
    return np.mean(right[is_drawn] / (claimed + table.region_areas - right)[is_drawn])


_FROM_TABLE: dict[str, Callable[[Overlaps], float]] = {
    "pri": _rand_index,
    "vi": _variation_of_information,
    "gce": _consistency_error,
    "covering": _covering,
}


def _table_scores(labels: np.ndarray, truths: GroundTruth, *names: str) -> dict[str, float]:
    tables = overlaps(labels, list(truths), truths.counted)
    scores = {name: float(np.mean([_FROM_TABLE[name](table) for table in tables])) for name in names}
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
    return _table_scores(*checked_against(labels, truths, ignore), "pri")["pri"]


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
    return _table_scores(*checked_against(labels, truths, ignore), "vi")["vi"]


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
    return _table_scores(*checked_against(labels, truths, ignore), "gce")["gce"]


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
    return _table_scores(*checked_against(labels, truths, ignore), "covering")["covering"]


def _displacements(
    points: np.ndarray, maps: list[tuple[np.ndarray, np.ndarray]], shape: tuple[int, ...]
) -> list[float]:
    """For each person, the mean distance from their boundary to `points`, plus that of the way back."""
    drawn, to_drawn = zip(*maps, strict=True)
    ends = np.cumsum([len(each) for each in drawn[:-1]], dtype=int)
    from_drawn = np.split(distances_at(points, np.concatenate(drawn), *shape), ends)
    return [back.mean() + forth[points].mean() for back, forth in zip(from_drawn, to_drawn, strict=True)]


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
    labels, truths = checked_against(labels, truths, ignore)
    if truths.counted is None:
        both_ways = _displacements(gradient_boundary(labels), truths.displacement_maps, labels.shape)
    else:
        people = zip(truths.counted, truths.displacement_maps, strict=True)
        both_ways = [_displacements(gradient_boundary(labels, mask), [maps], labels.shape)[0] for mask, maps in people]
    return float(np.mean(both_ways) / 2)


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
    return _table_scores(labels, truths, *_FROM_TABLE) | {"bde": bde(labels, truths)}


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
    return float(np.mean([_achievable_iou(table) for table in overlaps(labels, list(truths), truths.counted)]))
