"""What only GDAL knows of a file: its own formats, and the masks, nodata and overviews kept beside a picture."""

import re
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
from segkit.errors import SegkitError
from segkit.io.decoded import Decoded, Roles, explaining
from segkit.io.rasters.readers import Reader, without_measurement
from segkit.io.windows import Window

# ERDAS IMAGINE; and a virtual raster (VRT), perhaps after a byte order mark, a declaration or a comment
_GDAL_START = re.compile(rb"EHFA_HEADER_TAG|(\xef\xbb\xbf)?\s*(<[?!].*)?<VRTDataset", re.DOTALL)
JP2_MARK = b"jP  "  # after the first four bytes


def file_start(path: Path, size: int = 64) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def is_gdal_format(path: Path) -> bool:
    return bool(_GDAL_START.match(file_start(path, 1024)))


@contextmanager
def gdal_dataset(path: Path | str, **options: Any) -> Iterator[Any]:
    rasterio = require("rasterio", "geo", "this format")
    warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning, module="rasterio")
    with rasterio.open(path, **options) as dataset:
        yield dataset


def sidecars(path: Path) -> list[Path]:
    """The files beside an image in which GIS programs keep its place, its mask and its overviews."""
    suffix = path.suffix.lower()
    world_suffixes = [suffix + "w", suffix[:2] + suffix[-1:] + "w", ".wld"] if suffix else []
    names = [path.stem + cased for each in world_suffixes for cased in (each, each.upper())]
    found = (
        path.with_name(name) for name in (*names, *(path.name + ending for ending in (".aux.xml", ".msk", ".ovr")))
    )
    return [each for each in found if each.is_file()]


def _files_named_by(path: Path) -> list[Path]:
    if path.suffix.lower() == ".shp":
        return [each for each in map(path.with_suffix, (".dbf", ".prj")) if each.is_file()]
    if not is_gdal_format(path):
        return sidecars(path)
    with explaining(path), gdal_dataset(path) as dataset:
        return [Path(name) for name in dataset.files[1:] if Path(name).is_file()]


def related_files(path: Path) -> list[Path]:
    """The other files that decide what this one holds, however deeply virtual rasters are nested."""
    found, seen = [path], {path.resolve()}
    for file in found:
        for each in _files_named_by(file):
            if each.resolve() not in seen:
                seen.add(each.resolve())
                found.append(each)
    return found[1:]


def _palette(dataset: Any) -> np.ndarray:
    entries = dataset.colormap(1)
    palette = np.full((np.iinfo(dataset.dtypes[0]).max + 1, 4), (0, 0, 0, 255), np.uint8)
    palette[list(entries)] = list(entries.values())
    return palette if palette[:, 3].min() < 255 else palette[:, :3]


class GdalReader(Reader):
    is_tiled = True

    def __init__(self, path: Path, level: int = 0) -> None:
        self._path, self._level = path.absolute(), level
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

    def fingerprint(self) -> str:
        return digest([self._level, *map(file_digest, [self._path, *related_files(self._path)])])


class GdalAssisted(Reader):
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
        return [GdalAssisted(own.get(level.shape), level, self.header) for level in self._gdal.levels()[1:]]

    def fingerprint(self) -> str:
        return self._gdal.fingerprint()


def try_gdal(path: Path) -> GdalReader | None:
    """None without the extra, or if GDAL cannot read the file either."""
    try:
        return GdalReader(path)
    except (SegkitError, OSError):
        return None
