"""Which of a data set's images can be learned from, and what a user should know about their labels."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from segkit._support.jobs import map_jobs
from segkit.datasets.layouts import is_prediction
from segkit.datasets.loading import Dataset, as_samples
from segkit.datasets.samples import Sample
from segkit.errors import DataError, warn
from segkit.learning.labelled_images import UNMARKED_SHARE, load_labelled
from segkit.learning.readings import with_one_range
from segkit.measures.contours import label_boundaries
from segkit.measures.truth import Ignore, NothingLabelled


class _Survey(NamedTuple):
    labels: set[int]  # a few of those that it uses
    looks_like_strokes: bool


def _are_thin_marks(labels: np.ndarray) -> bool:
    """Mostly 0, with thin marks of several labels that hardly touch."""
    is_marked = labels != 0
    if is_marked.mean() > 1 - UNMARKED_SHARE or len(np.unique(labels[is_marked])) < 2:
        return False
    outlines = label_boundaries(is_marked)
    touching = label_boundaries(labels) & ~outlines
    return outlines.sum() > 0.2 * is_marked.sum() and touching.sum() < 0.01 * outlines.sum()


def _follow_edges(labels: np.ndarray, pixels: np.ndarray) -> bool:
    """The masks of small things end where their colours do. A stroke ends in the midst of what it marks."""
    from scipy import ndimage

    is_marked = labels != 0
    rim = ndimage.binary_dilation(is_marked, iterations=2) & ~is_marked
    around = ndimage.grey_dilation(labels, size=5)
    colours, gaps = pixels.astype(np.float32), []
    for label in np.unique(labels[is_marked])[:10]:
        inside, outside = colours[labels == label], colours[rim & (around == label)]
        if len(outside):
            gap = np.linalg.norm(np.median(inside, axis=0) - np.median(outside, axis=0))
            gaps.append(gap > np.median(np.linalg.norm(inside - np.median(inside, axis=0), axis=1)))
    return bool(gaps) and bool(np.mean(gaps) >= 0.5)


def _survey(sample: Sample) -> _Survey:
    try:
        truth = sample.read_truth()
    except NothingLabelled:
        return _Survey(set(), False)
    people = map(np.extract, truth.counted, truth.as_given) if truth.counted else truth.as_given
    used = (np.unique(labels)[:2].tolist() for labels in people)
    may_be_strokes = truth.counted is None and not sample.ignore and not sample.has_objects
    are_thin = may_be_strokes and _are_thin_marks(truth[0])
    are_strokes = are_thin and not _follow_edges(truth[0], load_labelled(sample).pixels)
    return _Survey(set(max(used, key=len)), are_strokes)


def training_samples(dataset: Dataset, ignore: Ignore = None) -> list[Sample]:
    """The images that have labels. A data set that cannot teach anything is refused before the work."""
    samples = as_samples(dataset, ignore=ignore)
    if samples[0].as_given() is not samples[0]:  # the teacher's, which are checked already
        return samples
    surveys = map_jobs("Reading labels", _survey, samples)
    if len(set.union(*(survey.labels for survey in surveys))) < 2:
        aside = f", leaving {', '.join(map(str, samples[0].ignore))} aside" if samples[0].ignore else ""
        raise DataError(f"no mask has more than a single class{aside}, and all have the same: label another too")
    if blank := [sample.name for sample, survey in zip(samples, surveys, strict=True) if not survey.labels]:
        warn(f"{len(blank)} images have only ignored labels and are left out, such as {blank[0]}")
    if all(survey.looks_like_strokes for survey in surveys):
        warn("the masks look like strokes, but 0 is being learned as a class: if it means unmarked, give --ignore 0")
    files = {Path(path) for sample in samples for path in sample.truth_paths}
    if predictions := sorted(filter(is_prediction, files)):
        warn(
            f"{len(predictions)} of the label files are segkit's own unedited predictions, such as {predictions[0]}: "
            "unless you have checked them, they teach its mistakes and flatter the held-out scores"
        )
    return with_one_range([sample for sample, survey in zip(samples, surveys, strict=True) if survey.labels])
