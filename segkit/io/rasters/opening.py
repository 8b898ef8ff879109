"""From a file, an array or a Pillow image to a `Raster`."""

import os
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

from segkit._support import checks
from segkit.defaults import MAX_PIXELS
from segkit.errors import ImageError
from segkit.io.decoded import explaining
from segkit.io.decoders.pillow import decoded_from_pillow
from segkit.io.pixels import check_size
from segkit.io.rasters.bands import Bands, checked_bands
from segkit.io.rasters.colouring import Choices, Colouring
from segkit.io.rasters.file_readers import open_file
from segkit.io.rasters.placement import Placement, find_placement
from segkit.io.rasters.ranges import ValueRange, checked_range
from segkit.io.rasters.raster import Raster
from segkit.io.rasters.readers import ArrayReader, MemoryReader, Reader
from segkit.io.windows import Window, checked_window


def checked_choices(bands: Bands, value_range: ValueRange, bit_depth: int | None) -> Choices:
    if bit_depth is not None:
        checks.whole_number("bit_depth", bit_depth, 1, 32)
        if value_range is not None:
            raise ImageError("bit_depth and value_range exclude each other: give only one")
    return Choices(checked_bands(bands), checked_range(value_range), bit_depth)


def _pillow_reader(image: Any, upright: bool, max_pixels: int) -> Reader:
    check_size("the image", image.height, image.width, max_pixels)
    with explaining("the Pillow image"):
        decoded = decoded_from_pillow(image)
    return MemoryReader(decoded.upright() if upright else decoded)


def _at_level(reader: Reader, level: int, source: object) -> Reader:
    if checks.whole_number("pyramid_level", level, 0) == 0:
        return reader
    with explaining(source):
        levels = reader.levels()
        if level >= len(levels):
            sizes = ", ".join(f"{place} ({each.shape[1]:,} x {each.shape[0]:,})" for place, each in enumerate(levels))
            raise ImageError(f"it has no pyramid level {level}, only {sizes}")
    return levels[level]


def open_raster(
    source: Any,
    *,
    bands: Bands = None,
    value_range: ValueRange = None,
    nodata: float | None = None,
    pyramid_level: int = 0,
    window: Any = None,
    channel_axis: int | None = None,
    georeference: bool = True,
    upright: bool = True,
    frame: int | None = None,
    bit_depth: int | None = None,
    max_pixels: int = MAX_PIXELS,
) -> Raster:
    """Open an image of any size and any number of bands. Of a TIFF, only the header is read for now.

    Parameters
    ----------
    source : any file that `read_image` reads; a NumPy, masked, Dask or Zarr array; or a Pillow image.
    bands, value_range, pyramid_level, window, upright, frame, bit_depth : as for `read_image`.
    nodata : the value that marks pixels without a measurement, in place of the file's own.
    channel_axis : the axis of an array that holds its bands. By default the last, or a first that is clearly shorter.
    georeference : false ignores the file's place on the map, so that results are in pixel coordinates.
    max_pixels : refuse a larger file, if its format can only be decoded whole.

    Returns
    -------
    A `Raster`.

    Examples
    --------
    >>> scene = np.random.default_rng(0).uniform(0, 0.4, (6, 50, 80))
    >>> raster = segkit.open_raster(scene, bands=[4, 3, 2], window=(0, 0, 50, 40))
    >>> segkit.segment(raster, n_segments=3)
    <Segmentation of 40 x 50 pixels into 3 segments>
    """
    choices, placement = checked_choices(bands, value_range, bit_depth), Placement()
    checks.whole_number("max_pixels", max_pixels, 1)
    name: object
    if isinstance(source, Raster):
        raise ImageError("the raster is open already: open its file or array again")
    if isinstance(source, str | os.PathLike):
        name, full = Path(source), open_file(Path(source), frame, upright, max_pixels)
        placement = find_placement(Path(source), full.shape) if georeference else placement
    elif hasattr(source, "getbands"):
        name, full = "the Pillow image", _pillow_reader(source, upright, max_pixels)
    else:
        name, full = "the image", ArrayReader(source, channel_axis)
    reader = _at_level(full, pyramid_level, name)
    if nodata is not None:
        if not isinstance(nodata, Real):
            raise ImageError(f"nodata must be a number, not {nodata!r:.60}")
        reader.header = replace(reader.header, nodata=float(nodata))
    colouring, placement = Colouring(reader, choices, name), placement.resampled(full.shape, reader.shape)
    raster = Raster(reader, colouring, Window.whole(reader.shape), placement, full.shape)
    if window is None:
        return raster
    with explaining(name):
        return raster.part(checked_window(window, raster.shape))


def as_raster(image: Any, max_pixels: int) -> Raster:
    """Of what the calls that work in memory take as an image."""
    if isinstance(image, str) or hasattr(image, "__fspath__"):
        raise ImageError(
            f"expected an image, not the path {image}: read it with segkit.read_image or segkit.open_raster"
        )
    return image if isinstance(image, Raster) else open_raster(image, max_pixels=max_pixels)
