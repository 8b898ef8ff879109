"""Polygons with their measurements, as a GIS takes them.

Here an *object* is what becomes one feature: a segment, or an 8-connected component of one class.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from segkit._support.extras import require
from segkit.formats.vector_files import Features
from segkit.io.rasters.raster import Raster
from segkit.io.windows import Window
from segkit.results.outlines.simplifying import simplify_rings
from segkit.results.outlines.tracing import find_parts, trace_rings


class Totals(NamedTuple):
    """Sums with a row for each object. Those of an object's parts add up."""

    pixels: np.ndarray  # (objects,)
    sums: np.ndarray  # (objects, bands) of the stored values
    counts: np.ndarray  # (objects, bands): how many of those were not missing
    areas: np.ndarray  # (objects,) in the unit of the raster's ruler


def band_totals(parts: Iterable[tuple[Window, np.ndarray]], count: int, raster: Raster) -> Totals:
    """Of the objects 1..count, from windows of the raster with their objects' numbers. The areas are left at 0."""
    shape = len(raster.measured_bands), count + 1
    pixels, sums, missing = np.zeros(count + 1, np.int64), np.zeros(shape), np.zeros(shape, np.int64)
    for window, objects in parts:
        flat = objects.ravel().astype(np.intp)
        np.add.at(pixels, flat, 1)
        for band, (values, is_known) in enumerate(raster.measurements(window)):
            np.add.at(sums[band], flat, np.where(is_known, values, 0).ravel().astype(float))
            np.add.at(missing[band], flat[~is_known.ravel()], 1)
    return Totals(pixels[1:], sums.T[1:], (pixels - missing).T[1:], np.zeros(count))


def feature_totals(window: Window, objects: np.ndarray, count: int, raster: Raster) -> Totals:
    parts = [(window, objects)]
    totals = band_totals(parts, count, raster)
    return totals._replace(areas=raster.ruler.areas(totals.pixels, parts)) if raster.ruler else totals


def measured_columns(totals: Totals, raster: Raster) -> dict[str, np.ndarray]:
    """The mean of every band, in the file's own units."""
    means = np.divide(totals.sums, totals.counts, out=np.full(totals.sums.shape, np.nan), where=totals.counts > 0)
    return {f"band_{band}_mean": column for band, column in zip(raster.measured_bands, means.T, strict=True)}


def trace_polygons(
    objects: np.ndarray, tolerance: float, corner: tuple[int, int] = (0, 0)
) -> tuple[np.ndarray, np.ndarray]:
    """shapely's polygon for each part of each object, and those objects, ascending. `corner` is the first pixel's."""
    shapely = require("shapely", "geo", "this kind of polygon")
    parts = find_parts(objects, objects > 0)
    rings = trace_rings(parts)
    rows, columns = rings.first_pixels
    if tolerance > 0:
        rings = simplify_rings(rings, parts, tolerance)
    ring_of_point = np.repeat(np.arange(len(rows)), np.diff(rings.starts))
    outlines = shapely.linearrings(rings.points + corner[::-1], indices=ring_of_point)
    owners, ring_parts = objects[rows, columns], parts[rows + 1, columns + 1]
    order = np.lexsort((ring_parts, owners))  # stable, so each outer ring stays before its holes
    order = order[owners[order] > 0]
    if not len(order):
        return np.empty(0, object), np.empty(0, objects.dtype)
    is_outer = np.diff(ring_parts[order], prepend=-1) != 0
    return shapely.polygons(outlines[order], indices=np.cumsum(is_outer) - 1), owners[order][is_outer]


def gathered(polygons: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """One multipolygon for each of the ascending owners."""
    import shapely

    return (
        shapely.multipolygons(polygons, indices=np.unique(owners, return_inverse=True)[1]) if len(owners) else polygons
    )


def make_features(
    geometries: np.ndarray, labels: np.ndarray, totals: Totals, raster: Raster, names: Mapping[int, str] | None
) -> Features:
    """`names` is None for segments."""
    columns = {"label": labels.astype(np.int64)}
    if names is not None:
        columns["name"] = np.array([names[label] for label in labels.tolist()], str)
    columns |= {"pixels": totals.pixels, "area": totals.pixels * raster.placement.pixel_area}
    if raster.ruler:
        columns |= raster.ruler.area_column(totals.areas)
    return Features(geometries, columns | measured_columns(totals, raster))
