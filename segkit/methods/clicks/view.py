"""What the network has seen of an image: all of it, or a window from closer by."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from segkit.features.sam import Sam
from segkit.io.windows import Window
from segkit.methods.clicks.borders import Outline, bounds, fitted
from segkit.methods.clicks.correcting import Corrector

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


class View:
    def __init__(self, sam: Sam, pixels: np.ndarray, window: Window) -> None:
        self.window, self._pixels = window, pixels[window.slices]
        self._corrector = Corrector(partial(sam.decode, sam.embed(self._pixels)))

    def _places(self, points: np.ndarray) -> np.ndarray:
        """From 0 to 1 across the window, for the points that it holds."""
        places = (points + 0.5 - self.window[:2]) / self.window.shape
        return places[((places > 0) & (places < 1)).all(axis=1)]

    def outlines(self, clicks: Clicks, start: int) -> Iterator[Outline]:
        corners = (np.reshape(clicks.box, (2, 2)) - self.window[:2]) / self.window.shape if clicks.box else None
        inside, outside = self._places(clicks.inside), self._places(clicks.outside)
        for logits in self._corrector.answers(inside, outside, corners, start):
            yield fitted(logits, self._pixels).moved(*self.window[:2]).within(clicks.box or self.window)
