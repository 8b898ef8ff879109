"""Nodes: a hierarchy's finest regions, with those that two labels touch cut up so that each node has one at most."""

from typing import NamedTuple

import numpy as np

from segkit.methods.hierarchy.hierarchy import Hierarchy, RegionGraph
from segkit.methods.strokes.marks import Marks
from segkit.regions.adjacency import find_adjacency, pair_keys
from segkit.regions.components import split_into_components

_CELLS_ACROSS = 50  # a contested region is cut along a grid, of this many cells across a square image


class Nodes(NamedTuple):
    labels: np.ndarray  # (H, W), from 1; 0 is masked out
    origins: np.ndarray  # for each of those labels, the region that it came from
    graph: RegionGraph

    @property
    def n_nodes(self) -> int:
        return len(self.origins) - 1


def _contested(tree: Hierarchy, marks: Marks) -> np.ndarray:
    """For each region's label, whether its marks disagree."""
    regions = tree.labels.ravel()[marks.pixels]
    any_one = np.zeros(tree.n_regions + 1, np.intp)
    any_one[regions] = marks.indices
    contested = np.zeros(tree.n_regions + 1, bool)
    contested[regions[any_one[regions] != marks.indices]] = True
    if marks.outside is not None:
        reaches_out = np.bincount(tree.labels[marks.outside], minlength=len(contested)) > 0
        contested[regions[reaches_out[regions] & (marks.indices != marks.background)]] = True
    contested[0] = False
    return contested


def _cut_up(tree: Hierarchy, marks: Marks, contested: np.ndarray) -> tuple[np.ndarray, int]:
    """Pixels stay together if they share a region, and in a contested one also a cell, a mark and a side of the box."""
    height, width = tree.labels.shape
    cell = max(1, round((height * width) ** 0.5 / _CELLS_ACROSS))
    # Cells that touch always differ on a chessboard.
    kinds = (np.arange(height) // cell % 2).astype(np.int32)[:, None] ^ (np.arange(width, dtype=np.int32) // cell % 2)
    if marks.outside is not None:
        kinds[marks.outside] += 2
    kinds.ravel()[marks.pixels] += 4 * (marks.indices + 1)
    kinds *= contested[tree.labels]
    return split_into_components(kinds * np.int64(len(contested)) + tree.labels, tree.labels > 0)


def _carried_graph(graph: RegionGraph, labels: np.ndarray, origins: np.ndarray) -> RegionGraph:
    """Borders keep the strength and level of the regions' border that they lie on. Those within a region have none."""
    pairs, lengths = find_adjacency(labels, len(origins) - 1)
    regions = origins[pairs]
    is_old = regions[:, 0] != regions[:, 1]
    old = np.searchsorted(pair_keys(graph.pairs), pair_keys(regions[is_old]))
    strengths, levels = np.zeros((2, len(pairs)))
    strengths[is_old], levels[is_old] = graph.strengths[old], graph.levels[old]
    return RegionGraph(pairs, lengths, strengths, levels)


def find_nodes(tree: Hierarchy, marks: Marks) -> Nodes:
    contested = _contested(tree, marks)
    if not contested.any():
        return Nodes(tree.labels.copy(), np.arange(tree.n_regions + 1), tree.graph)
    labels, count = _cut_up(tree, marks, contested)
    origins = np.zeros(count + 1, np.int32)
    origins[labels] = tree.labels
    return Nodes(labels, origins, _carried_graph(tree.graph, labels, origins))


def along_cuts(nodes: Nodes, indices: np.ndarray) -> np.ndarray:
    """For each node's label: whether it touches a node of the same region that went to another class."""
    first, second = nodes.graph.pairs.T
    is_parted = (nodes.origins[first] == nodes.origins[second]) & (indices[first] != indices[second])
    is_along = np.zeros(len(indices), bool)
    is_along[nodes.graph.pairs[is_parted]] = True
    return is_along
