"""Boundary precision, recall and F, as in the BSDS benchmark."""

from typing import Any, NamedTuple

import numpy as np

from segkit._support.threads import thread_map
from segkit.measures.contours import label_boundaries, thin_places
from segkit.measures.matching import in_strips, largest_matching, matched_pixels
from segkit.measures.truth import Ignore, as_ground_truth, checked_against

MATCH_RADIUS = 0.0075  # of the image's diagonal


def precision_recall_f(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From (..., 4) counts in `BoundaryScore`'s order. Without any pixels, a ratio is 0."""
    drawn_matched, drawn, found_matched, found = np.moveaxis(counts, -1, 0)
    precision, recall = found_matched / np.maximum(found, 1), drawn_matched / np.maximum(drawn, 1)
    return precision, recall, harmonic_mean(precision, recall)


def harmonic_mean(precision: np.ndarray, recall: np.ndarray) -> np.ndarray:
    return 2 * precision * recall / np.maximum(precision + recall, 1e-300)


class BoundaryScore(NamedTuple):
    """Counts of boundary pixels: drawn ones summed over people, and found ones that match anyone's.

    Examples
    --------
    >>> score = segkit.evaluation.BoundaryScore(drawn_matched=6, drawn=10, found_matched=6, found=8)
    >>> score.precision, score.recall
    (0.75, 0.6)
    """

    drawn_matched: int
    drawn: int
    found_matched: int
    found: int

    def __repr__(self) -> str:
        return f"<BoundaryScore: F {self.f:.3f}, precision {self.precision:.3f}, recall {self.recall:.3f}>"

    @property
    def precision(self) -> float:
        return float(precision_recall_f(np.array(self))[0])

    @property
    def recall(self) -> float:
        return float(precision_recall_f(np.array(self))[1])

    @property
    def f(self) -> float:
        return float(precision_recall_f(np.array(self))[2])


def contour_score(contours: Any, truths: Any, *, ignore: Ignore = None) -> BoundaryScore:
    """Boundary precision, recall and F of a contour map.

    Parameters
    ----------
    contours : an (H, W) map that is true on contours. They are thinned before they are matched.
    truths, ignore : as for `pri`.

    Returns
    -------
    A `BoundaryScore`.

    Examples
    --------
    >>> segkit.evaluation.contour_score([[0, 1, 0, 1]], [[1, 1, 2, 2]]).precision
    0.5
    """
    contours, truths = np.asarray(contours, bool), as_ground_truth(truths, ignore)
    truths.check_shape(contours.shape, "the contour map")
    found = thin_places(contours if truths.counted is None else contours & truths.judged_contours)
    strips = in_strips(found, contours.shape, MATCH_RADIUS * np.hypot(*contours.shape))
    n_drawn = sum(map(len, truths.drawn_pixels))
    if len(truths.drawn_pixels) == 1:  # then it does not matter which pixels are matched, only how many
        size = largest_matching(truths.drawn_pixels[0], strips).size
        return BoundaryScore(size, n_drawn, size, len(found))
    matched = np.array(thread_map(lambda drawn: matched_pixels(drawn, strips), truths.drawn_pixels))
    return BoundaryScore(int(matched.sum()), n_drawn, int(matched.any(axis=0).sum()), len(found))


def boundary_score(labels: Any, truths: Any, *, ignore: Ignore = None) -> BoundaryScore:
    """Boundary precision, recall and F of a segmentation, as in the BSDS benchmark.

    Parameters
    ----------
    labels, truths, ignore : as for `pri`.

    Returns
    -------
    A `BoundaryScore`.

    Examples
    --------
    >>> segkit.evaluation.boundary_score([[1, 1, 2, 2]], [[7, 7, 3, 3]]).f
    1.0
    """
    labels, truths = checked_against(labels, truths, ignore)
    return contour_score(label_boundaries(labels), truths)
