"""From a file, an array or a Pillow image to a `Raster`."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from segkit.defaults import MAX_PIXELS
from segkit.errors import ImageError
from segkit.io.channel_names import ChannelFile
from segkit.io.decoded import explaining
from segkit.io.rasters.bands import Bands
from segkit.io.rasters.colouring import Choices, Colouring
from segkit.io.rasters.georeferencing import placed_as_given, rioxarray_axes, rioxarray_placement
from segkit.io.rasters.named_axes import arranged_by_name, at_time_and_depth, band_names
from segkit.io.rasters.placement import Placement
from segkit.io.rasters.ranges import ValueRange
from segkit.io.rasters.raster import Raster
from segkit.io.readers.frames import Frame, open_frame
from segkit.io.readers.pillow import decoded_from_pillow
from segkit.io.readers.reader import ArrayReader, MemoryReader, Reader
from segkit.io.reading import Reading
from segkit.io.windows import Window, checked_window


def _pillow_reader(image: Any, reading: Reading) -> Reader:
    reading.check_size("the image", image.height, image.width)
    with explaining("the Pillow image"):
        decoded = decoded_from_pillow(image)
    return MemoryReader(decoded.upright() if reading.upright else decoded)


def _at_level(reader: Reader, level: int, source: object) -> Reader:
    if level == 0:
        return reader
    with explaining(source):
        levels = reader.levels()
        if level >= len(levels):
            sizes = ", ".join(f"{place} ({each.shape[1]:,} x {each.shape[0]:,})" for place, each in enumerate(levels))
            raise ImageError(f"it has no pyramid level {level}, only {sizes}")
    return levels[level]


def _listed_files(source: Any) -> list[ChannelFile]:
    """Of a list of files, or a dict of them by their channels' names. Anything else has none."""
    unnamed = (("", each) for each in source) if isinstance(source, list | tuple) else ()
    pairs = list(source.items() if isinstance(source, Mapping) else unnamed)
    are_files = all(isinstance(path, str | os.PathLike) for _, path in pairs)
    return [ChannelFile(str(name), Path(path).absolute()) for name, path in pairs] if are_files else []


def _as_one_file(files: list[ChannelFile], reading: Reading) -> tuple[Path, Reading]:
    paths = [Path(file.mark) for file in files]
    if repeated := next((path for path in paths if paths.count(path) > 1), None):
        raise ImageError(f"{repeated} is given twice, but each channel needs a file of its own")
    if len(files) > 1 and reading.channel_files:
        raise ImageError("channel_files (--channel-files) finds an image's other files, so name only one of them")
    return paths[0], replace(reading, channel_files=files) if len(files) > 1 else reading


def _open_source(source: Any, reading: Reading, channel_axis: int | None) -> tuple[object, Frame]:
    """Its name for messages, and the frame at full size."""
    if isinstance(source, Raster):
        raise ImageError("the raster is open already: open its file or array again")
    if isinstance(source, str | os.PathLike):
        return Path(source), open_frame(Path(source), reading)
    if reading.series or reading.channel_files:
        raise ImageError("series and channel_files are for files, not for arrays")
    source, stack = at_time_and_depth(source, reading.t, reading.z)
    if hasattr(source, "getbands"):
        return "the Pillow image", Frame(_pillow_reader(source, reading))
    if (array := arranged_by_name(source, channel_axis, reading.frame)) is None:
        return "the image", Frame(ArrayReader(source, channel_axis))
    reader = ArrayReader(array, 0 if array.ndim == 3 else None)
    reader.header.names = band_names(array)
    if not hasattr(source, "rio") or not (rioxarray_axes(source) or source.rio.crs):
        return "the image", Frame(reader, stack=stack)
    reader.header.nodata = None if array.rio.nodata is None else float(array.rio.nodata)
    return "the image", Frame(reader, rioxarray_placement(array) if reading.georeference else Placement(), stack=stack)


def open_with(
    source: Any, reading: Reading, *, channel_axis: int | None = None, crs: Any = None, transform: Any = None
) -> Raster:
    """`open_raster`, for options that are gathered already."""
    if files := _listed_files(source):
        source, reading = _as_one_file(files, reading)
    name, frame = _open_source(source, reading, channel_axis)
    full = frame.reader
    if reading.nodata is not None:
        full.header = replace(full.header, nodata=float(reading.nodata), band_nodata=None)
    reader = _at_level(full, reading.pyramid_level, name)
    colouring = Colouring(reader, Choices(reading.bands, reading.value_range, reading.bit_depth), name)
    placement = placed_as_given(frame.placement, crs, transform).resampled(full.shape, reader.shape)
    window = Window.whole(reader.shape)
    of_file = frame.pixel_size, frame.place_in_stack, frame.stack
    raster = Raster(reader, colouring, window, placement, full.shape, reading, *of_file)
    if reading.window is None:
        return raster
    with explaining(name):
        return raster.part(checked_window(reading.window, raster.shape))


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
    crs: Any = None,
    transform: Any = None,
    upright: bool = True,
    frame: int | None = None,
    bit_depth: int | None = None,
    max_pixels: int = MAX_PIXELS,
    pixel_size: str | None = None,
    series: int | str | None = None,
    t: int | None = None,
    z: int | str | None = None,
    z_spacing: str | None = None,
    channel_files: Any = None,
) -> Raster:
    """Open an image of any size and any number of bands. Of a TIFF or a microscope's file, only the header is read.

    Parameters
    ----------
    source : any file that `read_image` reads; a NumPy, masked, Dask, Zarr or xarray array; or a Pillow image.
        A list of files, or a dict of them by name, gives the channels of one image.
        An xarray array's axes go by their names. With rioxarray it brings its own CRS, transform and nodata.
    bands, value_range, pyramid_level, window, upright, frame, series, t, z, bit_depth : as for `read_image`.
    nodata : the value that marks pixels without a measurement, in place of the file's own.
    channel_axis : the axis of an array that holds its bands. By default the last, or a first that is clearly shorter.
    georeference : false ignores the file's place on the map, so that results are in pixel coordinates.
    crs, transform : the place on the map, in place of the source's own: any CRS that rasterio takes, and the `Affine`
        of the full-size image, or its six numbers. They need the `geo` extra.
    max_pixels : refuse a larger file, if its format can only be decoded whole.
    pixel_size : of the full-size image, such as "0.5um" or "2x3mm", in place of the file's own.
    z_spacing : from one slice to the next, such as "2um", in place of the file's own.
    channel_files : the part of each channel's file name that differs, as "w1,w2" or "DAPI=w1,GFP=w2". `source` is
        then any one of the files.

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
    reading = Reading(upright, frame, bit_depth, bands, value_range, nodata, pyramid_level, window, georeference)
    reading = replace(reading, max_pixels=max_pixels, pixel_size=pixel_size, series=series, t=t, z=z)
    reading = replace(reading, z_spacing=z_spacing, channel_files=channel_files)
    return open_with(source, reading, channel_axis=channel_axis, crs=crs, transform=transform)


def as_raster(image: Any, bands: Bands = None, value_range: ValueRange = None, max_pixels: int = MAX_PIXELS) -> Raster:
    """Of what the calls that work in memory take as an image."""
    if isinstance(image, str) or hasattr(image, "__fspath__"):
        raise ImageError(
            f"expected an image, not the path {image}: read it with segkit.read_image or segkit.open_raster"
        )
    raster = image.limited(max_pixels) if isinstance(image, Raster) else open_raster(image, max_pixels=max_pixels)
    return raster.choosing(bands, value_range)
