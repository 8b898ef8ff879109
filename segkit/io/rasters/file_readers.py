"""Readers of files: TIFF and GDAL's own formats by window, and all others whole."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from segkit._support.archive import digest
from segkit._support.extras import require
from segkit._support.files import file_digest
from segkit.errors import ImageError
from segkit.io.decoded import Decoded, Roles, explaining
from segkit.io.decoders import tiff
from segkit.io.decoders.tiff_frames import Picture, find_levels
from segkit.io.decoding import decode_file
from segkit.io.rasters.readers import MemoryReader, Reader
from segkit.io.windows import Window

_GDAL_STARTS = (b"<VRTDataset", b"EHFA_HEADER_TAG")  # a virtual raster, and ERDAS IMAGINE


def file_start(path: Path, size: int = 64) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def is_gdal_format(path: Path) -> bool:
    return file_start(path).lstrip().startswith(_GDAL_STARTS)


@contextmanager
def gdal_dataset(path: Path, **options: Any) -> Iterator[Any]:
    rasterio = require("rasterio", "geo", "this format")
    warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning, module="rasterio")
    with rasterio.open(path, **options) as dataset:
        yield dataset


def sidecars(path: Path) -> list[Path]:
    """The files beside an image in which GIS programs keep its place and its mask."""
    suffix = path.suffix.lower()
    world_suffixes = [suffix + "w", suffix[:2] + suffix[-1:] + "w", ".wld"] if suffix else []
    names = [path.stem + cased for each in world_suffixes for cased in (each, each.upper())]
    found = (path.with_name(name) for name in (*names, f"{path.name}.aux.xml", f"{path.name}.msk"))
    return [each for each in found if each.is_file()]


def related_files(path: Path) -> list[Path]:
    """The other files that decide what this one holds."""
    if path.suffix.lower() == ".shp":
        return [each for each in map(path.with_suffix, (".dbf", ".prj")) if each.is_file()]
    if not is_gdal_format(path):
        return sidecars(path)
    with explaining(path), gdal_dataset(path) as dataset:
        return [Path(name) for name in dataset.files[1:] if Path(name).is_file()]


class TiffReader(Reader):
    def __init__(self, path: Path, frame: int | None, level: int, picture: Picture) -> None:
        self._path, self._frame, self._level = path.absolute(), frame, level
        self.shape = picture.page.imagelength, picture.page.imagewidth
        self.header, self.is_tiled = tiff.describe(picture), bool(picture.page.is_tiled)

    def read(self, window: Window) -> Decoded:
        with tiff.open_file(self._path) as file:
            picture = find_levels(file, self._frame)[self._level]
            return tiff.read_picture(picture, self.header, None if window.shape == self.shape else window)

    def levels(self) -> list[Reader]:
        with tiff.open_file(self._path) as file:
            pictures = list(enumerate(find_levels(file, self._frame)))[self._level :]
            return [TiffReader(self._path, self._frame, *each) for each in pictures if tiff.has_windows(each[1])]

    def fingerprint(self) -> str:
        return digest([file_digest(self._path), self._frame, self._level])


class GdalReader(Reader):
    is_tiled = True

    def __init__(self, path: Path, level: int = 0) -> None:
        self._path, self._level = path.absolute(), level
        with self._open() as dataset:
            self.shape, self._n_levels = dataset.shape, 1 + len(dataset.overviews(1))
            meanings = [each.name for each in dataset.colorinterp]
            alpha = meanings.index("alpha") if "alpha" in meanings[1:] else None
            roles = Roles(tuple(band for band in range(dataset.count) if band != alpha), alpha)
            values = np.empty((0, 0, dataset.count), np.result_type(*dataset.dtypes))
            self.header = Decoded(values, roles=roles, is_alpha_certain=False, nodata=dataset.nodata)
            self._has_mask = [flag.name for flag in dataset.mask_flag_enums[0]] == ["per_dataset"]

    def _open(self) -> Any:
        return gdal_dataset(self._path, **({"overview_level": self._level - 1} if self._level else {}))

    def read(self, window: Window) -> Decoded:
        ranges, dtype = ((window.top, window.bottom), (window.left, window.right)), self.header.values.dtype
        with self._open() as dataset:
            values = np.dstack([dataset.read(band, window=ranges, out_dtype=dtype) for band in dataset.indexes])
            mask = dataset.read_masks(1, window=ranges) != 0 if self._has_mask else None
        return replace(self.header, values=values, mask=mask)

    def levels(self) -> list[Reader]:
        return [self, *(GdalReader(self._path, self._level + step) for step in range(1, self._n_levels))]

    def fingerprint(self) -> str:
        return digest([self._level, *map(file_digest, [self._path, *related_files(self._path)])])


def _open_tiff(path: Path, frame: int | None, upright: bool) -> Reader | None:
    with tiff.open_file(path) as file:
        picture = find_levels(file, frame)[0]
        reader = TiffReader(path, frame, 0, picture)
        is_turned = upright and reader.header.orientation in range(2, 9)
        return reader if tiff.has_windows(picture) and not is_turned else None


def open_by_window(path: Path, frame: int | None, upright: bool) -> Reader | None:
    """None for a file that can only be decoded whole. Nothing but the header is read."""
    is_tiff, is_gdal = tiff.recognises(file_start(path)), is_gdal_format(path)
    with explaining(path):
        if is_gdal or (is_tiff and Path(f"{path}.msk").is_file()):  # GDAL may keep a mask beside the file
            if frame:
                raise ImageError("it holds one frame, whose bands are chosen with bands (--bands)")
            return GdalReader(path)
        return _open_tiff(path, frame, upright) if is_tiff else None


def open_file(path: Path, frame: int | None, upright: bool, max_pixels: int) -> Reader:
    """`max_pixels` limits only a file that has to be decoded whole."""
    if reader := open_by_window(path, frame, upright):
        return reader
    decoded = decode_file(path, frame, max_pixels)
    return MemoryReader(decoded.upright() if upright else decoded)
