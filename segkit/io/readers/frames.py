"""One frame of a file, with all that the file says of it."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from segkit._support.archive import digest
from segkit._support.files import file_digest
from segkit.errors import ImageError
from segkit.io.decoded import QUARTER_TURNS, Decoded, explaining
from segkit.io.pixel_size import PixelSize
from segkit.io.rasters.gdal_files import related_files
from segkit.io.rasters.placement import Placement
from segkit.io.rasters.stacks import PlaceInStack
from segkit.io.readers.gdal import with_gdals_help
from segkit.io.readers.image_file import ImageFile
from segkit.io.readers.reader import MemoryReader, Reader
from segkit.io.readers.registry import open_file
from segkit.io.reading import Reading
from segkit.io.windows import Window


class Frame(NamedTuple):
    reader: Reader
    placement: Placement = Placement()
    pixel_size: PixelSize | None = None
    place_in_stack: PlaceInStack = PlaceInStack()


def _stamp(path: Path) -> tuple[int, int]:
    """It is the same on all the machines that share the file."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


class _FileReader(Reader):
    """Wraps a format's reader, so that it pickles as the file's name and never reads a file that has changed."""

    def __init__(self, file: ImageFile, reading: Reading, reader: Reader, level: int = 0) -> None:
        self._path, self._stamp, self._reading, self._level = file.path, _stamp(file.path), reading, level
        self.shape, self.header, self.is_tiled = reader.shape, reader.header, reader.is_tiled
        self._parsed: tuple[ImageFile, Reader] | None = file, reader

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_parsed": None}

    def _unchanged(self) -> tuple[ImageFile, Reader]:
        if _stamp(self._path) != self._stamp:
            raise ImageError("it has changed since it was opened: open it again, or run again")
        if self._parsed is None:
            file = open_file(self._path)
            reader = with_gdals_help(file.open_frame(self._reading), self._path, self._reading.frame)
            self._parsed = file, reader.levels()[self._level]
        return self._parsed

    def read(self, window: Window) -> Decoded:
        _, reader = self._unchanged()
        block = reader.read(window)
        return replace(self.header, values=block.values, mask=block.mask)

    def _smaller_copies(self) -> list[Reader]:
        file, reader = self._unchanged()
        copies = enumerate(reader.levels()[1:], self._level + 1)
        return [_FileReader(file, self._reading, copy, level) for level, copy in copies]

    def fingerprint(self) -> str:
        with explaining(self._path):
            file, _ = self._unchanged()
        return digest([file.digest, *map(file_digest, related_files(self._path)), self._reading.frame, self._level])


def open_frame(path: Path, reading: Reading) -> Frame:
    """The size is limited only for a frame that has to be decoded whole."""
    file = open_file(path)
    with explaining(path):
        reader, size = file.open_frame(reading), file.pixel_size(reading.frame)
        placement = file.placement(reading.frame, reader.shape) if reading.georeference else Placement()
        orientation = reader.header.orientation
        # GDAL ignores the orientation, so a place on the map is that of the pixels as they are stored.
        if reading.upright and orientation in range(2, 9) and not placement.is_on_map:
            reader = MemoryReader(reader.read_whole(reading).upright())
            if size and orientation in QUARTER_TURNS:
                size = size._replace(width=size.height, height=size.width)
        else:
            reader = with_gdals_help(reader, file.path, reading.frame)
        if not isinstance(reader, MemoryReader):
            reader = _FileReader(file, reading, reader)
        return Frame(reader, placement, size, file.place_in_stack(reading.frame))
