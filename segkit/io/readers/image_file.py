"""What the reader of an image format has to say of a file."""

import json
from functools import cached_property
from pathlib import Path

from segkit._support.files import file_digest
from segkit.io.notes import read_note
from segkit.io.pixel_size import PixelSize
from segkit.io.rasters.gdal_files import sidecars
from segkit.io.rasters.placement import Placement, read_placement
from segkit.io.rasters.stacks import PLACE_KEY, PlaceInStack, Position, Sizes, positions_in
from segkit.io.readers.reader import Reader
from segkit.io.reading import Reading


class ImageFile:
    """A file whose header is parsed once. Threads share it, and it keeps no handle open between calls.

    A file holds one or more *series*, each an image with its own axes. A *frame* is one time and depth of a series,
    with all its bands. Frames are counted from 0, through one series after another.
    """

    reads_windows = False  # otherwise, opening a frame decodes all of it
    has_own_place = False  # on the map, which GDAL then reads
    goes_by_suffix = False  # as well as by content, so that a damaged file is still known for what it is
    described_in: Path | None = None  # another file, which holds its header
    usual_frame: int | None = None  # the one of several that is read if none is chosen

    def __init__(self, path: Path, start: bytes) -> None:
        self.path, self.start = path, start

    @staticmethod
    def recognises(start: bytes) -> bool:
        """From the file's first bytes."""
        raise NotImplementedError

    @classmethod
    def missing_extra(cls) -> str | None:
        """What to say of a folder's files that are passed over for want of a library."""
        return None

    def series(self) -> list[Sizes]:
        """The axes of each, but for its rows and columns."""
        return [{}]

    def series_names(self) -> list[str]:
        return [""] * len(self.series())

    def open_frame(self, reading: Reading) -> Reader:
        """The pixels of `reading.frame`, as they are stored. Before decoding them whole, call `reading.check_size`."""
        raise NotImplementedError

    def pixel_size(self, frame: int | None) -> PixelSize | None:
        """As the file states it, for the stored pixels at full size."""
        return None

    def z_spacing(self, frame: int | None) -> float | None:
        """The micrometres from one slice to the next."""
        return None

    def files_of(self, frame: int | None) -> list[Path]:
        """Those that hold its pixels."""
        return [self.path]

    def placement(self, frame: int | None = None, shape: tuple[int, int] | None = None) -> Placement:
        """`shape` is the frame's, which GDAL must agree with."""
        return read_placement(self.path, shape) if self.may_be_on_map else Placement()

    # The rest follows from those.

    @property
    def may_be_on_map(self) -> bool:
        return self.has_own_place or bool(sidecars(self.path))

    @cached_property
    def digest(self) -> str:
        return file_digest(self.path)

    @cached_property
    def positions(self) -> list[Position]:
        """Of each frame."""
        return [each for series, sizes in enumerate(self.series()) for each in positions_in(series, sizes)]

    @cached_property
    def frames(self) -> dict[Position, int]:
        return {position: frame for frame, position in enumerate(self.positions)}

    @property
    def n_frames(self) -> int:
        return len(self.positions)

    def position(self, frame: int | None) -> Position:
        return self.positions[frame if frame and self.n_frames > 1 else 0]

    def sizes(self, frame: int | None) -> Sizes:
        """Of its series' time and depth, where they are longer than 1."""
        own = self.series()[self.position(frame).series]
        return {axis: own[axis] for axis in "TZ" if own.get(axis, 1) > 1}

    def named_position(self, frame: int | None, is_projected: bool = False) -> dict[str, int | str]:
        """Along each axis that any series has, by the names of tables' columns."""
        (series, t, z), all_sizes = self.position(frame), self.series()
        position: dict[str, int | str] = {}
        if len(all_sizes) > 1:
            name = self.series_names()[series]
            position = {"series": series, "series_name": name} if name else {"series": series}
        for axis, place in {"t": t}.items() if is_projected else {"t": t, "z": z}.items():
            if any(sizes.get(axis.upper(), 1) > 1 for sizes in all_sizes):
                position[axis] = place
        return position

    def place_in_stack(self, frame: int | None) -> PlaceInStack:
        """A result's file has that of the frame which it was made from."""
        if PLACE_KEY.encode() in self.start and (noted := read_note(self.path).get(PLACE_KEY)):
            return PlaceInStack(*json.loads(noted))
        series, t, z = self.position(frame)
        sizes = self.series()[series]
        place = PlaceInStack(z, t, None, sizes.get("Z", 1), sizes.get("T", 1), sizes.get("C", 1))
        if frame is None or self.n_frames > 1:
            return place
        # In a file of one frame, a number chooses a channel, or else a picture that no axis describes.
        return place._replace(channel=frame) if place.n_channels > 1 else PlaceInStack(z=frame, n_slices=frame + 1)
