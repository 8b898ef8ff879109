"""Direct search on PRI: reshaping a learned distance until it segments better."""

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.jobs import map_jobs
from segkit._support.progress import track
from segkit.datasets.loading import Dataset, as_samples, spread
from segkit.errors import MetricError
from segkit.evaluation.sweeps import Sweep, SweepSettings, calibrate, pilot_crops, sweep_image
from segkit.learning.distances.regions import find_centres
from segkit.learning.distances.similarity import sample_segment_pairs
from segkit.metrics import LocalMetric, Mahalanobis
from segkit.metrics.regional import nearest_semidefinite

Learned = Mahalanobis | LocalMetric
# Each is the logarithm of a gain. The last applies to a single matrix too.
_PARAMETERS = ("across_regions", "light_regions", "vivid_regions", "chroma")
_FIRST_STEP, _MOST_STEPS = 0.5, 3
_IMAGES = 100
_PRI_PER_LOG_SIZE = 0.09  # about the slope of the curves; it only corrects a small miss of the size
_GREY = np.full((3, 3), 1 / 3)  # projects a colour onto the grey axis


def _reshape(metric: Learned, gains: dict[str, float]) -> Learned:
    stretch = _GREY + np.exp(gains["chroma"]) * (np.eye(3) - _GREY)

    def stretched(matrices: np.ndarray, logarithms: np.ndarray | float) -> np.ndarray:
        return nearest_semidefinite(stretch @ matrices @ stretch * np.exp(2 * logarithms))

    if isinstance(metric, Mahalanobis):
        return Mahalanobis(stretched(metric.matrix, 0), info=metric.info)
    light = (metric.centres.mean(axis=1) - 110) / 90
    vivid = np.linalg.norm(metric.centres - metric.centres @ _GREY, axis=1) / 45 - 0.6
    sizes = gains["light_regions"] * light + gains["vivid_regions"] * vivid
    matrices = stretched(metric.matrices, sizes[:, None, None])
    return LocalMetric(
        metric.centres, matrices, stretched(metric.global_matrix, gains["across_regions"]), info=metric.info
    )


def search_on_pri(
    metric: Learned,
    dataset: Dataset,
    *,
    k: int = 1,
    rounds: int = 1,
    size: float = 250,
    seed: int = defaults.SEED,
) -> Learned:
    """Reshape a global or local metric to raise the PRI of its threshold segmentations.

    This is a pattern search over four gains: of the global matrix, of light and of vivid regions, and of chroma. Large
    steps matter, since PRI is rough and has no useful gradient.

    Parameters
    ----------
    metric : the one to start from.
    dataset : a data set's folder, its samples, or a list of `(image, labels)`. Up to 100 of the images are used.
    k : above 1, a global metric is first copied to that many colour regions. On BSDS this is a better start than a
        matrix learned for each region.
    rounds : each halves the step.
    size : the average segment size at which PRI is measured.

    Returns
    -------
    The best metric found, with the search in its `info`.

    Examples
    --------
    >>> samples = segkit.evaluation.load_dataset("my-data", limit=1)
    >>> search = segkit.learning.search_on_pri(segkit.metrics.Mahalanobis(np.eye(3)), samples).info["search"]
    >>> search["pri_after"] >= search["pri_before"]
    True
    """
    if not isinstance(metric, Mahalanobis | LocalMetric):
        raise MetricError("only a global or a local metric can be searched")
    checks.whole_number("rounds", rounds, 1, 10)
    checks.number("size", size, 2)
    samples = as_samples(dataset)
    if k != 1 and isinstance(metric, Mahalanobis):
        centres = find_centres(np.vstack(sample_segment_pairs(samples, seed=seed)[:2]), k, seed, [])
        metric = LocalMetric(centres, [metric.matrix] * len(centres), metric.matrix, info=metric.info)
    samples = spread(samples, _IMAGES)
    crops = pilot_crops(samples)

    def score(gains: dict[str, float]) -> float:
        method = Sweep(_reshape(metric, gains), None, SweepSettings())
        threshold = float(np.median(calibrate(method, crops, 3, (size / 1.5, size * 1.5))))
        rows = [row for [row] in map_jobs("Trial", sweep_image, [(method, [threshold], sample) for sample in samples])]
        pri, pixels, segments = (np.mean([row[key] for row in rows]) for key in ("pri", "pixels", "n_segments"))
        return float(pri + _PRI_PER_LOG_SIZE * np.log(pixels / segments / size))

    best = dict.fromkeys(_PARAMETERS, 0.0)
    start = best_score = score(best)
    names = _PARAMETERS if isinstance(metric, LocalMetric) else _PARAMETERS[-1:]
    for name, step in track("Searching", [(name, _FIRST_STEP / 2**lap) for lap in range(rounds) for name in names]):
        before = best
        for signed in (-step, step):
            for _ in range(_MOST_STEPS):
                trial = best | {name: best[name] + signed}
                if (trial_score := score(trial)) <= best_score:
                    break
                best, best_score = trial, trial_score
            if best is not before:
                break
    found = _reshape(metric, best)
    found.info["search"] = {"size": size, "pri_before": round(start, 4), "pri_after": round(best_score, 4), **best}
    return found
