"""Choosing a classifier's settings on held-out images, one setting after another."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

import numpy as np

from segkit._support.progress import track
from segkit.learning.classes.examples import Example, load_class_image
from segkit.learning.classes.forests import fit_forest, joined
from segkit.measures.classes import ClassScores, count_confusion, pooled
from segkit.methods.classes.api import evidence_of
from segkit.methods.classes.classifier import Parts, Settings
from segkit.methods.classes.features import N_POSITION_FEATURES
from segkit.methods.classes.forest import Forest
from segkit.metrics import Metric
from segkit.metrics.band_map import BandMap

Option = TypeVar("Option")

# In each list, the first is kept unless another is clearly better. Strokes often score alike under all.
SMOOTHINGS = (10.0, 0.0, 200.0)
PIXEL_WEIGHTS = (1.0, 0.0, 4.0)
_CLEARLY = 0.002
_TRIAL_TREES, _PIXEL_TREES = 24, 16
_REGION_LEAF, _PIXEL_LEAF = 3, 10


class Split(NamedTuple):
    """One fold's images, under a distance that knows only the training ones."""

    metric: Metric
    band_map: BandMap | None
    train: list[Example]
    held_out: list[Example]


class Trial(NamedTuple):
    uses_position: bool  # whether the forest may know where in the image a region lies
    settings: Settings
    scores: ClassScores


def fit_region_forest(examples: list[Example], uses_position: bool, n_trees: int, seed: int) -> Forest:
    rows = joined([example.region_rows() for example in examples])
    if not uses_position:
        rows = rows._replace(features=rows.features[:, :-N_POSITION_FEATURES])
    return fit_forest(rows, examples[0].counts.shape[1], n_trees, _REGION_LEAF, seed)


def fit_pixel_forest(examples: list[Example], seed: int) -> Forest:
    rows = joined([example.pixel_rows for example in examples])
    return fit_forest(rows, examples[0].counts.shape[1], _PIXEL_TREES, _PIXEL_LEAF, seed)


def merit(scores: ClassScores) -> float:
    """Accuracy alone overlooks small classes, and mean IoU alone swings with them."""
    return (scores.accuracy + scores.mean_iou) / 2


def _best(options: Mapping[Option, ClassScores]) -> Option:
    first = next(iter(options))
    return max(options, key=lambda option: merit(options[option]) + _CLEARLY * (option == first))


def _region_scores(examples: Iterable[Example], probabilities: Iterable[np.ndarray], smoothing: float) -> ClassScores:
    """Of whole regions, before any border is fitted."""
    confusions = []
    for example, own in zip(examples, probabilities, strict=True):
        chosen = example.regions.smoothed(own, smoothing).argmax(axis=1)
        confusions.append([np.bincount(chosen, counts, own.shape[1]) for counts in example.counts.T])
    confusion = np.sum(confusions, axis=0)
    used = np.flatnonzero(confusion.sum(axis=0) + confusion.sum(axis=1))
    return ClassScores(dict.fromkeys(used.tolist(), ""), confusion[np.ix_(used, used)], {})


def _pixel_scores(
    splits: list[Split], forests: list[Forest], names: dict[int, str], settings: Settings, seed: int
) -> dict[float, ClassScores]:
    """For each pixel weight, the scores of just what `classify` would give."""
    values = np.array(list(names))
    scores: dict[float, dict[str, ClassScores]] = {weight: {} for weight in PIXEL_WEIGHTS}
    for split, forest in zip(track("Trying borders", splits), forests, strict=True):
        pixel_forest = fit_pixel_forest(split.train, seed)
        for example in split.held_out:
            image = load_class_image(example.sample, values, split.band_map)
            counted = image.indices >= 0
            for weight, own in scores.items():
                parts = Parts(split.metric, forest, pixel_forest, settings._replace(pixel_weight=weight))
                indices, _ = evidence_of(parts, example.regions, image.pixels, image.valid).best()
                own[str(len(own))] = count_confusion(values[indices[counted]], values[image.indices[counted]], names)
    return {weight: pooled(own) for weight, own in scores.items()}


def try_settings(
    splits: list[Split], names: dict[int, str], settings: Settings, position_options: tuple[bool, ...], seed: int
) -> Trial:
    """The best of the `position_options` and smoothings, and then the best pixel weight."""
    held_out = [example for split in splits for example in split.held_out]
    forests, options = {}, {}
    for uses_position in track("Trying forests", position_options):
        forests[uses_position] = [fit_region_forest(split.train, uses_position, _TRIAL_TREES, seed) for split in splits]
        probabilities = [
            forest.probabilities(example.regions.features)
            for forest, split in zip(forests[uses_position], splits, strict=True)
            for example in split.held_out
        ]
        options[uses_position] = {
            smoothing: _region_scores(held_out, probabilities, smoothing) for smoothing in SMOOTHINGS
        }
    uses_position = _best({uses_position: own[_best(own)] for uses_position, own in options.items()})
    settings = settings._replace(smoothing=_best(options[uses_position]))
    by_weight = _pixel_scores(splits, forests[uses_position], names, settings, seed)
    weight = _best(by_weight)
    return Trial(uses_position, settings._replace(pixel_weight=weight), by_weight[weight])
