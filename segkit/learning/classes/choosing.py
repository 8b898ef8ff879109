"""Choosing a classifier's distance and settings, on images that are held out in turn."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from segkit._support.jobs import map_jobs
from segkit.errors import DataError, warn
from segkit.learning.classes.examples import Example, Survey, make_examples
from segkit.learning.classes.images import TrainingImages
from segkit.learning.classes.probes import Probing
from segkit.learning.classes.trials import Split, Trial, merit, try_settings
from segkit.learning.readings import typical_pixels
from segkit.learning.spaces.from_labels import QUICK, fit_space_to_labels
from segkit.learning.spaces.pixel_pairs import (
    PixelPairs,
    draw_pixel_pairs,
    only_label,
    pairs_per_image,
    with_pairs_across,
)
from segkit.learning.verdict import Fold
from segkit.measures.truth import GroundTruth
from segkit.methods.classes.classifier import Settings
from segkit.metrics import Luv, Metric
from segkit.metrics.band_map import BandMap, fit_band_map, needs_band_map

# The distances to try, by kind. None is a space that has yet to be learned.
Candidates = dict[str, Metric | None]


class Described(NamedTuple):
    """All the images, under one distance."""

    metric: Metric
    band_map: BandMap | None
    examples: list[Example]


class Distances:
    """Learns spaces from the images, and describes the images under any distance. Neither is done twice."""

    def __init__(self, images: TrainingImages, bands: int, settings: Settings, seed: int) -> None:
        self._images, self._bands, self._settings, self._seed = images, bands, settings, seed
        self.describe, self._pairs = cache(self._describe), cache(self._draw_pairs)

    def _describe(self, distance: Metric) -> Described:
        needs_map = needs_band_map(distance, self._bands)
        band_map = fit_band_map(distance, typical_pixels(self._images.samples)) if needs_map else None
        distance = band_map.metric if band_map else distance
        return Described(
            distance, band_map, make_examples(self._images, distance, band_map, self._settings, self._seed)
        )

    def _draw_pairs(self, number: int) -> tuple[PixelPairs, int | None]:
        pixels, valid, indices = self._images.under_one_light(number)
        count, random = pairs_per_image(len(self._images.samples)) // 2, np.random.default_rng([self._seed, number])
        truth = GroundTruth(indices, ignore=-1)
        return draw_pixel_pairs(pixels, valid, truth, count, random), only_label(truth)

    def learn_space(self, numbers: Sequence[int]) -> Metric:
        pairs, labels = zip(*map_jobs("Sampling pairs", self._pairs, numbers), strict=True)
        return fit_space_to_labels(with_pairs_across(pairs, labels, self._seed), Luv().scale, self._seed, recipe=QUICK)


def try_distances(
    images: TrainingImages,
    distances: Distances,
    candidates: Candidates,
    probings: dict[float, Probing],
    folds: list[Fold],
    position_options: tuple[bool, ...],
    names: dict[int, str],
    seed: int,
) -> dict[str, Trial]:
    """The best settings under each candidate that can be tried."""
    logits = [{scale: probing.held_out_logits(*fold) for scale, probing in probings.items()} for fold in folds]

    def split(fold: Fold, distance: Metric) -> Split:
        metric, band_map, examples = distances.describe(distance)
        train, held_out = ([examples[number] for number in numbers] for numbers in fold)
        return Split(metric, band_map, train, held_out, logits[folds.index(fold)])

    trials: dict[str, Trial] = {}
    for kind, given in candidates.items() if folds else ():
        try:
            parts = [fold.train for fold in folds]
            own = [given] * len(folds) if given else map_jobs("Learning spaces", distances.learn_space, parts)
        except DataError as error:  # without some images, no border between classes is left to learn from
            warn(f"a learned space could not be tried on held-out images: {error}")
            continue
        trials[kind] = try_settings(images, list(map(split, folds, own)), names, position_options, seed)
        position_options = (trials[kind].uses_position,)  # it is a fact about the images, so it is settled once
    return trials


def best_kind(trials: dict[str, Trial], candidates: Candidates) -> str:
    return max(trials, key=lambda kind: merit(trials[kind].scores), default=next(iter(candidates)))


def _never_learned(survey: Survey, folds: list[Fold]) -> dict[int, list[int]]:
    """The classes that some fold holds out entirely, each with the images that have it."""
    holders = {value: [n for n, own in enumerate(survey.classes) if value in own] for value in survey.names}
    return {value: own for value, own in holders.items() if any(set(own) <= set(fold.held_out) for fold in folds)}


def held_out_info(
    images: TrainingImages, survey: Survey, folds: list[Fold], trials: dict[str, Trial], chosen: str
) -> dict[str, Any]:
    """It warns of the classes whose scores say nothing of the model."""
    never_learned = _never_learned(survey, folds)
    if never_learned:
        place = "image" if images.samples[0].window is None else "part of the scene"
        where = "; ".join(
            f"{survey.names[value]!r} is only in {' and '.join(images.samples[number].name for number in own)}"
            for value, own in list(never_learned.items())[:5]
        )
        warn(
            f"the held-out scores are too low for {len(never_learned)} of the classes, which had nothing to be learned "
            f"from while held out ({where}): the model knows them, but label each in another {place} to score it"
        )
    scores = trials[chosen].scores
    tried = {
        kind: {"accuracy": each.scores.accuracy, "mean_iou": each.scores.mean_iou} for kind, each in trials.items()
    }
    return {"images": len(scores.images), **scores.summary(), "distances": tried, "never_learned": list(never_learned)}
