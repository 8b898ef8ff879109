"""What a microscope's or a slide's TIFF states of its pixels."""

import codecs
import math
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from segkit.io.pixel_size import PixelSize, micrometres
from segkit.io.readers.tiff_frames import SLIDE_KINDS, main_series

_TIFF_CENTIMETRES = 3
_LEAST_DOTS_PER_INCH = 72
_OME_DEPTH = re.compile(r"""\bSignificantBits=["'](\d\d?)["']""")
# The file then states no size, or one in units such as "pixel".
_UNSTATED = LookupError, ValueError, ZeroDivisionError, FileNotFoundError, ElementTree.ParseError


def _ome_in(path: Path) -> ElementTree.Element:
    import tifffile

    with suppress(ElementTree.ParseError):  # it is then a TIFF
        return ElementTree.parse(path).getroot()
    return ElementTree.fromstring(tifffile.tiffcomment(path) or "")


def _size_of_ome_image(pixels: ElementTree.Element) -> PixelSize | None:
    """Where only the width is given, pixels are square."""
    with suppress(KeyError, ValueError):
        width, height = (
            micrometres(pixels.attrib[f"PhysicalSize{axis}"], pixels.get(f"PhysicalSize{axis}Unit", "um"))
            for axis in ("XY" if "PhysicalSizeY" in pixels.attrib else "XX")
        )
        return PixelSize(width, height, "um")
    return None


class Stated(NamedTuple):
    """Of one series."""

    pixel_size: PixelSize | None = None
    z_spacing: float | None = None
    channel_names: tuple[str, ...] = ()
    name: str = ""


def stated_in(image: ElementTree.Element, pixels: ElementTree.Element) -> Stated:
    spacing = None
    with suppress(KeyError, ValueError):
        spacing = micrometres(pixels.attrib["PhysicalSizeZ"], pixels.get("PhysicalSizeZUnit", "um"))
    names = tuple(channel.get("Name") or channel.get("Fluor", "") for channel in pixels.iterfind("{*}Channel"))
    return Stated(_size_of_ome_image(pixels), spacing, names, image.get("Name", ""))


class Ome:
    """What a file's OME-XML says, if it has any."""

    def __init__(self, file: Any, path: Path) -> None:
        text = file.ome_metadata or ""
        self.depth = max(map(int, _OME_DEPTH.findall(text)), default=0)
        self.is_spread = False  # whether an image that has planes here has others in other files
        self.described_in: Path | None = None  # one file of several may only name the one that describes them all
        self.own_images: list[tuple[ElementTree.Element, ElementTree.Element]] = []  # each `Image` and its `Pixels`
        self._images: dict[tuple[int, int, int | None], set[Stated]] = defaultdict(set)  # by shape and page
        with suppress(*_UNSTATED):
            described = ElementTree.fromstring(text)
            self._name, self._id = file.filename, described.get("UUID")
            if (link := described.find("{*}BinaryOnly")) is not None:
                self.described_in = path.with_name(link.attrib["MetadataFile"])
                described = _ome_in(self.described_in)
            for image in described.iterfind("{*}Image"):
                for pixels in image.iterfind("{*}Pixels"):
                    self._add_image(image, pixels, len(file.pages))

    def is_here(self, planes: ElementTree.Element) -> bool:
        """Of one of OME's `TiffData` elements."""
        link = planes.find("{*}UUID")
        return link is None or (link.text == self._id if self._id else link.get("FileName") == self._name)

    @staticmethod
    def listed_pages(planes: ElementTree.Element, most: int) -> range:
        first = int(planes.get("IFD", 0))
        count = int(planes.get("PlaneCount", planes.get("NumPlanes", 1 if "IFD" in planes.attrib else most)))
        return range(first, first + min(count, most))

    def _add_image(self, image: ElementTree.Element, pixels: ElementTree.Element, n_pages: int) -> None:
        listed = pixels.findall("{*}TiffData")
        if here := list(filter(self.is_here, listed)):
            self.own_images.append((image, pixels))
            self.is_spread |= len(here) < len(listed)
        height, width, stated = int(pixels.attrib["SizeY"]), int(pixels.attrib["SizeX"]), stated_in(image, pixels)
        for page in (None, *(page for planes in here for page in self.listed_pages(planes, n_pages))):
            self._images[height, width, page].add(stated)

    def stated(self, page: Any) -> Stated:
        """Of the image that lists the page. If none does, it is what all those of its shape agree on."""
        shape = page.imagelength, page.imagewidth
        images = self._images.get((*shape, page.treeindex[0])) or self._images.get((*shape, None), {Stated()})
        by_field = zip(Stated._fields, zip(*images, strict=True), strict=True)
        return Stated(**{field: values[0] for field, values in by_field if len(set(values)) == 1})


def _imagej_unit(facts: dict[str, Any], axis: str) -> str:
    unit = str(facts.get(f"{axis}unit", facts["unit"]))
    return codecs.decode(unit.encode("raw_unicode_escape"), "raw_unicode_escape").lower()


def _imagej_spacing(facts: dict[str, Any]) -> float | None:
    """ImageJ leaves out a spacing of 1. tifffile, which calls itself ImageJ 1.11a, leaves out an unknown one."""
    with suppress(*_UNSTATED):
        spacing = facts["spacing"] if facts.get("ImageJ") == "1.11a" else facts.get("spacing", 1)
        return micrometres(abs(float(spacing)), _imagej_unit(facts, "z"))
    return None


def _imagej_channels(facts: dict[str, Any]) -> tuple[str, ...]:
    """Each page has a label. They name the channels if every frame repeats them, unless they only count."""
    labels, count = facts.get("Labels", []), facts.get("channels", 1)
    names = labels[:count]
    are_names = count > 1 and labels == names * (len(labels) // count) and len(set(names)) == count
    return tuple(name.partition("\n")[0] for name in names) if are_names and not names[0].startswith("c:") else ()


def _in_imagej(file: Any) -> PixelSize | None:
    page, facts = file.pages.first, file.imagej_metadata
    across, down = page.resolution
    x_unit, y_unit = (_imagej_unit(facts, axis) for axis in "xy")
    if x_unit == "inch" and across >= _LEAST_DOTS_PER_INCH and math.isclose(across, round(across), abs_tol=0.02):
        return None  # ImageJ keeps the resolution for printing of a picture that was never calibrated
    if x_unit == "um" and page.resolutionunit == _TIFF_CENTIMETRES:  # ImageJ then goes by the tag
        x_unit = y_unit = "cm"
    return PixelSize(micrometres(1 / across, x_unit), micrometres(1 / down, y_unit), "um")


def _in_slide(file: Any, page: Any) -> PixelSize | None:
    """A frame may be one of the pyramid's levels, or a photograph of the slide, whose scale is unknown."""
    series = main_series(file)[0]
    full = series.keyframe
    if all(page.shape != level.keyframe.shape for level in series.levels):
        return None
    if file.is_svs:
        microns = re.split(r"\|\s*MPP\s*=", full.description)[1].partition("|")[0]
        width = height = micrometres(microns.replace(",", "."), "um")  # some scanners write a decimal comma
    elif full.resolutionunit == _TIFF_CENTIMETRES:
        width, height = (micrometres(1 / count, "cm") for count in full.resolution)
    else:
        return None
    return PixelSize(width * (full.imagewidth / page.imagewidth), height * (full.imagelength / page.imagelength), "um")


def _plain_size(file: Any, page: Any) -> PixelSize | None:
    """Any other TIFF's resolution is for printing."""
    with suppress(*_UNSTATED):
        if file.is_imagej:
            return _in_imagej(file)
        if set(file.flags) & set(SLIDE_KINDS):
            return _in_slide(file, page)
    return None


def stated_of(file: Any, page: Any, ome: Ome) -> Stated:
    if file.is_ome:
        return ome.stated(page)
    size, facts = _plain_size(file, page), file.imagej_metadata or {}
    return Stated(size, size and _imagej_spacing(facts), _imagej_channels(facts))
