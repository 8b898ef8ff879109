"""From filtered colours to segments."""

from dataclasses import dataclass

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.progress import report
from segkit._support.threads import row_bands, thread_map
from segkit.metrics.native import DISTANCES, Ruler, measure_batch, new_batch
from segkit.segmentation.adjacency import region_means
from segkit.segmentation.components import NEIGHBOURS, label_linked
from segkit.segmentation.joining import Joiner

SEED_SHARE = 1 / 4  # grouping by regions starts from pixels linked under this share of the threshold
_RUN = 16_000  # pairs measured at a time, which fit the cache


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


def _least_float32_from(value: float) -> np.float32:
    """Being under this is being under `value`, for any float32."""
    with np.errstate(over="ignore"):
        nearest = np.float32(value)
    return nearest if float(nearest) >= value else np.nextafter(nearest, np.float32(np.inf))


def _link_pixels(colours: np.ndarray, ruler: Ruler, threshold: float, connectivity: int) -> np.ndarray:
    """Rows are taken end to end, so that a neighbour is a fixed number of pixels back."""
    links, limit = np.zeros(colours.shape[1:], np.uint8), _least_float32_from(threshold)
    flat_colours, flat_links, width = colours.reshape(3, -1), links.reshape(-1), links.shape[1]

    def link(band: tuple[int, int]) -> None:
        batch = new_batch(_RUN)
        for start in range(band[0] * width, band[1] * width, _RUN):
            end = min(start + _RUN, band[1] * width)
            for bit, (down, right) in enumerate(NEIGHBOURS[: connectivity // 2]):
                back = -down * width - right
                first = min(max(start, back), end)
                batch[:3, : end - first] = flat_colours[:, first:end]
                batch[3:DISTANCES, : end - first] = flat_colours[:, first - back : end - back]
                measure_batch(ruler, batch, end - first)
                flat_links[first:end] |= (batch[DISTANCES, : end - first] < limit).view(np.uint8) * np.uint8(1 << bit)

    thread_map(link, row_bands(links.shape, 5 * _RUN))
    for bit, (_, right) in enumerate(NEIGHBOURS):
        if right:  # these reached round the image's side
            links[:, 0 if right < 0 else -1] &= ~np.uint8(1 << bit)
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
