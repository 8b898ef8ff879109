"""The pixels of each kind of ImageJ ROI, as ImageJ itself fills them."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from segkit.errors import DataError
from segkit.formats.annotated import Patch, Shape, Size, bare_box, box_of, corners_of, polygon
from segkit.io.windows import Window

_NO_AREA = "ROIs are thin lines, arrows, points or text, and are left out"
# A pixel whose centre is on an outline belongs to the shape on its left, or above it.
_TIE_BREAK = np.array([1e-6, 1e-10])
# A composite ROI lists steps, each with its kind and then this many points: move, line, two kinds of curve, and close.
_MOVE, _POINTS_IN_STEP = 0, (1, 1, 2, 3, 0)
_POINTS_ON_CURVE = 64
_FEWEST_ON_SPLINE, _MOST_ON_SPLINE = 100, 100_000
_LONGEST_STROKE, _WIDEST_STROKE = 1e7, 2000  # pixels; only a damaged file has more
_WRAPPED_NODES = 7  # a closed spline is fitted as an open one that goes this far round again at both ends


def _area(name: str, rings: Sequence[np.ndarray]) -> Shape:
    return polygon(name, [ring + _TIE_BREAK for ring in rings], has_holes=True)


def _rounded_box(box: Window, diameter: float, size: Size) -> Patch:
    """Its corners are quarters of a circle, or of an ellipse where a side is too short. At most it is an oval."""
    window = box_of(corners_of(box.left, box.top, box.right, box.bottom), size)

    def into_corner(pixels: np.ndarray, start: int, end: int) -> np.ndarray:
        """From 0 where the rounding starts to 1 at the side."""
        radius = min(diameter, end - start) / 2
        from_side = np.minimum(pixels + 0.5 - start, end - pixels - 0.5)
        return np.maximum(radius - from_side, 0) / radius

    rows, columns = np.ogrid[window.slices]
    across, down = into_corner(columns, box.left, box.right), into_corner(rows, box.top, box.bottom)
    return Patch(window, across**2 + down**2 <= 1)


def _box(roi: Any) -> Window:
    """ImageJ fills a rectangle or an oval in whole pixels, wherever between them it lies."""
    if not roi.subpixelrect:
        return Window(roi.top, roi.left, roi.bottom, roi.right)
    top, left = int(roi.yd), int(roi.xd)
    return Window(top, left, top + int(np.ceil(roi.heightd)), left + int(np.ceil(roi.widthd)))


def _bezier(controls: np.ndarray) -> np.ndarray:
    from scipy.interpolate import BPoly

    return BPoly(controls[:, None], [0, 1])(np.linspace(0, 1, _POINTS_ON_CURVE))


def _composite_rings(steps: np.ndarray) -> list[np.ndarray]:
    rings: list[list[np.ndarray]] = []
    start = 0
    while start < len(steps):
        kind = int(steps[start])
        end = start + 1 + 2 * _POINTS_IN_STEP[kind]
        points = steps[start + 1 : end].reshape(-1, 2).astype(float)
        if kind == _MOVE:
            rings.append([])
        rings[-1].extend(_bezier(np.vstack([rings[-1][-1], points])) if len(points) > 1 else points)
        start = end
    return [np.array(ring) for ring in rings]


def _spline(nodes: np.ndarray, is_closed: bool) -> np.ndarray:
    """Cubic in x and in y, along the sum of the square roots of the distances between nodes."""
    from scipy.interpolate import CubicSpline

    extra = min(_WRAPPED_NODES, len(nodes)) if is_closed else 0
    path = nodes[np.arange(-extra, len(nodes) + is_closed + extra) % len(nodes)]
    distances = np.hypot(*np.diff(path, axis=0).T)
    places = np.append(0, np.cumsum(np.sqrt(distances).clip(0.001)))
    length = distances[extra : len(distances) - extra].sum()
    count = int(np.clip(length / 2, _FEWEST_ON_SPLINE, _MOST_ON_SPLINE))
    return CubicSpline(places, path, bc_type="natural")(np.linspace(places[extra], places[-1 - extra], count))


def _points(roi: Any, is_closed: bool) -> np.ndarray:
    from roifile import ROI_OPTIONS

    points = roi.coordinates().astype(float)
    return _spline(points, is_closed) if roi.options & ROI_OPTIONS.SPLINE_FIT and len(points) > 1 else points


def _wide_line(ends: np.ndarray, width: float) -> np.ndarray:
    """The corners of a band from the centre of one pixel to another's, which reaches half a pixel past each."""
    start, end = ends + 0.5
    along = (end - start) / (2 * np.hypot(*(end - start)))
    across = width * along[::-1] * (1, -1)
    start, end = start - along, end + along
    return np.floor(np.array([start + across, start - across, end - across, end + across]) + 0.5)


def _brush_stroke(points: np.ndarray, width: int, size: Size) -> Patch:
    """A round dot at every pixel along the way."""
    from scipy.signal import fftconvolve

    corners = np.floor(points + 0.5)
    if not (np.abs(np.diff(corners, axis=0)).sum() < _LONGEST_STROKE and width < _WIDEST_STROKE):
        raise DataError("a line is far too long or too wide to be real")
    way = np.vstack([np.linspace(start, end, int(abs(end - start).max()) + 1) for start, end in pairwise(corners)])
    window = box_of(way, size, width)
    # The top left of each dot, on a canvas with room for those that start outside the window.
    columns, rows = (np.floor(way + 0.5).astype(int) - width // 2 - (window.left, window.top) + width).T
    n_rows, n_columns = (side + width for side in window.shape)
    starts = np.zeros((n_rows, n_columns), np.float32)
    is_seen = (rows >= 0) & (rows < n_rows) & (columns >= 0) & (columns < n_columns)
    starts[rows[is_seen], columns[is_seen]] = 1
    dot = _rounded_box(Window(0, 0, width, width), width, (width, width)).inside
    return Patch(window, fftconvolve(starts, dot)[width:n_rows, width:n_columns] > 0.5)


def roi_shape(roi: Any, name: str) -> Shape:
    """Of one of roifile's ROIs."""
    kind, width = roi.roitype.name, roi.float_stroke_width or roi.stroke_width
    if roi.multi_coordinates is not None:
        return _area(name, _composite_rings(roi.multi_coordinates))
    if kind in ("POLYGON", "FREEHAND", "TRACED"):
        return _area(name, [_points(roi, is_closed=True)])
    if kind in ("RECT", "OVAL") and roi.subtype.name not in ("TEXT", "IMAGE"):
        diameter = np.inf if kind == "OVAL" else max(roi.rounded_rect_arc_size, 1)
        return Shape(name, partial(_rounded_box, _box(roi), diameter))
    if kind == "LINE" and width > 1 and roi.subtype.name != "ARROW" and (roi.x1, roi.y1) != (roi.x2, roi.y2):
        return _area(name, [_wide_line(roi.coordinates().astype(float), width)])
    if kind in ("POLYLINE", "FREELINE") and width >= 1.5 and roi.n_coordinates > 1:
        return Shape(name, partial(_brush_stroke, _points(roi, is_closed=False), int(width + 0.5)))
    return bare_box(None)._replace(fault=_NO_AREA)
