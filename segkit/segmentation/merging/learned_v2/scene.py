"""A scene: an image's first regions, with all that the networks need to know of them."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from segkit._support.jit import lean_kernel
from segkit._support.simd import LANES, load, store
from segkit._support.threads import thread_map
from segkit.metrics import Metric
from segkit.segmentation.adjacency import AREA
from segkit.segmentation.first_regions import FirstRegions
from segkit.segmentation.merging.learned_v2 import channels as c
from segkit.segmentation.merging.learned_v2 import piece_features as f
from segkit.segmentation.merging.learned_v2 import statistics as s
from segkit.segmentation.merging.learned_v2.borders import Borders, find_borders
from segkit.segmentation.merging.learned_v2.pair_features import Scale
from segkit.segmentation.merging.network import Network, activations, forward

_PIECES_PER_TASK = 512


def _in_parts(work: Callable[[slice], None], count: int) -> None:
    thread_map(work, [slice(first, first + _PIECES_PER_TASK) for first in range(0, count, _PIECES_PER_TASK)])


@dataclass(frozen=True, eq=False)
class Scene:
    scale: Scale
    metric: Metric
    regions: np.ndarray  # one row of `statistics` per region
    pairs: np.ndarray  # the regions of each edge
    borders: Borders
    features: np.ndarray  # one row of `piece_features` per piece of border

    def judge_edges(self, network: Network) -> np.ndarray:
        """Run the boundary network on every piece, and return the first columns of each edge's row of `statistics`."""
        rows = np.empty((len(self.features), s.JUDGED_COLUMNS), np.float32)

        def judge(part: slice) -> None:
            inputs = self.features[part].astype(np.float32, copy=False)
            layers = activations(network, len(inputs))
            forward(network, inputs, len(inputs), layers)
            s.describe_judged_pieces(self.borders.pieces[part], inputs, layers.last, rows[part])

        _in_parts(judge, len(rows))
        return s.summed_rows(rows, self.borders.lengths.astype(np.float32), self.borders.edge_of_piece, len(self.pairs))


@lean_kernel
def _contrast_regions(colours: np.ndarray, pairs: np.ndarray, out: np.ndarray) -> None:
    for edge in range(len(pairs)):
        store(
            out[edge], f.REGION_CONTRAST, f.contrast(load(colours[pairs[edge, 0]], 0), load(colours[pairs[edge, 1]], 0))
        )


def _edge_features(regions: FirstRegions, rows: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """The features that all pieces of an edge share: those of its two regions, and of the image."""
    pairs, lengths = regions.adjacency
    areas = np.maximum(rows[:, AREA], 1)
    colours, squares = (rows[:, at : at + LANES] / areas[:, None] for at in (s.COLOUR, s.COLOUR_SQUARES))
    spreads = np.sqrt(np.maximum(squares - colours**2, 0)[:, : c.WORKING].sum(axis=1))
    of_edge = [distances + 0.1, lengths]
    for values in (np.minimum(areas, s.LARGEST_SIZE), spreads + 0.2, rows[:, s.FINE + c.SLOPE] / areas):
        first, second = values[pairs.T]
        of_edge += [np.minimum(first, second), np.maximum(first, second)]

    image = rows[1:].sum(axis=0, dtype=float) / areas[1:].sum()
    variances = np.maximum(image[s.COLOUR_SQUARES :][:LANES] - image[s.COLOUR :][:LANES] ** 2, 0)
    image_spreads = [variances[: c.WORKING].sum() / 1024, variances[c.LUMA], variances[c.RED_TINT :].sum()]

    out = np.empty((len(pairs), f.STEP), np.float32)
    out[:, f.REGIONS : f.IMAGE] = np.log(of_edge).T
    out[:, f.IMAGE : f.REGION_CONTRAST] = [*image[s.FINE : s.FINE + c.SPOT], *np.power(image_spreads, 0.25)]
    _contrast_regions(colours, pairs, out)
    return out


def describe_scene(regions: FirstRegions) -> Scene | None:
    """None if no two regions touch."""
    if not len(regions.adjacency.pairs):
        return None
    distances, gain = c.region_distances(regions)

    def measure_regions() -> tuple[c.Channels, np.ndarray]:
        channels = c.image_channels(regions, gain)
        return channels, s.region_rows(regions, channels)

    tasks: list[Callable[[], Any]] = [
        measure_regions,
        lambda: find_borders(regions.labels, regions.count, regions.adjacency),
    ]
    (channels, rows), borders = thread_map(operator.call, tasks)
    shared = _edge_features(regions, rows, distances)
    features = np.empty((len(borders.pieces), f.PIECE_FEATURES), np.float32)

    def describe(part: slice) -> None:
        features[part, : f.STEP] = shared[borders.edge_of_piece[part]]
        starts, sides = borders.starts[part.start :], np.empty(2 * LANES, np.float32)
        f.describe_pieces(channels, borders.cracks, starts, borders.pieces[part], sides, features[part])

    _in_parts(describe, len(features))
    scale = Scale(np.float32(regions.zoom), np.float32(regions.labels.size))
    return Scene(scale, regions.metric, rows, regions.adjacency.pairs, borders, features)
