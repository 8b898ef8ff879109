"""One frame of a file, with all that the file says of it."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from segkit._support.archive import digest
from segkit._support.files import PathLike, file_digest
from segkit.errors import ImageError
from segkit.io.decoded import QUARTER_TURNS, Decoded, explaining
from segkit.io.pixel_size import PixelSize
from segkit.io.rasters.gdal_files import related_files
from segkit.io.rasters.placement import Placement
from segkit.io.rasters.stacks import PROJECTION, PlaceInStack, Stack
from segkit.io.readers.channel_files import open_image
from segkit.io.readers.choosing import chosen_frames
from segkit.io.readers.combined import ProjectedReader
from segkit.io.readers.gdal import with_gdals_help
from segkit.io.readers.image_file import ImageFile
from segkit.io.readers.reader import MemoryReader, Reader
from segkit.io.reading import Reading, choice_in
from segkit.io.windows import Window


class Frame(NamedTuple):
    reader: Reader
    placement: Placement = Placement()
    pixel_size: PixelSize | None = None
    place_in_stack: PlaceInStack = PlaceInStack()
    stack: Stack = Stack({}, {})


def _stamp(path: Path) -> tuple[int, int]:
    """It is the same on all the machines that share the file."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _opened(file: ImageFile, frames: list[int | None], reading: Reading) -> Reader:
    slices = [partial(file.open_frame, reading.at_frame(frame)) for frame in frames]
    return ProjectedReader(slices) if len(slices) > 1 else slices[0]()


def _with_gdals_help(reader: Reader, file: ImageFile, frames: list[int | None]) -> Reader:
    """GDAL reads one frame of one file."""
    is_plain = len(frames) == 1 and file.files_of(frames[0]) == [file.path]
    return with_gdals_help(reader, file.path, frames[0]) if is_plain else reader


def files_read(file: ImageFile, reading: Reading) -> list[Path]:
    """Its own, and the others that hold the chosen pixels."""
    others = (path for frame in chosen_frames(file, reading) for path in file.files_of(frame))
    return list(dict.fromkeys([file.path, *others]))


class _FileReader(Reader):
    """Wraps a format's reader, so that it pickles as the file's name and never reads a file that has changed."""

    def __init__(self, file: ImageFile, reading: Reading, reader: Reader, level: int = 0) -> None:
        self._path, self._reading, self._level = file.path, reading, level
        self._stamps = {path: _stamp(path) for path in files_read(file, reading)}
        self.shape, self.header, self.is_tiled = reader.shape, reader.header, reader.is_tiled
        self._parsed: tuple[ImageFile, Reader] | None = file, reader

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_parsed": None}

    def _unchanged(self) -> tuple[ImageFile, Reader]:
        if any(_stamp(path) != stamp for path, stamp in self._stamps.items()):
            raise ImageError("it has changed since it was opened: open it again, or run again")
        if self._parsed is None:
            file = open_image(self._path, self._reading)
            frames = chosen_frames(file, self._reading)
            reader = _with_gdals_help(_opened(file, frames, self._reading), file, frames)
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
        others = [*list(self._stamps)[1:], *related_files(self._path)]
        own = file_digest(self._path) if self._path.is_dir() else file.digest  # see `forget_files`
        return digest([own, *map(file_digest, others), choice_in(vars(self._reading)), self._level])


def open_frame(path: Path, reading: Reading) -> Frame:
    """The size is limited only for a frame that has to be decoded whole."""
    file = open_image(path, reading)
    with explaining(path):
        frames = chosen_frames(file, reading)
        reader, size = _opened(file, frames, reading), file.pixel_size(frames[0])
        placement = file.placement(frames[0], reader.shape) if reading.georeference else Placement()
        orientation = reader.header.orientation
        # GDAL ignores the orientation, so a place on the map is that of the pixels as they are stored.
        if reading.upright and orientation in range(2, 9) and not placement.is_on_map:
            reader = MemoryReader(reader.read_whole(reading).upright())
            if size and orientation in QUARTER_TURNS:
                size = size._replace(width=size.height, height=size.width)
        else:
            reader = _with_gdals_help(reader, file, frames)
        if not isinstance(reader, MemoryReader):
            reader = _FileReader(file, reading, reader)
        sizes, position = file.sizes(frames[0]), file.named_position(frames[0], reading.z == PROJECTION)
        stack = Stack(sizes, position, file.z_spacing(frames[0]) if "Z" in sizes else None)
        return Frame(reader, placement, size, file.place_in_stack(frames[0]), stack)


def decode_file(path: PathLike, reading: Reading) -> Decoded:
    """A whole frame, as it is stored."""
    file = open_image(path, reading)
    with explaining(path):
        return _opened(file, chosen_frames(file, reading), reading).read_whole(reading)
