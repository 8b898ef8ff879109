"""Fitting the part of a merge model that reads a network's features.

A model is too sure of itself on the images that it learned from. So the images are halved, and the edge networks
learn from each half as it is seen by a base model and a head that were fitted to the other. This is *cross-fitting*.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL.Image import Resampling

from segkit._support.jobs import map_jobs
from segkit.features.maps import FeatureMap
from segkit.features.source import FeatureSource
from segkit.io.resampling import resampled
from segkit.io.windows import Window
from segkit.learning.labelled_images import LabelledImage
from segkit.learning.merging.examples import nearness_map, separation, shares_of
from segkit.learning.merging.heads import HeadRows, fit_head
from segkit.learning.merging.networks import Hyperparameters, fit_network
from segkit.methods.hierarchy.merging.features_v1.edge_features import Borders, ColourGraph, edge_features
from segkit.methods.hierarchy.merging.features_v1.heads import SUBCELLS, Head, means_along_edges, read_with_heads
from segkit.methods.hierarchy.merging.features_v1.model import ROUNDS, revised_strengths
from segkit.methods.hierarchy.merging.model import MergeModel
from segkit.methods.hierarchy.merging.network import Network
from segkit.methods.meanshift.filtering import FilterSettings
from segkit.methods.meanshift.first_regions import FIRST_BANDWIDTH
from segkit.metrics import Metric

_EDGE = Hyperparameters(hidden=(32, 32), epochs=4.0, weight_decay=0.3)
# The distance is learned from these cuts' segments. The last merges nothing, for images in which colour finds too few.
_PAIR_CUTS, _PAIRS_PER_CUT = (0.03, 0.1, 0.2, 0.35, -1), 100
_LARGE_AREA = 2000  # pixels. Larger segments are not drawn more often for their size.
_MOST_CELLS = 500  # of one image
_SURELY_KEPT = 40  # the length of an edge that is always learned from; shorter ones are by chance


class FeatureExample(NamedTuple):
    half: int  # of the images
    labels: np.ndarray
    features: FeatureMap
    graph: ColourGraph
    strengths: np.ndarray  # by the base model of the other half
    targets: np.ndarray  # (edges, 2): the shares of people who separate the regions, and who drew a border nearby
    head_rows: HeadRows


def _segment_pairs(
    graph: ColourGraph, strengths: np.ndarray, means: np.ndarray, shares: list[np.ndarray], random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """For some touching segments of all sizes: the difference of their features, and the share who separate them."""
    levels, differences, separated = graph.levels(strengths), [], list[np.ndarray]()
    for cut in _PAIR_CUTS:
        if cut < 0 and sum(map(len, separated)) >= _PAIRS_PER_CUT:
            break
        borders = Borders.at(graph, levels, cut)
        targets = separation([borders.means.sign() @ table for table in shares], borders.pairs)
        weights = borders.lengths * np.minimum(borders.areas[borders.pairs].min(axis=1), _LARGE_AREA) ** 0.25
        order = np.argsort(random.exponential(size=len(weights)) / weights)  # a draw by weight, without repeats
        drawn = order[~np.isnan(targets[order])][:_PAIRS_PER_CUT]
        first, second = borders.pairs[drawn].T
        signs = random.choice(np.array([-1, 1], np.float32), (len(drawn), 1))
        differences.append(signs * ((borders.means[first] - borders.means[second]) @ means))
        separated.append(targets[drawn])
    return np.concatenate(differences), np.concatenate(separated)


def _cells(features: FeatureMap, near: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Some cells that ignored labels leave mostly known, and `near` in each of their subcells."""
    cells, targets = [], []
    for window, grid in features.grids.items():
        rows, columns, channels = grid.shape
        planes = np.array([np.nan_to_num(near[window.slices]), ~np.isnan(near[window.slices])], np.float32)
        shrunk = np.array([resampled(plane, (rows * SUBCELLS, columns * SUBCELLS), Resampling.BOX) for plane in planes])
        sums, known = shrunk.reshape(2, rows, SUBCELLS, columns, SUBCELLS).swapaxes(2, 3).reshape(2, rows * columns, -1)
        coverage = known.mean(axis=1)
        drawn = random.permutation(np.flatnonzero(coverage >= coverage.max() / 2))[:_MOST_CELLS]
        cells.append(grid.reshape(-1, channels)[drawn])
        targets.append(sums[drawn] / np.maximum(known[drawn], 1e-6))
    return np.concatenate(cells), np.concatenate(targets)


def make_feature_example(
    image: LabelledImage,
    metric: Metric,
    half: int,
    base: MergeModel,
    source: FeatureSource,
    random: np.random.Generator,
) -> FeatureExample | None:
    """None if no two regions touch."""
    pixels, valid, truth = image
    regions = base.first_regions(pixels, valid, metric, FilterSettings(FIRST_BANDWIDTH * metric.scale))
    if not len(regions.adjacency.pairs):
        return None
    graph, strengths = ColourGraph.of(regions), base.edge_strengths(regions).strengths
    features, shares, near = FeatureMap.of(source, pixels, valid), shares_of(regions, truth), nearness_map(truth)

    planes = np.dstack([np.nan_to_num(near), ~np.isnan(near)])
    along = means_along_edges(
        FeatureMap(valid.shape, 1, {Window.whole(valid.shape): planes}), regions.labels, graph.pairs
    )
    separated, (sums, known) = separation(shares, graph.pairs), along.T
    targets = np.column_stack([separated, np.where(known > 0, sums / np.maximum(known, 1e-6), separated)])

    means = features.region_means(regions.labels, regions.count)
    head_rows = HeadRows(*_segment_pairs(graph, strengths, means, shares, random), *_cells(features, near, random))
    return FeatureExample(half, regions.labels, features, graph, strengths, targets, head_rows)


def fit_heads(examples: Sequence[FeatureExample], seed: int) -> list[Head]:
    """One for each half, and a model uses both."""

    def fit(half: int) -> Head:
        rows = [example.head_rows for example in examples if example.half == half]
        return fit_head(rows, np.random.default_rng([seed, half]))

    return map_jobs("Learning the distance", fit, sorted({example.half for example in examples}))


def fit_rounds(examples: Sequence[FeatureExample], heads: list[Head], members: int, seed: int) -> list[list[Network]]:
    """The edge networks of each round."""
    rounds: list[list[Network]] = []

    def rows_of(number: int) -> tuple[np.ndarray, np.ndarray]:
        example = examples[number]
        graph, strengths, targets = example.graph, example.strengths, example.targets
        others = [head for half, head in enumerate(heads) if half != example.half] or heads
        found = read_with_heads(others, example.features, example.labels, len(graph.areas) - 1, graph.pairs)
        for networks in rounds:
            strengths = revised_strengths(networks, edge_features(graph, *found, strengths))
        chances = np.random.default_rng([seed, len(rounds), number]).random(len(targets))
        is_kept = (chances * _SURELY_KEPT < graph.lengths) & ~np.isnan(targets[:, 0])
        return edge_features(graph, *found, strengths)[is_kept].astype(np.float16), targets[is_kept]

    def fit_round() -> list[Network]:
        inputs, targets = map(np.concatenate, zip(*map_jobs("Edges", rows_of, range(len(examples))), strict=True))

        def fit(member: int) -> Network:
            return fit_network(
                "Edge network", inputs, targets, _EDGE, np.random.default_rng([seed, len(rounds), member])
            )

        return map_jobs("Edge networks", fit, range(members))

    for _ in range(ROUNDS):
        rounds.append(fit_round())
    return rounds
