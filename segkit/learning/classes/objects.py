"""Training a classifier's object finder.

It learns from views at 0.55 to 2.8 times the size, under changed light. How far to trust the pretrained network,
and how readily to split, are chosen on held-out images.
"""

import warnings
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from segkit._support.jobs import map_jobs
from segkit.datasets.loading import spread
from segkit.errors import DataError, SegkitWarning
from segkit.io.marks import as_full_range
from segkit.io.windows import Window, reader_of
from segkit.learning.classes.images import ClassImage, TrainingImages
from segkit.learning.merging.networks import Hyperparameters, fit_network
from segkit.learning.verdict import Fold
from segkit.measures.objects import ObjectScores, match_objects, pooled_objects
from segkit.methods.classes.light import corrected, corrected_colours, random_correction
from segkit.methods.classes.magnification import magnified
from segkit.methods.classes.object_finder import (
    Estimates,
    ObjectFinder,
    Planes,
    estimate_features,
    image_features,
    run_stage,
)
from segkit.methods.classes.pretrained import Framing, Pretrained, Seen
from segkit.methods.counting.method import count
from segkit.methods.counting.model import LATEST, shipped_counter
from segkit.methods.counting.view import Stretch
from segkit.methods.hierarchy.merging.network import Network
from segkit.metrics.band_map import BandMap
from segkit.regions.background import edge_of
from segkit.regions.resizing import nearest_resized, resized_pixels
from segkit.regions.splitting import Splitting, outlines
from segkit.tiling.lattice import Lattice

_USUAL_AREA, _ZOOM_LIMITS = 400, (0.01, 2)  # the networks see the median object at this many pixels, roughly
_MAGNIFICATIONS = (1, 0.55, 0.75, 1.4, 2, 2.8, 0.9, 1.1)  # so that objects of other sizes are found too
_VIEWS, _VIEW_SIDE, _ROWS_PER_VIEW = 80, 224, 4000
_ROUGH = Hyperparameters(hidden=(64, 32), epochs=4, weight_decay=1.0, noise=0.05)
_FINE = _ROUGH._replace(epochs=8)
_MEMBERS = 2  # networks in each stage
_ZOOM_SPREAD = 0.2  # of the pretrained network's, whose estimate of size is not exact
_MOST_TRIED, _MOST_HELD_OUT = 5, 20  # images
_RELIGHTING = 0.7  # of the usual changes of light
_SPECK_SHARE = 0.09  # of the median object's area
_UNDER_SMALLEST = 0.7  # of the smallest labelled object's area, which is thus no speck
_SHARES = (0.9, 0.45, 0.0)  # of the pretrained network's own estimates
# After the usual one, they suit rounder things, and then branched ones.
_SPLITTINGS = (Splitting(0.52, 0.19), Splitting(0.2, 0.1), Splitting(0.8, 0.4), Splitting(1, 0.9), Splitting(0, 99))
# The first of some options is kept unless another leaves at most this share of its error, which is 1 less panoptic
# quality. Images that were trained on flatter what was learned from them.
_CLEARLY, _CLEARLY_IF_SEEN = 0.88, 0.75


class _View(NamedTuple):
    of_image: Planes
    seen: Seen
    targets: np.ndarray  # (pixels, 2)
    drawn: np.ndarray  # the pixels that are learned from

    def features(self) -> Planes:
        """The network's are enlarged only when they are needed, since they are many."""
        return self.of_image + self.seen.planes(self.of_image[0].shape)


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
    def __init__(
        self, images: TrainingImages, band_map: BandMap | None, relights: bool, seed: int, pretrained: Pretrained | None
    ) -> None:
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
        self.pretrained = pretrained or self._best_pretrained()
        self._framing = cache(self._find_framing)

    def _image(self, number: int) -> ClassImage:
        return self._images.under_one_light(number).in_three_channels(self._band_map)

    def _as_taken(self, number: int) -> ClassImage:
        return self._images.as_taken(number).in_three_channels(self._band_map)

    def _find_framing(self, number: int) -> Framing:
        pixels, valid, _ = self._as_taken(number)
        return self.pretrained.framing(reader_of(pixels, valid), valid.shape, Lattice.of(pixels, valid))

    def _best_pretrained(self) -> Pretrained:
        """The shipped network that does best on the labelled objects by itself."""

        def score(name: str, number: int) -> ObjectScores:
            image = self._as_taken(number)
            with warnings.catch_warnings(action="ignore", category=SegkitWarning):
                found = count(as_full_range(image.pixels), name, mask=image.valid)
            return match_objects(found.labels, self._images.objects(number), image.indices >= 0)

        numbers = spread([number for number, areas in enumerate(self.areas) if len(areas)], _MOST_TRIED)
        f1s = {name: pooled_objects({str(n): score(name, n) for n in numbers}).f1() for name in LATEST}
        return Pretrained(shipped_counter(max(f1s, key=f1s.__getitem__)), 0)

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
        image, taken, framing = self._image(number), self._as_taken(number), self._framing(number)
        numbers, is_labelled = self._images.objects(number), image.indices >= 0
        magnification = _MAGNIFICATIONS[turn % len(_MAGNIFICATIONS)]
        down, across = np.multiply(self._images.magnifications[number], self.zoom * magnification)
        side = round(_VIEW_SIDE / (down * across) ** 0.5)
        part = _part_around(numbers > 0 if numbers.any() else is_labelled, side, random)

        pixels, as_taken = (np.ascontiguousarray(each.pixels[part.slices]) for each in (image, taken))
        if self._relights and magnification != 1:
            correction = random_correction(random, _RELIGHTING)
            pixels, as_taken = corrected(pixels, correction), corrected(as_taken, correction)
            colours = corrected_colours(Lattice.of(taken.pixels, taken.valid).colours, correction)
            framing = framing._replace(stretch=Stretch.of(colours))
        seen = self.pretrained.look_at(
            as_taken, framing._replace(zoom=framing.zoom * random.lognormal(0, _ZOOM_SPREAD))
        )
        shape = magnified(part.shape, (down, across))
        pixels = resized_pixels(pixels, shape)
        numbers, is_labelled = (nearest_resized(each[part.slices], shape) for each in (numbers, is_labelled))

        drawn = _draw_pixels(numbers, is_labelled, random)
        of_image = [plane.astype(np.float16) for plane in image_features(pixels)]
        return _View(of_image, seen, _targets(numbers)[drawn], drawn)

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

        def with_estimates(view: _View) -> Planes:
            features = view.features()
            return features + estimate_features(run_stage(rough, features))

        rough = fit_stage(_View.features, _ROUGH)
        stages = [rough, fit_stage(with_estimates, _FINE)]
        return ObjectFinder(stages, self.zoom, _SPLITTINGS[0], self.least_area, self.pretrained)

    def tuned(
        self, finder: ObjectFinder, numbers: Sequence[int], is_held_out: bool
    ) -> tuple[ObjectFinder, ObjectScores]:
        """With the pretrained network's best share on these images, and then the best splitting."""

        def estimate(number: int) -> Estimates:
            pixels, magnification = self._image(number).pixels, self._images.magnifications[number]
            return finder.estimates(pixels, self._as_taken(number).pixels, magnification, self._framing(number))

        estimates = dict(zip(numbers, map_jobs("Estimates", estimate, numbers), strict=True))

        def score(option: ObjectFinder, number: int) -> ObjectScores:
            image = self._images.as_taken(number)
            found, _ = option.find(estimates[number], image.valid)
            return match_objects(found, self._images.objects(number), image.indices >= 0)

        def best_of(options: list[ObjectFinder], clearly: float) -> tuple[ObjectFinder, ObjectScores]:
            by_image = (map_jobs("Trying settings", partial(score, option), numbers) for option in options)
            scores = [pooled_objects(dict(zip(map(str, numbers), own, strict=True))) for own in by_image]
            errors = 1 - np.nan_to_num([each.panoptic_quality for each in scores])
            errors[0] *= clearly
            return options[errors.argmin()], scores[errors.argmin()]

        mixed = [finder._replace(pretrained=self.pretrained._replace(share=share)) for share in _SHARES]
        chosen, _ = best_of(mixed, _CLEARLY if is_held_out else _CLEARLY_IF_SEEN)
        return best_of([chosen._replace(splitting=each) for each in _SPLITTINGS], _CLEARLY)


def train_object_finder(
    images: TrainingImages,
    band_map: BandMap | None,
    relights: bool,
    folds: list[Fold],
    seed: int,
    like: ObjectFinder | None = None,
) -> tuple[ObjectFinder, dict[str, Any] | None]:
    """And its held-out scores. Only one fold is held out, since each takes about as long as the training itself."""
    learner = _Learner(images, band_map, relights, seed, like.pretrained if like else None)
    everything = spread(list(range(len(images.samples))), _VIEWS)
    finder = learner.fit(everything, _VIEWS)
    if like:
        return finder._replace(splitting=like.splitting), None
    fold = next((fold for fold in folds if all(map(learner.has_objects, fold))), None)
    if fold is None:
        return learner.tuned(finder, spread(everything, _MOST_TRIED), is_held_out=False)[0], None
    trial = learner.fit(spread(fold.train, _VIEWS), _VIEWS // 2)
    trial, scores = learner.tuned(trial, spread(list(fold.held_out), _MOST_HELD_OUT), is_held_out=True)
    return trial._replace(stages=finder.stages), {"images": len(scores.images), **scores.summary()}
