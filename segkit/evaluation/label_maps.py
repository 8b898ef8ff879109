"""Label maps as the measures take them, and their contingency tables."""

from typing import Any, NamedTuple

import numpy as np

from segkit._support.jit import kernel
from segkit.errors import ImageError


def as_label_map(labels: Any, what: str = "the segmentation") -> np.ndarray:
    """Any integer labels as small non-negative int32 ones, with the same regions."""
    labels = np.asarray(getattr(labels, "labels", labels))
    if labels.ndim != 2 or labels.size == 0:
        raise ImageError(f"{what} must be a 2-D map of labels, but has shape {labels.shape}")
    whole = labels.dtype.kind == "f" and np.isfinite(labels).all() and (labels == np.rint(labels)).all()
    if labels.dtype.kind not in "biu" and not whole:
        raise ImageError(f"{what} must hold whole numbers, but holds other {labels.dtype} values")
    if labels.min() < 0 or labels.max() > labels.size:
        labels = np.unique(labels, return_inverse=True)[1].reshape(labels.shape)
    return np.array(labels, np.int32, order="C")


class Overlaps(NamedTuple):
    """The non-empty cells of a contingency table, and its margins."""

    segment: np.ndarray
    region: np.ndarray
    shared: np.ndarray
    segment_areas: np.ndarray
    region_areas: np.ndarray


@kernel
def pixels_by_label(labels: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Flat pixel indices in order of label: a counting sort."""
    cursors = np.zeros(len(areas), np.int64)
    for label in range(1, len(areas)):
        cursors[label] = cursors[label - 1] + areas[label - 1]
    order = np.empty(len(labels), np.int32)
    for pixel in range(len(labels)):
        order[cursors[labels[pixel]]] = pixel
        cursors[labels[pixel]] += 1
    return order


@kernel
def overlap_cells(order: np.ndarray, areas: np.ndarray, truth: np.ndarray, n_regions: int) -> np.ndarray:
    """(n, 3) rows of segment, region and shared pixels."""
    cells = np.empty((len(order), 3), np.int32)
    cell_of = np.full(n_regions, -1, np.int64)
    used = start = 0
    for segment in range(len(areas)):
        first_cell = used
        for pixel in order[start : start + areas[segment]]:
            region = truth[pixel]
            if cell_of[region] < first_cell:
                cell_of[region] = used
                cells[used, 0], cells[used, 1], cells[used, 2] = segment, region, 0
                used += 1
            cells[cell_of[region], 2] += 1
        start += areas[segment]
    return cells[:used]


def overlaps(labels: np.ndarray, truths: list[np.ndarray]) -> list[Overlaps]:
    areas = np.bincount(labels.ravel())
    order = pixels_by_label(labels.ravel(), areas)
    tables = []
    for truth in truths:
        segment, region, count = overlap_cells(order, areas, truth.ravel(), int(truth.max()) + 1).T.astype(
            np.intp, order="C"
        )
        tables.append(Overlaps(segment, region, count.astype(float), areas.astype(float), np.bincount(region, count)))
    return tables
