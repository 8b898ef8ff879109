"""What the network has seen of an image: all of it, or a window from closer by."""

from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from segkit._support.progress import checkpoint
from segkit.features.sam import Prompt, Sam
from segkit.io.windows import Window
from segkit.methods.clicks.borders import Outline, bounds, fitted
from segkit.methods.clicks.choosing import cells_at, ranked, tidied

_NO_POINTS = np.empty((0, 2))
_MOST_POINTS = 12  # of each kind in one prompt. The network was trained on few.
_APART = 4  # cells. A click that the answer misses by more is on another object.
_REMEMBERED = 16  # first clicks and boxes


class Clicks(NamedTuple):
    """About one object. Points are (n, 2) rows and columns."""

    inside: np.ndarray
    outside: np.ndarray
    box: Window | None


def _alternatives(sam: Sam, embedding: Any, *places: tuple[float, ...]) -> list[np.ndarray]:
    """For the place of one click, or for two corners of a box."""
    points, corners = (np.array(places), None) if len(places) == 1 else (_NO_POINTS, np.array(places))
    return ranked(sam.decode(embedding, Prompt(points, np.ones(len(points), bool), corners), several=True), points)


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

    def answers(self, clicks: Clicks, start: int = 0) -> list[np.ndarray]:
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
                own = self._alternatives(tuple(place))
                allowed = [each for each in own if (each[cells_at(outside, each)] <= 0).all()]
                logits = np.maximum(logits, allowed[0]) if allowed else logits
        return logits

    def extent(self, logits: np.ndarray) -> Window | None:
        """The image's window that holds the object, if there is one."""
        if logits.max() <= 0:
            return None
        corners = np.reshape(bounds(logits > 0), (2, 2)) / logits.shape * self.window.shape + self.window[:2]
        return Window(*np.floor(corners[0]).astype(int).tolist(), *np.ceil(corners[1]).astype(int).tolist())

    def outline(self, logits: np.ndarray) -> Outline:
        found = fitted(logits, self._pixels)
        return found._replace(window=found.window.moved(*self.window[:2]))
