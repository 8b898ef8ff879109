"""What the network has seen of an image: all of it, or a window from closer by."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from segkit._support.progress import checkpoint
from segkit.features.sam import Prompt, Sam
from segkit.io.windows import Window
from segkit.methods.clicks.borders import Outline, bounds, fitted
from segkit.methods.clicks.choosing import cells_at, ranked, tidied

_NO_POINTS = np.empty((0, 2))
_MOST_POINTS = 12  # of each kind in one prompt. The network was trained on few.
_APART = 4  # cells. A click that the answer misses by more is on another object.
_REMEMBERED = 16  # first clicks and boxes

_LEAST_ZOOM, _LEAST_SIDE = 3, 200  # of a closer look that is worth its time; the second in pixels


class Clicks(NamedTuple):
    """About one object. Points are (n, 2) rows and columns."""

    inside: np.ndarray
    outside: np.ndarray
    box: Window | None


def closer_window(outline: Outline, clicks: Clicks, shape: tuple[int, ...]) -> Window | None:
    """A square at least twice as wide as the object, if that is small.

    Its sizes and places are few, so that further clicks mostly get the same one, which the network remembers.
    """
    corners = [clicks.inside, clicks.inside + 1]
    if clicks.box:
        corners.append(np.reshape(clicks.box, (2, 2)))
    elif (outline.logits > 0).any():
        corners.append(np.reshape(bounds(outline.logits > 0).moved(*outline.window[:2]), (2, 2)))
    first, last = np.vstack(corners).min(axis=0), np.vstack(corners).max(axis=0)
    side, least = max(shape) // _LEAST_ZOOM, max(2 * (last - first).max(), _LEAST_SIDE)
    if side < least:
        return None
    while side // 2 >= least:
        side //= 2
    top, left = (np.rint((first + last - side) / 2 / (side // 4)) * (side // 4)).astype(int).tolist()
    top, left = (max(min(start, length - side), 0) for start, length in zip((top, left), shape, strict=True))
    return Window(top, left, top + side, left + side).overlap(Window.whole(shape))


def _alternatives(sam: Sam, embedding: Any, *places: tuple[float, ...]) -> list[np.ndarray]:
    """For the place of one click, or for two corners of a box."""
    points, corners = (np.array(places), None) if len(places) == 1 else (_NO_POINTS, np.array(places))
    prompt = Prompt(points, np.ones(len(points), bool), corners)
    best, *others = ranked(sam.decode(embedding, prompt, several=True), prompt)
    if corners is not None:  # a box leaves little doubt, so the network's single answer counts as much
        [single] = sam.decode(embedding, prompt, several=False)
        best = tidied((best + single.logits) / 2, _NO_POINTS, _NO_POINTS, is_boxed=True)
    return [best, *others]


def _with_another(logits: np.ndarray, alternatives: list[np.ndarray], outside: np.ndarray) -> np.ndarray:
    """Add the likeliest alternative that lies apart. If all touch the object, the click is on a small part of it."""
    allowed = [each for each in alternatives if (each[cells_at(outside, each)] <= 0).all()]
    near = ndimage.maximum_filter(logits > 0, 3)
    apart = [each for each in allowed if (each[near] <= 0).all()]
    others = apart or sorted(allowed, key=lambda each: np.count_nonzero(each > 0))
    return np.maximum(logits, others[0]) if others else logits


class View:
    def __init__(self, sam: Sam, pixels: np.ndarray, window: Window) -> None:
        self.window, self._sam, self._pixels = window, sam, pixels[window.slices]
        self._embedding = sam.embed(self._pixels)
        # Each further click starts from the answer to the first.
        self._alternatives = lru_cache(_REMEMBERED)(partial(_alternatives, sam, self._embedding))

    def _places(self, points: np.ndarray) -> np.ndarray:
        """From 0 to 1 across the window, for the points that it holds."""
        places = (points + 0.5 - self.window[:2]) / self.window.shape
        return places[((places > 0) & (places < 1)).all(axis=1)]

    def _answers(self, clicks: Clicks, start: int) -> list[np.ndarray]:
        """Logits: the alternatives for one click or a box, or else the one at `start` as the other clicks change it."""
        checkpoint()
        inside, outside, corners = self._places(clicks.inside), self._places(clicks.outside), None
        if clicks.box:
            corners = (np.reshape(clicks.box, (2, 2)) - self.window[:2]) / self.window.shape
        first, later = (inside[:1], inside[1:]) if corners is None else (corners, inside)
        alternatives = self._alternatives(*map(tuple, first))
        if not len(later) and not len(outside):
            return alternatives
        earlier = alternatives[min(start, len(alternatives) - 1)]
        if not len(later) and (earlier[cells_at(outside, earlier)] <= 0).all():
            return [earlier]
        return [self._corrected(earlier, inside, outside, corners)]

    def _corrected(
        self, earlier: np.ndarray, inside: np.ndarray, outside: np.ndarray, corners: np.ndarray | None
    ) -> np.ndarray:
        # Of many points outside, those that the earlier answer covers matter most, and then the nearest.
        gaps = np.linalg.norm(outside - (inside[0] if corners is None else corners.mean(axis=0)), axis=1)
        gaps[earlier[cells_at(outside, earlier)] > 0] = 0
        told = inside[:_MOST_POINTS], outside[np.sort(np.argsort(gaps)[:_MOST_POINTS])]
        prompt = Prompt(np.vstack(told), np.repeat([True, False], [*map(len, told)]), corners, earlier)
        [answer] = self._sam.decode(self._embedding, prompt, several=False)
        logits = tidied(answer.logits, inside, outside, is_boxed=corners is not None)
        for place in inside:  # The network outlines one object, but the clicks may be on several.
            checkpoint()
            row, column = map(int, cells_at(place, logits))
            if logits[Window(row, column, row + 1, column + 1).grown(_APART, logits.shape).slices].max() <= 0:
                logits = _with_another(logits, self._alternatives(tuple(place)), outside)
        return logits

    def outlines(self, clicks: Clicks, start: int) -> Iterator[Outline]:
        for logits in self._answers(clicks, start):
            yield fitted(logits, self._pixels).moved(*self.window[:2]).within(clicks.box or self.window)
