"""Merge sequences over numbered regions: making them from ranked edges, and asking when two regions join."""

from typing import NamedTuple

import numpy as np

from segkit._support.jit import inlined, kernel, lean_kernel
from segkit.regions.adjacency import keyed_pairs, pair_keys
from segkit.regions.components import find, number_sets, renumber, unite


class Edges(NamedTuple):
    """Every pair of touching regions, as in `Adjacency`, with a merge model's strength."""

    pairs: np.ndarray
    lengths: np.ndarray
    strengths: np.ndarray

    def renumbered(self, numbers: np.ndarray) -> "Edges":
        """The edges once region r has become `numbers[r]`. Those that fuse get their mean strength."""
        pairs = numbers[self.pairs]
        remains = pairs[:, 0] != pairs[:, 1]
        keys, fused = np.unique(pair_keys(pairs[remains]), return_inverse=True)
        lengths = np.bincount(fused, self.lengths[remains])
        strengths = np.bincount(fused, (self.strengths * self.lengths)[remains]) / lengths
        return Edges(keyed_pairs(keys), lengths.astype(np.int64), strengths)

    def strengths_between(self, pairs: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
        """The strength of each of these pairs that is an edge, and `otherwise` for the rest."""
        known, wanted = pair_keys(self.pairs), pair_keys(pairs)
        is_edge = np.isin(wanted, known)
        strengths = otherwise.copy()
        strengths[is_edge] = self.strengths[np.searchsorted(known, wanted[is_edge])]
        return strengths


class Tree(NamedTuple):
    """Regions 1..n_regions of `labels`. Step i joins the segments that hold the two regions `joins[i]`."""

    labels: np.ndarray
    n_regions: int
    joins: np.ndarray
    heights: np.ndarray  # ascending, strictly between 0 and 1
    edges: Edges

    def joining_levels(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Where each pair of regions comes to share a segment: 0 for a region with itself, and 1 for never."""
        steps = joining_steps(self.n_regions, self.joins, first, second)
        return np.concatenate([[0], self.heights, [1]])[steps + 1]


@lean_kernel
def _mark_joins(parents: np.ndarray, pairs: np.ndarray, areas: np.ndarray, min_size: float, used: np.ndarray) -> None:
    for i in range(len(pairs)):
        a, b = find(parents, pairs[i, 0]), find(parents, pairs[i, 1])
        if a != b and (areas[a] < min_size or areas[b] < min_size):
            areas[unite(parents, a, b)], used[i] = areas[a] + areas[b], True


def _join_in_order(parents: np.ndarray, pairs: np.ndarray, areas: np.ndarray, min_size: float) -> np.ndarray:
    """Kruskal's algorithm, over the pairs that hold a segment under `min_size`. Marks those that it used."""
    used = np.zeros(len(pairs), bool)
    _mark_joins(parents, np.ascontiguousarray(pairs, np.int32), areas, min_size, used)
    return used


def spanning_tree(
    labels: np.ndarray, areas: np.ndarray, pairs: np.ndarray, heights: np.ndarray, edges: Edges, min_size: float
) -> Tree:
    """The tree of touching `pairs`, which come in merging order. Small regions first join their earliest partner.

    `labels` is renumbered in place.
    """
    parents = np.arange(len(areas), dtype=np.int32)
    absorbed = _join_in_order(parents, pairs, areas.astype(float), float(min_size)).any()
    count = number_sets(parents) - 1
    if absorbed:
        renumber(labels, parents, labels)
        edges = edges.renumbered(parents)
    pairs = parents.take(pairs)
    used = _join_in_order(np.arange(count + 1, dtype=np.int32), pairs, np.zeros(count + 1), np.inf)
    return Tree(labels, count, pairs.compress(used, axis=0), heights[used].clip(1e-6, 1 - 1e-6), edges)


def segment_numbers(count: int, joins: np.ndarray) -> np.ndarray:
    """Each region's segment after these joins, in reading order."""
    parents = np.arange(count + 1, dtype=np.int32)
    _join_in_order(parents, joins, np.zeros(count + 1), np.inf)
    number_sets(parents)
    return parents


def parent_array(count: int, joins: np.ndarray) -> np.ndarray:
    """Nodes 0..count - 1 are the regions, and each join adds one. Islands get one more, as their common root."""
    sets = np.arange(count + 1, dtype=np.int32)
    parents = _link_nodes(sets, np.arange(-1, count), joins)
    has_islands = len(joins) < count - 1
    if has_islands:
        parents = np.append(parents, -1)
    parents[parents < 0] = len(parents) - 1
    return parents


@kernel
def _link_nodes(sets: np.ndarray, node_of_set: np.ndarray, joins: np.ndarray) -> np.ndarray:
    """Each node's parent, or -1."""
    count = len(sets) - 1
    parents = np.full(count + len(joins), -1)
    for step in range(len(joins)):
        a, b = find(sets, joins[step, 0]), find(sets, joins[step, 1])
        parents[node_of_set[a]] = parents[node_of_set[b]] = count + step
        node_of_set[unite(sets, a, b)] = count + step
    return parents


@inlined
def _root(parents: np.ndarray, node: int) -> int:
    while parents[node] != node:
        node = parents[node]
    return node


@kernel
def joining_steps(count: int, joins: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The step that joins each pair of regions: -1 for a region with itself, `len(joins)` for never."""
    # Union by size without path compression keeps the history, at logarithmic depth.
    parents, sizes, linked_at = np.arange(count + 1), np.ones(count + 1), np.full(count + 1, len(joins))
    for step in range(len(joins)):
        a, b = _root(parents, np.intp(joins[step, 0])), _root(parents, np.intp(joins[step, 1]))
        if sizes[a] < sizes[b]:
            a, b = b, a
        parents[b], linked_at[b], sizes[a] = a, step, sizes[a] + sizes[b]
    steps = np.empty(len(first), np.intp)
    for i in range(len(first)):
        a, b, step = np.intp(first[i]), np.intp(second[i]), -1
        while a != b and step < len(joins):
            if linked_at[a] > linked_at[b]:
                a, b = b, a
            a, step = parents[a], linked_at[a]
        steps[i] = step
    return steps
