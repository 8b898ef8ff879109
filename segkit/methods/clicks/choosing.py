"""Tidying the network's answers, and putting first the one that a user most likely means.

The network's own favourite is the answer that it can outline best, which is often a shirt and not the person.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from segkit.features.sam import Answer, Prompt
from segkit.io.windows import Window
from segkit.methods.clicks.borders import bounds

_CORNERS_TOUCH = np.ones((3, 3))
_SURE = 2.0  # the mean logit of a piece or a hole that the network is sure of
_SPECK = 0.02  # of the object's area
_PIECE = 0.1  # of the object's area: in a box, so large a piece counts even if the network is not sure of it
_SAME = 0.9  # an IoU


class Traits(NamedTuple):
    """What speaks for an answer."""

    score: float
    sureness: float  # the mean over its cells, from 0 to 1
    fit: float  # how deep the click lies in it, or how much of the box it spans, from 0 to 1
    edge: float  # the share of the image's edge that it takes up, as a background does
    is_whole: float  # whether it may be the network's answer for a whole thing, and is no smaller than the others


# evaluation/click_constants.py fits them, on things in BSDS train, plants, nuclei, grains and simulated shapes.
FOR_A_CLICK = Traits(score=2.8, sureness=15.6, fit=6.2, edge=-6.1, is_whole=8.0)
FOR_A_BOX = Traits(score=4.7, sureness=11.0, fit=7.6, edge=-0.5, is_whole=0.3)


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


def edge_share(mask: np.ndarray) -> float:
    return np.hstack([*mask[[0, -1]], *mask.T[[0, -1]]]).mean()


def _fit(mask: np.ndarray, prompt: Prompt) -> float:
    around = bounds(mask)
    if prompt.corners is not None:
        box = Window(*np.rint(prompt.corners * mask.shape).astype(int).ravel())
        shared = around.overlap(box).size
        return shared / (around.size + box.size - shared)
    depths = np.zeros(mask.shape)
    depths[around.slices] = ndimage.distance_transform_edt(np.pad(mask[around.slices], 1))[1:-1, 1:-1]
    return depths[cells_at(prompt.points, mask)].max() / depths.max()


def judged(answers: list[Answer], prompt: Prompt) -> Iterator[tuple[np.ndarray, Traits]]:
    """The tidy logits and the traits of each answer to one click, or to a box."""
    is_boxed = prompt.corners is not None
    tidy = [tidied(answer.logits, prompt.points, prompt.points[:0], is_boxed=is_boxed) for answer in answers]
    areas = [int(np.count_nonzero(logits > 0)) for logits in tidy]
    for index, logits in enumerate(tidy):
        mask = logits > 0
        if not mask.any():
            yield logits, Traits(0, 0, 0, 1, False)
            continue
        yield (
            logits,
            Traits(
                score=answers[index].score,
                sureness=np.tanh(logits[mask] / 2).mean(),
                fit=_fit(mask, prompt),
                edge=edge_share(mask),
                is_whole=answers[index].may_be_whole and areas[index] >= _SAME * max(areas),
            ),
        )


def _is_same(first: np.ndarray, second: np.ndarray) -> bool:
    return ((first > 0) & (second > 0)).sum() >= _SAME * ((first > 0) | (second > 0)).sum()


def ranked(answers: list[Answer], prompt: Prompt) -> list[np.ndarray]:
    """The answers' tidy logits. The best comes first, and repeats are left out."""
    weights = FOR_A_CLICK if prompt.corners is None else FOR_A_BOX
    by_merit = sorted(judged(answers, prompt), key=lambda each: -np.dot(weights, each[1]))
    best, *others = (logits for logits, _ in by_merit)
    distinct = [best]
    for logits in others:
        if logits.max() > 0 and not any(_is_same(logits, better) for better in distinct):
            distinct.append(logits)
    return distinct
