"""Video, through PyAV. Its frames are times."""

import threading
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from segkit._support.extras import needs_extra, require
from segkit.errors import ImageError
from segkit.io.decoded import Decoded, chosen_frame
from segkit.io.rasters.stacks import Sizes
from segkit.io.readers.image_file import ImageFile
from segkit.io.readers.reader import MemoryReader, Reader
from segkit.io.reading import Reading

VIDEO_SUFFIXES = frozenset((".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm"))
_STILL_BRANDS = (b"mif1", b"msf1", b"avif", b"avis", b"heic", b"heix", b"crx ")  # which share MP4's container
_FRAMES_KEPT = 8  # for a batch's threads, which ask a little out of order
_ORIENTATIONS = {90: 8, 180: 3, 270: 6}  # EXIF's, by the degrees to turn anticlockwise
_LEAST_SECONDS_LOST = 0.1


def _container(start: bytes) -> str | None:
    """FFmpeg is told which, since among the formats that it would guess are playlists, which open other files."""
    if start[4:8] == b"ftyp":
        brands = start[: int.from_bytes(start[:4], "big")]
        return None if any(brand in brands for brand in _STILL_BRANDS) else "mov"
    if start[4:8] in (b"moov", b"mdat", b"wide"):
        return "mov"
    return "avi" if start[:4] + start[8:12] == b"RIFFAVI " else "matroska" if start[:4] == b"\x1aE\xdf\xa3" else None


def _decoded(frame: Any, is_lossy: bool) -> Decoded:
    if frame.is_corrupt:
        raise ImageError("this frame is damaged")
    depth, is_grey = frame.format.components[0].bits, frame.format.name.startswith("gray")
    layout = ("gray16le" if is_grey else "rgb48le") if depth > 8 else ("gray" if is_grey else "rgb24")
    orientation = _ORIENTATIONS.get(frame.rotation % 360, 1)
    return Decoded(frame.to_ndarray(format=layout), orientation=orientation, is_lossy=is_lossy)


class VideoFile(ImageFile):
    """Frames build on earlier ones, so the decoder stays open where it stopped, and starts again to go back."""

    def __init__(self, path: Path, start: bytes) -> None:
        super().__init__(path, start)
        self._av, self._lock = require("av", "video", "video"), threading.Lock()
        self._decoder: Iterator[tuple[int, Any]] = iter(())
        self._kept: dict[int, Any] = {}
        with self._open() as container:
            if not container.streams.video:
                raise ImageError("it holds no video")
            stream = container.streams.video[0]
            if (decoder := stream.codec_context) is None:
                raise ImageError("it is damaged, or FFmpeg does not know its codec")
            self._shape, self._is_lossy = (decoder.height, decoder.width), decoder.codec.lossy
            self._count = self._counted(container, stream)

    @staticmethod
    def recognises(start: bytes) -> bool:
        return _container(start) is not None

    @classmethod
    def missing_extra(cls) -> str | None:
        return None if find_spec("av") else needs_extra("video", "video")

    def _open(self) -> Any:
        """Before version 19, PyAV refuses a title that is not UTF-8 unless it is told otherwise."""
        leniency = {"metadata_errors": "replace"} if int(self._av.__version__.split(".")[0]) < 19 else {}
        try:
            return self._av.open(str(self.path), format=_container(self.start), **leniency)
        except self._av.error.MemoryError:
            raise ImageError("it is damaged: its header asks for more memory than there is") from None

    def _counted(self, container: Any, stream: Any) -> int:
        """The header's count may be missing, or include frames that are not shown. A cut file ends before it says."""
        count, last_step, end = 0, 0, 0.0
        for packet in container.demux():
            if packet.size and not packet.is_corrupt and packet.stream.type != "data":  # a timecode spans the whole
                end = max(end, float(((packet.pts or 0) + (packet.duration or 0)) * packet.time_base))
                if packet.stream.index == stream.index:
                    count, last_step = count + (not packet.is_discard), packet.dts or 0
        if _container(self.start) == "avi":  # whose duration FFmpeg guesses from the file's size
            end, stated = (float(steps * stream.time_base) for steps in (last_step + 1, stream.frames))
        else:
            stated = (container.duration or 0) / self._av.time_base
        if not count or stated - end > max(1.5 * end / count, _LEAST_SECONDS_LOST):
            raise ImageError(f"it is truncated, after {count:,} frames")
        return count

    def series(self) -> list[Sizes]:
        return [{"T": self._count}]

    def _frames(self) -> Iterator[tuple[int, Any]]:
        with self._open() as container:
            yield from enumerate(container.decode(video=0))

    def _frame(self, wanted: int) -> Any:
        if wanted not in self._kept and wanted < max(self._kept, default=self._count):
            self._decoder, self._kept = self._frames(), {}
        while wanted not in self._kept:
            if (following := next(self._decoder, None)) is None:
                raise ImageError(f"it is damaged before its frame {wanted}")
            number, self._kept[number] = following
            self._kept.pop(number - _FRAMES_KEPT, None)
        if wanted == self._count - 1:
            self._decoder = iter(())  # which closes the file
        return self._kept[wanted]

    def open_frame(self, reading: Reading) -> Reader:
        reading.check_size("it", *self._shape)
        with self._lock:
            return MemoryReader(_decoded(self._frame(chosen_frame(self._count, reading.frame)), self._is_lossy))
