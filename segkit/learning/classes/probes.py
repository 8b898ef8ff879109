"""Fitting probes to a network's features. The network sees each image once at each scale."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from segkit._support.progress import track
from segkit.features.loading import TrainedWith
from segkit.features.maps import FeatureMap, network_windows
from segkit.features.source import FeatureSource
from segkit.io.windows import reader_of
from segkit.learning.classes.examples import Example
from segkit.learning.classes.images import ClassImage, TrainingImages
from segkit.learning.classes.logistic import fit_logistic
from segkit.methods.classes.probe import Probe, features_in, means_over

_SCALES = (1.0, 0.5, 2.0, 4.0)
_MOST_PIXELS = 2_100_000  # that the network sees of a usual image. Larger scales are not tried.
_ROWS, _LEAST_ROWS = 6000, 100  # drawn from all images, and from each
_C = 3.0  # logistic regression's C, times the number of channels
USUAL_SHARE = 0.5


def scales_for(pixels: float) -> list[float]:
    return [scale for scale in _SCALES if scale <= 1 or pixels * scale**2 <= _MOST_PIXELS]


def _feature_map(source: FeatureSource, image: ClassImage, example: Example, scale: float) -> FeatureMap:
    whole, grids = example.regions.cutout, {}
    for window in network_windows(whole.small_shape, scale):
        grid = features_in(source, reader_of(image.pixels, image.valid), whole._replace(small=window), scale)
        if grid is not None:
            grids[window] = grid
    return FeatureMap(whole.small_shape, scale, grids)


class _Rows(NamedTuple):
    features: np.ndarray  # regions' means
    indices: np.ndarray  # of their classes


class Probing:
    """All that training keeps of the features at one scale."""

    def __init__(
        self,
        source: FeatureSource,
        scale: float,
        examples: Sequence[Example],
        images: TrainingImages,
        held_out: Collection[int],
        seed: int,
    ) -> None:
        self._source, self.scale, self._n_classes = source, scale, len(images.values)
        self._rows: list[_Rows] = []
        self._maps: dict[int, FeatureMap] = {}
        # Halfway between counting every pixel alike and every class alike.
        by_class = np.maximum(np.sum([example.counts.sum(axis=0) for example in examples], axis=0), 1) ** -0.5
        total = sum((example.counts @ by_class).sum() for example in examples)
        for number, example in enumerate(track(f"Features at {scale:g} times the size", examples)):
            features = _feature_map(source, images.as_taken(number), example, scale)
            weights = (example.counts * by_class).ravel()
            wanted = max(_LEAST_ROWS, round(_ROWS * weights.sum() / total))
            drawn = np.random.default_rng([seed, number]).choice(len(weights), wanted, p=weights / weights.sum())
            regions, indices = np.divmod(drawn, self._n_classes)
            self._rows.append(_Rows(means_over(example.regions, features)[regions], indices))
            if number == 0:
                self._trained_with = TrainedWith.of(source, features.channels)
            self._trained_with.check_channels(features.channels)
            if number in held_out:
                self._maps[number] = features

    def fit(self, images: Sequence[int]) -> Probe:
        features, indices = map(np.concatenate, zip(*(self._rows[number] for number in images), strict=True))
        coefficients = fit_logistic(features, indices, self._n_classes, _C / features.shape[1])
        return Probe(coefficients, self.scale, USUAL_SHARE, self._trained_with, self._source)

    def held_out_logits(self, train: Sequence[int], held_out: Sequence[int]) -> list[FeatureMap]:
        probe = self.fit(train)
        return [self._maps[number].transformed(probe.logits) for number in held_out]
