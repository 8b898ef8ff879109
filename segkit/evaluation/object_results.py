"""Scoring objects, segkit's or anyone's."""

import os
from pathlib import Path
from typing import Any

from segkit import defaults
from segkit._support.jobs import map_jobs
from segkit.datasets.objects import TrueObjects, explained, read_objects
from segkit.datasets.truths import Source, as_source
from segkit.evaluation.class_results import results_with_samples
from segkit.io.reading import Reading
from segkit.measures.classes import check_same_shape
from segkit.measures.objects import ObjectScores, match_objects, pooled_objects
from segkit.measures.truth import Ignore
from segkit.results.class_map import ClassMap


def _as_objects(labels: Any, name: str) -> Source:
    return as_source(labels.objects() if isinstance(labels, ClassMap) else labels, name)


def _score(result: Source, true: TrueObjects, reading: Reading) -> ObjectScores:
    found = read_objects([explained(result, reading) if isinstance(result, Path) else result], reading, None).numbers
    check_same_shape(found, true.numbers, os.fspath(result))
    return match_objects(found, true.numbers, true.classes.counted)


def object_scores(labels: Any, truth: Any, *, ignore: Ignore = None) -> ObjectScores:
    """Score one image's objects, whatever their classes.

    Parameters
    ----------
    labels, truth : `Objects`, or (H, W) integers, whose objects are as for `segkit.measure`.
    ignore : a label of `truth`, or several, whose pixels do not count.

    Returns
    -------
    `ObjectScores`.

    Examples
    --------
    >>> segkit.evaluation.object_scores([[255, 0, 255, 255]], [[1, 0, 2, 3]]).recall()
    0.3333333333333333
    """
    true = read_objects([_as_objects(truth, "the ground truth")], Reading(), ignore)
    return _score(_as_objects(labels, "the result"), true, Reading())


def evaluate_objects(
    results: Any,
    ground_truth: Any,
    *,
    ignore: Ignore = None,
    label_field: str | None = None,
    upright: bool = True,
    workers: int | None = None,
    max_pixels: int = defaults.MAX_PIXELS,
) -> ObjectScores:
    """Score objects, as files or in memory, against masks that number them or annotations with a shape for each.

    Parameters
    ----------
    results : label images. Of a folder that `segkit classify` wrote, only those of objects are read, if it has any.
        Or labels, `Objects` or class maps in memory, which go with their ground truth as for `evaluate`.
    ground_truth, ignore, label_field, upright, workers, max_pixels : as for `evaluate_classes`.

    Returns
    -------
    `ObjectScores` over all the images' objects, with each image's own in `images`.

    Examples
    --------
    >>> segkit.evaluation.evaluate_objects("my-data/masks", "my-data").panoptic_quality
    1.0
    """
    reading = Reading(upright=upright, max_pixels=max_pixels)
    jobs = results_with_samples(results, ground_truth, ("objects", "classes", "labels"), reading, ignore, label_field)

    def score(name: str) -> ObjectScores:
        result, sample = jobs[name]
        return _score(_as_objects(result, name), sample.read_objects(), reading)

    return pooled_objects(dict(zip(jobs, map_jobs("Scoring", score, list(jobs), workers), strict=True)))
