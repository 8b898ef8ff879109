"""The images that a classifier learns from, all under one light."""

import warnings
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from segkit._support.jobs import map_jobs
from segkit.datasets.samples import Sample
from segkit.errors import DataError
from segkit.io.arrays import on_colour_scale
from segkit.learning.labelled_images import load_labelled
from segkit.learning.readings import pixel_sizes
from segkit.methods.classes.light import (
    COST_OF_CHANGE,
    TrainingLight,
    corrected,
    corrected_colours,
    noisy_log_colours,
    typical_colours,
)
from segkit.methods.classes.magnification import magnification_for, usual_size
from segkit.metrics.band_map import BandMap
from segkit.regions.nearest import filled_from_nearest
from segkit.tiling.lattice import Lattice

_MOST_KEPT_PIXELS = 10_000_000  # a larger data set is read again whenever it is needed
_GAUSSIANS, _MOST_COLOURS = 12, 5000
# Where the images' matrices differ by more, it is the scenes that differ, and one image says little of its camera.
_MATRIX_SPREADS, _EVIDENCES = (0.02, 0.05), (300, 30)


class ClassImage(NamedTuple):
    pixels: np.ndarray  # of any number of bands
    valid: np.ndarray
    indices: np.ndarray  # each pixel's class as its index among all classes, or -1 where it has none

    def in_three_channels(self, band_map: BandMap | None) -> "ClassImage":
        pixels = band_map.picture(self.pixels) if band_map else self.pixels
        return self._replace(pixels=filled_from_nearest(np.ascontiguousarray(pixels), self.valid))


def _fit_mixture(colours: np.ndarray, evidence: float, seed: int) -> TrainingLight:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    # Even of a tiny image, so that each Gaussian has enough.
    drawn = np.random.default_rng(seed).choice(colours, _MOST_COLOURS)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), threadpool_limits(1):
        fitted = GaussianMixture(_GAUSSIANS, tol=0.01, random_state=seed % 2**32).fit(noisy_log_colours(drawn))
    return TrainingLight(fitted.weights_, fitted.means_, fitted.precisions_, evidence)


class _ClassColours(NamedTuple):
    """Of one image."""

    means: np.ndarray  # (classes, 3) on the 0-255 scale
    shares: np.ndarray  # of its labelled pixels

    @classmethod
    def of(cls, image: ClassImage, n_classes: int) -> "_ClassColours":
        is_labelled = image.indices >= 0
        indices, colours = image.indices[is_labelled], on_colour_scale(image.pixels[is_labelled])
        areas = np.bincount(indices, minlength=n_classes)
        sums = np.column_stack([np.bincount(indices, channel, n_classes) for channel in colours.T])
        return cls(sums / areas.clip(1)[:, None], areas / areas.sum())

    def doubt(self, usual: np.ndarray, correction: np.ndarray) -> float:
        """A correction is doubtful if it takes a class's colour nearer to the `usual` colour of another."""

        def share_in_place(means: np.ndarray) -> float:
            nearest = np.linalg.norm(means[:, None] - usual, axis=2).argmin(axis=1)
            return self.shares[nearest == np.arange(len(usual))].sum()

        lost = share_in_place(self.means) - share_in_place(corrected_colours(self.means, correction))
        return COST_OF_CHANGE * max(lost, 0)


class TrainingImages:
    """`as_taken(number)` and `under_one_light(number)` read one, and `objects(number)` its numbered objects."""

    def __init__(self, samples: list[Sample], values: np.ndarray, pixels_in_all: float) -> None:
        self.samples, self.values = samples, values
        sizes = pixel_sizes(samples)
        self.pixel_size = usual_size(sizes)
        self.magnifications = [
            magnification_for(size, self.pixel_size, sample.name) for size, sample in zip(sizes, samples, strict=True)
        ]
        self._corrections: list[np.ndarray | None] = [None] * len(samples)
        kept = cache if pixels_in_all <= _MOST_KEPT_PIXELS else lambda read: read
        self.as_taken, self.under_one_light = kept(self._read), kept(self._corrected)
        self.objects = kept(lambda number: samples[number].read_objects().numbers)

    def _read(self, number: int) -> ClassImage:
        pixels, valid, truth = load_labelled(self.samples[number])
        counted = valid & truth.counted[0] if truth.counted else valid
        if not counted.any():
            raise DataError(f"every labelled pixel of {self.samples[number].image_path} is transparent")
        indices = np.searchsorted(self.values, truth.as_given[0]).astype(np.int16)
        return ClassImage(pixels, valid, np.where(counted, indices, -1))

    def _corrected(self, number: int) -> ClassImage:
        image = self.as_taken(number)
        return image._replace(pixels=corrected(image.pixels, self._corrections[number]))

    def find_light(self, seed: int) -> TrainingLight | None:
        """The light that the images share once each is corrected to it. Call it before `under_one_light`."""

        def colours_of(number: int) -> tuple[np.ndarray, _ClassColours]:
            pixels, valid, _ = image = self.as_taken(number)
            typical = typical_colours(Lattice.of(pixels, valid).colours)
            return typical, _ClassColours.of(image, len(self.values))

        numbers = range(len(self.samples))
        colours, by_class = zip(*map_jobs("Light", colours_of, numbers), strict=True)
        if not any(map(len, colours)):
            return None
        images_with_class = np.sum([each.shares > 0 for each in by_class], axis=0).clip(1)
        usual = np.sum([each.means for each in by_class], axis=0) / images_with_class[:, None]

        def correct(light: TrainingLight, number: int) -> np.ndarray | None:
            return light.correction_for(colours[number], partial(by_class[number].doubt, usual))

        def correct_all(evidence: float) -> TrainingLight:
            pairs = zip(colours, self._corrections, strict=True)
            alike = [corrected_colours(own, correction) for own, correction in pairs if len(own)]
            light = _fit_mixture(np.concatenate(alike), evidence, seed)
            self._corrections = map_jobs("Light", partial(correct, light), numbers)
            return light

        correct_all(max(_EVIDENCES))
        matrices = [np.eye(3) if each is None else each[:, :3] for each in self._corrections]
        spread = np.std(matrices, axis=0, ddof=1).max() if len(matrices) > 1 else np.inf
        return correct_all(float(np.interp(spread, _MATRIX_SPREADS, _EVIDENCES)))
