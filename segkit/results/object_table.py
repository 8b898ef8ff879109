"""Measuring objects' shapes, a window at a time, so that tiles and whole images share the code."""

from typing import NamedTuple

import numpy as np

from segkit._support.jit import lean_kernel
from segkit._support.progress import track
from segkit.io.rasters.ground import Ruler, Sides
from segkit.results.intensities import Statistics
from segkit.results.label_map import LabelMap
from segkit.results.region_table import Columns, Moments, ellipses, ellipses_in_pixels, with_rim
from segkit.results.segmentation import Segmentation

_STEPS = np.array([(0, 1), (1, 1), (1, 0), (1, -1)])  # (down, across), by ascending angle
_PERIMETERS = ("perimeter", "smooth_perimeter")


class _RowEnds(NamedTuple):
    """An object's first and last column in one of its rows, for all objects and rows, sorted."""

    objects: np.ndarray
    rows: np.ndarray
    firsts: np.ndarray
    lasts: np.ndarray

    def joined(self) -> "_RowEnds":
        """From any order, with any number of entries for a row."""
        objects, rows, firsts, lasts = (each[np.lexsort((self.rows, self.objects))] for each in self)
        starts = np.flatnonzero(np.diff(objects, prepend=-1) | np.diff(rows, prepend=-1))
        ends = np.minimum.reduceat(firsts, starts), np.maximum.reduceat(lasts, starts)
        return _RowEnds(objects[starts], rows[starts], *ends)


@lean_kernel
def _add_hull_side(
    objects: np.ndarray, rows: np.ndarray, ends: np.ndarray, hull: np.ndarray, areas: np.ndarray
) -> None:
    """Add minus the first column of each row of the convex hull. As in scikit-image, that passes through the middles
    of the pixels' sides. `hull` is room for its corners, in half pixels."""
    corners = 0
    for at in range(len(objects)):
        for step in range(-1, 2):
            y, x = 2 * rows[at] + step, 2 * ends[at] - (step == 0)
            if corners and hull[corners - 1, 0] == y:
                corners -= 1
                x = min(x, hull[corners, 1])
            while corners > 1:
                y0, x0, y1, x1 = hull[corners - 2, 0], hull[corners - 2, 1], hull[corners - 1, 0], hull[corners - 1, 1]
                if (x1 - x0) * (y - y0) < (x - x0) * (y1 - y0):
                    break
                corners -= 1
            hull[corners, 0], hull[corners, 1] = y, x
            corners += 1
        if at + 1 == len(objects) or objects[at + 1] != objects[at]:
            for corner in range(1, corners):
                y0, x0, y1, x1 = hull[corner - 1, 0], hull[corner - 1, 1], hull[corner, 0], hull[corner, 1]
                for y in range(y0 + y0 % 2, y1, 2):
                    areas[objects[at]] += -(x0 * (y1 - y0) + (x1 - x0) * (y - y0)) // (2 * (y1 - y0))
            corners = 0


def _convex_areas(ends: _RowEnds, heights: np.ndarray) -> np.ndarray:
    areas, hull = heights.astype(np.int64), np.empty((3 * int(heights.max(initial=0)), 2), np.int64)
    for side in (ends.firsts, -ends.lasts):
        _add_hull_side(ends.objects, ends.rows, side, hull, areas)
    return areas


class Shapes(NamedTuple):
    """All that the table needs to know of each object's pixels."""

    rows: Statistics
    columns: Statistics
    covariances: np.ndarray
    crossings: np.ndarray  # (steps, objects): how often a line along each of the steps crosses the outline
    convex_areas: np.ndarray
    last_windows: np.ndarray  # the index of the last window that each lies in

    @property
    def moments(self) -> Moments:
        return Moments(self.rows.variances, self.columns.variances, self.covariances)

    def sides(self, ruler: Ruler) -> Sides:
        """Of the pixel at each object's centroid."""
        return ruler.at(self.rows.means, self.columns.means)

    def perimeters(self, sides: Sides) -> np.ndarray:
        """(2, objects): each of `_PERIMETERS`, where all pixels have the same sides."""
        return _crossing_lengths(sides) @ self.crossings


def _crossing_lengths(sides: Sides) -> np.ndarray:
    """(2, steps, ...): what a crossing along each of the steps adds to each of `_PERIMETERS`.

    The smooth one is by Crofton's formula, in which each direction stands for the angles that are nearest to it.
    """
    width, height, skew, area = np.broadcast_arrays(*sides)
    down, across = _STEPS.T.reshape(2, len(_STEPS), *[1] * width.ndim)
    vertical, level = down * height + across * skew, across * np.sqrt(np.maximum(width**2 - skew**2, 0))
    angles, lengths = np.arctan2(level, vertical), np.hypot(level, vertical)
    gaps = -np.diff(angles, axis=0, append=angles[:1] - np.pi)
    spacings = np.divide(area, lengths, out=np.zeros(lengths.shape), where=lengths > 0)
    smooth = (gaps + np.roll(gaps, 1, axis=0)) / 4 * spacings
    return np.array([(across == 0) * width + (down == 0) * height, smooth])


def _perimeters_on_ground(numbers: LabelMap, count: int, ruler: Ruler) -> np.ndarray:
    """As `Shapes.perimeters`, with each crossing measured where it lies."""
    totals = np.zeros((len(_PERIMETERS), count))
    for window in track("Measuring outlines", numbers.windows()):
        rimmed = with_rim(numbers.read, window, numbers.shape)
        own, (height, width) = rimmed[1:-1, 1:-1], window.shape
        for index, step in enumerate(_STEPS):
            for down, across in (step, -step):
                beside = rimmed[1 + down :, 1 + across :][:height, :width]
                ys, xs = np.nonzero((own > 0) & (own != beside))
                sides = ruler.at(ys + window.top + down / 2, xs + window.left + across / 2)
                for total, lengths in zip(totals, _crossing_lengths(sides)[:, index], strict=True):
                    np.add.at(total, own[ys, xs] - 1, lengths)
    return totals


def survey(numbers: LabelMap, count: int) -> Shapes:
    """Of the objects 1 to `count`. 0 is none."""
    rows, columns, last_windows = Statistics(count), Statistics(count), np.zeros(count, np.intp)
    products, crossings, row_ends = np.zeros(count), np.zeros((len(_STEPS), count), np.int64), []
    for index, window in enumerate(track("Measuring", numbers.windows())):
        rimmed = with_rim(numbers.read, window, numbers.shape)
        is_object = rimmed[1:-1, 1:-1] > 0
        ys, xs = np.nonzero(is_object)
        flat, at = rimmed.ravel(), (ys + 1) * rimmed.shape[1] + xs + 1
        labels = flat[at]
        objects, ys, xs = labels.astype(np.int64) - 1, ys + window.top, xs + window.left
        np.add.at(products, objects, rows.add(objects, ys) * columns.add(objects, xs))
        for own, offset in zip(crossings, _STEPS @ (rimmed.shape[1], 1), strict=True):
            np.add.at(own, objects[flat[at + offset] != labels], 2)  # every line that leaves has entered
        is_end = (flat[at - 1] != labels) | (flat[at + 1] != labels)
        row_ends.append(_RowEnds(objects[is_end], ys[is_end], xs[is_end], xs[is_end]).joined())
        last_windows[objects] = index
    ends = _RowEnds(*map(np.concatenate, zip(*row_ends, strict=True))).joined()
    covariances = products / rows.counts - rows.offsets * columns.offsets
    convex_areas = _convex_areas(ends, rows.highest - rows.lowest + 1)
    return Shapes(rows, columns, covariances, crossings, convex_areas, last_windows)


def shape_columns(shapes: Shapes, image_shape: tuple[int, ...], ruler: Ruler | None) -> Columns:
    """In pixels."""
    rows, columns = shapes.rows, shapes.columns
    top, left, bottom, right = np.array([rows.lowest, columns.lowest, rows.highest + 1, columns.highest + 1], np.int64)
    in_sides, smooth = shapes.perimeters(Sides())
    return {
        "area": rows.counts.astype(np.int64),
        "row": rows.means,
        "column": columns.means,
        "top": top,
        "left": left,
        "bottom": bottom,
        "right": right,
        "perimeter": in_sides.astype(np.int64),
        "smooth_perimeter": smooth,
        **ellipses_in_pixels(shapes.moments, shapes.sides(ruler) if ruler else None),
        "solidity": rows.counts / shapes.convex_areas,
        "touches_edge": (top == 0) | (left == 0) | (bottom == image_shape[0]) | (right == image_shape[1]),
    }


def unit_columns(numbers: Segmentation, shapes: Shapes, ruler: Ruler) -> Columns:
    """Each column's name ends in its unit."""
    pixels, sides = shapes.rows.counts, shapes.sides(ruler)
    perimeters = shapes.perimeters(sides) if ruler.is_uniform else _perimeters_on_ground(numbers, len(pixels), ruler)
    lengths = dict(zip(_PERIMETERS, perimeters, strict=True)) | ellipses(shapes.moments, sides)
    in_unit = {f"{name}_{ruler.unit}": lengths[name] for name in (*_PERIMETERS, "major_axis", "minor_axis")}
    return ruler.area_column(ruler.areas(pixels, numbers.parts())) | in_unit
