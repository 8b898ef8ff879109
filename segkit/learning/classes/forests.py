"""Fitting extremely randomised trees with scikit-learn, and keeping only their arrays."""

from typing import Any, NamedTuple

import numpy as np

from segkit._support.threads import thread_count
from segkit.methods.classes.forest import LEAF, Forest, checked_forest

_MOST_NUMBERS = 10_000_000  # in one forest's arrays, so that its file stays small
_TRIED_SHARE, _FEWEST_TRIED = 0.15, 4  # of the features, at each split
_NUMBERS_PER_LEAF = 8  # besides its votes


class Rows(NamedTuple):
    """Examples for a forest."""

    features: np.ndarray
    indices: np.ndarray  # each row's class, as its index among all classes
    weights: np.ndarray

    def at_most(self, count: int, seed: int) -> "Rows":
        """Or about that many."""
        if len(self.indices) <= count:
            return self
        chosen, stands_for = some_of_each(self.indices, count, np.random.default_rng(seed))
        return Rows(self.features[chosen], self.indices[chosen], self.weights[chosen] * stands_for)


class ForestSize(NamedTuple):
    trees: int
    leaf_rows: int  # the fewest, unless a class has hardly more, or the forest would grow too large
    most_rows: int


def joined(parts: list[Rows]) -> Rows:
    return Rows(*map(np.concatenate, zip(*parts, strict=True)))


def some_of_each(indices: np.ndarray, most: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """About `most` indices at random, favouring rare classes, and how many rows each stands for."""
    counts = np.bincount(indices)
    wanted = np.maximum(counts * most / len(indices), most / 10 / np.count_nonzero(counts))
    probabilities = np.minimum(wanted / counts.clip(1), 1)[indices]
    chosen = np.flatnonzero(random.random(len(indices)) < probabilities)
    return chosen, 1 / probabilities[chosen]


def _rounded_down(thresholds: np.ndarray) -> np.ndarray:
    """The float32 that divides float32 features exactly as scikit-learn's float64 does."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def forest_arrays(fitted: Any, n_classes: int) -> Forest:
    """Of a scikit-learn forest whose classes are indices. Those that it never saw get no votes."""
    trees, n_nodes, n_leaves = [], 0, 0
    for tree in (each.tree_ for each in fitted.estimators_):
        is_leaf = tree.children_left < 0
        children = np.column_stack([tree.children_left, tree.children_right]) + n_nodes
        children[is_leaf] = np.arange(is_leaf.sum())[:, None] + n_leaves
        votes = np.zeros((is_leaf.sum(), n_classes), np.float32)
        weights = tree.value[is_leaf, 0]
        votes[:, fitted.classes_] = weights / weights.sum(axis=1, keepdims=True)
        features = np.where(is_leaf, LEAF, tree.feature)
        trees.append(Forest(np.array([n_nodes]), features, _rounded_down(tree.threshold), children, votes))
        n_nodes, n_leaves = n_nodes + tree.node_count, n_leaves + len(votes)
    return checked_forest(Forest(*map(np.concatenate, zip(*trees, strict=True))), fitted.n_features_in_, n_classes)


def fit_forest(rows: Rows, n_classes: int, size: ForestSize, seed: int) -> Forest:
    from sklearn.ensemble import ExtraTreesClassifier

    n_trees, leaf_rows, most_rows = size
    rows = rows.at_most(most_rows, seed)
    rarest = np.unique(rows.indices, return_counts=True)[1].min()
    most_leaves = _MOST_NUMBERS // (n_trees * (n_classes + _NUMBERS_PER_LEAF))
    leaf_rows = max(min(leaf_rows, rarest // 4), -(-len(rows.indices) // most_leaves))
    tried = max(round(_TRIED_SHARE * rows.features.shape[1]), _FEWEST_TRIED)
    forest = ExtraTreesClassifier(n_trees, min_samples_leaf=leaf_rows, max_features=tried)
    forest.set_params(random_state=seed % 2**32, n_jobs=thread_count())
    return forest_arrays(forest.fit(*rows), n_classes)
