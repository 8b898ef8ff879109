"""Training a merge model from images and ground truth."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress, product

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.files import PathLike
from segkit._support.jobs import map_jobs
from segkit._version import __version__
from segkit.errors import DataError
from segkit.evaluation.datasets import Sample, as_samples
from segkit.evaluation.truth import Ignore
from segkit.learning.blas import one_blas_thread
from segkit.learning.labelled_images import training_samples
from segkit.learning.merge_examples import Example, make_example, merge_pairs
from segkit.learning.merge_verdict import best_level, judge_merge_model
from segkit.learning.networks import fit_network
from segkit.learning.verdict import Fold, held_out_folds
from segkit.metrics import Metric
from segkit.metrics.loading import MetricLike, load_metric
from segkit.segmentation.merging.learned_v1.model import LearnedV1
from segkit.segmentation.merging.model import MergeModel
from segkit.segmentation.merging.network import Network

_BOUNDARY_HIDDEN, _MERGE_HIDDEN = (64, 32), (32, 32)
_MOST_FOLDS = 3


class _TrainingSet:
    """The examples of all images, from which a model can be fitted to any of the images."""

    def __init__(self, samples: list[Sample], distances: list[Metric], views: int, seed: int) -> None:
        def make(job: tuple[int, int]) -> Example | None:
            place, view = job
            return make_example(samples[place], view, distances[(place + view) % len(distances)], [seed, place, view])

        jobs = list(product(range(len(samples)), range(views)))
        made = map_jobs("First regions", make, jobs)
        self._examples = [example for example in made if example]
        self._image_of_example = [place for (place, _), example in zip(jobs, made, strict=True) if example]
        if not self._examples:
            raise DataError("no image has two regions to merge")
        counts = [len(example.piece_targets) for example in self._examples]
        self._image_of_piece = np.repeat(self._image_of_example, counts)
        self._targets = np.concatenate([example.piece_targets for example in self._examples])
        self._features = np.concatenate([example.scene.features for example in self._examples])
        for example, rows in zip(self._examples, np.split(self._features, np.cumsum(counts)[:-1]), strict=True):
            example.scene = replace(example.scene, features=rows)  # views, so that the largest array is held once

    def fit(self, places: Sequence[int], members: int, seed: int) -> MergeModel:
        """Its level is yet to be chosen."""
        used = np.flatnonzero(np.isin(self._image_of_piece, places) & ~np.isnan(self._targets[:, 0]))
        random = np.random.default_rng(seed)
        boundary = fit_network(
            "Boundary network", self._features, self._targets, _BOUNDARY_HIDDEN,
            epochs=2, decay=0.1, random=random, used=used,
        )  # fmt: skip
        examples = list(compress(self._examples, np.isin(self._image_of_example, places)))
        return LearnedV1(0.5, {}, boundary, _fit_mergers(examples, boundary, members, seed))


def _fit_mergers(examples: list[Example], boundary: Network, members: int, seed: int) -> list[Network]:
    """Each network learns from the merges of those before it, so it meets the mistakes that it will make."""
    edges = map_jobs("Judging borders", lambda example: example.scene.judge_edges(boundary), examples)
    networks: list[Network] = []
    rounds: list[tuple[np.ndarray, np.ndarray]] = []
    for member in range(members + 1):
        latest = networks[-1] if networks else None
        if member < 3:
            jobs = [(example, edges[i], latest, [seed, member, i]) for i, example in enumerate(examples)]
            rounds += map_jobs("Merging", lambda job: merge_pairs(*job), jobs)
        random = np.random.default_rng([seed, member])
        features, targets = (np.concatenate(part) for part in zip(*rounds, strict=True))
        stage = f"Merge network {member + 1} of {members + 1}"
        networks.append(fit_network(stage, features, targets, _MERGE_HIDDEN, epochs=1.5, decay=0.3, random=random))
    return networks[1:]


@one_blas_thread()
def train_merge_model(
    dataset: PathLike | Iterable[Sample],
    *,
    validation: PathLike | Iterable[Sample] | None = None,
    metrics: Sequence[MetricLike] = ("luv", "lab", "rgb"),
    views: int = defaults.VIEWS,
    members: int = defaults.MEMBERS,
    seed: int = defaults.SEED,
    ignore: Ignore = None,
    verdict: bool = True,
) -> MergeModel:
    """Fit the hierarchy's merge cost to segmented images. It holds about 10 MB per view of an image.

    Parameters
    ----------
    dataset : a data set's folder, or samples from `segkit.evaluation.load_dataset`.
    validation : the images on which the default level is chosen, by covering. The default is `dataset`.
    metrics : the distances that make the first regions, in turn. The level is chosen with the first.
    views : mirrored, resized and re-toned versions of each image, the original included.
    members : how many hierarchies the model averages. Each adds to the time of a segmentation.
    seed : the same seed and data give the same model.
    ignore : a label, or several, to leave out.
    verdict : also compare with the default model on held-out images, and keep the outcome in `info["verdict"]`.
        Those are the `validation` images. Without them, it trains again on parts of `dataset`, up to three times.

    Returns
    -------
    A `MergeModel`, for the `merge_model` argument of `segment`.

    Examples
    --------
    >>> model = segkit.learning.train_merge_model("my-data", views=1, members=1, verdict=False)
    >>> model.kind, model.info["images"]
    ('learned-v1', 6)
    """
    distances = [load_metric(metric) for metric in metrics]
    checks.whole_number("views", views, 1, 64)
    checks.whole_number("members", members, 1, 64)
    checks.whole_number("seed", seed, 0)
    checks.whole_number("the number of metrics", len(distances), 1)
    samples = training_samples(dataset, ignore)
    chosen_on = samples if validation is None else as_samples(validation, ignore=ignore)
    training_set = _TrainingSet(samples, distances, views, seed)
    model = training_set.fit(range(len(samples)), members, seed)
    level, covering = best_level(model, distances[0], chosen_on)
    model.level = round(level, 6)
    model.info = {
        "segkit": __version__,
        "images": len(samples),
        "metrics": [metric.name for metric in distances],
        "views": views,
        "ignore": list(samples[0].ignore),
        "seed": seed,
        "level_chosen_on": f"{len(chosen_on)} {'training' if validation is None else 'validation'} images",
        "covering": round(covering, 4),
    }
    if not verdict:
        return model
    if {sample.image_path for sample in samples}.isdisjoint(sample.image_path for sample in chosen_on):
        unseen = list(range(len(chosen_on)))  # here they also serve to choose both models' levels
        model.info["verdict"] = judge_merge_model(chosen_on, [Fold(unseen, unseen)], lambda _: model, distances[0])
    else:
        folds = held_out_folds(len(samples), seed, _MOST_FOLDS)
        train = partial(training_set.fit, members=members, seed=seed)
        model.info["verdict"] = judge_merge_model(samples, folds, train, distances[0])
    return model
