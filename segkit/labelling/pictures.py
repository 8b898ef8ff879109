"""The pictures that the page shows. How they are shown never reaches a model or a table."""

import io
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from segkit.composites import in_own_range, shown
from segkit.io.rasters.opening import open_raster
from segkit.io.rasters.raster import Raster
from segkit.io.resampling import eight_bit
from segkit.io.windows import Window
from segkit.regions.splitting import outlines

_CROP_SIDE, _LARGEST_CROP = 192, 4096
_POINT_REACH = 70
_OUTLINE = (255, 235, 0)


class Look(NamedTuple):
    band: int = 0  # from 1, or 0 for all
    brightness: float = 0  # each step halves the gamma, which lifts what is dim and clips nothing
    contrast: float = 0  # each step doubles the differences from the median, which is mostly the background

    def of(self, raster: Raster, pixels: int | None = None) -> np.ndarray:
        """uint8 RGB, with about so many `pixels` at most. Deep images are adjusted before they lose any bits."""
        raster = in_own_range(raster.choosing(bands=[self.band] if self.band else None))
        picture = shown(raster.overview(pixels) if pixels else raster)
        if not (self.brightness or self.contrast):
            return eight_bit(picture)
        white = np.iinfo(picture.dtype).max
        levels, median = np.arange(white + 1) / white, np.median(picture[::4, ::4]) / white
        spread = (median + (levels - median) * 2**self.contrast).clip(0, 1)
        return np.rint(255 * spread ** (2**-self.brightness)).astype(np.uint8)[picture]


def channels_of(raster: Raster) -> dict[int, str]:
    """Those that can be shown alone, by band."""
    bands = raster.measured_bands
    return {band: raster.channel_names[band - 1] or f"Band {band}" for band in bands} if len(bands) > 1 else {}


def as_jpeg(picture: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "JPEG", quality=85, subsampling=0)
    return file.getvalue()


def object_picture(raster: Raster, look: Look, labels: Path, label: int, box: Window) -> np.ndarray:
    """An object in its surroundings, outlined as it is in a file of results. Of a huge one, only a corner."""
    window = box.grown(max(box.shape) // 3 + 6, raster.shape)
    window = window.overlap(Window(0, 0, _LARGEST_CROP, _LARGEST_CROP).moved(window.top, window.left))
    is_inside = open_raster(labels, georeference=False).stored(window).values.reshape(window.shape) == label
    size = [max(1, round(side * _CROP_SIDE / max(window.shape))) for side in window.shape[::-1]]
    picture, is_inside = (
        np.array(Image.fromarray(each).resize(size, Image.Resampling.NEAREST))
        for each in (look.of(raster.part(window)), is_inside)
    )
    picture[outlines(is_inside)] = _OUTLINE
    return picture


def around_point(raster: Raster, look: Look, row: int, column: int) -> np.ndarray:
    """A square with this pixel in its middle. It is black beyond the image."""
    square = Window(-_POINT_REACH, -_POINT_REACH, _POINT_REACH + 1, _POINT_REACH + 1).moved(row, column)
    picture, window = np.zeros((*square.shape, 3), np.uint8), square.overlap(Window.whole(raster.shape))
    picture[window.inside(square)] = look.of(raster.part(window))
    return picture
