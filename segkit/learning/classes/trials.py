"""Choosing a classifier's settings on held-out images, one setting after another."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from segkit._support.progress import track
from segkit.features.maps import FeatureMap
from segkit.learning.classes.examples import Example, load_class_image
from segkit.learning.classes.forests import fit_forest, joined
from segkit.measures.classes import ClassScores, count_confusion, pooled
from segkit.methods.classes.api import evidence_of
from segkit.methods.classes.classifier import Parts, Settings
from segkit.methods.classes.features import N_POSITION_FEATURES
from segkit.methods.classes.forest import Forest
from segkit.methods.classes.probe import means_over, mixed
from segkit.metrics import Metric
from segkit.metrics.band_map import BandMap

Option = TypeVar("Option")

# In each list, the first is kept unless another is clearly better. Strokes often score alike under all.
SMOOTHINGS = (10.0, 0.0, 200.0)
PIXEL_WEIGHTS = (1.0, 0.0, 4.0)
_SHARES = (0.5, 0.25, 0.7, 0.85, 1.0)  # of a probe
_CLEARLY = 0.002
_TRIAL_TREES, _PIXEL_TREES = 24, 16
_REGION_LEAF, _PIXEL_LEAF = 3, 10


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
    uses_position: bool  # whether the forest may know where in the image a region lies
    settings: Settings
    scores: ClassScores
    mixture: Mixture | None  # None if no probe helps
    by_scale: dict[Mixture | None, ClassScores]  # of whole regions, with each scale's best share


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
    splits: list[Split],
    forests: list[Forest],
    probabilities: Iterable[np.ndarray],
    names: dict[int, str],
    settings: Settings,
    seed: int,
) -> dict[float, ClassScores]:
    """For each pixel weight, the scores of just what `classify` would give."""
    values, of_regions = np.array(list(names)), iter(probabilities)
    scores: dict[float, dict[str, ClassScores]] = {weight: {} for weight in PIXEL_WEIGHTS}
    for split, forest in zip(track("Trying borders", splits), forests, strict=True):
        pixel_forest = fit_pixel_forest(split.train, seed)
        for example in split.held_out:
            image, of_image = load_class_image(example.sample, values, split.band_map), next(of_regions)
            counted = image.indices >= 0
            for weight, own in scores.items():
                parts = Parts(split.metric, forest, pixel_forest, settings._replace(pixel_weight=weight))
                indices, _ = evidence_of(parts, example.regions, of_image, image.pixels, image.valid).best()
                own[str(len(own))] = count_confusion(values[indices[counted]], values[image.indices[counted]], names)
    return {weight: pooled(own) for weight, own in scores.items()}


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


def try_settings(
    splits: list[Split], names: dict[int, str], settings: Settings, position_options: tuple[bool, ...], seed: int
) -> Trial:
    """The best of the `position_options`, then of the probes, each with its best smoothing; then the pixel weight."""
    held_out = [example for split in splits for example in split.held_out]

    def best_of(options: Mapping[Option, list[np.ndarray]]) -> tuple[Option, float, dict[Option, ClassScores]]:
        smoothings, scores = {}, {}
        for option, probabilities in options.items():
            own = {smoothing: _region_scores(held_out, probabilities, smoothing) for smoothing in SMOOTHINGS}
            smoothings[option], scores[option] = _best(own), own[_best(own)]
        return _best(scores), smoothings[_best(scores)], scores

    forests, of_forests = {}, {}
    for uses_position in track("Trying forests", position_options):
        forests[uses_position] = [fit_region_forest(split.train, uses_position, _TRIAL_TREES, seed) for split in splits]
        of_forests[uses_position] = [
            forest.probabilities(example.regions.features)
            for forest, split in zip(forests[uses_position], splits, strict=True)
            for example in split.held_out
        ]
    uses_position, smoothing, _ = best_of(of_forests)
    mixtures = _best_mixtures(splits, of_forests[uses_position])
    mixture, smoothing, by_scale = best_of(mixtures) if len(mixtures) > 1 else (None, smoothing, {})
    settings = settings._replace(smoothing=smoothing)
    by_weight = _pixel_scores(splits, forests[uses_position], mixtures[mixture], names, settings, seed)
    weight = _best(by_weight)
    return Trial(uses_position, settings._replace(pixel_weight=weight), by_weight[weight], mixture, by_scale)
