"""Opening files with GDAL, and finding the other files that it reads with them."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from segkit._support.extras import require
from segkit._support.files import file_start
from segkit.io.decoded import explaining

# ERDAS IMAGINE; and a virtual raster (VRT), perhaps after a byte order mark, a declaration or a comment
_GDAL_START = re.compile(rb"EHFA_HEADER_TAG|(\xef\xbb\xbf)?\s*(<[?!].*)?<VRTDataset", re.DOTALL)
_START_BYTES = 1024


def is_gdal_format(start: bytes) -> bool:
    return bool(_GDAL_START.match(start[:_START_BYTES]))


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
    if not is_gdal_format(file_start(path, _START_BYTES)):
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
