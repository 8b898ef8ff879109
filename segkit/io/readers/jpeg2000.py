"""JPEG 2000 files, which hold photographs or scenes."""

from pathlib import Path

from segkit.io.rasters.stacks import Sizes
from segkit.io.readers.gdal import try_gdal
from segkit.io.readers.pillow import PillowFile
from segkit.io.readers.reader import Reader
from segkit.io.reading import Reading

_PLACE_MARKS = (bytes.fromhex("b14bf8bd083d4b43a5ae8cd7d5a6ce03"), b"gml.data")  # of GeoJP2 and of GMLJP2


class Jp2File(PillowFile):
    def __init__(self, path: Path, start: bytes) -> None:
        super().__init__(path, start)
        self.has_own_place = any(mark in start for mark in _PLACE_MARKS)

    @staticmethod
    def recognises(start: bytes) -> bool:
        return start[4:8] == b"jP  "

    def series(self) -> list[Sizes]:
        return [{}]

    def open_frame(self, reading: Reading) -> Reader:
        """GDAL takes over for a scene with more bands or pixels than a picture may have."""
        try:
            reader = super().open_frame(reading)
        except Exception:
            if reading.frame or (gdal := try_gdal(self.path)) is None:
                raise
            return gdal
        reader.header.is_alpha_certain = False
        return reader
