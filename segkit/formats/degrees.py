"""Polygons in longitude and latitude, cut at the antimeridian and closed over the poles."""

from typing import Any

import numpy as np

from segkit.errors import SegkitError
from segkit.io.rasters.placement import Placement

_LONGEST_SIDE = 32  # pixels; a longer straight line on the map is a curve in degrees
_POLAR_SIDE, _POLAR_LATITUDE = 0.25, 85


def _projected(geometries: np.ndarray, placement: Placement, longest_side: float) -> np.ndarray:
    import shapely
    from rasterio import warp

    def project(points: np.ndarray) -> np.ndarray:
        return np.transpose(warp.transform(placement.crs, "EPSG:4326", *placement.apply(points).T))

    try:
        return shapely.transform(shapely.segmentize(geometries, longest_side), project)
    except Exception as error:  # PROJ's errors have no public class
        raise SegkitError(f"the raster's CRS has no longitude and latitude here ({error}): save gpkg") from None


def _inside(ring: Any) -> Any:
    """What a ring encloses, between -180 and 180 degrees."""
    import shapely

    longitudes, latitudes = shapely.get_coordinates(ring).T
    longitudes = np.unwrap(longitudes, period=360)
    points = np.column_stack([longitudes, latitudes])
    if abs(longitudes[-1] - longitudes[0]) > 180:  # it goes round a pole
        pole = np.copysign(90, latitudes.mean())
        points = np.vstack([points, [longitudes[-1], pole], [longitudes[0], pole]])
    turns = range(int((longitudes.min() + 180) // 360), int((longitudes.max() + 180) // 360) + 1)
    copies = shapely.make_valid([shapely.Polygon(points - (360 * turn, 0)) for turn in turns])
    return shapely.union_all(_areas(shapely.intersection(copies, shapely.box(-180, -90, 180, 90))))


def _areas(geometries: Any) -> np.ndarray:
    """Cutting also leaves lines and points."""
    import shapely

    parts = shapely.get_parts(shapely.get_parts(geometries))
    return parts[shapely.area(parts) > 0]


def _cut(geometry: Any) -> Any:
    import shapely

    components = []
    for polygon in shapely.get_parts(geometry):
        outer, *holes = map(_inside, shapely.get_rings(polygon))
        components.append(outer.difference(shapely.union_all(holes)))
    return shapely.MultiPolygon(list(_areas(components)))


def in_degrees(geometries: np.ndarray, placement: Placement) -> np.ndarray:
    """From multipolygons in a raster's pixels."""
    import shapely

    projected = _projected(geometries, placement, _LONGEST_SIDE)
    _, south, _, north = shapely.bounds(projected).T
    is_polar = np.maximum(north, -south) > _POLAR_LATITUDE
    if is_polar.any():
        projected[is_polar] = _projected(geometries[is_polar], placement, _POLAR_SIDE)
    west, _, east, _ = shapely.bounds(projected).T
    for index in np.flatnonzero((east - west > 180) | (west < -180) | (east > 180)):
        projected[index] = _cut(projected[index])
    return projected
