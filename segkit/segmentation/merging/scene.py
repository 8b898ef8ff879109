"""An image's first regions, with all that the learned cost needs to know of them."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from segkit._support.simd import LANES
from segkit._support.threads import thread_map
from segkit.metrics.native import Ruler, measure_planes
from segkit.segmentation.merging import borders as b
from segkit.segmentation.merging.borders import Borders, find_borders
from segkit.segmentation.merging.channels import image_channels
from segkit.segmentation.merging.network import Network, activations, forward
from segkit.segmentation.merging.piece_features import PIECE_FEATURES, describe_pieces
from segkit.segmentation.merging.statistics import AREA, MEANS, SQUARES, add_rims, piece_rows, region_rows
from segkit.segmentation.region_graph import region_means

TRAINED_PIXELS = 481 * 321
_PIECES_PER_TASK = 1024
_SCALE_IN_LUMA = 0.027  # a distance's scale, as a step in luma from 0 to 1
_CLEAN_SPREADS, _LEAST_SPREAD, _LARGE_SHARE = 3.0, 0.005, 0.003


def zoom_for(pixels: int) -> float:
    """How much to magnify lengths so that a small image counts as one of the trained size."""
    return max(1.0, (TRAINED_PIXELS / max(pixels, 1)) ** 0.5)


def _chunks(count: int) -> list[slice]:
    return [slice(start, start + _PIECES_PER_TASK) for start in range(0, count, _PIECES_PER_TASK)]


@dataclass
class Scene:
    shape: tuple[int, ...]
    regions: np.ndarray
    borders: Borders
    features: np.ndarray  # one row per piece of border

    def judge_edges(self, network: Network) -> np.ndarray:
        """Run the boundary network. Returns the edges' rows, and completes the regions'."""

        def judge(part: slice) -> np.ndarray:
            features = self.features[part].astype(np.float32, copy=False)
            outputs = activations(network, len(features))
            forward(network, features, len(features), outputs)
            return piece_rows(self.borders.pieces[part], features, outputs.second, outputs.last, self.shape)

        edges = self.borders.sum_over_edges(np.concatenate(thread_map(judge, _chunks(len(self.features)))))
        add_rims(self.regions, self.borders.pairs, edges)
        return edges

    def clean_steps(self, ruler: Ruler, scale: float) -> np.ndarray:
        """A least level for each edge between two large, flat regions of plainly different colour.

        Drawings are full of these, but photographs too poor in them for a network to learn the case.
        """
        areas = np.maximum(self.regions[:, AREA, None], 1)
        means, squares = (self.regions[:, at : at + 3] / areas for at in (MEANS, SQUARES))
        spreads = np.sqrt(np.maximum(squares - means**2, 0).sum(axis=1))
        colours, pairs = (self.regions[:, :AREA] / areas).T, self.borders.pairs.T
        contrast = measure_planes(ruler, colours[:, pairs[0]], colours[:, pairs[1]]) * (_SCALE_IN_LUMA / scale)
        is_large = areas[pairs, 0].min(axis=0) >= _LARGE_SHARE * self.shape[0] * self.shape[1]
        return is_large * (
            1 - _CLEAN_SPREADS * (spreads[pairs].sum(axis=0) + _LEAST_SPREAD) / np.maximum(contrast, 1e-9)
        )


def _given_features(
    out: np.ndarray, borders: Borders, means: np.ndarray, ruler: Ruler, scale: float, shape: tuple[int, ...]
) -> None:
    """The features that come from the distance and the regions, not from the channels."""
    pieces, edge = borders.pieces, borders.edge_of_piece
    sides, (first, second) = pieces[:, b.SIDES :].T, means[borders.pairs.T]
    areas = np.log(np.sort([first[:, AREA], second[:, AREA]], axis=0))
    out[:, 0] = np.log(measure_planes(ruler, sides[:3], sides[3:]) / scale + 0.1)
    out[:, 1] = np.log(measure_planes(ruler, first.T[:3], second.T[:3]) / scale + 0.1)[edge]
    out[:, 2:4] = areas.T[edge]
    out[:, 4] = np.log(borders.sum_over_edges(pieces[:, b.LENGTH]))[edge]
    out[:, 5] = pieces[:, b.Y] / shape[0]
    out[:, 6] = np.abs(pieces[:, b.X] / shape[1] - 0.5)
    y, x = pieces[:, b.Y], pieces[:, b.X]
    out[:, 7] = np.log1p(np.min([y, x, shape[0] - y, shape[1] - x], axis=0).clip(0, 30))
    out[:, 8] = out[:, 0].mean()


def describe_scene(
    pixels: np.ndarray,
    valid: np.ndarray,
    colours: np.ndarray,
    labels: np.ndarray,
    count: int,
    ruler: Ruler,
    scale: float,
) -> Scene | None:
    """None if no two regions touch."""
    tasks: list[Callable[[], Any]] = [
        lambda: image_channels(pixels, valid),
        lambda: find_borders(labels, colours),
        lambda: region_means(labels, count, colours),
    ]
    channels, borders, means = thread_map(operator.call, tasks)
    if not len(borders.pairs):
        return None
    features = np.empty((len(borders.pieces), PIECE_FEATURES), np.float32)
    _given_features(features, borders, means, ruler, scale, labels.shape)
    whole = channels.fine[3].reshape(-1, LANES)
    features[:, 9:14] = *whole.mean(axis=0)[[3, 6, 7]], whole[:, 0].std(), whole[:, 1:3].std(axis=0).sum()

    tasks = [partial(region_rows, labels, means, channels)]
    tasks += [
        partial(describe_pieces, channels, borders.pieces[part], features[part]) for part in _chunks(len(features))
    ]
    regions = thread_map(operator.call, tasks)[0]
    return Scene(labels.shape, regions, borders, features)
