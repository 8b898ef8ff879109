"""Scoring a learned distance and the default on held-out images, under identical settings."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from segkit import defaults
from segkit._support.jobs import map_jobs
from segkit.datasets.samples import Sample
from segkit.learning.labelled_images import LabelledImage, load_labelled
from segkit.learning.provenance import files_info
from segkit.learning.readings import reading_info
from segkit.learning.teaching import TaughtSample
from segkit.learning.verdict import Fold, PairedScores, held_out_folds, no_verdict, reach_verdict
from segkit.measures.regions import achievable_iou, pri
from segkit.methods.hierarchy.hierarchy import Hierarchy
from segkit.methods.segment import build_hierarchy, segment
from segkit.metrics import Metric, load_metric

SEGMENTS = 50
IOU_MEASURE = f"achievable IoU with {SEGMENTS} segments"
_SIZE = 200  # pixels in the average segment
_JUDGED_PIXELS = 350_000  # much larger images are judged on a copy of this size
_MOST_TRIALS = 8
_CLOSE_ENOUGH = np.log(2.2)  # between the two sizes from which the PRI is interpolated
_Learned = TypeVar("_Learned", bound=Metric)


class _Trial(NamedTuple):
    log_threshold: float
    log_size: float  # relative to the wanted size
    pris: np.ndarray


def _try_threshold(metric: Metric, images: Sequence[LabelledImage], log_threshold: float) -> _Trial:
    def score(image: LabelledImage) -> tuple[float, int]:
        result = segment(image.pixels, metric, threshold=float(np.exp(log_threshold)), mask=image.valid)
        return pri(result, image.truth), result.n_segments

    pris, counts = np.transpose(map_jobs("Threshold mode", score, images))
    size = sum(np.count_nonzero(image.valid) for image in images) / counts.sum()
    return _Trial(log_threshold, np.log(size / _SIZE), pris)


def pri_at_size(metric: Metric, images: Sequence[LabelledImage]) -> list[float]:
    """Each image's PRI at the one threshold that gives the wanted average size, or as near as any gets."""
    finer: _Trial | None = None
    coarser: _Trial | None = None
    log_threshold = np.log(2.5 * metric.scale)
    for _ in range(_MOST_TRIALS):
        trial = _try_threshold(metric, images, log_threshold)
        finer, coarser = (trial, coarser) if trial.log_size < 0 else (finer, trial)
        if finer and coarser:
            if coarser.log_size - finer.log_size < _CLOSE_ENOUGH:
                break
            log_threshold = (finer.log_threshold + coarser.log_threshold) / 2
        else:  # sizes grow with about the cube of the threshold; aim a little past
            log_threshold -= np.clip(trial.log_size / 3 + np.copysign(0.1, trial.log_size), -1, 1)
    if not (finer and coarser):
        return trial.pris.tolist()
    share = finer.log_size / (finer.log_size - coarser.log_size)
    return (finer.pris + share * (coarser.pris - finer.pris)).tolist()


def iou_of_cut(tree: Hierarchy, image: LabelledImage) -> float:
    islands = tree.n_regions - len(tree.levels)
    return achievable_iou(tree.cut(n_segments=int(np.clip(SEGMENTS, islands, tree.n_regions))), image.truth)


def _iou_in_hierarchy(metric: Metric, images: Sequence[LabelledImage], merge_model: str) -> list[float]:
    def score(image: LabelledImage) -> float:
        return iou_of_cut(build_hierarchy(image.pixels, metric, mask=image.valid, merge_model=merge_model), image)

    return map_jobs("Hierarchies", score, images)


_MEASURES: dict[str, Callable[[Metric, Sequence[LabelledImage]], list[float]]] = {
    f"threshold-mode PRI at size {_SIZE}": pri_at_size,
    IOU_MEASURE: partial(_iou_in_hierarchy, merge_model=defaults.MERGE_MODEL),
    "achievable IoU under plain merging": partial(_iou_in_hierarchy, merge_model="plain"),
}


def load_for_judging(sample: Sample, detail: float = 1.0) -> LabelledImage:
    return load_labelled(sample).at_most(_JUDGED_PIXELS * max(detail, 1) ** 2).without_hidden_labels()


def judge_distance(samples: Sequence[Sample], train: Callable[[list[int]], Metric], seed: int) -> dict[str, Any]:
    """The verdict on `train`, which learns a distance from the samples at the given indices."""
    default = load_metric(defaults.METRIC)

    def judge(fold: Fold) -> dict[str, PairedScores]:
        learned, images = train(fold.train), [load_for_judging(samples[index]) for index in fold.held_out]
        return {name: PairedScores(score(learned, images), score(default, images)) for name, score in _MEASURES.items()}

    folds = held_out_folds(len(samples), seed)
    if not isinstance(samples[0], TaughtSample):
        return reach_verdict("distance", default.name, folds, judge)
    if not folds:
        return no_verdict("one small image leaves none to hold out, so give a second one", default.name)
    verdict = reach_verdict("distance", default.name, folds, judge) | {"teacher": samples[0].teacher}
    if verdict["comparisons"]:
        verdict["summary"] = (
            f"With no labels, these scores are only agreement with the teacher ({samples[0].teacher}) on held-out "
            f"images, and not accuracy. In that, t{verdict['summary'][1:]}"
        )
    return verdict


def train_and_judge(
    samples: list[Sample], train: Callable[[Sequence[int]], _Learned], seed: int, verdict: bool
) -> _Learned:
    """The distance that `train` learns from all the samples. Its `info` describes them, and holds the verdict."""
    metric = train(range(len(samples)))
    metric.info |= {"images": len(samples), **reading_info(samples), **files_info(samples)}
    if isinstance(samples[0], TaughtSample):
        metric.info["teacher"] = samples[0].teacher
    if verdict:
        metric.info["verdict"] = judge_distance(samples, train, seed)
    return metric
