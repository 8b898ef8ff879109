"""From clicks to logits. The first click or the box chooses an object, and each further click corrects it.

The network does best when it is told of one click at a time, with its last answer. Users click on what is wrong, so
the clicks are replayed in that order. Places run from 0 to 1 across what the network has seen.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from segkit._support.progress import checkpoint
from segkit.features.sam import Answer, Prompt
from segkit.io.windows import Window
from segkit.methods.clicks.choosing import cells_at, edge_share, ranked, tidied

Decode = Callable[..., list[Answer]]  # `Sam.decode`, with its embedding
_NO_POINTS = np.empty((0, 2))
_MOST_POINTS = 12  # in one prompt. The network was trained on few.
_CLEARLY_RIGHT = 4.0  # a logit. A click that the answer obeys by this much corrects nothing.
_APART = 4  # cells. A click that the answer misses by more is on another object.
_LEAST_KEPT = 0.8  # of the object. A click that adds to it is not meant to take more away.
_MOST_GROWTH, _MOST_AT_EDGE = 15, 3  # times the area
_GOOD_SCORE = 0.9
_MUCH_EDGE = 0.4  # of the image's
_REMEMBERED = 32  # first clicks and boxes


class _Click(NamedTuple):
    row: float
    column: float
    is_inside: bool

    def margin(self, logits: np.ndarray) -> float:
        """Negative if the logits go against it."""
        return logits[cells_at(np.array(self[:2]), logits)] * (1 if self.is_inside else -1)

    def is_near(self, logits: np.ndarray) -> bool:
        row, column = map(int, cells_at(np.array(self[:2]), logits))
        return logits[Window(row, column, row + 1, column + 1).grown(_APART, logits.shape).slices].max() > 0


def _area(logits: np.ndarray) -> int:
    return int(np.count_nonzero(logits > 0))


def _has_spilled(logits: np.ndarray, clicked: np.ndarray, score: float) -> bool:
    """For clicks on separate objects, the network often answers with all that lies round them."""
    growth = _area(logits) / max(_area(clicked), 1)
    is_background = growth > _MOST_AT_EDGE and edge_share(logits > 0) > _MUCH_EDGE
    return is_background or (growth > _MOST_GROWTH and score < _GOOD_SCORE)


def _alternatives(decode: Decode, *places: tuple[float, ...]) -> list[np.ndarray]:
    """For the place of one click, or for two corners of a box."""
    points, corners = (np.array(places), None) if len(places) == 1 else (_NO_POINTS, np.array(places))
    prompt = Prompt(points, np.ones(len(points), bool), corners)
    best, *others = ranked(decode(prompt, several=True), prompt)
    if corners is not None:  # a box leaves little doubt, so the network's single answer counts as much
        [single] = decode(prompt, several=False)
        best = tidied((best + single.logits) / 2, _NO_POINTS, _NO_POINTS, is_boxed=True)
    return [best, *others]


class Corrector:
    """It remembers the steps to its latest object, so that one more click takes one pass of the decoder."""

    def __init__(self, decode: Decode) -> None:
        self._decode, self._alternatives = decode, lru_cache(_REMEMBERED)(partial(_alternatives, decode))
        self._steps: tuple[object, dict[tuple[_Click, ...], np.ndarray]] = None, {}

    def answers(
        self, inside: np.ndarray, outside: np.ndarray, corners: np.ndarray | None, start: int
    ) -> list[np.ndarray]:
        """The alternatives for one click or a box, or else the one at `start` as the other clicks correct it."""
        waiting = [_Click(row, column, True) for row, column in inside]
        waiting += [_Click(row, column, False) for row, column in outside]
        told: tuple[_Click, ...] = (waiting.pop(0),) if corners is None else ()
        first = tuple(map(tuple, inside[:1] if corners is None else corners))
        alternatives = self._alternatives(*first)
        if not waiting:
            return alternatives
        logits = alternatives[min(start, len(alternatives) - 1)]
        steps = self._steps[1] if self._steps[0] == (first, start) else {}
        self._steps = (first, start), steps
        while doubtful := [click for click in waiting if click.margin(logits) < _CLEARLY_RIGHT]:
            checkpoint()
            known = [click for click in doubtful if (*told, click) in steps]
            next_of_each_kind = {click.is_inside: click for click in reversed(doubtful)}.values()
            click = min(known or next_of_each_kind, key=partial(_Click.margin, logits=logits))
            waiting.remove(click)
            told = (*told, click)
            logits = steps[told] = steps[told] if known else self._corrected(logits, told, corners)
        return [logits]

    def _corrected(self, earlier: np.ndarray, told: tuple[_Click, ...], corners: np.ndarray | None) -> np.ndarray:
        """The last click is the new one."""
        places, is_inside = np.array(told)[:, :2], np.array([click.is_inside for click in told])
        prompt = Prompt(places[-_MOST_POINTS:], is_inside[-_MOST_POINTS:], corners, earlier)
        [answer] = self._decode(prompt, several=False)
        logits = tidied(answer.logits, places[is_inside], places[~is_inside], is_boxed=corners is not None)
        if told[-1].is_inside and _area(np.minimum(logits, earlier)) < _LEAST_KEPT * _area(earlier):
            logits = np.maximum(logits, earlier)
        if _has_spilled(logits, earlier, answer.score):
            modest = self._with(earlier, told[-1], told) if told[-1].is_inside else np.minimum(earlier, logits)
            logits = modest if _has_spilled(logits, modest, answer.score) else logits
        for click in told:
            if click.is_inside and not click.is_near(logits):
                logits = self._with(logits, click, told)
        return logits

    def _with(self, logits: np.ndarray, click: _Click, told: tuple[_Click, ...]) -> np.ndarray:
        """Add the click's likeliest object that lies apart. If all touch, the click is on a small part."""
        outside = [each for each in told if not each.is_inside]
        allowed = [own for own in self._alternatives(click[:2]) if all(each.margin(own) >= 0 for each in outside)]
        near = ndimage.maximum_filter(logits > 0, 3)
        others = [own for own in allowed if (own[near] <= 0).all()] or sorted(allowed, key=_area)
        return np.maximum(logits, others[0]) if others else logits
