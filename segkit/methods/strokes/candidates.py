"""The labels that each node chooses between: its *candidates*.

Growing works on tables with a row for each node and a column for each candidate. With few labels, each has a column.
With hundreds, as when every cell has a mark, such tables would outgrow the job. So labels that lie far apart share a
column, and on each node it stands for the nearest of them.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from segkit._support.jit import kernel
from segkit.methods.hierarchy.hierarchy import RegionGraph

MOST_COLUMNS = 64
_UNSHARED = 8  # the labels that reach widest, as a background does, are candidates everywhere
_FAR = 1e6  # from a label whose marks are all hidden


class MarkedNodes(NamedTuple):
    """One entry for each node that has a mark. Nodes are numbered from 0."""

    nodes: np.ndarray
    indices: np.ndarray  # of its label
    shares: np.ndarray  # of all that label's marked pixels
    n_labels: int

    def sum_by_label(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.indices, values, self.n_labels)


class Candidates(NamedTuple):
    """Tables of (nodes, columns)."""

    indices: np.ndarray  # of the label
    distances: np.ndarray  # to its nearest mark
    shares: np.ndarray  # of its marked pixels, that lie on this node


@kernel
def _claim(squared: np.ndarray, indices: np.ndarray, centres: np.ndarray, own: np.ndarray, index: int) -> None:
    """Give a label the nodes that lie nearer to its `own` than their `squared` distance so far."""
    rows, columns = centres[0], centres[1]
    for marked in own:
        row, column = rows[marked], columns[marked]
        for node in range(len(rows)):
            distance = (rows[node] - row) ** 2 + (columns[node] - column) ** 2
            indices[node] = index if distance < squared[node] else indices[node]
            squared[node] = min(squared[node], distance)


def _by_reach(marked: MarkedNodes, graph: RegionGraph, areas: np.ndarray) -> np.ndarray:
    """The labels by falling area, if each node went to the mark that the weakest borders part it from."""
    costs = sparse.csr_array((graph.strengths**2 + 1e-9, graph.pairs.T - 1), shape=(len(areas), len(areas)))
    *_, sources = dijkstra(costs, directed=False, indices=marked.nodes, return_predecessors=True, min_only=True)
    reached = np.bincount(sources[sources >= 0], areas[sources >= 0], len(areas))
    return np.argsort(-marked.sum_by_label(reached[marked.nodes]), kind="stable")


def find_candidates(marked: MarkedNodes, graph: RegionGraph, centres: np.ndarray, areas: np.ndarray) -> Candidates:
    order = np.arange(marked.n_labels) if marked.n_labels <= MOST_COLUMNS else _by_reach(marked, graph, areas)
    indices = np.repeat(order[:MOST_COLUMNS, None], len(centres), axis=1)
    squared, shares = np.full(indices.shape, _FAR**2), np.zeros(indices.shape)
    centres = np.ascontiguousarray(centres.T)
    for column, index in enumerate(order):
        is_own = marked.indices == index
        own = marked.nodes[is_own]
        if column >= MOST_COLUMNS:
            gaps = squared[_UNSHARED:, own].min(axis=1, initial=np.inf)
            column = _UNSHARED + int(gaps.argmax())
        _claim(squared[column], indices[column], centres, own, index)
        shares[column, own] = marked.shares[is_own]
    return Candidates(indices.T, np.sqrt(squared.T), shares.T)
