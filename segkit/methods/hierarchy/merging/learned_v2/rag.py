"""A *RAG*, or region adjacency graph: an image's first regions, with all that the networks need to know of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from segkit._support.simd import LANES
from segkit._support.threads import side_by_side, thread_map
from segkit.methods.hierarchy.merging.learned_v2 import channels as c
from segkit.methods.hierarchy.merging.learned_v2 import fragment_features as f
from segkit.methods.hierarchy.merging.learned_v2 import statistics as s
from segkit.methods.hierarchy.merging.learned_v2.borders import Borders, find_borders
from segkit.methods.hierarchy.merging.learned_v2.cracks import X
from segkit.methods.hierarchy.merging.learned_v2.pair_features import Scale
from segkit.methods.hierarchy.merging.learned_v2.pyramids import Stacks
from segkit.methods.hierarchy.merging.learned_v2.regions import Regions
from segkit.methods.hierarchy.merging.network import Network, activations, forward
from segkit.methods.hierarchy.merging.ordering import stable_order
from segkit.methods.meanshift.first_regions import FirstRegions
from segkit.metrics import Metric
from segkit.regions.adjacency import AREA

_FRAGMENTS_PER_TASK = 480
_STRIP_WIDTH = 32  # pixels
_CLEAN_SPREADS = 3.0  # a clean step is this many times the regions' spreads
_LEAST_SPREAD = 0.2  # in scales
_LARGE_SHARE = 0.003  # of the image
_TINY = 1e-30  # for the logarithms of region 0, which is empty


def _neighbourhoods(fragments: np.ndarray) -> list[np.ndarray]:
    """The fragments' numbers, in groups that lie close together, and so read the same parts of the channels."""
    strips = ((fragments[:, X] - fragments[:, X].min()) / _STRIP_WIDTH).astype(np.uint32)
    order, _ = stable_order(strips, int(strips.max()) + 1)  # each strip's fragments already run from top to bottom
    return [order[first : first + _FRAGMENTS_PER_TASK] for first in range(0, len(order), _FRAGMENTS_PER_TASK)]


def _colours_and_spreads(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each region's mean colour channels, and how far its pixels lie from that mean under the distance."""
    areas = np.maximum(rows[:, AREA, None], 1)
    colours = rows[:, s.COLOUR : s.COLOUR + LANES] / areas
    squares = np.ascontiguousarray(rows[:, s.COLOUR_SQUARES : s.COLOUR_SQUARES + c.WORKING].T) / areas.T
    return colours, np.sqrt(np.maximum(squares - colours.T[: c.WORKING] ** 2, 0).sum(axis=0))


@dataclass(frozen=True, eq=False)
class Rag:
    scale: Scale
    metric: Metric
    regions: np.ndarray  # one row of `statistics` per region
    pairs: np.ndarray  # the regions of each edge
    borders: Borders
    features: Any  # one row of `fragment_features` per fragment of border: an array, or `FragmentFeatures`

    def judge_edges(self, network: Network) -> np.ndarray:
        """Run the boundary network on every fragment, and return the start of each edge's row of `statistics`."""
        rows = np.empty((len(self.borders.fragments), s.JUDGED_COLUMNS), np.float32)

        def judge(part: np.ndarray) -> None:
            inputs = self.features[part].astype(np.float32, copy=False)
            layers = activations(network, len(inputs))
            forward(network, inputs, len(inputs), layers)
            s.describe_judged_fragments(self.borders.fragments, part, inputs, layers.last, rows)

        thread_map(judge, _neighbourhoods(self.borders.fragments))
        edges = np.zeros((len(self.pairs), s.JUDGED_COLUMNS), np.float32)
        s.add_fragments(rows, self.borders.starts, self.borders.edge_of_fragment, edges)
        return edges

    def clean_steps(self) -> np.ndarray:
        """A least strength for each edge between two large, flat regions of plainly different colour.

        It is for swatches a few pixels wide, where the networks' probes have nothing to read.
        """
        is_large = self.regions[:, AREA] >= _LARGE_SHARE * self.scale.pixels
        edges = np.flatnonzero(is_large.take(self.pairs[:, 0]) & is_large.take(self.pairs[:, 1]))
        colours, spreads = _colours_and_spreads(self.regions[self.pairs[edges].ravel(), : s.FINE_SQUARES])
        distances = np.maximum(np.linalg.norm((colours[::2] - colours[1::2])[:, : c.WORKING], axis=1), 1e-9)
        steps = np.zeros(len(self.pairs))
        steps[edges] = 1 - _CLEAN_SPREADS * (spreads[::2] + spreads[1::2] + _LEAST_SPREAD) / distances
        return steps


class _RegionSums(NamedTuple):
    channels: Stacks
    rows: np.ndarray  # of `statistics`
    logs: np.ndarray  # the rest are for `Surroundings`
    colours: np.ndarray
    image: np.ndarray


def _region_sums(regions: Regions, channels: Stacks) -> _RegionSums:
    rows = s.region_rows(regions, channels)
    areas, (colours, spreads) = np.maximum(rows[:, AREA], 1), _colours_and_spreads(rows)
    slopes = rows[:, s.FINE + c.SLOPE] / areas + _TINY
    logs = np.log([areas, np.minimum(areas, s.LARGEST_SIZE), spreads + 0.2, slopes]).T.repeat(2, axis=1)

    means = rows[1:, : s.FINE_SQUARES].sum(axis=0, dtype=float) / areas[1:].sum()
    variances = np.maximum(means[s.COLOUR_SQUARES :] - means[s.COLOUR :][:LANES] ** 2, 0)
    image_spreads = [variances[: c.WORKING].sum() / 1024, variances[c.LUMA], variances[c.RED_TINT :].sum()]
    image = np.array([*means[s.FINE : s.FINE + c.SPOT], *np.power(image_spreads, 0.25)], np.float32)
    return _RegionSums(channels, rows, logs, colours, image)


class Draft(NamedTuple):
    """A RAG that will be judged once. Its fragments' features are not stored, and its histograms can wait."""

    rag: Rag
    add_histograms: Callable[[], None]  # only merging reads them


def draft_rag(first_regions: FirstRegions) -> Draft | None:
    """None if no two regions touch."""
    regions = Regions.of(first_regions)
    early = regions.early_channels.pop() if regions.early_channels else None
    (borders, (distances, gain)), sums = side_by_side(
        lambda: (find_borders(regions.cracks), c.region_distances(regions)),
        lambda: early and _region_sums(regions, early),
    )
    pairs, lengths = regions.adjacency
    if not len(pairs):
        return None
    if sums is None or not math.isclose(gain * regions.metric.scale, 1, rel_tol=1e-5):
        sums = _region_sums(regions, c.all_channels(regions.pixels, regions.valid, regions.colours, gain))
    edge_logs = np.log([distances + 0.1, lengths], dtype=np.float32)
    around = f.Surroundings(pairs, edge_logs, sums.logs, sums.colours, sums.image)
    scale = Scale(np.float32(regions.zoom), np.float32(regions.labels.size))
    rag = Rag(scale, regions.metric, sums.rows, pairs, borders, f.FragmentFeatures(sums.channels, borders, around))
    return Draft(rag, partial(s.add_histograms, sums.rows, regions.labels, sums.channels))


def describe_rag(regions: FirstRegions) -> Rag | None:
    """A whole RAG to keep, as training does."""
    draft = draft_rag(regions)
    if draft is None:
        return None
    draft.add_histograms()
    return replace(draft.rag, features=draft.rag.features[np.arange(len(draft.rag.borders.fragments), dtype=np.uint32)])
