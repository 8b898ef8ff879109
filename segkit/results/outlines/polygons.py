"""Gathering rings into each label's polygons."""

from collections import defaultdict
from itertools import pairwise

import numpy as np

from segkit.formats.shapes import Polygon
from segkit.results.outlines.simplifying import simplify_rings
from segkit.results.outlines.tracing import find_parts, trace_rings


def label_polygons(labels: np.ndarray, valid: np.ndarray, tolerance: float) -> dict[int, list[Polygon]]:
    """A polygon for each part of each label, in order of label. A `tolerance` of 0 keeps them exact."""
    parts = find_parts(labels, valid)
    rings = trace_rings(parts)
    rows, columns = rings.first_pixels
    if tolerance > 0:
        rings = simplify_rings(rings, parts, tolerance)

    points = rings.points.tolist()
    ring_parts, ring_labels = parts[rows + 1, columns + 1].tolist(), labels[rows, columns].tolist()
    is_wanted = valid[rows, columns].tolist()
    polygons: dict[int, dict[int, Polygon]] = defaultdict(lambda: defaultdict(list))
    for ring, (start, end) in enumerate(pairwise(rings.starts.tolist())):
        if is_wanted[ring]:
            polygons[ring_labels[ring]][ring_parts[ring]].append([*points[start:end], list(points[start])])
    return {int(label): list(polygons[label].values()) for label in sorted(polygons)}
