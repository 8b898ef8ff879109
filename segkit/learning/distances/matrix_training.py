"""Metrics of matrices from labelled images, with its verdict."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from segkit import defaults
from segkit.datasets.samples import Sample
from segkit.errors import DataError, SegkitError
from segkit.learning.checking import training_samples
from segkit.learning.colour_pairs.pairs import Pairs
from segkit.learning.distances.c2lm import train_c2lm
from segkit.learning.distances.search import search_on_pri
from segkit.learning.distances.similarity import sample_segment_pairs, train_from_similarity
from segkit.learning.held_out import train_and_judge
from segkit.learning.readings import count_bands
from segkit.learning.spaces.from_labels import fit_space_to_labels
from segkit.learning.spaces.image_pairs import ImagePairs
from segkit.metrics import Luv, Metric

_PAIRS = 4000  # of each kind


def train_matrices(
    samples: list[Sample], *, k: int = 1, lam: float | str = defaults.LAMBDA, search: int = 0, seed: int, verdict: bool
) -> Metric:
    if isinstance(lam, str):
        raise SegkitError("--lambda cv needs pairs with known differences, not segmented images")
    samples = training_samples(samples)

    def train(indices: Sequence[int]) -> Metric:
        chosen = [samples[index] for index in indices]
        pairs = sample_segment_pairs(chosen, seed=seed)
        metric = train_from_similarity(*pairs, k=1 if search else k, lam=lam, seed=seed)
        return search_on_pri(metric, chosen, k=k, rounds=search, seed=seed) if search else metric

    return train_and_judge(samples, train, seed, verdict)


def c2lm_like_space(samples: list[Sample], *, seed: int, verdict: bool, **options: Any) -> Metric:
    """C2LM needs known differences. Here those are a learned space's, on the pairs that it learned."""
    samples = training_samples(samples)
    if (bands := count_bands(samples)) != 3:
        raise DataError(f"matrices take three bands, not {bands}: choose three with bands (--bands), or learn a space")
    image_pairs = ImagePairs(samples, seed)

    def train(indices: Sequence[int]) -> Metric:
        own, random = image_pairs.of(indices), np.random.default_rng(seed)
        space = fit_space_to_labels(own, Luv().scale, seed)
        same, different, stakes, _ = map(np.concatenate, zip(*own, strict=True))
        drawn = [random.choice(same, _PAIRS), random.choice(different, _PAIRS, p=stakes / stakes.sum())]
        a, b = np.vstack([each[np.ptp(each, axis=1).any(axis=1)] for each in drawn]).swapaxes(0, 1)
        return train_c2lm(Pairs(a, b, space(a, b)), seed=seed, **options)

    metric = train_and_judge(samples, train, seed, verdict)
    metric.info.pop("training_scores", None)  # they would only say how well it imitates
    return metric
