"""The regions that a classifier labels.

Saved classifiers were trained on exactly these, so every setting is spelled out here and follows no default.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from segkit._support.threads import side_by_side
from segkit.methods.classes.cutout import Cutout
from segkit.methods.classes.features import describe_planes, describe_regions
from segkit.methods.meanshift.filtering import FilterSettings
from segkit.methods.meanshift.filtering.stencil_passes import shift_by_stencils
from segkit.methods.meanshift.filtering.window_passes import shift_by_windows
from segkit.methods.meanshift.grouping import GroupSettings, group
from segkit.metrics import Metric
from segkit.regions.adjacency import AREA, find_adjacency, region_means
from segkit.regions.components import split_into_components
from segkit.regions.random_walk import walk
from segkit.regions.working import working_colours

_RADIUS = 7
_THRESHOLD = 0.4  # in units of the distance's scale
_MIN_SIZE = 8
CELL = 24  # larger regions are cut along a grid, so that one leak between classes costs little
_BORDER_STEP = 0.5  # in units of the distance's scale: a step this large makes a border e times harder to cross


class Filter(NamedTuple):
    """The mean shift that comes before a classifier's regions."""

    bandwidth: float = 2.0  # in units of the distance's scale
    passes: int = 1
    on_lattice: bool = False  # it samples each pixel's disc on a lattice, and not by a stencil


USUAL_FILTER = Filter()


class Regions(NamedTuple):
    """Region r has the label r + 1, and row r of the other arrays."""

    labels: np.ndarray  # of the image or its smaller copy; 0 is masked out
    areas: np.ndarray
    features: np.ndarray
    pairs: np.ndarray  # (borders, 2) regions that touch
    crossing: np.ndarray  # how long and how faint each border is
    cutout: Cutout

    def smoothed(self, probabilities: np.ndarray, smoothing: float) -> np.ndarray:
        """Each region's probabilities, shared with its neighbours across faint borders."""
        if smoothing == 0:
            return probabilities
        return (
            walk(self.pairs, smoothing * self.crossing, self.areas[:, None] * probabilities)
            .clip(0, 1)
            .astype(np.float32)
        )


def _cut_along_grid(labels: np.ndarray) -> tuple[np.ndarray, int]:
    areas = np.bincount(labels.ravel())
    rows, columns = (np.arange(side) // CELL % 2 == 1 for side in labels.shape)
    chessboard = rows[:, None] ^ columns
    return split_into_components(2 * labels + (chessboard & (areas > CELL**2)[labels]), labels > 0)


def _filtered(colours: np.ndarray, valid: np.ndarray, metric: Metric, shift: Filter) -> np.ndarray:
    bandwidth = shift.bandwidth * metric.scale
    settings = FilterSettings(bandwidth, _RADIUS, "normal", "colour", exact=False, on_lattice=shift.on_lattice)

    def copy_rows(rows: slice, out: np.ndarray) -> None:
        out[:] = colours[:, rows]

    with metric.form.callback() as callback:
        if shift.on_lattice:
            return shift_by_windows(colours.copy(), valid, metric.form, callback, settings, shift.passes)
        return shift_by_stencils(copy_rows, valid, metric.form, callback, settings, shift.passes)


def find_regions(
    pixels: np.ndarray,
    valid: np.ndarray,
    metric: Metric,
    cutout: Cutout,
    with_layout: bool = True,
    shift: Filter = USUAL_FILTER,
) -> Regions:
    """The regions of the cutout's smaller copy. The pixels come from `filled_from_nearest`."""
    pixels, valid = cutout.shrunk(pixels, valid)
    min_size = min(_MIN_SIZE, math.prod(cutout.small_shape) // 1000)
    grouping = GroupSettings(_THRESHOLD * metric.scale, grouping="regions", min_size=min_size, connectivity=4)
    colours = working_colours(pixels, metric.form.space)
    filtered = _filtered(colours, valid, metric, shift)

    def divide() -> tuple[np.ndarray, int, np.ndarray]:
        with metric.form.callback() as callback:
            labels, count = _cut_along_grid(group(filtered, valid, callback, grouping)[0])
        return labels, count, region_means(labels, count, filtered)

    describe = partial(describe_planes, pixels, valid, colours, cutout.brightness)
    (labels, count, means), planes = side_by_side(divide, describe)
    pairs, lengths = find_adjacency(labels, count)
    steps = np.linalg.norm(means[pairs[:, 0], :AREA] - means[pairs[:, 1], :AREA], axis=1)
    crossing = lengths * np.exp(-steps / (_BORDER_STEP * metric.scale))
    features = describe_regions(planes, labels, np.ascontiguousarray(means[1:, AREA]), cutout, with_layout)
    return Regions(labels, means[1:, AREA], features, pairs - 1, crossing, cutout)
