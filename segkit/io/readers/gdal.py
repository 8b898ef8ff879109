"""What only GDAL knows of a file: its own formats, and the masks, nodata and overviews kept beside a picture."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from segkit.errors import ImageError, SegkitError
from segkit.io.decoded import Decoded, Roles
from segkit.io.rasters.gdal_files import gdal_dataset, is_gdal_format, sidecars
from segkit.io.readers.image_file import ImageFile
from segkit.io.readers.reader import Reader, without_measurement
from segkit.io.reading import Reading
from segkit.io.windows import Window


class GdalFile(ImageFile):
    reads_windows = has_own_place = True
    recognises = staticmethod(is_gdal_format)

    def open_frame(self, reading: Reading) -> Reader:
        if reading.frame:
            raise ImageError("it holds one frame, whose bands are chosen with bands (--bands)")
        return GdalReader(self.path)


def _palette(dataset: Any) -> np.ndarray:
    entries = dataset.colormap(1)
    palette = np.full((np.iinfo(dataset.dtypes[0]).max + 1, 4), (0, 0, 0, 255), np.uint8)
    palette[list(entries)] = list(entries.values())
    return palette if palette[:, 3].min() < 255 else palette[:, :3]


class GdalReader(Reader):
    is_tiled = True

    def __init__(self, path: Path, level: int = 0) -> None:
        self._path, self._level = path, level
        with self._open() as dataset:
            self.shape, self._n_levels = dataset.shape, 1 + len(dataset.overviews(1))
            meanings = [each.name for each in dataset.colorinterp]
            self.meanings = dict(enumerate(meanings))
            alpha = meanings.index("alpha") if "alpha" in meanings[1:] else None
            roles = Roles(tuple(band for band in range(dataset.count) if band != alpha), alpha)
            values = np.empty((0, 0, dataset.count), np.result_type(*dataset.dtypes))
            has_palette = meanings == ["palette"] and dataset.dtypes[0] in ("uint8", "uint16")
            flags = {flag.name for band in dataset.mask_flag_enums for flag in band}
            # Alpha and nodata are judged on the bands that are chosen. A mask of a band's own has no flag.
            self.reads_masks = "alpha" not in flags and ("per_dataset" in flags or not all(dataset.mask_flag_enums))
            has_one_nodata = len(set(map(str, dataset.nodatavals))) == 1
            self.header = Decoded(
                values, _palette(dataset) if has_palette else None, roles=roles.in_declared_order(self.meanings),
                is_alpha_certain=False, nodata=dataset.nodata if has_one_nodata else None,
                band_nodata=None if has_one_nodata or self.reads_masks else tuple(dataset.nodatavals),
            )  # fmt: skip

    def _open(self) -> Any:
        return gdal_dataset(self._path, **({"overview_level": self._level - 1} if self._level else {}))

    def read(self, window: Window) -> Decoded:
        ranges, dtype = ((window.top, window.bottom), (window.left, window.right)), self.header.values.dtype
        with self._open() as dataset:
            values = np.dstack([dataset.read(band, window=ranges, out_dtype=dtype) for band in dataset.indexes])
            if not self.reads_masks:
                return replace(self.header, values=values)
            is_missing = np.moveaxis(dataset.read_masks(window=ranges) == 0, 0, 2)
        return replace(self.header, values=values, mask=~without_measurement(is_missing, values))

    def _smaller_copies(self) -> list[Reader]:
        return [GdalReader(self._path, self._level + step) for step in range(1, self._n_levels)]


class _Assisted(Reader):
    """Our own reading of a file's values, or else GDAL's under our header, with the mask that GDAL sees."""

    def __init__(self, own: Reader | None, gdal: Reader, header: Decoded) -> None:
        self._own, self._gdal, self.header = own, gdal, header
        self.shape, self.is_tiled = gdal.shape, (own or gdal).is_tiled

    def read(self, window: Window) -> Decoded:
        theirs = self._gdal.read(window)
        values = self._own.read(window).values if self._own else theirs.values
        return replace(self.header, values=values, mask=theirs.mask)

    def _smaller_copies(self) -> list[Reader]:
        own = {level.shape: level for level in self._own.levels()} if self._own else {}
        return [_Assisted(own.get(level.shape), level, self.header) for level in self._gdal.levels()[1:]]


def try_gdal(path: Path) -> GdalReader | None:
    """None without the extra, or if GDAL cannot read the file either."""
    try:
        return GdalReader(path)
    except (SegkitError, OSError):
        return None


def with_gdals_help(reader: Reader, path: Path, frame: int | None) -> Reader:
    """For a first frame, where GDAL knows more of it than its own reader does."""
    may_know_more = not frame and not isinstance(reader, GdalReader) and (reader.has_unread_gaps or sidecars(path))
    gdal = try_gdal(path) if may_know_more else None
    if gdal is None or gdal.shape != reader.shape:
        return reader
    theirs, own = gdal.header, reader.header
    if theirs.n_bands != own.n_bands:  # as where we have made alpha of a transparent colour
        return _Assisted(reader, gdal, own) if gdal.reads_masks else reader
    roles = own.band_roles().in_declared_order(gdal.meanings)
    reader.header = replace(own, nodata=theirs.nodata, band_nodata=theirs.band_nodata, roles=roles)
    if reader.has_unread_gaps or gdal.reads_masks or len(gdal.levels()) > len(reader.levels()):
        return _Assisted(None if reader.has_unread_gaps else reader, gdal, reader.header)
    return reader
