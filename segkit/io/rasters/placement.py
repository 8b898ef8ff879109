"""Where a raster's pixels lie: on the map if it is georeferenced, and otherwise in its file's full-size image."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from segkit._support.extras import needs_extra
from segkit.errors import warn
from segkit.io.rasters.gdal_files import gdal_dataset

Transform = tuple[float, float, float, float, float, float]
_IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)
GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737)  # GeoTIFF's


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


def _pixels_only(path: Path, reason: str) -> Placement:
    warn(f"{path} is georeferenced, but its results will not be: {reason}")
    return Placement()


def read_placement(path: Path, shape: tuple[int, ...] | None, part: str | None = None) -> Placement:
    """`shape` is the image's as segkit read it, which GDAL must agree with. `part` is GDAL's name for a frame."""
    try:
        import rasterio
    except ImportError:
        return _pixels_only(path, needs_extra("that", "geo"))
    try:
        with gdal_dataset(part or path) as dataset:
            transform, crs, own_shape = tuple(dataset.transform)[:6], dataset.crs, dataset.shape
            has_points = bool(dataset.gcps[0] or dataset.rpcs)
    except rasterio.errors.RasterioIOError:  # a world file beside a picture that GDAL cannot open
        return _pixels_only(path, "GDAL does not read its format")
    if transform == _IDENTITY and not crs:
        return _pixels_only(path, "it has only control points or RPCs, so warp it first") if has_points else Placement()
    if shape not in (None, own_shape):
        return _pixels_only(path, "GDAL sees an image of another shape in it")
    return Placement(transform, crs.to_wkt() if crs else None, is_on_map=True)
