"""An image as a counting network sees it: stretched, with most of it dark, and zoomed to a usual size of object."""

import math
from typing import NamedTuple

import numpy as np
from PIL.Image import Resampling

from segkit.io.arrays import on_colour_scale
from segkit.io.resampling import Box, resampled
from segkit.io.windows import Read, Window
from segkit.methods.counting.graph import STRIDE
from segkit.regions.nearest import filled_from_nearest

_PERCENTILES = (0.5, 99.8)
_LIMITS = (-0.5, 2.0)  # of the stretched values, as in training
_RESAMPLING_MARGIN = 3  # in the coarser of the two images' pixels


class Stretch(NamedTuple):
    """The values, on the 0-255 scale, that become 0 and 1. For a bright ground the first is the higher."""

    ground: float
    peak: float

    @classmethod
    def of(cls, colours: np.ndarray, is_packed: bool = False) -> "Stretch":
        """From (n, 3) colours all over an image. Its negative is stretched to the very same picture.

        Most of it is taken for ground, unless it `is_packed` with objects.
        """
        if not len(colours):
            return cls(0, 255)
        grey = colours.sum(axis=1, dtype=float)
        sign = 1 if (np.median(grey) <= grey.mean()) != is_packed else -1
        low, high = np.percentile(sign * colours, _PERCENTILES)
        if high == low:  # a few objects on a ground without noise, or none
            high = max((sign * colours).max(), low + 1)
        return cls(float(sign * low), float(sign * high))

    def applied(self, colours: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """Of float32 on the 0-255 scale."""
        stretched: np.ndarray = np.subtract(colours, np.float32(self.ground), out=out)
        stretched /= np.float32(self.peak - self.ground)
        return stretched.clip(*_LIMITS, out=stretched)


def _box_in(window: Window, shape: tuple[int, ...], other_shape: tuple[int, ...]) -> np.ndarray:
    """Where a window of one image lies in a copy of another size."""
    return np.multiply(window, 2 * other_shape) / (2 * shape)


def _around(box: np.ndarray, margin: int, shape: tuple[int, ...]) -> Window:
    top, left, bottom, right = box
    return Window(int(top), int(left), math.ceil(bottom), math.ceil(right)).grown(margin, shape)


def _within(box: np.ndarray, window: Window) -> Box:
    top, left, bottom, right = (box - 2 * window[:2]).tolist()
    return top, left, bottom, right


class View(NamedTuple):
    """A *part* is a window of the zoomed image. Its pixels are the same whichever part they are read in."""

    shape: tuple[int, int]  # of the image
    zoomed_shape: tuple[int, int]
    stretch: Stretch

    @property
    def zoom(self) -> float:
        return (math.prod(self.zoomed_shape) / math.prod(self.shape)) ** 0.5

    def part_around(self, window: Window, margin: int = 0) -> Window:
        """It starts on the network's stride, so that the network treats it as it does the whole."""
        part = _around(_box_in(window, self.shape, self.zoomed_shape), margin, self.zoomed_shape)
        return part._replace(top=part.top // STRIDE * STRIDE, left=part.left // STRIDE * STRIDE)

    def planes(self, read: Read, part: Window) -> tuple[np.ndarray, np.ndarray]:
        """The network's (3, H, W) input, and where it is valid."""
        is_zoomed, box = self.shape != self.zoomed_shape, _box_in(part, self.zoomed_shape, self.shape)
        window = _around(box, is_zoomed * math.ceil(_RESAMPLING_MARGIN / min(self.zoom, 1)), self.shape)
        pixels, valid = read(window)
        planes = (on_colour_scale(plane) for plane in np.moveaxis(filled_from_nearest(pixels, valid), 2, 0))
        if is_zoomed:
            planes = (resampled(plane, part.shape, Resampling.BICUBIC, _within(box, window)) for plane in planes)
            rows, columns = part.nearest_in(self.zoomed_shape, self.shape)
            valid = valid.take(columns - window.left, axis=1).take(rows - window.top, axis=0)
        stretched = np.empty((3, *part.shape), np.float32)
        for plane, out in zip(planes, stretched, strict=True):
            self.stretch.applied(plane, out)
        return stretched, valid

    def unzoomed(self, plane: np.ndarray, part: Window, window: Window) -> np.ndarray:
        """A float32 plane of a part, on the pixels of a window that the part covers."""
        if self.shape == self.zoomed_shape:
            return plane[window.inside(part)]
        box = _box_in(window, self.shape, self.zoomed_shape)
        return resampled(plane, window.shape, Resampling.BILINEAR, _within(box, part))

    def unzoomed_labels(self, labels: np.ndarray, part: Window, window: Window) -> np.ndarray:
        """Likewise for labels: each pixel takes the one under its centre."""
        rows, columns = window.nearest_in(self.shape, self.zoomed_shape)
        return labels.take(rows - part.top, axis=0).take(columns - part.left, axis=1)
