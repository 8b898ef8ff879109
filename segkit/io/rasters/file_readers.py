"""Readers of files: TIFF and GDAL's own formats by window, and all others whole."""

from dataclasses import replace
from pathlib import Path

from segkit._support.archive import digest
from segkit._support.files import file_digest
from segkit.errors import ImageError
from segkit.io.decoded import Decoded, SeveralFrames, explaining
from segkit.io.decoders import tiff
from segkit.io.decoders.tiff_frames import Picture, find_levels
from segkit.io.decoding import decode_file
from segkit.io.rasters.gdal_files import (
    JP2_MARK,
    GdalAssisted,
    GdalReader,
    file_start,
    is_gdal_format,
    sidecars,
    try_gdal,
)
from segkit.io.rasters.placement import find_placement
from segkit.io.rasters.readers import MemoryReader, Reader
from segkit.io.reading import Reading
from segkit.io.windows import Window


class TiffReader(Reader):
    def __init__(self, path: Path, frame: int | None, level: int, picture: Picture) -> None:
        self._path, self._frame, self._level = path.absolute(), frame, level
        self.shape = picture.page.imagelength, picture.page.imagewidth
        self.header, self.is_tiled = tiff.describe(picture), bool(picture.page.is_tiled)

    def read(self, window: Window) -> Decoded:
        with tiff.open_file(self._path) as file:
            picture = find_levels(file, self._frame)[self._level]
            return tiff.read_picture(picture, self.header, None if window.shape == self.shape else window)

    def _smaller_copies(self) -> list[Reader]:
        with tiff.open_file(self._path) as file:
            pictures = list(enumerate(find_levels(file, self._frame)))[self._level + 1 :]
            return [TiffReader(self._path, self._frame, *each) for each in pictures if tiff.has_windows(each[1])]

    def fingerprint(self) -> str:
        return digest([file_digest(self._path), *map(file_digest, sidecars(self._path)), self._frame, self._level])


def _with_gdals_help(reader: Reader, path: Path, has_unread_gaps: bool = False) -> Reader:
    gdal = try_gdal(path) if has_unread_gaps or sidecars(path) else None
    if gdal is None or gdal.shape != reader.shape:
        return reader
    theirs, own = gdal.header, reader.header
    if theirs.n_bands != own.n_bands:  # as where we have made alpha of a transparent colour
        return GdalAssisted(reader, gdal, own) if gdal.reads_masks else reader
    roles = own.band_roles().in_declared_order(gdal.meanings)
    reader.header = replace(own, nodata=theirs.nodata, band_nodata=theirs.band_nodata, roles=roles)
    if has_unread_gaps or gdal.reads_masks or len(gdal.levels()) > len(reader.levels()):
        return GdalAssisted(None if has_unread_gaps else reader, gdal, reader.header)
    return reader


def _is_to_be_turned(header: Decoded, path: Path, reading: Reading) -> bool:
    """GDAL ignores the orientation, so a place on the map is that of the pixels as they are stored."""
    is_tagged = reading.upright and header.orientation in range(2, 9)
    return is_tagged and not (reading.georeference and find_placement(path, frame=reading.frame).is_on_map)


def _open_tiff(path: Path, reading: Reading) -> Reader | None:
    with tiff.open_file(path) as file:
        picture = find_levels(file, reading.frame)[0]
        reader = TiffReader(path, reading.frame, 0, picture)
        if not tiff.has_windows(picture) or _is_to_be_turned(reader.header, path, reading):
            return None
        return reader if reading.frame else _with_gdals_help(reader, path, tiff.has_unread_gaps(picture))


def open_by_window(path: Path, reading: Reading) -> Reader | None:
    """None for a file that can only be decoded whole. Nothing but the header is read."""
    if path.is_dir():
        raise ImageError(f"{path} is a folder, not an image. If it is a Zarr store, pass its array, from zarr.open")
    is_tiff, is_gdal = tiff.recognises(file_start(path)), is_gdal_format(path)
    with explaining(path):
        if is_gdal and reading.frame:
            raise ImageError("it holds one frame, whose bands are chosen with bands (--bands)")
        return GdalReader(path) if is_gdal else _open_tiff(path, reading) if is_tiff else None


def open_file(path: Path, reading: Reading) -> Reader:
    """The size is limited only for a file that has to be decoded whole."""
    if reader := open_by_window(path, reading):
        return reader
    is_jp2 = file_start(path)[4:8] == JP2_MARK
    try:
        decoded = decode_file(path, reading)
    except ImageError:
        gdal = try_gdal(path) if is_jp2 and not reading.frame else None  # it may have more bands than a picture
        if gdal is None:
            raise
        return gdal
    decoded.is_alpha_certain &= not is_jp2
    if _is_to_be_turned(decoded, path, reading):
        return MemoryReader(decoded.upright())
    return MemoryReader(decoded) if reading.frame else _with_gdals_help(MemoryReader(decoded), path)


def count_frames(path: Path) -> int:
    try:
        open_file(path, Reading())
    except SeveralFrames as error:
        return error.count
    return 1
