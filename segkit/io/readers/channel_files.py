"""Images whose channels the user puts together: from several files, or from the pages of a plain TIFF."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from segkit._support.files import PathLike
from segkit.errors import ImageError
from segkit.io.channel_names import ChannelFile, differing_parts, files_of_channels
from segkit.io.decoded import explaining
from segkit.io.pixel_size import PixelSize
from segkit.io.rasters.placement import Placement
from segkit.io.rasters.stacks import Sizes
from segkit.io.readers.combined import JoinedReader
from segkit.io.readers.gdal import with_gdals_help
from segkit.io.readers.image_file import ImageFile
from segkit.io.readers.ome_files import OmeFiles
from segkit.io.readers.reader import Reader
from segkit.io.readers.registry import open_file
from segkit.io.readers.tiff import TiffFile
from segkit.io.reading import Reading, choice_in

_MOST_PAGES = 8  # that are taken for channels


class ChannelFiles(ImageFile):
    """Its axes and its place are those of the first, which the others must share."""

    reads_windows = True

    def __init__(self, path: Path, channels: Sequence[ChannelFile]) -> None:
        super().__init__(path.absolute(), b"")
        self._names = [channel.name for channel in channels]
        self._files = [open_file(each) for each in files_of_channels(path, channels)]
        self._first = first = self._files[0]
        with explaining(path):
            for file in self._files:
                with explaining(file.path.name):
                    positions = file.positions
                if positions is not first.positions and positions != first.positions:
                    raise ImageError(f"its channels' files {first.path.name} and {file.path.name} differ in frames")
        self.positions, self.frames = first.positions, first.frames

    def series(self) -> list[Sizes]:
        return [sizes | {"C": len(self._files)} for sizes in self._first.series()]

    def series_names(self) -> list[str]:
        return self._first.series_names()

    def open_frame(self, reading: Reading) -> Reader:
        frame = reading.frame if self.n_frames > 1 else reading.frame or None
        parts, names = [], []
        by_file = differing_parts([file.path for file in self._files])
        for file, given, from_file in zip(self._files, self._names, by_file, strict=True):
            with explaining(file.path.name):
                part = with_gdals_help(file.open_frame(replace(reading, frame=frame)), file.path, frame)
            parts.append(part)
            names.append(given or ("" if any(part.header.names) else from_file))
            if part.shape != parts[0].shape:
                sizes = (f"{each.shape[1]:,} x {each.shape[0]:,}" for each in (parts[0], part))
                problem = f"{self._first.path.name} and {file.path.name} differ in size"
                raise ImageError(f"its channels' files {problem}: {' and '.join(sizes)}")
        return JoinedReader(parts, names)

    def pixel_size(self, frame: int | None) -> PixelSize | None:
        return next(filter(None, (file.pixel_size(frame) for file in self._files)), None)

    def z_spacing(self, frame: int | None) -> float | None:
        return next(filter(None, (file.z_spacing(frame) for file in self._files)), None)

    def placement(self, frame: int | None = None, shape: tuple[int, int] | None = None) -> Placement:
        places = [place for file in self._files if (place := file.placement(frame, shape)).is_on_map]
        if len({place.transform for place in places}) > 1:
            raise ImageError("its channels' files lie at different places on the map")
        return places[0] if places else Placement()

    def files_of(self, frame: int | None) -> list[Path]:
        return [path for file in self._files for path in file.files_of(frame)]


class _PagesAsChannels(ImageFile):
    reads_windows = True

    def __init__(self, file: TiffFile) -> None:
        super().__init__(file.path, file.start)
        self._file = file

    def open_frame(self, reading: Reading) -> Reader:
        pages = [self._file.open_frame(reading.at_frame(page)) for page in range(self._file.n_frames)]
        return JoinedReader(pages, [""] * len(pages))


def open_image(path: PathLike, reading: Reading) -> ImageFile:
    """As `open_file`, but with the files of its other channels, if the reading names any.

    A few grey pages, of which the file says nothing, are channels to whoever chooses bands and no frame.
    """
    if reading.channel_files:
        return ChannelFiles(Path(path), reading.channel_files)
    file = open_file(path)
    if isinstance(file, OmeFiles) and reading.frame is not None and file.is_alone:
        return file.own
    if reading.bands and choice_in(vars(reading)) is None and isinstance(file, TiffFile):
        with explaining(path):
            if 1 < file.n_frames <= _MOST_PAGES and file.has_bare_grey_pages():
                return _PagesAsChannels(file)
    return file
