"""Fitting the three kinds of network in a merge model, each to the output of the one before."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from segkit._support.jobs import map_jobs
from segkit.learning.merging.examples import Example, merge_pairs, separation
from segkit.learning.merging.networks import Regimen, fit_network
from segkit.methods.hierarchy.merging.graph import LENGTH
from segkit.methods.hierarchy.merging.learned_v2.context import context_features, judge_in_context
from segkit.methods.hierarchy.merging.network import Network

# Labels are scarcer than time: on BSDS val, wider networks and longer training all did worse.
_BOUNDARY = Regimen(hidden=(64, 32), epochs=1.0, decay=0.5, noise=0.2)
_CONTEXT = Regimen(hidden=(32, 32), epochs=3.0, decay=0.5)
_MERGE = Regimen(hidden=(32, 32), epochs=0.8, decay=0.3)
_SURELY_KEPT = 40  # the length of an edge that the context network always learns from; shorter ones it does by chance
_LEAST_IMAGES_TO_HALVE = 4
EVERY_FIT = -1  # in place of an image's number, for an example that is never held out


class TrainingSet:
    """The examples of all images, from which networks can be fitted to any of the images."""

    def __init__(self, examples: list[Example], images: Sequence[int]) -> None:
        """`images` says which image each example shows."""
        self._examples, self._images = examples, np.array(images)
        counts = [len(example.fragment_targets) for example in examples]
        self._example_of_fragment = np.repeat(np.arange(len(examples)), counts)
        self._targets = np.concatenate([example.fragment_targets for example in examples])
        self._features = np.empty((sum(counts), examples[0].rag.features.shape[1]), np.float16)
        for example, rows in zip(examples, np.split(self._features, np.cumsum(counts)[:-1]), strict=True):
            rows[:] = example.rag.features
            example.rag = replace(example.rag, features=rows)  # a view, so that the largest array is held once

    def _fragments_of(self, is_used: np.ndarray) -> np.ndarray:
        return np.flatnonzero(is_used[self._example_of_fragment] & ~np.isnan(self._targets[:, 0]))

    def _fit_boundaries(self, is_used: np.ndarray, seed: int) -> tuple[Network, list[Network]]:
        """The model's boundary network, and for each example used, one that has not seen its image.

        Later networks learn from the second kind, or they would trust the first more than new images warrant.
        """
        shown = np.where(self._images == EVERY_FIT, -1 - np.arange(len(self._images)), self._images)
        distinct, numbers = np.unique(shown[is_used], return_inverse=True)
        halves = np.full(len(shown), -1)
        halves[is_used] = numbers % 2
        fragments = [self._fragments_of(chosen) for chosen in (is_used, halves == 1, halves == 0)]
        can_halve = len(distinct) >= _LEAST_IMAGES_TO_HALVE and all(map(len, fragments))

        def fit(part: int) -> Network:
            random = np.random.default_rng([seed, part])
            return fit_network("Boundary network", self._features, self._targets, _BOUNDARY, random, fragments[part])

        whole, *others = map_jobs("Boundary networks", fit, range(3 if can_halve else 1))
        return whole, [others[half] if others else whole for half in halves[is_used]]

    def fit(self, images: Sequence[int], members: int, seed: int) -> tuple[Network, Network, list[Network]]:
        """The boundary network, the context network and the merge networks."""
        is_used = np.isin(self._images, [*images, EVERY_FIT])
        boundary, judges = self._fit_boundaries(is_used, seed)
        examples = list(compress(self._examples, is_used))
        context, edges = _fit_context(examples, judges, seed)
        return boundary, context, _fit_mergers(examples, edges, members, seed)


def _joined(parts: Sequence[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    return np.concatenate([features for features, _ in parts]), np.concatenate([targets for _, targets in parts])


def _fit_context(examples: list[Example], judges: list[Network], seed: int) -> tuple[Network, list[np.ndarray]]:
    """The network, and each example's edges as it judges them."""

    def describe(index: int) -> tuple[np.ndarray, np.ndarray]:
        rag = examples[index].rag
        edges = rag.judge_edges(judges[index])
        return edges, context_features(rag.regions, rag.pairs, edges).astype(np.float16)

    described, random, chosen = (
        map_jobs("Judging borders", describe, range(len(examples))),
        np.random.default_rng(seed),
        [],
    )
    for example, (edges, features) in zip(examples, described, strict=True):
        targets = separation(example.shares, example.rag.pairs)
        is_kept = (random.random(len(edges)) * _SURELY_KEPT < edges[:, LENGTH]) & ~np.isnan(targets)
        chosen.append((features[is_kept], targets[is_kept, None]))
    network = fit_network("Context network", *_joined(chosen), _CONTEXT, random)

    def judge(index: int) -> np.ndarray:
        return judge_in_context(*described[index], network)

    return network, map_jobs("Judging borders in context", judge, range(len(examples)))


def _fit_mergers(examples: list[Example], edges: list[np.ndarray], members: int, seed: int) -> list[Network]:
    """The members also learn from the merges of a trial network, so they meet the mistakes that they will make."""

    def pairs_met(network: Network | None, turn: int) -> list[tuple[np.ndarray, np.ndarray]]:
        def merge(index: int) -> tuple[np.ndarray, np.ndarray]:
            return merge_pairs(examples[index], edges[index], network, [seed, turn, index])

        return map_jobs("Merging", merge, range(len(examples)))

    simple = pairs_met(None, 0)
    trial = fit_network("Trial merge network", *_joined(simple), _MERGE, np.random.default_rng(seed))
    features, targets = _joined(simple + pairs_met(trial, 1))

    def fit(member: int) -> Network:
        return fit_network("Merge network", features, targets, _MERGE, np.random.default_rng([seed, 0, member]))

    return map_jobs("Merge networks", fit, range(members))
