"""Training a classifier's object finder.

It learns from views at 0.55 to 2.8 times the size, under changed light. How readily to split is chosen on held-out
images.
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from segkit._support.jobs import map_jobs
from segkit.datasets.loading import spread
from segkit.errors import DataError
from segkit.io.windows import Window
from segkit.learning.classes.images import TrainingImages
from segkit.learning.merging.networks import Hyperparameters, fit_network
from segkit.learning.verdict import Fold
from segkit.measures.objects import ObjectScores, match_objects, pooled_objects
from segkit.methods.classes.light import corrected, random_correction
from segkit.methods.classes.magnification import magnified
from segkit.methods.classes.object_finder import (
    ObjectFinder,
    Planes,
    estimate_features,
    image_features,
    resized_pixels,
    run_stage,
)
from segkit.methods.hierarchy.merging.network import Network
from segkit.metrics.band_map import BandMap
from segkit.regions.background import edge_of
from segkit.regions.resizing import nearest_resized, resized_objects
from segkit.regions.splitting import Splitting, outlines

_USUAL_AREA, _ZOOM_LIMITS = 400, (0.01, 2)  # the networks see the median object at this many pixels, roughly
_MAGNIFICATIONS = (1, 0.55, 0.75, 1.4, 2, 2.8, 0.9, 1.1)  # so that objects of other sizes are found too
_VIEWS, _VIEW_SIDE, _ROWS_PER_VIEW = 80, 224, 4000
_ROUGH = Hyperparameters(hidden=(64, 32), epochs=4, weight_decay=1.0, noise=0.05)
_FINE = _ROUGH._replace(epochs=8)
_MEMBERS = 2  # networks in each stage
_RELIGHTING = 0.7  # of the usual changes of light
_SPECK_SHARE = 0.09  # of the median object's area
_UNDER_SMALLEST = 0.7  # of the smallest labelled object's area, which is thus no speck
# The first is kept unless another is clearly better. The others suit rounder things, and branched ones.
_SPLITTINGS = (Splitting(0.52, 0.19), Splitting(0.2, 0.1), Splitting(0.8, 0.4), Splitting(1, 0.9), Splitting(0, 99))
_CLEARLY = 0.03


class _View(NamedTuple):
    features: Planes
    targets: np.ndarray  # (pixels, 2)
    drawn: np.ndarray  # the pixels that are learned from


def _targets(numbers: np.ndarray) -> np.ndarray:
    distances = ndimage.distance_transform_edt((numbers > 0) & ~outlines(numbers)) + 0.5 * (numbers > 0)
    deepest = np.full(numbers.max() + 1, 0.5)
    np.maximum.at(deepest, numbers, distances)
    return np.column_stack([numbers.ravel() > 0, (distances / deepest[numbers]).ravel()]).astype(np.float32)


def _part_around(places: np.ndarray, side: int, random: np.random.Generator) -> Window:
    centre = random.choice(np.argwhere(places))
    sides = np.minimum(side, places.shape)
    corner = np.clip(centre - sides // 2, 0, places.shape - sides)
    return Window(*corner.tolist(), *(corner + sides).tolist())


def _draw_pixels(numbers: np.ndarray, is_labelled: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Flat indices of labelled pixels, mostly near objects."""
    is_near = ndimage.maximum_filter(numbers > 0, 7)
    chances = ((is_near + 0.15) * is_labelled + 1e-12).ravel()
    drawn = random.choice(len(chances), min(_ROWS_PER_VIEW, len(chances)), p=chances / chances.sum())
    return drawn[is_labelled.ravel()[drawn]]


class _Learner:
    def __init__(self, images: TrainingImages, band_map: BandMap | None, relights: bool, seed: int) -> None:
        self._images, self._band_map, self._relights, self._seed = images, band_map, relights, seed
        self.areas, whole_areas = zip(
            *map_jobs("Reading objects", self._areas, range(len(images.samples))), strict=True
        )
        if not any(map(len, self.areas)):
            raise DataError("the labels hold no object")
        usual = float(np.median(np.concatenate(self.areas)))
        zoom = float(np.clip((_USUAL_AREA / usual) ** 0.5, *_ZOOM_LIMITS))
        self.zoom = 1.0 if 0.7 < zoom < 1.4 else zoom  # resizing blurs
        smallest = np.concatenate(whole_areas).min(initial=np.inf)
        self.least_area = float(min(_SPECK_SHARE * usual, _UNDER_SMALLEST * smallest))

    def _areas(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """At the usual pixel size: of all an image's objects, and of those that its edge does not cut."""
        numbers = self._images.objects(number)
        areas = np.bincount(numbers.ravel()) * np.prod(self._images.magnifications[number])
        areas[0] = 0
        whole = np.delete(areas, edge_of(numbers))
        return areas[areas > 0], whole[whole > 0]

    def has_objects(self, numbers: Sequence[int]) -> bool:
        return any(len(self.areas[number]) for number in numbers)

    def _view(self, job: tuple[int, int]) -> _View:
        """A part of an image around one of its objects, at some magnification, and under some light."""
        turn, number = job
        random = np.random.default_rng([self._seed, turn, number])
        image = self._images.under_one_light(number).in_three_channels(self._band_map)
        numbers, is_labelled = self._images.objects(number), image.indices >= 0
        magnification = _MAGNIFICATIONS[turn % len(_MAGNIFICATIONS)]
        down, across = np.multiply(self._images.magnifications[number], self.zoom * magnification)
        side = round(_VIEW_SIDE / (down * across) ** 0.5)
        part = _part_around(numbers > 0 if numbers.any() else is_labelled, side, random)

        pixels = np.ascontiguousarray(image.pixels[part.slices])
        if self._relights and magnification != 1:
            pixels = corrected(pixels, random_correction(random, _RELIGHTING))
        shape = magnified(part.shape, (down, across))
        pixels = resized_pixels(pixels, shape)
        numbers, is_labelled = (nearest_resized(each[part.slices], shape) for each in (numbers, is_labelled))

        drawn = _draw_pixels(numbers, is_labelled, random)
        return _View([plane.astype(np.float16) for plane in image_features(pixels)], _targets(numbers)[drawn], drawn)

    def fit(self, numbers: Sequence[int], n_views: int) -> ObjectFinder:
        rounds = -(-n_views // len(numbers))
        # With too few rounds for each image to get every magnification, the images share them.
        jobs = [(turn + place * rounds, number) for turn, (place, number) in product(range(rounds), enumerate(numbers))]
        views = map_jobs("Views of objects", self._view, jobs)
        targets = np.concatenate([view.targets for view in views])

        def fit_stage(features_of: Callable[[_View], Planes], settings: Hyperparameters) -> list[Network]:
            def rows_of(view: _View) -> np.ndarray:
                return np.array([plane.ravel()[view.drawn] for plane in features_of(view)], np.float16).T

            def fit(member: int) -> Network:
                random = np.random.default_rng([self._seed, member, rows.shape[1]])
                return fit_network("Learning objects", rows, targets, settings, random)

            rows = np.ascontiguousarray(np.concatenate(map_jobs("Estimates", rows_of, views)))
            return map_jobs("Learning objects", fit, range(_MEMBERS))

        rough = fit_stage(lambda view: view.features, _ROUGH)
        fine = fit_stage(lambda view: view.features + estimate_features(run_stage(rough, view.features)), _FINE)
        return ObjectFinder([rough, fine], self.zoom, _SPLITTINGS[0], self.least_area)

    def scores(self, finder: ObjectFinder, numbers: Sequence[int]) -> dict[Splitting, ObjectScores]:
        def score(number: int) -> list[ObjectScores]:
            image = self._images.under_one_light(number).in_three_channels(self._band_map)
            shape = magnified(image.valid.shape, self._images.magnifications[number])
            (inside, depth), valid = (
                finder.estimates(resized_pixels(image.pixels, shape)),
                nearest_resized(image.valid, shape),
            )
            numbers = (finder._replace(splitting=each).objects(inside, depth, valid) for each in _SPLITTINGS)
            found = (resized_objects(each, image.valid) for each in numbers)
            return [match_objects(each, self._images.objects(number), image.indices >= 0) for each in found]

        by_splitting = zip(*map_jobs("Trying splits", score, numbers), strict=True)
        return {
            each: pooled_objects(dict(zip(map(str, numbers), own, strict=True)))
            for each, own in zip(_SPLITTINGS, by_splitting, strict=True)
        }


def _best(scores: dict[Splitting, ObjectScores]) -> Splitting:
    return max(scores, key=lambda each: np.nan_to_num(scores[each].f1()) + _CLEARLY * (each == _SPLITTINGS[0]))


def train_object_finder(
    images: TrainingImages,
    band_map: BandMap | None,
    relights: bool,
    folds: list[Fold],
    seed: int,
    like: ObjectFinder | None = None,
) -> tuple[ObjectFinder, dict[str, Any] | None]:
    """And its held-out scores. Only one fold is held out, since each takes about as long as the training itself."""
    learner = _Learner(images, band_map, relights, seed)
    everything = spread(list(range(len(images.samples))), _VIEWS)
    finder = learner.fit(everything, _VIEWS)
    if like:
        return finder._replace(splitting=like.splitting), None
    fold = next((fold for fold in folds if all(map(learner.has_objects, fold))), None)
    if fold is None:
        return finder._replace(splitting=_best(learner.scores(finder, everything[:5]))), None
    trial = learner.fit(spread(fold.train, _VIEWS), _VIEWS // 2)
    scores = learner.scores(trial, fold.held_out)
    best = _best(scores)
    return finder._replace(splitting=best), {"images": len(fold.held_out), **scores[best].summary()}
