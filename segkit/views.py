"""From whatever a caller passes as an image to the three channels that kernels take."""

from typing import Any, NamedTuple

import numpy as np

from segkit.io.arrays import on_colour_scale, within_mask
from segkit.io.pixels import compact_copy
from segkit.io.rasters.bands import Bands
from segkit.io.rasters.opening import as_raster
from segkit.io.rasters.ranges import ValueRange
from segkit.io.rasters.raster import Raster
from segkit.io.windows import Window
from segkit.metrics import Metric
from segkit.metrics.band_map import BandMap, fit_band_map, needs_band_map


class Origin(NamedTuple):
    """What a result remembers of an image that was more than a plain picture."""

    raster: Raster  # in memory
    variance_kept: float | None


class View(NamedTuple):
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

    def origin(self) -> Origin | None:
        raster = self.raster
        is_plain = not self.band_map and raster.placement.is_plain and raster.colouring.is_as_shown
        return None if is_plain else Origin(raster.detached(), self.variance_kept)


def view_under(raster: Raster, metric: Metric) -> View:
    if not needs_band_map(metric, raster.n_bands):
        return View(raster, metric, None)
    band_map = fit_band_map(metric, on_colour_scale(raster.sample()))
    return View(raster, band_map.metric, band_map)


def opened(image: Any, info: dict[str, Any], bands: Bands, value_range: ValueRange, max_pixels: int) -> Raster:
    """In memory, and read as the user says or else as the model with this `info` was trained."""
    raster = as_raster(image, max_pixels).choosing(bands, value_range).as_trained(info.get("reading"))
    return raster.loaded(max_pixels)


class Prepared(NamedTuple):
    pixels: np.ndarray
    valid: np.ndarray
    metric: Metric
    origin: Origin | None


def prepare(image: Any, metric: Metric, mask: Any, bands: Bands, value_range: ValueRange, max_pixels: int) -> Prepared:
    view = view_under(opened(image, metric.info, bands, value_range, max_pixels), metric)
    pixels, valid = view.read()
    return Prepared(pixels, within_mask(valid, mask), view.metric, view.origin())
