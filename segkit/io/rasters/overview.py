"""A smaller copy of a raster, made a block at a time."""

import math

import numpy as np
from PIL.Image import Resampling

from segkit._support.progress import report
from segkit._support.threads import thread_map
from segkit.io.rasters.colouring import Colouring
from segkit.io.readers.reader import Reader
from segkit.io.resampling import resampled
from segkit.io.windows import Window

_BLOCK = 1024


def reduced(
    reader: Reader, colouring: Colouring, window: Window, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """The window's pixels at this shape, as uint16, and which are valid. Hidden pixels stay out of the means."""
    shrink = window.shape[1] / shape[1]
    level = [each for each in reader.levels() if reader.shape[1] / each.shape[1] <= max(shrink, 1)][-1]
    zoom = np.divide(level.shape, reader.shape)
    corner, step = zoom * (window.top, window.left), zoom * window.shape / shape
    values, valid = np.zeros((*shape, colouring.n_bands), np.uint16), np.zeros(shape, bool)

    def fill(part: Window) -> None:
        top, left = corner + step * (part.top, part.left)
        bottom, right = np.minimum(corner + step * (part.bottom, part.right), level.shape)
        source = Window(int(top), int(left), math.ceil(bottom), math.ceil(right))
        box = top - source.top, left - source.left, bottom - source.top, right - source.left
        pixels = colouring.pixels(level.read(source))
        shown, gain = pixels.valid, 65535 / np.iinfo(pixels.values.dtype).max
        share = resampled(shown.astype(np.float32), part.shape, Resampling.BOX, box)
        valid[part.slices] = share > 0
        for band in range(colouring.n_bands):
            plane = (pixels.values[..., band] * shown).astype(np.float32)
            means = resampled(plane, part.shape, Resampling.BOX, box) / np.maximum(share, 1e-9)
            values[(*part.slices, band)] = np.rint(means * gain).clip(0, 65535)

    side = max(1, int(_BLOCK / step.max()))
    rows = Window.whole(shape).divided(side, shape[1])
    fill(rows[0].divided(1, 1)[0])  # settles the range before the threads start
    for done, row in enumerate(rows):
        report("Making the overview", done, len(rows))
        thread_map(fill, row.divided(side, side))
    report("Making the overview", len(rows), len(rows))
    return values, valid
