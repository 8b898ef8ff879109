"""Label maps as the measures take them, and their contingency tables."""

from typing import Any, NamedTuple

import numpy as np

from segkit._support.jit import lean_kernel
from segkit.errors import ImageError
from segkit.io.rasters.named_axes import rows_first

IGNORED = -1


def as_label_map(labels: Any, what: str = "the segmentation") -> np.ndarray:
    """Any integer labels as small non-negative int32 ones, with the same regions."""
    labels = np.asarray(getattr(labels, "labels", rows_first(labels)))
    if labels.ndim != 2 or labels.size == 0:
        raise ImageError(f"{what} must be a 2-D map of labels, but has shape {labels.shape}")
    whole = labels.dtype.kind == "f" and np.isfinite(labels).all() and (labels == np.rint(labels)).all()
    if labels.dtype.kind not in "biu" and not whole:
        raise ImageError(f"{what} must hold whole numbers, but holds other {labels.dtype} values")
    if labels.min() < 0 or labels.max() > labels.size:
        labels = np.unique(labels, return_inverse=True)[1].reshape(labels.shape)
    return np.array(labels, np.int32, order="C")


class Overlaps(NamedTuple):
    """The non-empty cells of a contingency table, in order of segment, and its margins."""

    segment: np.ndarray
    region: np.ndarray
    shared: np.ndarray
    segment_areas: np.ndarray
    region_areas: np.ndarray


class Parcels(NamedTuple):
    """Several people's maps laid over each other. A parcel is all the pixels that nobody tells apart.

    A result is compared with the parcels once, and each person's table follows from that small one.
    """

    of_pixel: np.ndarray  # flat
    regions: np.ndarray  # (people, parcels): each person's label there, or `IGNORED`


def find_parcels(truths: list[np.ndarray], counted: list[np.ndarray] | None = None) -> Parcels:
    if counted:
        truths = [np.where(mask, truth, IGNORED) for truth, mask in zip(truths, counted, strict=True)]
    drawn = [truth.ravel() for truth in truths]
    if len(drawn) == 1 and not counted:
        return Parcels(drawn[0], np.arange(drawn[0].max() + 1, dtype=np.int32)[None])
    # The work is done on runs along which no map changes.
    changes = np.append(True, np.zeros(len(drawn[0]) - 1, bool))
    for truth in drawn:
        changes[1:] |= truth[1:] != truth[:-1]
    starts = np.flatnonzero(changes)
    of_run = np.zeros(len(starts), np.int64)
    for truth in drawn:
        keys = of_run << 32 | truth[starts] - IGNORED
        _, first_runs, of_run = np.unique(keys, return_index=True, return_inverse=True)
    of_pixel = np.repeat(of_run.astype(np.int32), np.diff(starts, append=len(changes)))
    return Parcels(of_pixel, np.array([truth[starts[first_runs]] for truth in drawn], np.int32))


@lean_kernel
def _tally(
    labels: np.ndarray, parcel_of: np.ndarray, latest: np.ndarray, segments: np.ndarray, parcels: np.ndarray,
    areas: np.ndarray,
) -> int:  # fmt: skip
    """Count pixels by segment and parcel, and return the number of entries. Entry 0 stands for none.

    Only a segment's `latest` entry is looked at, so a pair may get several.
    """
    parcels[0], used = -1, 1
    for pixel in range(len(labels)):
        segment = np.uint32(labels[pixel])
        entry = latest[segment]
        if parcels[entry] != parcel_of[pixel]:
            entry = latest[segment] = used
            segments[entry], parcels[entry], areas[entry] = segment, parcel_of[pixel], 0
            used += 1
        areas[entry] += 1
    return used


@lean_kernel
def _add_up_cells(entries: Overlaps, region_of: np.ndarray, cell_of: np.ndarray, table: Overlaps) -> int:
    """Fill `table` from `entries`, whose regions `region_of` renames. Returns the number of cells."""
    used, segment, first_cell = 0, -1, 0
    for entry in range(len(entries.segment)):
        if entries.segment[entry] != segment:
            segment, first_cell = entries.segment[entry], used
        region, area = region_of[entries.region[entry]], entries.shared[entry]
        if region == IGNORED:
            continue
        if cell_of[region] < first_cell:
            cell_of[region] = used
            table.segment[used], table.region[used], table.shared[used] = segment, region, 0
            used += 1
        table.shared[cell_of[region]] += area
        table.segment_areas[segment] += area
        table.region_areas[region] += area
    return used


def _regrouped(entries: Overlaps, region_of: np.ndarray) -> Overlaps:
    n_regions = int(region_of.max()) + 1
    segment, region, shared = (np.empty_like(column) for column in (entries.segment, entries.region, entries.shared))
    table = Overlaps(segment, region, shared, np.zeros(len(entries.segment_areas)), np.zeros(n_regions))
    used = _add_up_cells(entries, region_of, np.full(n_regions, -1), table)
    return table._replace(segment=segment[:used], region=region[:used], shared=shared[:used])


def overlaps(labels: np.ndarray, parcels: Parcels) -> list[Overlaps]:
    """One table for each person, over the pixels that they do not ignore."""
    n_labels, n_parcels = int(labels.max()) + 1, parcels.regions.shape[1]
    # There is room for an entry at each pixel, but memory that is never written costs nothing.
    segment, parcel, area = (np.empty(labels.size + 1, np.int32) for _ in range(3))
    used = _tally(labels.ravel(), parcels.of_pixel, np.zeros(n_labels, np.uint32), segment, parcel, area)
    order = np.argsort(segment[1:used], kind="stable") + 1
    entries = Overlaps(segment[order], parcel[order], area[order].astype(float), np.zeros(n_labels), np.zeros(0))
    by_parcel = _regrouped(entries, np.arange(n_parcels, dtype=np.int32))
    return [_regrouped(by_parcel, regions) for regions in parcels.regions]
