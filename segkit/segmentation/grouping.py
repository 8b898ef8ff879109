"""From filtered colours to segments."""

from dataclasses import dataclass

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.progress import report
from segkit._support.threads import row_bands, thread_map
from segkit.metrics.native import Ruler, measure_planes
from segkit.segmentation.adjacency import region_means
from segkit.segmentation.components import NEIGHBOURS, label_linked, neighbour_slices
from segkit.segmentation.joining import Joiner

SEED_SHARE = 1 / 4  # grouping by regions starts from pixels linked under this share of the threshold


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


def _link_pixels(colours: np.ndarray, ruler: Ruler, threshold: float, connectivity: int) -> np.ndarray:
    links = np.zeros(colours.shape[1:], np.uint8)

    def link(band: tuple[int, int]) -> None:
        for bit, step in enumerate(NEIGHBOURS[: connectivity // 2]):
            here, there = neighbour_slices(links.shape, band, step)
            close = measure_planes(ruler, colours[:, *here], colours[:, *there]) < np.float64(threshold)
            links[here] |= close.view(np.uint8) << bit

    thread_map(link, row_bands(links.shape))
    return links


def group(colours: np.ndarray, valid: np.ndarray, ruler: Ruler, settings: GroupSettings) -> tuple[np.ndarray, int]:
    """Labels 1..n in reading order, and n."""
    by_regions, threshold = settings.grouping == "regions", float(settings.threshold)
    connectivity = int(settings.connectivity)
    report("Grouping", 0, 1)
    links = _link_pixels(colours, ruler, threshold * (SEED_SHARE if by_regions else 1), connectivity)
    labels, count = label_linked(links, valid)
    if by_regions or settings.min_size > 1:
        joiner = Joiner(labels, region_means(labels, count, colours), ruler, connectivity)
        if by_regions:
            joiner.join_similar(threshold)
        if settings.min_size > 1:
            joiner.absorb_small(settings.min_size)
        labels, count = joiner.finish()
    report("Grouping", 1, 1)
    return labels, count
