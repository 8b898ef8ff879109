"""The images that a classifier learns from, all under one light."""

import warnings
from functools import cache
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from segkit._support.jobs import map_jobs
from segkit.datasets.samples import Sample
from segkit.errors import DataError
from segkit.io.windows import Window
from segkit.learning.labelled_images import load_labelled
from segkit.methods.classes.light import TrainingLight, corrected, lattice_colours, noisy_log_colours, typical_colours
from segkit.metrics.band_map import BandMap
from segkit.regions.nearest import filled_from_nearest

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


class TrainingImages:
    """`as_taken(number)` and `under_one_light(number)` read one, and `objects(number)` its numbered objects."""

    def __init__(self, samples: list[Sample], values: np.ndarray, pixels_in_all: float) -> None:
        self.samples, self.values = samples, values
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

        def colours_of(number: int) -> np.ndarray:
            pixels, valid, _ = self.as_taken(number)
            return typical_colours([lattice_colours(pixels, valid, Window.whole(valid.shape), valid.shape)])

        colours = map_jobs("Light", colours_of, range(len(self.samples)))
        if not any(map(len, colours)):
            return None

        def correct_all(evidence: float) -> TrainingLight:
            alike = [
                corrected(np.rint(own[None] * 257).astype(np.uint16), correction)[0] / 257
                for own, correction in zip(colours, self._corrections, strict=True)
                if len(own)
            ]
            light = _fit_mixture(np.concatenate(alike), evidence, seed)
            self._corrections = map_jobs("Light", light.correction_for, colours)
            return light

        correct_all(max(_EVIDENCES))
        matrices = [np.eye(3) if each is None else each[:, :3] for each in self._corrections]
        spread = np.std(matrices, axis=0, ddof=1).max() if len(matrices) > 1 else np.inf
        return correct_all(float(np.interp(spread, _MATRIX_SPREADS, _EVIDENCES)))
