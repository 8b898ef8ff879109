"""A global or local metric from labelled images, with its verdict."""

from segkit.datasets.samples import Sample
from segkit.errors import SegkitError
from segkit.learning.distances.search import search_on_pri
from segkit.learning.distances.similarity import sample_segment_pairs, train_from_similarity
from segkit.learning.held_out import judge_distance
from segkit.learning.labelled_images import training_samples
from segkit.metrics import Metric


def train_matrices(
    samples: list[Sample], k: int, lam: float | str, search: int | None, seed: int, verdict: bool
) -> Metric:
    if isinstance(lam, str):
        raise SegkitError("--lambda cv needs pairs with known differences, not segmented images")

    def train(chosen: list[Sample]) -> Metric:
        pairs = sample_segment_pairs(chosen, seed=seed)
        metric = train_from_similarity(*pairs, k=1 if search else k, lam=lam, seed=seed)
        metric.info["images"] = len(chosen)
        return search_on_pri(metric, chosen, k=k, rounds=search, seed=seed) if search else metric

    samples = training_samples(samples)
    metric = train(samples)
    if verdict:
        metric.info["verdict"] = judge_distance(samples, lambda indices: train([samples[i] for i in indices]), seed)
    return metric
