"""Fitting the three kinds of network in a merge model, each to the output of the one before.

Thousands of examples do not fit in memory. So each stage makes them again, and keeps only so many of their rows.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from functools import cache, partial

import numpy as np

from segkit._support.jobs import map_jobs
from segkit.errors import DataError
from segkit.learning.merging.examples import Example, merge_pairs, separation
from segkit.learning.merging.networks import Hyperparameters, fit_network
from segkit.methods.hierarchy.merging.graph import LENGTH
from segkit.methods.hierarchy.merging.learned_v2.context import CONTEXT_FEATURES, context_features, judge_in_context
from segkit.methods.hierarchy.merging.learned_v2.fragment_features import FRAGMENT_FEATURES
from segkit.methods.hierarchy.merging.learned_v2.pair_features import PAIR_FEATURES
from segkit.methods.hierarchy.merging.network import Network

# Labels are scarcer than time: on BSDS val, wider networks and longer training all did worse.
_BOUNDARY = Hyperparameters(hidden=(64, 32), epochs=1.0, weight_decay=0.5, noise=0.2)
_CONTEXT = Hyperparameters(hidden=(32, 32), epochs=3.0, weight_decay=0.5)
_MERGE = Hyperparameters(hidden=(32, 32), epochs=0.8, weight_decay=0.3)
_SURELY_KEPT = 40  # the length of an edge that the context network always learns from; shorter ones it does by chance
_LEAST_IMAGES_TO_HALVE = 4
_MOST_NUMBERS, _MOST_ROWS_EACH = 1_250_000_000, 200_000  # in one stage's table, at two bytes each; and of one example
_MOST_KEPT_EXAMPLES = 200
EVERY_FIT = -1  # in place of an image's number, for an example that is never held out


class _Table:
    """Rows for one network, with equal room for each example. Room that stays empty takes no memory."""

    def __init__(self, n_examples: int, n_features: int, n_targets: int) -> None:
        self._room = min(_MOST_NUMBERS // (n_examples * n_features), _MOST_ROWS_EACH)
        self._features = np.empty((n_examples * self._room, n_features), np.float16)
        self._targets = np.empty((n_examples * self._room, n_targets), np.float32)
        self.counts = np.zeros(n_examples, int)

    def close(self) -> None:
        """Finished jobs may refer to the table until garbage is collected, and two tables do not fit."""
        del self._features, self._targets

    def put(self, example: int, features: np.ndarray, targets: np.ndarray) -> None:
        """Rows without targets are left out. Of too many, some are kept at even steps."""
        known = np.flatnonzero(~np.isnan(targets[:, 0]))
        kept = known[np.linspace(0, len(known), min(len(known), self._room), endpoint=False).astype(int)]
        own = slice(example * self._room, example * self._room + len(kept))
        self._features[own], self._targets[own], self.counts[example] = features[kept], targets[kept], len(known)

    def fit(self, stage: str, settings: Hyperparameters, seed: list[int], examples: Iterable[int]) -> Network:
        """Rows that were kept stand in for those that were not, so each example keeps its weight."""
        rows = [each * self._room + np.arange(self.counts[each]) % self._room for each in examples]
        used = np.concatenate(rows, dtype=np.int32)
        return fit_network(stage, self._features, self._targets, settings, np.random.default_rng(seed), used)


class TrainingSet:
    """The examples of all images, from which networks can be fitted to any of the images."""

    def __init__(self, make: Callable[[int], Example | None], images: Sequence[int]) -> None:
        """`images` says which image each example shows, and `make` makes one, unless it has nothing to merge."""
        self._make, self._images = cache(make) if len(images) <= _MOST_KEPT_EXAMPLES else make, np.array(images)

    def fit(self, images: Sequence[int], members: int, seed: int) -> tuple[Network, Network, list[Network]]:
        """The boundary network, the context network and the merge networks."""
        numbers = np.flatnonzero(np.isin(self._images, [*images, EVERY_FIT]))

        def for_each(stage: str, use: Callable[[int, Example], None]) -> None:
            def visit(index: int) -> None:
                if example := self._make(int(numbers[index])):
                    use(index, example)

            map_jobs(stage, visit, range(len(numbers)))

        boundary, judges = _fit_boundaries(for_each, self._images[numbers], seed)
        context = _fit_context(for_each, judges, seed)
        return boundary, context, _fit_mergers(for_each, judges, context, members, seed)


ForEach = Callable[[str, Callable[[int, Example], None]], None]  # a stage's name, and what to do with each example


def _fit_boundaries(for_each: ForEach, images: np.ndarray, seed: int) -> tuple[Network, list[Network]]:
    """The model's boundary network, and for each example, one that has not seen its image.

    Later networks learn from the second kind, or they would trust the first more than new images warrant.
    """
    table = _Table(len(images), FRAGMENT_FEATURES, 2)
    for_each("First regions", lambda index, example: table.put(index, example.rag.features, example.fragment_targets))
    if not table.counts[images != EVERY_FIT].any():
        raise DataError("no image has two regions to merge, or too few of them are labelled")
    shown = np.where(images == EVERY_FIT, -1 - np.arange(len(images)), images)
    distinct, numbers = np.unique(shown, return_inverse=True)
    parts = [np.arange(len(images)), np.flatnonzero(numbers % 2 == 1), np.flatnonzero(numbers % 2 == 0)]
    can_halve = len(distinct) >= _LEAST_IMAGES_TO_HALVE and all(table.counts[part].any() for part in parts)

    def fit(part: int) -> Network:
        return table.fit("Boundary network", _BOUNDARY, [seed, part], parts[part])

    with closing(table):
        whole, *others = map_jobs("Boundary networks", fit, range(3 if can_halve else 1))
    return whole, [others[half] if others else whole for half in numbers % 2]


def _described(example: Example, judge: Network) -> tuple[np.ndarray, np.ndarray]:
    """Its edges as the boundary network judges them, and their features for the context network."""
    edges = example.rag.judge_edges(judge)
    return edges, context_features(example.rag.regions, example.rag.pairs, edges).astype(np.float16)


def _fit_context(for_each: ForEach, judges: list[Network], seed: int) -> Network:
    table = _Table(len(judges), CONTEXT_FEATURES, 1)

    def describe(index: int, example: Example) -> None:
        edges, features = _described(example, judges[index])
        is_kept = np.random.default_rng([seed, index]).random(len(edges)) * _SURELY_KEPT < edges[:, LENGTH]
        table.put(index, features[is_kept], separation(example.shares, example.rag.pairs)[is_kept, None])

    for_each("Judging borders", describe)
    with closing(table):
        return table.fit("Context network", _CONTEXT, [seed], range(len(judges)))


def _fit_mergers(for_each: ForEach, judges: list[Network], context: Network, members: int, seed: int) -> list[Network]:
    """The members also learn from the merges of a trial network, so they meet the mistakes that they will make."""
    count = len(judges)
    table = _Table(2 * count, PAIR_FEATURES, 1)

    def merge(network: Network | None, turn: int, index: int, example: Example) -> None:
        edges = judge_in_context(*_described(example, judges[index]), context)
        table.put(turn * count + index, *merge_pairs(example, edges, network, [seed, turn, index]))

    for_each("Merging", partial(merge, None, 0))
    trial = table.fit("Trial merge network", _MERGE, [seed], range(count))
    for_each("Merging again", partial(merge, trial, 1))

    def fit(member: int) -> Network:
        return table.fit("Merge network", _MERGE, [seed, 0, member], range(2 * count))

    with closing(table):
        return map_jobs("Merge networks", fit, range(members))
