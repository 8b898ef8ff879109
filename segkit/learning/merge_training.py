"""Training a merge model from images and ground truth."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.files import PathLike
from segkit._support.jobs import map_jobs
from segkit._version import __version__
from segkit.errors import DataError
from segkit.evaluation.datasets import Sample, as_samples
from segkit.evaluation.runs import run_benchmark
from segkit.evaluation.sweeps import Method, SweepSettings
from segkit.learning.merge_examples import Example, make_example, merge_pairs
from segkit.learning.networks import fit_network
from segkit.metrics.loading import MetricLike, load_metric
from segkit.segmentation.merging.learned_v1.model import LearnedV1
from segkit.segmentation.merging.model import MergeModel
from segkit.segmentation.merging.network import Network

_BOUNDARY_HIDDEN, _MERGE_HIDDEN = (64, 32), (32, 32)
_LEVEL_STEPS = 49


def _fit_boundary(examples: list[Example], random: np.random.Generator) -> Network:
    features = np.concatenate([example.scene.features for example in examples])
    ends = np.cumsum([len(example.piece_targets) for example in examples])
    for example, rows in zip(examples, np.split(features, ends[:-1]), strict=True):
        example.scene = replace(example.scene, features=rows)  # views, so that the largest array is held once
    targets = np.concatenate([example.piece_targets for example in examples])
    return fit_network("Boundary network", features, targets, _BOUNDARY_HIDDEN, epochs=2, decay=0.1, random=random)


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
        if not len(features):
            raise DataError("the images have too few regions to learn from")
        stage = f"Merge network {member + 1} of {members + 1}"
        networks.append(fit_network(stage, features, targets, _MERGE_HIDDEN, epochs=1.5, decay=0.3, random=random))
    return networks[1:]


def train_merge_model(
    dataset: PathLike | Iterable[Sample],
    *,
    validation: PathLike | Iterable[Sample] | None = None,
    metrics: Sequence[MetricLike] = ("luv", "lab", "rgb"),
    views: int = defaults.VIEWS,
    members: int = defaults.MEMBERS,
    seed: int = defaults.SEED,
) -> MergeModel:
    """Fit the hierarchy's merge cost to segmented images. It holds about 10 MB per view of an image.

    Parameters
    ----------
    dataset : a data set's folder, or samples from `segkit.evaluation.load_dataset`.
    validation : the images on which the default level is chosen, by covering. The default is `dataset`.
    metrics : the distances that make the first regions, in turn. The level is chosen with the first.
    views : mirrored, resized and re-toned versions of each image, the original included.
    members : how many hierarchies the model averages. Each adds to the time of a segmentation.
    """
    samples, distances = as_samples(dataset), [load_metric(metric) for metric in metrics]
    chosen_on = samples if validation is None else as_samples(validation)
    checks.whole_number("views", views, 1, 64)
    checks.whole_number("members", members, 1, 64)
    checks.whole_number("seed", seed, 0)
    checks.whole_number("the number of metrics", len(distances), 1)
    jobs = [
        (sample, view, distances[(i + view) % len(distances)], [seed, i, view])
        for i, sample in enumerate(samples)
        for view in range(views)
    ]
    examples = [example for example in map_jobs("First regions", lambda job: make_example(*job), jobs) if example]
    if not examples:
        raise DataError("no image has two regions to merge")
    boundary = _fit_boundary(examples, np.random.default_rng(seed))
    model = LearnedV1(0.5, {}, boundary, _fit_mergers(examples, boundary, members, seed))
    [scores] = run_benchmark(chosen_on, [Method(distances[0], model, SweepSettings())], _LEVEL_STEPS).scores.values()
    best = scores.summary()["covering"]
    model.level = round(best["level"], 6)
    model.info = {
        "segkit": __version__,
        "images": len(samples),
        "metrics": [metric.name for metric in distances],
        "views": views,
        "seed": seed,
        "level_chosen_on": f"{len(chosen_on)} {'training' if validation is None else 'validation'} images",
        "covering": round(best["ods"], 4),
    }
    return model
