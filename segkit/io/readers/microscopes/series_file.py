"""What the readers of microscopes' formats share."""

import io
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segkit._support.extras import needs_extra, require
from segkit.errors import ImageError, SegkitError, SegkitWarning
from segkit.io.decoded import Decoded, Roles, chosen_frame
from segkit.io.depth import white_at
from segkit.io.pixel_size import PixelSize, micrometres
from segkit.io.rasters.stacks import PlaceInStack, Sizes
from segkit.io.readers.image_file import ImageFile
from segkit.io.readers.reader import Reader
from segkit.io.reading import Reading
from segkit.io.windows import Window

_EXTRA = "microscopes"
_MOST_FRAMES = 5_000_000


class Level(NamedTuple):
    """One frame at one size."""

    shape: tuple[int, int]
    read: Callable[[Window], np.ndarray]  # gives (H, W, bands), masked where nothing was recorded


class Series(NamedTuple):
    name: str
    sizes: Sizes
    header: Decoded
    levels: Callable[[int, int], Sequence[Level]]  # of a time and a slice, the largest first
    steps: dict[str, float | None]  # the micrometres from one pixel to the next, along "X", "Y" and "Z"


def step_of(length: Any, unit: str) -> float | None:
    """In micrometres. None for what is no length, as the 0 of an uncalibrated image."""
    with suppress(ValueError, TypeError):
        return micrometres(abs(float(length)), unit)
    return None


def header_of(dtype: Any, names: Sequence[str], depth: int | None = None) -> Decoded:
    """A band for each name. None of them is alpha. `depth` is how many bits are in use."""
    values = np.empty((0, 0, len(names)), np.dtype(dtype).newbyteorder("="))
    is_deep = values.dtype.kind in "iu" and values.itemsize > 1
    white = white_at(depth) if is_deep and depth and depth <= 8 * values.itemsize else None
    roles = Roles(tuple(range(len(names)))).in_declared_order(dict(enumerate(names)))
    return Decoded(values, white=white, roles=roles, names=tuple(names))


def colour_names(channels: Sequence[str], colours: Sequence[str]) -> list[str]:
    """The bands' names, where each channel is a colour camera's."""
    return list(colours) if len(channels) == 1 else [f"{name} {each}".strip() for name in channels for each in colours]


def unreadable_series(name: str, cause: str) -> Series:
    """It keeps its number, and leaves the file's other series to be read."""

    def refuse(t: int, z: int) -> Sequence[Level]:
        raise ImageError(f"its series {name!r} {cause}")

    return Series(name, {}, header_of(np.uint8, [""]), refuse, {})


class _OpenedForEachRead(io.RawIOBase):
    def __init__(self, path: Path) -> None:
        self._path, self._at = path, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = {io.SEEK_SET: 0, io.SEEK_CUR: self._at, io.SEEK_END: self._path.stat().st_size}[whence]
        self._at = origin + offset
        return self._at

    def readinto(self, buffer: Any) -> int:
        with self._path.open("rb") as file:
            file.seek(self._at)
            count = file.readinto(buffer)
        self._at += count
        return count


def stream_of(path: Path) -> io.BufferedReader:
    """For a library to keep with what it has parsed. It holds no handle, so the file can be moved or deleted."""
    return io.BufferedReader(_OpenedForEachRead(path), 2**16)


class _LevelReader(Reader):
    """Of the first of these levels."""

    def __init__(self, file: "SeriesFile", header: Decoded, levels: Sequence[Level]) -> None:
        self._file, (self._level, *self._smaller) = file, levels
        self.shape, self.header, self.is_tiled = self._level.shape, replace(header), file.is_tiled

    def read(self, window: Window) -> Decoded:
        with self._file.blamed():
            values = self._level.read(window)
        mask = ~np.ma.getmaskarray(values)[..., 0] if np.ma.is_masked(values) else None
        return replace(self.header, values=np.ascontiguousarray(values, self.header.values.dtype), mask=mask)

    def _smaller_copies(self) -> list[Reader]:
        return [_LevelReader(self._file, self.header, self._smaller[first:]) for first in range(len(self._smaller))]


class SeriesFile(ImageFile):
    """A format says which library reads it, and lists a file's `Series`."""

    reads_windows = goes_by_suffix = True
    is_tiled = False
    format_name: str
    library: str

    def __init__(self, path: Path, start: bytes) -> None:
        super().__init__(path, start)
        self._lock = threading.Lock()  # for libraries that share one position in the file
        library = require(self.library, _EXTRA, self.format_name)
        with self.blamed():
            self._series = self._parse(library)
        if not self._series:
            raise ImageError("it holds no image")
        if (count := sum(math.prod(each.sizes.values()) for each in self._series)) > _MOST_FRAMES:
            raise ImageError(
                f"it claims {count:,} frames, so it is damaged or too large: the limit is {_MOST_FRAMES:,}"
            )

    def _parse(self, library: Any) -> list[Series]:
        raise NotImplementedError

    @classmethod
    def missing_extra(cls) -> str | None:
        return None if find_spec(cls.library) else needs_extra(cls.format_name, _EXTRA)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """These libraries meet damage with errors of every class."""
        try:
            yield
        except (SegkitError, SegkitWarning, MemoryError):
            raise
        except Exception as error:
            if isinstance(error, OSError) and error.filename:  # the system's own
                raise
            kind = f"a kind of {self.format_name} that {self.library} does not read"
            words = str(error).replace(f" '{self.path}'", "").partition(" b'")[0]  # less any bytes that it quotes
            cause = " ".join(words.split())[:200] or type(error).__name__
            raise ImageError(f"it is damaged, truncated or {kind} ({cause})") from error

    def series(self) -> list[Sizes]:
        return [each.sizes | {"C": each.header.n_bands} for each in self._series]

    def series_names(self) -> list[str]:
        return [each.name for each in self._series]

    def open_frame(self, reading: Reading) -> Reader:
        number, t, z = self.positions[chosen_frame(self.n_frames, reading.frame)]
        with self.blamed():
            return _LevelReader(self, self._series[number].header, self._series[number].levels(t, z))

    def pixel_size(self, frame: int | None) -> PixelSize | None:
        steps = self._series[self.position(frame).series].steps
        width, height = steps.get("X"), steps.get("Y")
        return PixelSize(width, height, "um") if width and height else None

    def z_spacing(self, frame: int | None) -> float | None:
        return self._series[self.position(frame).series].steps.get("Z")

    def place_in_stack(self, frame: int | None) -> PlaceInStack:
        """A frame is never one of the channels."""
        return super().place_in_stack(frame if self.n_frames > 1 else None)
