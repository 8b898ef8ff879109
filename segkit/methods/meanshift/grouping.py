"""From filtered colours to segments."""

from dataclasses import dataclass
from functools import partial
from operator import call

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.jit import lean_kernel
from segkit._support.progress import report
from segkit._support.threads import row_bands, thread_map
from segkit.metrics.native import DISTANCES, DistanceCallback, measure, new_batch
from segkit.regions.adjacency import region_means
from segkit.regions.components import NEIGHBOURS, label_linked
from segkit.regions.joining import Joiner, touching_pairs

SEED_SHARE = 1 / 4  # grouping by regions starts from pixels linked under this share of the threshold
_RUN = 2048  # pairs measured at a time, which fit the cache


@dataclass(frozen=True)
class GroupSettings:
    threshold: float
    grouping: str = defaults.GROUPING
    min_size: int = 0
    connectivity: int = defaults.CONNECTIVITY

    def __post_init__(self) -> None:
        checks.positive("threshold", self.threshold)
        checks.one_of("grouping", self.grouping, defaults.GROUPINGS)
        checks.whole_number("min_size", self.min_size, 0)
        checks.one_of("connectivity", self.connectivity, defaults.CONNECTIVITIES)


@lean_kernel
def _link_rows(
    colours: np.ndarray,
    width: int,
    band: tuple[int, int],
    callback: DistanceCallback,
    threshold: float,
    connectivity: int,
    batch: np.ndarray,
    links: np.ndarray,
) -> None:
    """Rows are taken end to end, so that a neighbour is a fixed number of pixels back."""
    distances = batch[DISTANCES]
    for start in range(band[0] * width, band[1] * width, _RUN):
        for bit in range(connectivity // 2):
            back = -NEIGHBOURS[bit][0] * width - NEIGHBOURS[bit][1]
            first = max(start, back)
            count = min(start + _RUN, band[1] * width) - first
            for channel in range(3):
                here, there = colours[channel, first:], colours[channel, first - back :]
                for i in range(count):
                    batch[channel, i], batch[3 + channel, i] = here[i], there[i]
            measure(callback, batch, count)
            own = links[first:]
            for i in range(count):
                own[i] |= (distances[i] < threshold) << bit


def _link_pixels(colours: np.ndarray, callback: DistanceCallback, threshold: float, connectivity: int) -> np.ndarray:
    links = np.zeros(colours.shape[1:], np.uint8)
    flat_colours, flat_links = colours.reshape(3, -1), links.reshape(-1)

    def link(band: tuple[int, int]) -> None:
        _link_rows(flat_colours, colours.shape[2], band, callback, threshold, connectivity, new_batch(_RUN), flat_links)

    thread_map(link, row_bands(colours.shape[1:], 40_000))
    for bit, (_, right) in enumerate(NEIGHBOURS):
        if right:  # these reached round the image's side
            links[:, 0 if right < 0 else -1] &= ~np.uint8(1 << bit)
    return links


def group(
    colours: np.ndarray, valid: np.ndarray, callback: DistanceCallback, settings: GroupSettings
) -> tuple[np.ndarray, int]:
    """Labels 1..n in reading order, and n."""
    by_regions, threshold = settings.grouping == "regions", float(settings.threshold)
    connectivity = int(settings.connectivity)
    report("Grouping", 0, 1)
    links = _link_pixels(colours, callback, threshold * (SEED_SHARE if by_regions else 1), connectivity)
    labels, count = label_linked(links, valid)
    if by_regions or settings.min_size > 1:
        jobs = partial(touching_pairs, labels, count, connectivity), partial(region_means, labels, count, colours)
        pairs, means = thread_map(call, jobs)
        joiner = Joiner(labels, means, pairs, callback)
        if by_regions:
            joiner.join_similar(threshold)
        if settings.min_size > 1:
            joiner.absorb_small(settings.min_size)
        labels, count = joiner.finish()
    report("Grouping", 1, 1)
    return labels, count
