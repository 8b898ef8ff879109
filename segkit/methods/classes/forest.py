"""A forest of decision trees as plain arrays: checking them, and voting with them."""

from typing import NamedTuple

import numpy as np

from segkit._support.jit import inlined, kernel
from segkit._support.threads import thread_map
from segkit.errors import DataError

LEAF = -1
_ROWS_AT_A_TIME = (1024, 4096)  # more make better use of each tree, and fewer leave some for other threads


class Forest(NamedTuple):
    """The nodes of all trees, in one list. A node's children come after it."""

    roots: np.ndarray  # each tree's first node
    features: np.ndarray  # the column that each node tests, or LEAF
    thresholds: np.ndarray  # values up to this go to the first child
    children: np.ndarray  # (nodes, 2). A leaf has its row of `votes` here, twice.
    votes: np.ndarray  # (leaves, classes), each row adding up to 1

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        """(rows, classes): the trees' mean vote on each row of features."""
        rows = np.ascontiguousarray(rows, np.float32)
        sums = np.zeros((len(rows), self.votes.shape[1]), np.float32)
        step = int(np.clip(len(rows) // 4, *_ROWS_AT_A_TIME))
        parts = [slice(start, start + step) for start in range(0, len(rows), step)]
        thread_map(lambda part: _add_votes(self, rows[part], sums[part]), parts)
        sums /= len(self.roots)
        return sums


@inlined
def _descend(forest: Forest, rows: np.ndarray, nodes: np.ndarray, waiting: np.ndarray) -> None:
    """Take each row from its node to a leaf. All go down one level at a time, which needs no guess at a branch."""
    count = len(rows)
    for row in range(count):
        waiting[row] = row
    while count:
        kept = np.uintp(0)
        for row in waiting[:count]:
            node = nodes[row]
            goes_second = rows[row, np.uint32(forest.features[node])] > forest.thresholds[node]
            nodes[row], waiting[kept] = forest.children[node, np.uintp(goes_second)], row
            kept += np.uintp(forest.features[nodes[row]] != LEAF)
        count = int(np.intp(kept))


@kernel
def _add_votes(forest: Forest, rows: np.ndarray, sums: np.ndarray) -> None:
    nodes, waiting = np.empty(len(rows), np.uint32), np.empty(len(rows), np.uint32)
    for root in forest.roots:  # a tree at a time, so that it stays in the cache
        nodes[:] = root
        if forest.features[root] != LEAF:
            _descend(forest, rows, nodes, waiting)
        for row in range(len(rows)):
            leaf = np.uint32(forest.children[nodes[row], 0])
            for index in range(sums.shape[1]):
                sums[row, index] += forest.votes[leaf, index]


def _within(values: np.ndarray, low: np.ndarray | int, end: int) -> bool:
    return bool(((values >= low) & (values < end)).all())


def checked_forest(forest: Forest, n_features: int, n_classes: int) -> Forest:
    """A read-only copy in the kernel's types. The kernel checks no index, so all are checked here."""
    roots, features, thresholds, children, votes = forest
    nodes = features.size
    shapes = (roots.shape, features.shape, thresholds.shape, children.shape, votes.shape[1:])
    if shapes != ((roots.size,), (nodes,), (nodes,), (nodes, 2), (n_classes,)) or not roots.size:
        raise DataError("a forest's arrays do not fit each other or the classes")
    if any(array.dtype.kind != "i" for array in (roots, features, children)):
        raise DataError("a forest's indices are not integers")
    if any(array.dtype.kind != "f" or not (np.abs(array) < 1e38).all() for array in (thresholds, votes)):
        raise DataError("a forest's thresholds and votes are not finite numbers")
    if (votes < 0).any() or not np.allclose(votes.sum(axis=1), 1, atol=1e-3):
        raise DataError("a forest's votes are not shares of 1")
    is_leaf = features == LEAF
    if not (
        _within(roots, 0, nodes)
        and _within(features, LEAF, n_features)
        and _within(children[is_leaf], 0, len(votes))
        and _within(children[~is_leaf], np.flatnonzero(~is_leaf)[:, None] + 1, nodes)
    ):
        raise DataError("a forest points to a node, feature or leaf that it does not have")
    copies = [array.astype(np.int32 if array.dtype.kind == "i" else np.float32, order="C") for array in forest]
    for array in copies:
        array.flags.writeable = False
    return Forest(*copies)
