"""An OME-TIFF whose planes lie in several files. Each of them describes the whole, or names a file that does."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from segkit.errors import ImageError
from segkit.io.decoded import chosen_frame, explaining
from segkit.io.pixel_size import PixelSize
from segkit.io.rasters.stacks import Position, Sizes
from segkit.io.readers.combined import JoinedReader
from segkit.io.readers.image_file import ImageFile
from segkit.io.readers.reader import Reader
from segkit.io.readers.tiff import TiffFile
from segkit.io.readers.tiff_metadata import Ome, Stated, stated_in
from segkit.io.reading import Reading


class _Page(NamedTuple):
    file: Path
    number: int


class _Image(NamedTuple):
    sizes: Sizes
    stated: Stated
    pages: dict[tuple[int, int, int], _Page]  # by time, slice and channel


def _pages(pixels: ElementTree.Element, sizes: Sizes, ome: Ome, path: Path) -> Iterator[tuple[Sizes, _Page]]:
    """Each `TiffData` lists a run of planes in one file."""
    lengths = list(sizes.values())
    for planes in pixels.iterfind("{*}TiffData"):
        link = planes.find("{*}UUID")
        file = path if ome.is_here(planes) or link is None else path.with_name(Path(link.attrib["FileName"]).name)
        first = int(np.ravel_multi_index([int(planes.get(f"First{axis}", 0)) for axis in sizes], lengths))
        for step, number in enumerate(ome.listed_pages(planes, int(np.prod(lengths)) - first)):
            yield dict(zip(sizes, map(int, np.unravel_index(first + step, lengths)), strict=True)), _Page(file, number)


def _image(image: ElementTree.Element, pixels: ElementTree.Element, ome: Ome, path: Path) -> _Image:
    sizes = {axis: int(pixels.attrib[f"Size{axis}"]) for axis in pixels.attrib["DimensionOrder"][:1:-1]}
    colours = next((int(each.get("SamplesPerPixel", 1)) for each in pixels.iterfind("{*}Channel")), 1)
    sizes["C"] = max(sizes["C"] // colours, 1)  # a page holds all of a channel's colours
    pages = {(at["T"], at["Z"], at["C"]): page for at, page in _pages(pixels, sizes, ome, path)}
    return _Image(sizes, stated_in(image, pixels), pages)


@lru_cache(maxsize=16)
def _part(path: Path, version: object) -> TiffFile:
    return TiffFile(path, b"")


class OmeFiles(ImageFile):
    """The images that have a plane in this file. Its own frames are counted first, as if it stood alone."""

    reads_windows = True

    def __init__(self, own: TiffFile) -> None:
        super().__init__(own.path, own.start)
        self.own, self.described_in = own, own.described_in
        self._images = [_image(image, pixels, own.ome, own.path) for image, pixels in own.ome.own_images]
        pages = ((series, *page) for series, image in enumerate(self._images) for page in image.pages.items())
        here = sorted(
            (page.number, Position(series, t, z)) for series, (t, z, _), page in pages if page.file == own.path
        )
        self._own_positions = list(dict.fromkeys(position for _, position in here))
        self.usual_frame = 0 if len(self._own_positions) == 1 else None

    @cached_property
    def positions(self) -> list[Position]:
        return list(dict.fromkeys([*self._own_positions, *super().positions]))

    @property
    def is_alone(self) -> bool:
        """Whether none of the other files is there."""
        files = (page.file for image in self._images for page in image.pages.values())
        return not any(file != self.path and file.is_file() for file in files)

    def series(self) -> list[Sizes]:
        return [image.sizes for image in self._images]

    def series_names(self) -> list[str]:
        return [image.stated.name for image in self._images]

    def _pages_of(self, frame: int | None) -> list[_Page | None]:
        series, t, z = self.position(frame)
        return [self._images[series].pages.get((t, z, channel)) for channel in range(self._images[series].sizes["C"])]

    def _open_page(self, page: _Page | None) -> Reader:
        if page is None or not page.file.is_file():
            lost = f"{page.file.name}, which is missing" if page else "none of them"
            way = ": frame (--frame) reads this file alone" * self.is_alone
            raise ImageError(f"its image is kept in several files, and this frame has a plane in {lost}{way}")
        with explaining(page.file.name):
            status = page.file.stat()
            version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            return (self.own if page.file == self.path else _part(page.file, version)).open_page(page.number)

    def open_frame(self, reading: Reading) -> Reader:
        chosen_frame(self.n_frames, reading.frame)
        parts, names = (
            list(map(self._open_page, self._pages_of(reading.frame))),
            self._stated(reading.frame).channel_names,
        )
        if len({part.shape for part in parts}) > 1:
            raise ImageError("its channels' files differ in size")
        if len(parts) == 1:
            parts[0].header.names = names
            return parts[0]
        return JoinedReader(parts, names if len(names) == len(parts) else [""] * len(parts))

    def _stated(self, frame: int | None) -> Stated:
        return self._images[self.position(frame).series].stated

    def pixel_size(self, frame: int | None) -> PixelSize | None:
        return self._stated(frame).pixel_size

    def z_spacing(self, frame: int | None) -> float | None:
        return self._stated(frame).z_spacing

    def files_of(self, frame: int | None) -> list[Path]:
        return list(dict.fromkeys(page.file for page in self._pages_of(frame) if page and page.file.is_file()))
