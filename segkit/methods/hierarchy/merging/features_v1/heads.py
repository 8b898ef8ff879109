"""A *head* is a small model on top of a pretrained network's features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from segkit.errors import DataError
from segkit.features.maps import FeatureMap
from segkit.io.windows import Window
from segkit.methods.hierarchy.merging.network import Network, checked_network, probabilities
from segkit.regions.adjacency import pair_keys

SUBCELLS = 4  # the boundary network divides each side of a cell into this many
_PLAIN_DIMENSIONS = 64


class Head(NamedTuple):
    projection: np.ndarray  # (channels, dimensions). People separate two regions about as often as not at distance 1.
    boundary: Network  # from a cell's features to the share of people who draw a border near each of its subcells

    @classmethod
    def checked(cls, projection: np.ndarray, layers: Sequence[np.ndarray]) -> "Head":
        if not projection.size or projection.dtype.kind != "f" or not (np.abs(projection) < 1e15).all():
            raise DataError("a projection is empty, or holds non-finite or huge values")
        return cls(projection.astype(np.float32), checked_network("boundary", layers, len(projection), SUBCELLS**2))

    def boundary_map(self, grid: np.ndarray) -> np.ndarray:
        rows, columns, channels = grid.shape
        by_cell = probabilities(self.boundary, grid.reshape(-1, channels)).reshape(rows, columns, SUBCELLS, SUBCELLS)
        return by_cell.transpose(0, 2, 1, 3).reshape(rows * SUBCELLS, columns * SUBCELLS, 1)


def means_along_edges(features: FeatureMap, labels: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """(edges, channels). The edges are numbered on a grid of half pixels, on which cracks lie between the pixels."""
    height, width = labels.shape
    numbers, keys = np.zeros((2 * height - 1, 2 * width - 1), np.int32), pair_keys(pairs)
    across = numbers[::2, 1::2], labels[:, :-1], labels[:, 1:]
    down = numbers[1::2, ::2], labels[:-1], labels[1:]
    for cracks, first, second in (across, down):
        at = np.nonzero((first != second) & (first > 0) & (second > 0))
        cracks[at] = np.searchsorted(keys, pair_keys(np.column_stack([first[at], second[at]]))) + 1
    span = Window(0.25, 0.25, height - 0.25, width - 0.25)  # type: ignore[arg-type]
    return features.region_means(numbers, len(pairs), span)[1:]


def _coordinates(features: FeatureMap, projection: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    def project(grid: np.ndarray) -> np.ndarray:
        return (grid.reshape(-1, len(projection)) @ projection).reshape(*grid.shape[:2], -1)

    return features.transformed(project).region_means(labels, count)


def read_with_heads(
    heads: Sequence[Head], features: FeatureMap, labels: np.ndarray, count: int, pairs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each label's coordinates, between which the learned distance is Euclidean, and each edge's boundary probability.

    With no heads, any source will do. The distance is then the features' own, over their spread in this image.
    """
    if not heads:
        # A random projection keeps distances, and makes the cost the same for every source.
        random = np.random.RandomState(0).standard_normal((features.channels, _PLAIN_DIMENSIONS)).astype(np.float32)
        coordinates, areas = _coordinates(features, random, labels, count), np.bincount(labels.ravel())[1:]
        size = np.abs(coordinates).max()
        coordinates -= np.average(coordinates[1:], axis=0, weights=areas)
        spread = np.average((coordinates[1:].astype(float) ** 2).sum(axis=1), weights=areas) ** 0.5
        return coordinates / np.float32(spread + 1e-3 * size + 1e-30), np.zeros(len(pairs))  # rounding is no spread
    projection = np.hstack([head.projection for head in heads]) / np.float32(len(heads) ** 0.5)
    boundaries = features.transformed(lambda grid: np.mean([head.boundary_map(grid) for head in heads], axis=0))
    return _coordinates(features, projection, labels, count), means_along_edges(boundaries, labels, pairs)[:, 0]
