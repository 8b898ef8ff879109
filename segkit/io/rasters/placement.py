"""Where a raster's pixels lie: on the map if it is georeferenced, and otherwise in its file's full-size image."""

import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

from segkit._support.extras import needs_extra
from segkit.errors import SegkitWarning
from segkit.io.decoded import explaining
from segkit.io.decoders import tiff
from segkit.io.decoders.tiff_frames import find_levels
from segkit.io.rasters.gdal_files import JP2_MARK, file_start, gdal_dataset, is_gdal_format, sidecars

Transform = tuple[float, float, float, float, float, float]
_IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)
GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737)  # GeoTIFF's
_RPC_TAG = 50844
_GEO_JP2_MARKS = (bytes.fromhex("b14bf8bd083d4b43a5ae8cd7d5a6ce03"), b"gml.data")


class Placement(NamedTuple):
    """The pixel corner (x, y) lies at (a x + b y + c, d x + e y + f), for the `transform` (a, b, c, d, e, f)."""

    transform: Transform = _IDENTITY
    crs: str | None = None  # the coordinate reference system, as well-known text
    is_on_map: bool = False
    coarsening: tuple[float, float] = (1, 1)  # how many full-size pixels one of these spans, down and across

    def apply(self, points: np.ndarray) -> np.ndarray:
        """Of (n, 2) points."""
        a, b, c, d, e, f = self.transform
        x, y = points.T
        return np.column_stack([a * x + b * y + c, d * x + e * y + f])

    def from_corner(self, top: int, left: int) -> "Placement":
        a, b, c, d, e, f = self.transform
        return self._replace(transform=(a, b, a * left + b * top + c, d, e, d * left + e * top + f))

    def resampled(self, old_shape: tuple[int, ...], new_shape: tuple[int, ...]) -> "Placement":
        """For another number of pixels over the same ground."""
        a, b, c, d, e, f = self.transform
        down, across = old_shape[0] / new_shape[0], old_shape[1] / new_shape[1]
        coarsening = self.coarsening[0] * down, self.coarsening[1] * across
        return self._replace(transform=(a * across, b * down, c, d * across, e * down, f), coarsening=coarsening)

    @property
    def is_plain(self) -> bool:
        return self == Placement()

    @property
    def pixel_area(self) -> float:
        a, b, _, d, e, _ = self.transform
        return abs(a * e - b * d)


class HasPlacement:
    """What rasters and results alike tell of their place on the map."""

    placement: Placement

    @property
    def crs(self) -> str | None:
        """The coordinate reference system as well-known text, or None."""
        return self.placement.crs

    @property
    def transform(self) -> Transform | None:
        """The six numbers of rasterio's `Affine`, or None if the image is not georeferenced."""
        return self.placement.transform if self.placement.is_on_map else None


def may_be_georeferenced(path: Path) -> bool:
    start = file_start(path, 16_384)
    if is_gdal_format(path) or sidecars(path):
        return True
    if tiff.recognises(start):
        with tiff.open_file(path) as file:
            return any(code in file.pages.first.tags for code in (*GEO_TAGS, _RPC_TAG))
    return start[4:8] == JP2_MARK and any(mark in start for mark in _GEO_JP2_MARKS)


def _pixels_only(path: Path, reason: str) -> Placement:
    warnings.warn(f"{path} is georeferenced, but its results will not be: {reason}", SegkitWarning, stacklevel=4)
    return Placement()


def _placed_frame(path: Path, frame: int | None) -> str | None:
    """GDAL's name for a TIFF's later frame, if that has a place of its own."""
    if not frame or not tiff.recognises(file_start(path)):
        return None
    with tiff.open_file(path) as file:
        page = find_levels(file, frame)[0].page
        return f"GTIFF_DIR:off:{page.offset}:{path}" if any(code in page.tags for code in GEO_TAGS) else None


def find_placement(path: Path, shape: tuple[int, ...] | None = None, frame: int | None = None) -> Placement:
    """`shape` is that of the image as segkit read it, which GDAL must agree with."""
    with explaining(path):
        own_frame = _placed_frame(path, frame)
        if not own_frame and not may_be_georeferenced(path):
            return Placement()
        try:
            import rasterio
        except ImportError:
            return _pixels_only(path, needs_extra("that", "geo"))
        try:
            with gdal_dataset(own_frame or path) as dataset:
                transform, crs, own_shape = tuple(dataset.transform)[:6], dataset.crs, dataset.shape
                has_points = bool(dataset.gcps[0] or dataset.rpcs)
        except rasterio.errors.RasterioIOError:  # a world file beside a picture that GDAL cannot open
            return _pixels_only(path, "GDAL does not read its format")
    if transform == _IDENTITY and not crs:
        return _pixels_only(path, "it has only control points or RPCs, so warp it first") if has_points else Placement()
    if shape not in (None, own_shape):
        return _pixels_only(path, "GDAL sees an image of another shape in it")
    return Placement(transform, crs.to_wkt() if crs else None, is_on_map=True)
