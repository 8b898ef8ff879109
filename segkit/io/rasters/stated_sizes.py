"""The pixel size that a microscope's or a slide's file states."""

import codecs
import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from segkit.io.decoded import ORIENTATION_TAG
from segkit.io.decoders import tiff
from segkit.io.decoders.tiff_frames import SLIDE_KINDS, find_levels, main_series
from segkit.io.pixel_size import PixelSize, made_size
from segkit.io.rasters.gdal_files import file_start

_TIFF_CENTIMETRES = 3
_QUARTER_TURNS = range(5, 9)  # the orientations that swap rows and columns
_LEAST_DOTS_PER_INCH = 72


def _micrometres(length: Any, unit: str) -> float:
    return made_size(length, length, unit).in_micrometres().width


def _ome_description(own: ElementTree.Element, path: Path) -> ElementTree.Element:
    """One file of several may only name the one that describes them all."""
    if (link := own.find("{*}BinaryOnly")) is None:
        return own
    other = path.with_name(link.attrib["MetadataFile"])
    if not tiff.recognises(file_start(other)):
        return ElementTree.parse(other).getroot()
    with tiff.open_file(other) as file:
        return ElementTree.fromstring(file.ome_metadata or "")


def _lists_page(planes: ElementTree.Element, page: Any, file_id: str | None) -> bool:
    """Whether one of OME's `TiffData` elements covers this page of this file."""
    link = planes.find("{*}UUID")
    if link is not None and not (link.text == file_id if file_id else link.get("FileName") == page.parent.filename):
        return False
    first = int(planes.get("IFD", 0))
    count = float(planes.get("PlaneCount", planes.get("NumPlanes", 1 if "IFD" in planes.attrib else math.inf)))
    return first <= page.treeindex[0] < first + count


def _size_of_ome_image(pixels: ElementTree.Element) -> PixelSize | None:
    """Where only the width is given, pixels are square."""
    with suppress(KeyError, ValueError):
        width, height = (
            _micrometres(pixels.attrib[f"PhysicalSize{axis}"], pixels.get(f"PhysicalSize{axis}Unit", "um"))
            for axis in ("XY" if "PhysicalSizeY" in pixels.attrib else "XX")
        )
        return PixelSize(width, height, "um")
    return None


def _in_ome(file: Any, page: Any, path: Path) -> PixelSize | None:
    """Of the image that lists the page. If none does, all those of its shape must agree."""
    own = ElementTree.fromstring(file.ome_metadata)
    alike = [
        pixels
        for pixels in _ome_description(own, path).iterfind("{*}Image/{*}Pixels")
        if (int(pixels.attrib["SizeY"]), int(pixels.attrib["SizeX"])) == (page.imagelength, page.imagewidth)
    ]
    listing = [
        pixels
        for pixels in alike
        if any(_lists_page(planes, page, own.get("UUID")) for planes in pixels.iterfind("{*}TiffData"))
    ]
    sizes = {_size_of_ome_image(pixels) for pixels in listing or alike}
    return sizes.pop() if len(sizes) == 1 else None


def _in_imagej(file: Any) -> PixelSize | None:
    page, facts = file.pages.first, file.imagej_metadata
    across, down = page.resolution
    x_unit, y_unit = (
        codecs.decode(str(unit).encode("raw_unicode_escape"), "raw_unicode_escape").lower()
        for unit in (facts["unit"], facts.get("yunit", facts["unit"]))
    )
    if x_unit == "inch" and across >= _LEAST_DOTS_PER_INCH and math.isclose(across, round(across), abs_tol=0.02):
        return None  # ImageJ keeps the resolution for printing of a picture that was never calibrated
    if x_unit == "um" and page.resolutionunit == _TIFF_CENTIMETRES:  # ImageJ then goes by the tag
        x_unit = y_unit = "cm"
    return PixelSize(_micrometres(1 / across, x_unit), _micrometres(1 / down, y_unit), "um")


def _in_slide(file: Any, page: Any) -> PixelSize | None:
    """A frame may be one of the pyramid's levels, or a photograph of the slide, whose scale is unknown."""
    series = main_series(file)[0]
    full = series.keyframe
    if all(page.shape != level.keyframe.shape for level in series.levels):
        return None
    if file.is_svs:
        microns = re.split(r"\|\s*MPP\s*=", full.description)[1].partition("|")[0]
        width = height = _micrometres(microns.replace(",", "."), "um")  # some scanners write a decimal comma
    elif full.resolutionunit == _TIFF_CENTIMETRES:
        width, height = (_micrometres(1 / count, "cm") for count in full.resolution)
    else:
        return None
    return PixelSize(width * (full.imagewidth / page.imagewidth), height * (full.imagelength / page.imagelength), "um")


def _in_tiff(file: Any, page: Any, path: Path) -> PixelSize | None:
    """Any other TIFF's resolution is for printing."""
    if file.is_ome:
        return _in_ome(file, page, path)
    if file.is_imagej:
        return _in_imagej(file)
    return _in_slide(file, page) if set(file.flags) & set(SLIDE_KINDS) else None


def size_in_file(path: Path, frame: int | None, upright: bool) -> PixelSize | None:
    """Of this frame at full size, as it is stored or turned `upright`."""
    if not tiff.recognises(file_start(path)):
        return None
    # The file then states no size, or one in units such as "pixel".
    unstated = LookupError, ValueError, ZeroDivisionError, FileNotFoundError, ElementTree.ParseError
    with suppress(*unstated), tiff.open_file(path) as file:
        page = find_levels(file, frame)[0].page
        size = _in_tiff(file, page, path)
        is_turned = upright and page.tags.valueof(ORIENTATION_TAG) in _QUARTER_TURNS
        return PixelSize(size.height, size.width, size.unit) if size and is_turned else size
    return None
