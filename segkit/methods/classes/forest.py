"""A forest of decision trees as plain arrays: checking them, and voting with them."""

from typing import NamedTuple

import numpy as np

from segkit._support.jit import inlined, kernel
from segkit._support.threads import thread_map
from segkit.errors import DataError

LEAF = -1
_ROWS_AT_A_TIME = (1024, 32768)  # more make better use of each tree, and fewer leave some for other threads


class Forest(NamedTuple):
    """The nodes of all trees, in one list. A node's children come after it."""

    roots: np.ndarray  # each tree's first node
    features: np.ndarray  # the column that each node tests, or LEAF
    thresholds: np.ndarray  # values up to this go to the first child
    children: np.ndarray  # (nodes, 2). A leaf has its row of `votes` here, twice.
    votes: np.ndarray  # (leaves, classes), each row adding up to 1

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        """(rows, classes): the trees' mean vote on each row of features."""
        sums = np.zeros((len(rows), self.votes.shape[1]), np.float32)
        step = int(np.clip(len(rows) // 4, *_ROWS_AT_A_TIME))
        parts = [slice(start, start + step) for start in range(0, len(rows), step)]
        thread_map(lambda part: _add_votes(self, np.array(rows[part].T, np.float32, order="C"), sums[part]), parts)
        sums /= len(self.roots)
        return sums


@inlined
def _partition(rows: np.ndarray, values: np.ndarray, threshold: float, spare: np.ndarray) -> int:
    """Move the rows whose values are up to the threshold to the front, and count them."""
    n_first = n_second = np.uintp(0)
    for row in rows:  # it is written to both sides, and counted on one, which needs no guess at a branch
        rows[n_first] = spare[n_second] = row
        is_second = values[row] > threshold
        n_first += np.uintp(not is_second)
        n_second += np.uintp(is_second)
    for index in range(n_second):
        rows[n_first + np.uintp(index)] = spare[index]
    return int(np.intp(n_first))


@kernel
def _add_votes(forest: Forest, columns: np.ndarray, sums: np.ndarray) -> None:
    """All rows go down a tree together, and each node divides those that reach it. `columns` is (features, rows)."""
    spare = np.empty(len(sums), np.uint32)
    for root in forest.roots:
        order, waiting = np.arange(len(sums), dtype=np.uint32), [(root, 0, len(sums))]
        while waiting:
            node, start, end = waiting.pop()
            first, second = forest.children[node, 0], forest.children[node, 1]
            if forest.features[node] == LEAF:
                for row in order[start:end]:
                    for index in range(sums.shape[1]):
                        sums[row, index] += forest.votes[np.uint32(first), index]
                continue
            values = columns[forest.features[node]]
            middle = start + _partition(order[start:end], values, forest.thresholds[node], spare)
            if middle < end:
                waiting.append((second, middle, end))
            if start < middle:
                waiting.append((first, start, middle))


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
