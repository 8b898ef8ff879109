"""A scene: an image's first regions, with all that the networks need to know of them."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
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
_CLEAN_SPREADS = 3.0  # a clean step is this many times the regions' spreads
_LEAST_SPREAD = 0.2  # in scales
_LARGE_SHARE = 0.003  # of the image


def _parts(count: int) -> list[slice]:
    return [slice(first, first + _PIECES_PER_TASK) for first in range(0, count, _PIECES_PER_TASK)]


def _colours_and_spreads(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each region's mean colour channels, and how far its pixels lie from that mean under the distance."""
    colours, squares = (
        rows[:, at : at + LANES] / np.maximum(rows[:, AREA, None], 1) for at in (s.COLOUR, s.COLOUR_SQUARES)
    )
    return colours, np.sqrt(np.maximum(squares - colours**2, 0)[:, : c.WORKING].sum(axis=1))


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

        thread_map(judge, _parts(len(rows)))
        return s.summed_rows(rows, self.borders.lengths.astype(np.float32), self.borders.edge_of_piece, len(self.pairs))

    def clean_steps(self) -> np.ndarray:
        """A least strength for each edge between two large, flat regions of plainly different colour.

        It is for swatches a few pixels wide, where the networks' probes have nothing to read.
        """
        colours, spreads = _colours_and_spreads(self.regions)
        first, second = colours[self.pairs.T, : c.WORKING]
        distances = np.maximum(np.linalg.norm(first - second, axis=1), 1e-9)
        is_large = self.regions[self.pairs, AREA].min(axis=1) >= _LARGE_SHARE * self.scale.pixels
        return is_large * (1 - _CLEAN_SPREADS * (spreads[self.pairs].sum(axis=1) + _LEAST_SPREAD) / distances)


@lean_kernel
def _contrast_regions(colours: np.ndarray, pairs: np.ndarray, out: np.ndarray) -> None:
    for edge in range(len(pairs)):
        store(
            out[edge], f.REGION_CONTRAST, f.contrast(load(colours[pairs[edge, 0]], 0), load(colours[pairs[edge, 1]], 0))
        )


def _edge_features(regions: FirstRegions, rows: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """The features that all pieces of an edge share: those of its two regions, and of the image."""
    pairs, lengths = regions.adjacency
    areas, (colours, spreads) = np.maximum(rows[:, AREA], 1), _colours_and_spreads(rows)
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
    thread_map(operator.call, [lambda: regions.adjacency, lambda: regions.means])  # both are kept
    if not len(regions.adjacency.pairs):
        return None
    distances, gain = c.region_distances(regions)
    tasks: list[Callable[[], Any]] = [
        lambda: c.colour_stack(regions, gain),
        lambda: find_borders(regions.labels, regions.count, regions.adjacency),
    ]
    colours, borders = thread_map(operator.call, tasks)
    channels, features = c.all_channels(colours), np.empty((len(borders.pieces), f.PIECE_FEATURES), np.float32)

    def describe_regions() -> np.ndarray:
        rows = s.region_rows(regions, channels)
        features[:, : f.STEP] = _edge_features(regions, rows, distances)[borders.edge_of_piece]
        return rows

    def describe_pieces(part: slice) -> None:
        starts, sides = borders.starts[part.start :], np.empty(2 * LANES, np.float32)
        f.describe_pieces(channels, borders.cracks, starts, borders.pieces[part], sides, features[part])

    tasks = [describe_regions, *(partial(describe_pieces, part) for part in _parts(len(features)))]
    rows = thread_map(operator.call, tasks)[0]
    scale = Scale(np.float32(regions.zoom), np.float32(regions.labels.size))
    return Scene(scale, regions.metric, rows, regions.adjacency.pairs, borders, features)
