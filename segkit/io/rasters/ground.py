"""How large pixels are on the ground. A projection stretches them, and by another amount in each place."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from segkit._support.extras import require
from segkit.io.pixel_size import PixelSize
from segkit.io.rasters.placement import Placement
from segkit.io.windows import Window

_NODE_METRES = 10_000  # pixels are measured this far apart, and interpolated between to about a millionth
_PROBE_METRES = 20  # the short step over which a side's length and direction are taken
_NEGLIGIBLE = 1e-6
_BLOCK = 1024


class Sides(NamedTuple):
    """Pixels as parallelograms. Each field is one number, or has one for each pixel."""

    width: Any = 1.0
    height: Any = 1.0
    skew: Any = 0.0  # how far a step across leads along a step down. It is 0 in a rectangle.
    area: Any = 1.0

    @classmethod
    def spanned_by(cls, across: np.ndarray, down: np.ndarray) -> "Sides":
        """Of two steps, with their coordinates along the first axis."""
        width, height = np.linalg.norm(across, axis=0), np.linalg.norm(down, axis=0)
        skew = (across * down).sum(axis=0) / height
        area = height * np.sqrt(width**2 - skew**2)
        # Rounding errors would otherwise decide the orientation of symmetric things.
        height = np.where(abs(height - width) < _NEGLIGIBLE * width, width, height)
        return cls(width, height, np.where(abs(skew) < _NEGLIGIBLE * width, 0, skew), area)


class Ruler:
    """Measures pixels that are all alike. With no `unit`, only their shape is known."""

    is_uniform = True

    def __init__(self, sides: Sides, unit: str | None) -> None:
        self._sides, self.unit = sides, unit

    @classmethod
    def of_size(cls, size: PixelSize) -> "Ruler":
        return cls(Sides(size.width, size.height, 0.0, size.area), size.unit)

    @property
    def pixel_size(self) -> PixelSize | None:
        return PixelSize(float(self._sides.width), float(self._sides.height), self.unit) if self.unit else None

    def at(self, rows: np.ndarray, columns: np.ndarray) -> Sides:
        """Of pixels centred on these places, which need not be whole numbers."""
        return self._sides

    def areas(self, pixels: np.ndarray, parts: Iterable[tuple[Window, np.ndarray]]) -> np.ndarray:
        """Of the labels from 1, given their counts of `pixels`, and windows with the labels in them."""
        return pixels * self._sides.area

    def area_column(self, areas: np.ndarray) -> dict[str, np.ndarray]:
        return {f"area_{self.unit}2": areas} if self.unit else {}


@lru_cache(8)
def _to_space(crs: str) -> Any:
    """A transformer from the map to metres in three dimensions, on the map's own ellipsoid."""
    import pyproj

    ellipsoid: Any = pyproj.CRS(crs).ellipsoid
    space = {"proj": "geocent", "a": ellipsoid.semi_major_metre, "b": ellipsoid.semi_minor_metre}
    return pyproj.Transformer.from_crs(crs, space, always_xy=True)


class Ground(Ruler):
    """Measures a map's pixels, each where it lies. Those beyond the edge of the world have no size."""

    is_uniform = False

    def __init__(self, placement: Placement, shape: tuple[int, int], rough_side: float) -> None:
        """`rough_side` is a pixel's longer side in metres, as the map has it."""
        self._placement, self._probe = placement, _PROBE_METRES / rough_side
        self._step = max(1, math.floor(_NODE_METRES / rough_side))
        # The one size that stands for all is the middle's, or the nearest to it that is in the world.
        offsets = np.mgrid[-4:5, -4:5].reshape(2, -1) / 9
        offsets = offsets[:, np.argsort(np.hypot(*offsets))]
        found = self._measured(*((offsets.T + 0.5) * shape - 0.5).T)
        is_in_world = np.isfinite(found[-1])
        super().__init__(Sides(*found[:, is_in_world.argmax()]), "m" if is_in_world.any() else None)

    def _measured(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The fields of `Sides`, which are NaN beyond the world."""

        def in_space(down: float, across: float) -> np.ndarray:
            x, y = self._placement.apply(np.column_stack([columns + across, rows + down]) + 0.5).T
            return np.array(_to_space(self._placement.crs).transform(x.tolist(), y.tolist(), [0] * len(x)))

        half = self._probe / 2
        with np.errstate(invalid="ignore", divide="ignore"):
            across, down = in_space(0, half) - in_space(0, -half), in_space(half, 0) - in_space(-half, 0)
            found = np.array(Sides.spanned_by(across / self._probe, down / self._probe))
        # A step that is so long has jumped a cut in the map.
        is_sound = np.isfinite(found).all(axis=0) & (found[:2].max(axis=0) * self._probe < 1000 * _PROBE_METRES)
        return np.where(is_sound, found, np.nan)

    def _interpolated(self, rows: np.ndarray, columns: np.ndarray, fields: slice) -> np.ndarray:
        """Between the nodes of one lattice for the whole raster, so that tiles agree with it."""
        from scipy.ndimage import map_coordinates

        places = np.array([rows, columns]) / self._step
        first = np.floor(places.min(axis=1, keepdims=True, initial=np.inf))
        lattice = (places - first).max(axis=1, initial=0).astype(int) + 2
        if lattice.prod() >= len(rows):
            return np.nan_to_num(self._measured(rows, columns)[fields])
        nodes = self._measured(*(np.indices(lattice).reshape(2, -1) + first) * self._step)[fields]
        found = np.array([map_coordinates(each.reshape(lattice), places - first, order=1) for each in nodes])
        is_near_edge = np.isnan(found[0])
        found[:, is_near_edge] = np.nan_to_num(self._measured(rows[is_near_edge], columns[is_near_edge])[fields])
        return found

    def at(self, rows: np.ndarray, columns: np.ndarray) -> Sides:
        return Sides(*self._interpolated(rows, columns, np.s_[:]))

    def areas(self, pixels: np.ndarray, parts: Iterable[tuple[Window, np.ndarray]]) -> np.ndarray:
        totals = np.zeros(len(pixels))
        for window, labels in parts:
            for block in window.divided(_BLOCK, _BLOCK):
                own = labels[block.inside(window)]
                rows, columns = np.nonzero(own > 0)
                [areas] = self._interpolated(rows + block.top, columns + block.left, np.s_[-1:])
                np.add.at(totals, own[rows, columns] - 1, areas)
        return totals


def ruler_on_map(placement: Placement, shape: tuple[int, int]) -> Ruler:
    """In metres. A map that does not say how it lies on the globe is taken to be flat."""
    a, b, _, d, e, _ = placement.transform
    steps = np.array([(a, d), (b, e)])
    if not placement.crs:
        return Ruler(Sides.spanned_by(*steps), None)
    pyproj = require("pyproj", "geo", "measuring on a map")
    crs = pyproj.CRS(placement.crs)
    metres = crs.axis_info[0].unit_conversion_factor * (crs.ellipsoid.semi_major_metre if crs.is_geographic else 1)
    flat = Sides.spanned_by(*steps * metres)
    if not crs.is_geographic and not crs.is_projected:
        return Ruler(flat, None if crs.axis_info[0].unit_name == "unknown" else "m")
    try:
        ground = Ground(placement, shape, max(flat.width, flat.height))
    except pyproj.exceptions.ProjError:  # the projection has no inverse
        return Ruler(flat, None)
    return ground if ground.unit else Ruler(flat, None)
