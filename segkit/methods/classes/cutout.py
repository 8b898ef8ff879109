"""The part of an image that is being classified, and the same part of the smaller copy in which regions are found."""

import math
from typing import NamedTuple

import numpy as np

from segkit.io.resampling import shrunk
from segkit.io.windows import Window
from segkit.methods.classes.magnification import UNCHANGED, Magnification
from segkit.methods.classes.pretrained import Framing


class Cutout(NamedTuple):
    """With the whole image's sizes, light and brightness, a tile is classified as it would be within the whole."""

    shape: tuple[int, ...]  # of the whole image
    small_shape: tuple[int, ...]  # of its copy
    small: Window  # in the copy
    brightness: float | None = None  # what log brightness is measured from; None is this part's own mean
    correction: np.ndarray | None = None  # to the training's light
    magnification: Magnification = UNCHANGED  # to the training's pixel size. The copy's size allows for it.
    framing: Framing | None = None  # for a pretrained counting network

    @classmethod
    def whole(cls, shape: tuple[int, ...], small_shape: tuple[int, ...], brightness: float | None = None) -> "Cutout":
        return cls(shape, small_shape, Window.whole(small_shape), brightness)

    def _box(self) -> list[float]:
        """Top, left, bottom and right in the image, which need not be whole numbers."""
        sizes = zip(self.small, 2 * self.shape, 2 * self.small_shape, strict=True)
        return [side * many / few for side, many, few in sizes]

    @property
    def window(self) -> Window:
        """In the image."""
        top, left, bottom, right = self._box()
        return Window(int(top), int(left), math.ceil(bottom), math.ceil(right))

    def shrunk(self, pixels: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From the `window` of the image to the `small` window of the copy."""
        if self.shape == self.small_shape:
            return pixels, valid
        window, (top, left, bottom, right) = self.window, self._box()
        box = top - window.top, left - window.left, bottom - window.top, right - window.left
        for axis, span in enumerate(self.small.slices):
            starts = np.arange(span.start, span.stop) * self.shape[axis] // self.small_shape[axis]
            valid = np.logical_or.reduceat(valid, starts - starts[0], axis=axis)
        return shrunk(pixels, self.small.shape, box), valid

    def enlarged(self, values: np.ndarray) -> np.ndarray:
        """From the `small` window of the copy to the `window` of the image: each pixel's value in the copy."""
        if self.shape == self.small_shape:
            return values
        for axis, indices in enumerate(self.window.nearest_in(self.shape, self.small_shape)):
            values = values.take(indices - self.small[axis], axis=axis, mode="clip")
        return values

    def in_copy(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the centres of these pixels of the `window` lie in the `small` one."""
        down, across = np.divide(self.small_shape, self.shape)
        window, small = self.window, self.small
        return (rows + window.top + 0.5) * down - small.top, (columns + window.left + 0.5) * across - small.left
