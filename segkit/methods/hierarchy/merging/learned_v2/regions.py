"""This model's first regions, with what it learns about them on the way."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from segkit._support.progress import report
from segkit._support.threads import side_by_side
from segkit.methods.hierarchy.merging.learned_v2.basins import find_basins, lightly_filtered
from segkit.methods.hierarchy.merging.learned_v2.channels import all_channels
from segkit.methods.hierarchy.merging.learned_v2.cracks import EdgeCracks, cracks_by_edge
from segkit.methods.hierarchy.merging.learned_v2.joining import Joined, join_basins
from segkit.methods.hierarchy.merging.learned_v2.pyramids import Stacks
from segkit.methods.meanshift.filtering import FilterSettings
from segkit.methods.meanshift.first_regions import FirstRegions
from segkit.metrics import Metric
from segkit.metrics.forms import EuclideanForm
from segkit.regions.adjacency import Adjacency

_WARD_LIMIT = 5.5  # in bandwidths
_WANTED_AREA = 100  # pixels in the average region, at the default bandwidth
_SMALLEST = 6  # pixels


@dataclass(frozen=True, eq=False)
class Regions(FirstRegions):
    known_means: np.ndarray | None = None
    # Made before any region was known, for a gain of 1 / `metric.scale`. They are large, so their one user pops them.
    early_channels: list[Stacks] = field(default_factory=list)

    @classmethod
    def of(cls, given: FirstRegions) -> "Regions":
        if isinstance(given, cls):
            return given
        return cls(given.pixels, given.valid, given.metric, given.colours, given.labels, given.count)

    @cached_property
    def means(self) -> np.ndarray:
        return super().means if self.known_means is None else self.known_means

    @cached_property
    def cracks(self) -> EdgeCracks:
        return cracks_by_edge(self.labels, self.count)

    @cached_property
    def adjacency(self) -> Adjacency:
        return self.cracks.adjacency


def basin_regions(
    pixels: np.ndarray,
    valid: np.ndarray,
    metric: Metric,
    filtering: FilterSettings,
    min_size: int | None = None,
    at_least: int = 0,
) -> Regions:
    """About 1,900 regions in a photograph of 481 x 321, or `at_least` so many if its colours allow."""
    colours, visible = lightly_filtered(pixels, valid, metric, filtering), np.count_nonzero(valid)
    smallest = min(_SMALLEST, valid.size // 1000, _SMALLEST if min_size is None else min_size)
    wanted = int(visible / _WANTED_AREA * min(metric.scale / filtering.bandwidth, _WANTED_AREA))

    def divide() -> Joined:
        basins = FirstRegions(pixels, valid, metric, colours, *find_basins(colours, valid, metric, at_least))
        return join_basins(basins, _WARD_LIMIT * filtering.bandwidth / basins.zoom, smallest, wanted, at_least)

    report("Grouping", 0, 1)
    if isinstance(metric.form, EuclideanForm) and visible:  # dividing is mostly serial, so a second core is free
        joined, channels = side_by_side(divide, lambda: [all_channels(pixels, valid, colours, 1 / metric.scale)])
    else:
        joined, channels = divide(), []
    report("Grouping", 1, 1)
    return Regions(pixels, valid, metric, colours, joined.labels, joined.n_regions, joined.means, channels)
