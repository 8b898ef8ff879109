"""Tidying the network's answers, and putting first the one that a user most likely means.

The network's own favourite is the answer that it can outline best, which is often a shirt and not the person.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from segkit.features.sam import Answer
from segkit.methods.clicks.borders import bounds

_CORNERS_TOUCH = np.ones((3, 3))
_SURE = 2.0  # the mean logit of a piece or a hole that the network is sure of
_SPECK = 0.02  # of the object's area
_PIECE = 0.1  # of the object's area: in a box, so large a piece counts even if the network is not sure of it
_SAME = 0.9  # an IoU


class Traits(NamedTuple):
    """What speaks for an answer."""

    score: float
    log_area: float
    stability: float  # how little its area changes with the threshold
    centrality: float  # how deep the click lies in it, from 0 at its border to 1


# evaluation/click_constants.py fits them, on things in BSDS train.
WEIGHTS = Traits(score=4.2, log_area=2.3, stability=1.5, centrality=3.0)


def cells_at(places: np.ndarray, logits: np.ndarray) -> tuple[np.ndarray, ...]:
    """An index into the logits, for places from 0 to 1."""
    return tuple((places * logits.shape).astype(np.intp).T)


def tidied(logits: np.ndarray, inside: np.ndarray, outside: np.ndarray, *, is_boxed: bool) -> np.ndarray:
    """Without stray pieces and small holes. Those that were clicked stay."""
    logits = logits.copy()
    if logits.max() <= 0:
        return logits
    pieces, _ = ndimage.label(logits > 0, _CORNERS_TOUCH)
    areas = np.bincount(pieces.ravel())
    shares, means = areas / areas[1:].max(), np.bincount(pieces.ravel(), logits.ravel()) / areas.clip(1)
    clicked = pieces[cells_at(inside, logits)]
    stays = (shares >= _SPECK) & (means > _SURE)
    if is_boxed or not clicked.any():
        stays |= shares >= _PIECE
    stays[clicked] = stays[0] = True
    logits[~stays[pieces]] = -_SURE

    holes, _ = ndimage.label(logits <= 0)
    areas = np.bincount(holes.ravel())
    stays = (areas >= _SPECK * areas[0]) | (np.bincount(holes.ravel(), logits.ravel()) < -_SURE * areas)
    stays[holes[cells_at(outside, logits)]] = stays[0] = True
    logits[~stays[holes]] = _SURE
    return logits


def traits_of(answer: Answer, tidy: np.ndarray, clicks: np.ndarray) -> Traits:
    mask, centrality = tidy > 0, 0.0
    if mask.any() and len(clicks):
        depths, around = np.zeros(mask.shape), bounds(mask).slices
        depths[around] = ndimage.distance_transform_edt(np.pad(mask[around], 1))[1:-1, 1:-1]
        centrality = depths[cells_at(clicks, tidy)].max() / depths.max()
    stability = (answer.logits > 1).sum() / max((answer.logits > -1).sum(), 1)
    return Traits(answer.score, np.log(mask.mean() + 1e-5), stability, centrality)


def _is_same(first: np.ndarray, second: np.ndarray) -> bool:
    return ((first > 0) & (second > 0)).sum() >= _SAME * ((first > 0) | (second > 0)).sum()


def ranked(answers: list[Answer], clicks: np.ndarray) -> list[np.ndarray]:
    """The tidy logits of the answers to one click, or to a box. The best comes first, and repeats are left out."""
    tidy = [tidied(answer.logits, clicks, clicks[:0], is_boxed=not len(clicks)) for answer in answers]
    merits = [np.dot(WEIGHTS, traits_of(*pair, clicks)) for pair in zip(answers, tidy, strict=True)]
    best, *others = (tidy[index] for index in np.argsort(merits)[::-1])
    distinct = [best]
    for logits in others:
        if logits.max() > 0 and not any(_is_same(logits, better) for better in distinct):
            distinct.append(logits)
    return distinct
