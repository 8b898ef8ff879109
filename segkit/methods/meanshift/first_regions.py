"""First regions: an image filtered by mean shift and grouped into small regions, where all merging starts."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from segkit.methods.meanshift.filtering import PASSES, FilterSettings, filtered_colours
from segkit.methods.meanshift.grouping import GroupSettings, group
from segkit.metrics import Metric
from segkit.regions.adjacency import AREA, Adjacency, find_adjacency, region_means
from segkit.regions.components import split_into_components

FIRST_BANDWIDTH = 1.0  # in units of the distance's scale
WORKING_PIXELS = 481 * 321  # the size of the BSDS images, on which the merge models' defaults were chosen
_FIRST_THRESHOLD = 0.4  # as a share of the bandwidth
_FIRST_PASSES = 4  # merging mends the extra components that an unfinished filter leaves
_FIRST_MIN_SIZE = 22


@dataclass(frozen=True, eq=False)
class FirstRegions:
    """An image divided into connected regions, numbered from 1 in reading order."""

    pixels: np.ndarray  # (H, W, 3), as the image stores them
    valid: np.ndarray  # (H, W), false where the image is masked out
    metric: Metric
    colours: np.ndarray  # (3, H, W), filtered, in the metric's working space
    labels: np.ndarray  # (H, W), 0 where not valid
    count: int

    @cached_property
    def means(self) -> np.ndarray:
        """(count + 1, 4): each label's mean working colour, then its area."""
        return region_means(self.labels, self.count, self.colours)

    @property
    def areas(self) -> np.ndarray:
        return self.means[:, AREA]

    @cached_property
    def adjacency(self) -> Adjacency:
        return find_adjacency(self.labels, self.count)

    @property
    def zoom(self) -> float:
        """How much to magnify lengths, so that a small image counts as one of the working size."""
        return max(1.0, (WORKING_PIXELS / self.labels.size) ** 0.5)


def filter_and_group(
    pixels: np.ndarray,
    valid: np.ndarray,
    metric: Metric,
    filtering: FilterSettings,
    grouping: GroupSettings,
    passes: int = PASSES,
) -> FirstRegions:
    """The published method. With a fine threshold, it is also the first step of a hierarchy."""
    colours = filtered_colours(pixels, valid, metric.form, filtering, passes)
    with metric.form.callback() as callback:
        labels, count = group(colours, valid, callback, grouping)
    return FirstRegions(pixels, valid, metric, colours, labels, count)


def fine_regions(
    pixels: np.ndarray, valid: np.ndarray, metric: Metric, filtering: FilterSettings, min_size: int | None = None
) -> FirstRegions:
    """Regions small enough that few of them cross a boundary, for the "plain" and "learned-v1" merge models."""
    smallest = min(_FIRST_MIN_SIZE, valid.size // 1000)
    if min_size is not None:
        smallest = min(smallest, min_size)
    grouping = GroupSettings(filtering.bandwidth * _FIRST_THRESHOLD, min_size=smallest)
    return filter_and_group(pixels, valid, metric, replace(filtering, on_lattice=True), grouping, _FIRST_PASSES)


def given_regions(
    pixels: np.ndarray, valid: np.ndarray, metric: Metric, filtering: FilterSettings, labels: np.ndarray
) -> FirstRegions:
    """A user's own regions. The filter still runs, since merge models expect filtered colours."""
    colours = filtered_colours(pixels, valid, metric.form, replace(filtering, on_lattice=True), _FIRST_PASSES)
    return FirstRegions(pixels, valid, metric, colours, *split_into_components(labels, valid))
