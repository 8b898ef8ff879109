"""From whatever a caller passes as an image to the three channels that kernels take."""

from typing import Any, NamedTuple

import numpy as np

from segkit.io.arrays import on_colour_scale, within_mask
from segkit.io.pixels import compact_copy
from segkit.io.rasters.opening import as_raster
from segkit.io.rasters.raster import Raster
from segkit.io.windows import Window
from segkit.metrics import Luv, Metric
from segkit.metrics.band_map import BandMap, fit_band_map, needs_band_map


class Origin(NamedTuple):
    """What a result remembers of an image that its own 8-bit RGB pixels do not tell."""

    raster: Raster  # in memory
    variance_kept: float | None
    is_plain_picture: bool = False  # as any viewer shows it, though perhaps grey, deep or with a pixel size


class Composite(NamedTuple):
    """A raster as a distance sees it. Every window goes through the same range and the same map."""

    raster: Raster
    metric: Metric  # between the pixels that `read` gives
    band_map: BandMap | None

    def read(self, window: Window | None = None) -> tuple[np.ndarray, np.ndarray]:
        """A copy of the (H, W, 3) pixels, and which are valid."""
        pixels = self.raster.pixels(window)
        picture = self.band_map.picture(pixels.values) if self.band_map else compact_copy(pixels.values)
        return picture, pixels.valid

    @property
    def variance_kept(self) -> float | None:
        return self.band_map.variance_kept if self.band_map else None

    @property
    def is_plain_picture(self) -> bool:
        return not self.band_map and self.raster.placement.is_plain and self.raster.colouring.is_as_shown

    def origin(self) -> Origin | None:
        header, is_plain = self.raster.reader.header, self.is_plain_picture
        is_rgb = header.values.dtype == np.uint8 and len(self.raster.measured_bands) == 3
        if is_plain and not self.raster.pixel_size and (is_rgb or header.palette is not None or header.is_cmyk):
            return None
        return Origin(self.raster.detached(), self.variance_kept, is_plain)


def composite_under(raster: Raster, metric: Metric) -> Composite:
    if not needs_band_map(metric, raster.n_bands):
        return Composite(raster, metric, None)
    band_map = fit_band_map(metric, on_colour_scale(raster.sample()))
    return Composite(raster, band_map.metric, band_map)


def in_own_range(raster: Raster) -> Raster:
    """From its lowest value to its highest, unless it has 8 bits or its range was chosen."""
    colouring, header = raster.colouring, raster.reader.header
    is_picture = header.values.dtype in (np.uint8, bool) or header.palette is not None
    if is_picture or colouring.choices.value_range or colouring.choices.bit_depth or not colouring.sample.size:
        return raster
    low, high = float(colouring.sample.min()), float(colouring.sample.max())
    return raster.choosing(value_range=(low, high if high > low else low + 1 + abs(low)))


def shown(image: Any) -> np.ndarray:
    """(H, W, 3) pixels to draw. Other bands come in the false colours of their principal components."""
    return composite_under(as_raster(image).loaded(), Luv()).read()[0]


class Prepared(NamedTuple):
    pixels: np.ndarray
    valid: np.ndarray
    metric: Metric
    origin: Origin | None


def prepare(raster: Raster, metric: Metric, mask: Any) -> Prepared:
    composite = composite_under(raster.as_trained(metric).loaded(), metric)
    pixels, valid = composite.read()
    return Prepared(pixels, within_mask(valid, mask), composite.metric, composite.origin())
