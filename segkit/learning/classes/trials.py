"""Choosing a classifier's settings on held-out images, one setting after another."""

import math
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np

from segkit._support.jobs import map_jobs
from segkit.features.maps import FeatureMap
from segkit.learning.classes.examples import Example
from segkit.learning.classes.forests import ForestSize, fit_forest, joined
from segkit.learning.classes.images import TrainingImages
from segkit.learning.classes.logistic import fit_logistic
from segkit.measures.classes import ClassScores, count_confusion, pooled
from segkit.methods.classes.api import pixel_weights
from segkit.methods.classes.borders import Evidence
from segkit.methods.classes.features import N_LOCAL_FEATURES
from segkit.methods.classes.forest import Forest
from segkit.methods.classes.probe import means_over
from segkit.methods.classes.voting import RegionModel, mixed
from segkit.metrics import Metric
from segkit.metrics.band_map import BandMap

Option = TypeVar("Option")

# In each list, the first is kept unless another is clearly better. Strokes often score alike under all.
SMOOTHINGS = (10.0, 0.0, 200.0)
PIXEL_WEIGHTS = (1.0, 0.0, 4.0)
_SHARES = (0.5, 0.25, 0.7, 0.85, 1.0)  # of a probe
_CLEARLY = 0.002
_WHOLE_MASK_SHARE = 0.9  # of the pixels, that are labelled
_MOST_LINEAR_ROWS = 15_000
_C = 0.1  # of the logistic regression
_TRIAL_REGIONS = ForestSize(trees=16, leaf_rows=3, most_rows=8000)
_TRIAL_PIXELS = ForestSize(trees=6, leaf_rows=10, most_rows=20_000)


class Split(NamedTuple):
    """One fold's images, under a distance that knows only the training ones."""

    metric: Metric
    band_map: BandMap | None
    train: list[Example]
    held_out: list[Example]
    logits: dict[float, list[FeatureMap]]  # of the held-out images, by a probe at each scale


class Mixture(NamedTuple):
    """As in `Probe`."""

    scale: float
    share: float


class Trial(NamedTuple):
    uses_position: bool  # whether the forest may know where in the image a region lies, and its layout
    position_gain: float  # in merit, over the other option
    smoothing: float
    pixel_weight: float
    scores: ClassScores
    mixture: Mixture | None  # None if no probe helps
    by_scale: dict[Mixture | None, ClassScores]  # of whole regions, with each scale's best share


def fit_region_model(examples: list[Example], uses_position: bool, size: ForestSize, seed: int) -> RegionModel:
    rows, n_classes = joined([example.region_rows() for example in examples]), examples[0].counts.shape[1]
    if not uses_position:
        local = rows._replace(features=rows.features[:, :N_LOCAL_FEATURES])
        return RegionModel(fit_forest(local, n_classes, size, seed))
    features, indices, weights = rows.at_most(min(size.most_rows, _MOST_LINEAR_ROWS), seed)
    coefficients = fit_logistic(features, indices, n_classes, _C, weights / weights.mean())
    return RegionModel(fit_forest(rows, n_classes, size, seed), coefficients)


def fit_pixel_forest(examples: list[Example], size: ForestSize, seed: int) -> Forest:
    rows = joined([example.pixel_rows for example in examples])
    return fit_forest(rows, examples[0].counts.shape[1], size, seed)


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
    images: TrainingImages, splits: list[Split], probabilities: list[np.ndarray], names: dict[int, str], seed: int
) -> dict[float, ClassScores]:
    """For each pixel weight, the scores of what `classify` would give from these smoothed probabilities."""
    forests = map_jobs("Trying borders", lambda split: fit_pixel_forest(split.train, _TRIAL_PIXELS, seed), splits)
    held_out = [(split, forest, each) for split, forest in zip(splits, forests, strict=True) for each in split.held_out]

    def score(number: int) -> dict[float, ClassScores]:
        split, forest, example = held_out[number]
        image = images.under_one_light(example.number).in_three_channels(split.band_map)
        evidence = Evidence(example.regions.labels, probabilities[number], image.valid, None, example.regions.cutout)
        found = {weight: evidence.of_regions_alone() for weight in PIXEL_WEIGHTS}
        for rows, columns, of_regions in evidence.along_borders(lambda *part: part):
            of_pixels = pixel_weights(forest, split.metric, image.pixels, 1, rows, columns)
            for weight, indices in found.items():
                indices[rows, columns] = (of_regions * of_pixels**weight).argmax(axis=1)
        counted = image.indices >= 0
        truth = images.values[image.indices[counted]]
        return {weight: count_confusion(images.values[own[counted]], truth, names) for weight, own in found.items()}

    scores = map_jobs("Trying borders", score, range(len(held_out)))
    return {weight: pooled({str(number): own[weight] for number, own in enumerate(scores)}) for weight in PIXEL_WEIGHTS}


def _best_mixtures(splits: list[Split], of_forest: list[np.ndarray]) -> dict[Mixture | None, list[np.ndarray]]:
    """The held-out regions' probabilities with no probe, and at each scale with its best share."""
    held_out = [example for split in splits for example in split.held_out]
    found: dict[Mixture | None, list[np.ndarray]] = {None: of_forest}
    for scale in splits[0].logits:
        maps = [each for split in splits for each in split.logits[scale]]
        logits = [means_over(example.regions, each) for example, each in zip(held_out, maps, strict=True)]
        by_share = {share: [*map(partial(mixed, share=share), of_forest, logits)] for share in _SHARES}
        share = _best({share: _region_scores(held_out, own, SMOOTHINGS[0]) for share, own in by_share.items()})
        found[Mixture(scale, share)] = by_share[share]
    return found


def _are_whole_masks(examples: list[Example]) -> bool:
    labelled = sum(int(example.counts.sum()) for example in examples)
    return labelled > _WHOLE_MASK_SHARE * sum(math.prod(example.regions.cutout.shape) for example in examples)


def try_settings(
    images: TrainingImages, splits: list[Split], names: dict[int, str], position_options: tuple[bool, ...], seed: int
) -> Trial:
    """The best of the `position_options`, then of the probes, each with its best smoothing; then the pixel weight."""
    held_out = [example for split in splits for example in split.held_out]

    def best_of(options: Mapping[Option, list[np.ndarray]]) -> tuple[Option, float, dict[Option, ClassScores]]:
        smoothings, scores = {}, {}
        for option, probabilities in options.items():
            tried = map_jobs("Smoothing", partial(_region_scores, held_out, probabilities), SMOOTHINGS)
            own = dict(zip(SMOOTHINGS, tried, strict=True))
            smoothings[option], scores[option] = _best(own), own[_best(own)]
        return _best(scores), smoothings[_best(scores)], scores

    def votes(uses_position: bool, split: Split) -> list[np.ndarray]:
        model = fit_region_model(split.train, uses_position, _TRIAL_REGIONS, seed)
        return [model.probabilities(example.regions.features) for example in split.held_out]

    of_forests = {
        uses_position: list(chain(*map_jobs("Trying forests", partial(votes, uses_position), splits)))
        for uses_position in position_options
    }
    uses_position, smoothing, by_position = best_of(of_forests)
    gain = merit(by_position[uses_position]) - min(map(merit, by_position.values()))
    mixtures = _best_mixtures(splits, of_forests[uses_position])
    mixture, smoothing, by_scale = best_of(mixtures) if len(mixtures) > 1 else (None, smoothing, {})
    smoothed = [each.regions.smoothed(own, smoothing) for each, own in zip(held_out, mixtures[mixture], strict=True)]
    by_weight = _pixel_scores(images, splits, smoothed, names, seed)
    weight = _best(by_weight)
    if _are_whole_masks(held_out) and merit(by_weight[0]) >= merit(by_weight[weight]):
        weight = 0.0  # these show their borders, so no gain there means that a second forest would only take time
    return Trial(uses_position, gain, smoothing, weight, by_weight[weight], mixture, by_scale)
