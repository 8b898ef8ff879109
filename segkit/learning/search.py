"""Direct search on PRI: reshaping a learned distance until it segments better."""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import expm

from segkit._support import checks
from segkit._support.files import PathLike
from segkit._support.jobs import map_jobs
from segkit._support.progress import track
from segkit.errors import MetricError
from segkit.evaluation.datasets import Sample, as_samples
from segkit.evaluation.measures import pri
from segkit.evaluation.sweeps import Method, SweepSettings, calibrate, pilot_crops
from segkit.metrics import LocalMetric, Mahalanobis
from segkit.metrics.regional import from_upper_entries, nearest_semidefinite
from segkit.segmentation.api import segment

# Rows: lightness, red-green and yellow-blue.
_AXES = np.array([[1, 1, 1], [1, -1, 0], [1, 1, -2]]) / np.sqrt([[3], [2], [6]])
_SHAPE_PARAMETERS, _LOCAL_PARAMETERS = 5, 8
_SPREAD, _RATE = 0.25, 4.0
_IMAGES_PER_ROUND, _MEMORY = 64, 3


def _reshape(metric: Mahalanobis | LocalMetric, theta: np.ndarray) -> Mahalanobis | LocalMetric:
    """Stretch colour differences by exp(S), where S is a shared shape plus terms in each region's colour."""
    shape = from_upper_entries(np.array([0, *theta[:2], *theta[2:5] / 3]))

    def stretched(matrix: np.ndarray, logarithm: np.ndarray) -> np.ndarray:
        stretch = _AXES.T @ expm(logarithm) @ _AXES
        return nearest_semidefinite(stretch.T @ matrix @ stretch)

    if isinstance(metric, Mahalanobis):
        return Mahalanobis(stretched(metric.matrix, shape), info=metric.info)
    light, red, yellow = (metric.centres @ _AXES.T - [190, 0, 0]).T / [[160], [40], [50]]
    vivid = np.hypot(red, yellow) - 0.6
    sizes, chroma = theta[5:10] @ [light, light**2 - 0.4, vivid, red, yellow], theta[10:12] @ [light, vivid]
    matrices = [
        stretched(matrix, shape + np.diag([size, size + extra, size + extra]))
        for matrix, size, extra in zip(metric.matrices, sizes, chroma, strict=True)
    ]
    return LocalMetric(
        metric.centres, matrices, stretched(metric.global_matrix, shape + theta[12] * np.eye(3)), info=metric.info
    )


def search_on_pri(
    metric: Mahalanobis | LocalMetric,
    dataset: PathLike | Iterable[Sample],
    *,
    rounds: int = 20,
    size: float = 250,
    seed: int = 0,
) -> Mahalanobis | LocalMetric:
    """Reshape a global or local metric to raise the PRI of threshold segmentations of average `size`.

    This is an evolution strategy. Each round segments 64 images twice, under opposite random changes to
    the metric, and moves towards the changes that won. The segment count is held steady.
    """
    if not isinstance(metric, Mahalanobis | LocalMetric):
        raise MetricError("only a global or a local metric can be searched")
    checks.whole_number("rounds", rounds, 1)
    checks.number("size", size, 2)
    samples, random = as_samples(dataset), np.random.default_rng(checks.whole_number("seed", seed, 0))
    theta = np.zeros(_SHAPE_PARAMETERS + _LOCAL_PARAMETERS * isinstance(metric, LocalMetric))
    thresholds = calibrate(Method(metric, None, SweepSettings()), pilot_crops(samples), 3, (size / 1.5, size * 1.5))
    threshold = float(np.median(thresholds))

    def trial(job: tuple[Sample, np.ndarray]) -> list[tuple[float, float]]:
        """PRI and relative segment count under a change and its opposite. The change ends with the threshold's."""
        (image, truth), outcomes = job[0].load(), []
        for change in (_SPREAD * job[1], -_SPREAD * job[1]):
            result = segment(image, _reshape(metric, theta + change[:-1]), threshold=threshold * np.exp(change[-1]))
            outcomes.append((pri(result, truth), result.n_segments * size / result.labels.size))
        return outcomes

    path, differences, all_changes = [], [], []
    for _ in track("Searching", range(rounds)):
        changes = random.normal(size=(_IMAGES_PER_ROUND, len(theta) + 1))
        chosen = np.resize(random.permutation(len(samples)), _IMAGES_PER_ROUND)
        jobs = [(samples[i], change) for i, change in zip(chosen, changes, strict=True)]
        outcomes = np.array(map_jobs("Trials", trial, jobs))
        density = outcomes[..., 1].mean()
        differences.append((outcomes[:, 0] - outcomes[:, 1]) / (2 * _SPREAD))
        all_changes.append(changes)
        # Slopes of PRI and of the count along each parameter, over the last rounds.
        slopes = np.linalg.lstsq(np.vstack(all_changes[-_MEMORY:]), np.vstack(differences[-_MEMORY:]))[0]
        # A change counts only for what it gains over the threshold change that gives the same count.
        by_threshold = -slopes[:-1, 1] / min(slopes[-1, 1], -0.1 * density)
        step = _RATE * (slopes[:-1, 0] + by_threshold * slopes[-1, 0]) * min(len(differences) / _MEMORY, 1)
        theta += step
        threshold *= np.exp(np.clip(by_threshold @ step + 0.3 * np.log(density), -0.5, 0.5))
        path.append(theta.copy())
    best = np.mean(path[len(path) * 3 // 4 :], axis=0)
    found = _reshape(metric, best)
    found.info["search"] = {"rounds": rounds, "size": size, "seed": seed, "parameters": best.round(3).tolist()}
    return found
