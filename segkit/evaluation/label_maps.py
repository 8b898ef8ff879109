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
def _order_by_label(labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A counting sort."""
    cursors = np.zeros(len(counts), np.int64)
    for label in range(1, len(counts)):
        cursors[label] = cursors[label - 1] + counts[label - 1]
    order = np.empty(len(labels), np.intp)
    for i in range(len(labels)):
        order[cursors[labels[i]]] = i
        cursors[labels[i]] += 1
    return order


@kernel
def _add_up_cells(segments: np.ndarray, regions: np.ndarray, lengths: np.ndarray, n_regions: int) -> np.ndarray:
    """(3, cells): segment, region and shared pixels, from runs that are sorted by segment."""
    cells = np.zeros((3, len(segments)), np.intp)
    cell_of = np.full(n_regions, -1, np.int64)
    used = 0
    for run in range(len(segments)):
        cell = cell_of[regions[run]]
        if cell < 0 or cells[0, cell] != segments[run]:
            cell = cell_of[regions[run]] = used
            cells[0, cell], cells[1, cell] = segments[run], regions[run]
            used += 1
        cells[2, cell] += lengths[run]
    return cells[:, :used]


def overlaps(labels: np.ndarray, truths: list[np.ndarray], counted: list[np.ndarray] | None = None) -> list[Overlaps]:
    """One table per truth, over its `counted` pixels. The work is done on runs along which no map changes."""
    if counted:
        return [overlaps(labels[mask], [truth[mask]])[0] for truth, mask in zip(truths, counted, strict=True)]
    flat, *drawn = (each.ravel() for each in (labels, *truths))
    changes = np.append(True, flat[1:] != flat[:-1])
    for truth in drawn:
        changes[1:] |= truth[1:] != truth[:-1]
    starts = np.flatnonzero(changes)
    order = _order_by_label(flat[starts], np.bincount(flat[starts]))
    starts, lengths = starts[order], np.diff(starts, append=len(flat))[order]
    segments = flat[starts]
    areas, tables = np.bincount(segments, lengths), []
    for regions in (truth[starts] for truth in drawn):
        segment, region, shared = _add_up_cells(segments, regions, lengths, int(regions.max()) + 1)
        tables.append(Overlaps(segment, region, shared.astype(float), areas, np.bincount(region, shared)))
    return tables
