"""The pixel size that a microscope's, a slide's or a map's file states."""

import codecs
import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from segkit.io.decoders import tiff
from segkit.io.decoders.tiff_frames import SLIDE_KINDS, main_series
from segkit.io.pixel_size import PixelSize, made_size
from segkit.io.rasters.gdal_files import file_start
from segkit.io.rasters.placement import Placement

_TIFF_CENTIMETRES = 3


def _in_ome(file: Any, shape: tuple[int, int]) -> PixelSize:
    from tifffile import xml2dict

    images = xml2dict(file.ome_metadata)["OME"]["Image"]
    described = [each["Pixels"] for each in (images if isinstance(images, list) else [images])]
    [pixels, *_] = (each for each in described if (each["SizeY"], each["SizeX"]) == shape)
    width, height = (
        made_size(size, size, pixels.get(f"PhysicalSize{axis}Unit", "um")).in_micrometres().width
        for axis, size in (("X", pixels["PhysicalSizeX"]), ("Y", pixels.get("PhysicalSizeY", pixels["PhysicalSizeX"])))
    )
    return PixelSize(width, height, "um")


def _in_tiff(file: Any, shape: tuple[int, int]) -> PixelSize | None:
    """Any other TIFF's resolution is for printing."""
    page = main_series(file)[0].keyframe
    if file.is_ome:
        return _in_ome(file, shape)
    if file.is_svs:
        microns = re.split(r"\|\s*MPP\s*=", page.description)[1].partition("|")[0]
        return made_size(microns, microns, "um")
    across, down = page.resolution
    if file.is_imagej:
        unit = codecs.decode(file.imagej_metadata["unit"].encode("raw_unicode_escape"), "raw_unicode_escape")
        return None if unit.startswith("inch") else made_size(1 / across, 1 / down, unit).in_micrometres()
    if set(file.flags) & set(SLIDE_KINDS) and page.resolutionunit == _TIFF_CENTIMETRES:
        return made_size(1 / across, 1 / down, "cm").in_micrometres()
    return None


def size_in_file(path: Path, shape: tuple[int, int]) -> PixelSize | None:
    """Of the full-size image, which has this shape."""
    if tiff.recognises(file_start(path)):
        # The file then states no size, or one in units such as "pixel".
        with suppress(LookupError, ValueError, ZeroDivisionError), tiff.open_file(path) as file:
            return _in_tiff(file, shape)
    return None


def size_on_map(placement: Placement) -> PixelSize | None:
    """In metres. Degrees have no one length."""
    from rasterio.crs import CRS

    crs, (a, b, _, d, e, _) = CRS.from_wkt(placement.crs), placement.transform
    if not crs.is_projected:
        return None
    metres = crs.linear_units_factor[1]
    return PixelSize(math.hypot(a, d) * metres, math.hypot(b, e) * metres, "m")
