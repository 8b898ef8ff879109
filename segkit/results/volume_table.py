"""Measuring objects in three dimensions, a slice at a time."""

from itertools import combinations

import numpy as np

from segkit.errors import warn
from segkit.io.rasters.raster import Raster
from segkit.io.slices import Slices, Spacing
from segkit.results.cells import CellIntensities, size_columns
from segkit.results.intensities import Intensities, Statistics, band_planes
from segkit.results.region_table import Columns

_CENTROID, _STARTS, _STOPS = ("slice", "row", "column"), ("front", "top", "left"), ("back", "bottom", "right")


def _axes(covariances: np.ndarray) -> Columns:
    """Of the ellipsoids with these moments."""
    lengths = np.sqrt(20 * np.linalg.eigvalsh(covariances).clip(0))
    return {"major_axis": lengths[:, -1], "minor_axis": lengths[:, 0]}


def _shape_columns(numbers: Slices[np.ndarray], count: int, spacing: Spacing) -> Columns:
    along, products = [Statistics(count) for _ in _CENTROID], np.zeros((3, 3, count))
    for z, plane in enumerate(numbers.tracked("Measuring")):
        rows, columns = np.nonzero(plane)
        objects = plane[rows, columns].astype(np.int64) - 1
        places = np.full(len(rows), z), rows, columns
        offsets = [axis.add(objects, place) for axis, place in zip(along, places, strict=True)]
        for one, other in combinations(range(3), 2):
            np.add.at(products[other, one], objects, offsets[one] * offsets[other])
    voxels, centroids = along[0].counts, np.array([axis.means for axis in along])
    covariances = np.zeros((count, 3, 3))  # only the lower triangle is read
    for one, other in combinations(range(3), 2):
        covariances[:, other, one] = products[other, one] / voxels - along[one].offsets * along[other].offsets
    covariances[:, range(3), range(3)] = np.transpose([axis.variances for axis in along])
    starts = np.array([axis.lowest for axis in along], np.int64)
    stops = np.array([axis.highest + 1 for axis in along], np.int64)
    table = {
        "volume": voxels.astype(np.int64),
        **dict(zip((*_CENTROID, *_STARTS, *_STOPS), (*centroids, *starts, *stops), strict=True)),
        **_axes(covariances),
        "touches_edge": ((starts.T == 0) | ((len(numbers), *plane.shape) == stops.T)).any(axis=1),
    }
    if spacing.pixel_size is None or (steps := spacing.micrometres) is None:
        return table
    steps, unit = steps * (spacing.pixel_size.width / steps[2]), spacing.pixel_size.unit
    lengths = dict(zip("zyx", centroids * steps[:, None], strict=True))
    lengths |= zip(("depth", "height", "width"), (stops - starts) * steps[:, None], strict=True)
    lengths |= _axes(covariances * np.outer(steps, steps))
    return table | {f"volume_{unit}3": voxels * steps.prod()} | {f"{name}_{unit}": lengths[name] for name in lengths}


def volume_columns(
    numbers: Slices[np.ndarray],
    count: int,
    images: Slices[Raster] | None,
    spacing: Spacing,
    cells: Slices[np.ndarray] | None = None,
) -> Columns:
    """Of the objects 1 to `count`."""
    if spacing.micrometres is None and any(spacing):
        lacking = "z_spacing (--z-spacing)" if spacing.pixel_size else "pixel_size (--pixel-size)"
        warn(f"volumes are only in voxels, since a voxel's size is not fully known: give {lacking}")
    table = _shape_columns(numbers, count, spacing)
    of_cells = table if cells is None else _shape_columns(cells, count, spacing)
    own, around = Intensities(table["back"] - 1), CellIntensities(of_cells["back"] - 1)
    for z, image in enumerate(images.tracked("Measuring bands") if images else ()):
        nuclei, planes = numbers[z], list(band_planes(image))
        own.add(z, nuclei, planes)
        if cells:
            around.add(z, nuclei, cells[z], planes)
    return table | (size_columns(table, of_cells) if cells else {}) | own.columns() | around.columns()
