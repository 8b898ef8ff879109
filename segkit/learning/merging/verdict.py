"""Choosing a merge model's level, and scoring it beside the default model on held-out images."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from segkit._support.jobs import map_jobs
from segkit.datasets.loading import spread
from segkit.datasets.samples import Sample
from segkit.evaluation.runs import run_benchmark
from segkit.evaluation.sweeps import Sweep, SweepSettings
from segkit.learning.held_out import IOU_MEASURE, iou_of_cut, load_for_judging
from segkit.learning.verdict import Fold, PairedScores, reach_verdict
from segkit.measures.regions import covering
from segkit.methods.hierarchy.merging.model import MergeModel
from segkit.methods.segment import build_hierarchy
from segkit.metrics import Metric

_LEVEL_STEPS = 49
_LEVEL_IMAGES = 40  # in a fold


def best_level(model: MergeModel, metric: Metric, samples: list[Sample]) -> tuple[float, float]:
    """The level with the best covering of these images, and that covering."""
    [scores] = run_benchmark(samples, [Sweep(metric, model, SweepSettings())], _LEVEL_STEPS).scores.values()
    best = scores.summary()["covering"]
    return best["level"], best["ods"]


def judge_merge_model(
    samples: Sequence[Sample],
    folds: list[Fold],
    train: Callable[[list[int]], MergeModel],
    default: MergeModel,
    metric: Metric,
    detail: float,
) -> dict[str, Any]:
    """The default model, too, gets this `detail`, and the level that suits the fold's training images."""
    default.detail = detail

    def held_out_scores(model: MergeModel, fold: Fold) -> list[list[float]]:
        level, _ = best_level(model, metric, spread([samples[index] for index in fold.train], _LEVEL_IMAGES))

        def score(index: int) -> tuple[float, float]:
            image = load_for_judging(samples[index], detail)
            tree = build_hierarchy(image.pixels, metric, mask=image.valid, merge_model=model)
            return covering(tree.cut(level=level), image.truth), iou_of_cut(tree, image)

        return np.transpose(map_jobs("Hierarchies", score, fold.held_out)).tolist()

    def judge(fold: Fold) -> dict[str, PairedScores]:
        both = map(PairedScores, held_out_scores(train(fold.train), fold), held_out_scores(default, fold))
        return dict(zip(("covering", IOU_MEASURE), both, strict=True))

    return reach_verdict("merge model", default.name, folds, judge)
