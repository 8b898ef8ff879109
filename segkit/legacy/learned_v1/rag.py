"""A RAG: an image's first regions, with all that the networks need to know of them."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from segkit._support.simd import LANES
from segkit._support.threads import thread_map
from segkit.legacy.learned_v1 import borders as b
from segkit.legacy.learned_v1 import channels as c
from segkit.legacy.learned_v1 import fragment_features as f
from segkit.legacy.learned_v1.statistics import MEANS, SQUARES, fragment_rows, region_rows
from segkit.methods.hierarchy.merging.network import Network, activations, forward
from segkit.methods.meanshift.first_regions import FirstRegions
from segkit.metrics import Metric
from segkit.metrics.native import measure_planes
from segkit.regions.adjacency import AREA

_FRAGMENTS_PER_TASK = 1024
_SCALE_IN_LUMA = 0.027  # a distance's scale, as a step in luma from 0 to 1
_CLEAN_SPREADS = 3.0  # a clean step is this many times the regions' spreads
_LEAST_SPREAD = 0.005
_LARGE_SHARE = 0.003  # of the image


def _chunks(count: int) -> list[slice]:
    return [slice(start, start + _FRAGMENTS_PER_TASK) for start in range(0, count, _FRAGMENTS_PER_TASK)]


@dataclass(frozen=True, eq=False)
class Rag:
    shape: tuple[int, ...]
    zoom: float
    metric: Metric
    regions: np.ndarray  # one row of `statistics` per region
    borders: b.Borders
    features: np.ndarray  # one row of `fragment_features` per fragment of border

    def judge_edges(self, network: Network) -> np.ndarray:
        """Run the boundary network on every fragment, and return one row of `statistics` per edge."""

        def judge(part: slice) -> np.ndarray:
            features = self.features[part].astype(np.float32, copy=False)
            outputs = activations(network, len(features))
            forward(network, features, len(features), outputs)
            return fragment_rows(self.borders.fragments[part], features, outputs.second, outputs.last, self.shape)

        return self.borders.sum_over_edges(np.concatenate(thread_map(judge, _chunks(len(self.features)))))

    def clean_steps(self) -> np.ndarray:
        """A least level for each edge between two large, flat regions of plainly different colour.

        Drawings are full of these, but photographs too poor in them for a network to learn the case.
        """
        areas = np.maximum(self.regions[:, AREA, None], 1)
        means = self.regions[:, MEANS : MEANS + 3] / areas
        squares = self.regions[:, SQUARES : SQUARES + 3] / areas
        spreads = np.sqrt(np.maximum(squares - means**2, 0).sum(axis=1))
        colours = (self.regions[:, :AREA] / areas).T
        first, second = self.borders.pairs.T
        with self.metric.form.callback() as callback:
            distances = measure_planes(callback, colours[:, first], colours[:, second])
        contrast = np.maximum(distances * (_SCALE_IN_LUMA / self.metric.scale), 1e-9)
        is_large = np.minimum(areas[first, 0], areas[second, 0]) >= _LARGE_SHARE * self.shape[0] * self.shape[1]
        return is_large * (1 - _CLEAN_SPREADS * (spreads[first] + spreads[second] + _LEAST_SPREAD) / contrast)


def _add_region_features(out: np.ndarray, borders: b.Borders, regions: FirstRegions) -> None:
    """The features that come from the distance and the regions, not from the channels."""
    fragments, edge, scale = borders.fragments, borders.edge_of_fragment, regions.metric.scale
    sides = fragments[:, b.SIDES :].T
    first, second = regions.means[borders.pairs.T]
    with regions.metric.form.callback() as callback:
        out[:, f.SIDE_DISTANCE] = np.log(measure_planes(callback, sides[:3], sides[3:]) / scale + 0.1)
        out[:, f.REGION_DISTANCE] = np.log(measure_planes(callback, first.T[:3], second.T[:3]) / scale + 0.1)[edge]
    out[:, f.SMALLER_AREA] = np.log(np.minimum(first[:, AREA], second[:, AREA]))[edge]
    out[:, f.LARGER_AREA] = np.log(np.maximum(first[:, AREA], second[:, AREA]))[edge]
    out[:, f.BORDER_LENGTH] = np.log(borders.sum_over_edges(fragments[:, b.LENGTH]))[edge]
    y, x = fragments[:, b.Y], fragments[:, b.X]
    height, width = regions.labels.shape
    out[:, f.DOWN] = y / height
    out[:, f.OFF_CENTRE] = np.abs(x / width - 0.5)
    out[:, f.FROM_FRAME] = np.log1p(np.min([y, x, height - y, width - x], axis=0).clip(0, 30))
    out[:, f.IMAGE_SIDE_DISTANCE] = out[:, f.SIDE_DISTANCE].mean()


def _add_image_features(out: np.ndarray, channels: c.Channels) -> None:
    """The features that are the same for every fragment."""
    image = channels.fine[3].reshape(-1, LANES)
    means = image.mean(axis=0)
    out[:, f.IMAGE_ENERGY] = means[c.ENERGY]
    out[:, f.IMAGE_CURVATURE] = means[c.CURVATURE]
    out[:, f.IMAGE_CHROMA_EDGE] = means[c.CHROMA_EDGE]
    out[:, f.IMAGE_LUMA_SPREAD] = image[:, c.LUMA].std()
    out[:, f.IMAGE_CHROMA_SPREAD] = image[:, c.RED_GREEN : c.YELLOW_BLUE + 1].std(axis=0).sum()


def describe_rag(regions: FirstRegions) -> Rag | None:
    """None if no two regions touch."""
    tasks: list[Callable[[], Any]] = [
        lambda: c.image_channels(regions.pixels, regions.valid),
        lambda: b.find_borders(regions.labels, regions.colours),
        lambda: regions.means,
        lambda: regions.adjacency,  # needed later, and free while the channels take their time
    ]
    channels, borders, means, _ = thread_map(operator.call, tasks)
    if not len(borders.pairs):
        return None
    features = np.empty((len(borders.fragments), f.FRAGMENT_FEATURES), np.float32)
    _add_region_features(features, borders, regions)
    _add_image_features(features, channels)

    tasks = [partial(region_rows, regions.labels, means, channels)]
    for part in _chunks(len(features)):
        tasks.append(partial(f.describe_fragments, channels, borders.fragments[part], features[part]))
    rows = thread_map(operator.call, tasks)[0]
    return Rag(regions.labels.shape, regions.zoom, regions.metric, rows, borders, features)
