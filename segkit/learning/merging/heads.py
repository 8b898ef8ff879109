"""Fitting a head on a network's features: the learned distance, and the boundary network."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from segkit.errors import DataError
from segkit.learning.adam import Adam
from segkit.learning.merging.networks import Hyperparameters, fit_network
from segkit.methods.hierarchy.merging.features_v1.heads import Head

_DIMENSIONS = 32
_STEPS, _BATCH, _PEAK_RATE, _WEIGHT_DECAY = 1500, 512, 3e-3, 15.0
_BOUNDARY = Hyperparameters(hidden=(64, 32), epochs=4.0, weight_decay=2.0, noise=0.3)


class HeadRows(NamedTuple):
    """What one image teaches a head."""

    differences: np.ndarray  # between the mean features of two segments that touch
    separated: np.ndarray  # the share of people who separate those
    cells: np.ndarray  # features
    near: np.ndarray  # for each of their subcells, the share of people who drew a border close by


def _fit_projection(differences: np.ndarray, separated: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Logistic regression on the logarithm of the projected distance, whose slope and offset are learned too."""
    channels = differences.shape[1]
    projection = random.normal(0, (channels * _DIMENSIONS) ** -0.5, (channels, _DIMENSIONS)).astype(np.float32)
    slope, offset = np.array([3], np.float32), np.zeros(1, np.float32)
    optimiser = Adam([projection, slope, offset])
    for step in range(_STEPS):
        rows = random.integers(len(differences), size=_BATCH)
        inputs = differences[rows].astype(np.float32)
        projected = inputs @ projection
        squares = (projected**2).sum(axis=1) + 1e-3
        log_distances = np.log(squares) / 2
        errors = (expit(slope * log_distances + offset) - separated[rows]) / _BATCH
        rate = _PEAK_RATE * min((step + 1) / 50, 1) * (1 - step / _STEPS)
        projection *= 1 - rate * _WEIGHT_DECAY
        by_projection = inputs.T @ (projected * (errors * slope / squares)[:, None])
        optimiser.step([by_projection, errors @ log_distances, errors.sum()], rate)
    return projection * np.exp(offset / np.maximum(slope, 1))


def _standardised(parts: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All rows as float16 with a mean of 0 and a spread of 1 in each column, and the mean and gain that gave that."""
    sample = np.concatenate([part[:: max(1, len(parts) // 20)] for part in parts]).astype(float)
    if not len(sample):
        raise DataError("the images have too few labelled regions to learn from")
    mean, spread = sample.mean(axis=0), sample.std(axis=0)
    gain = 1 / np.maximum(spread, 1e-3 * spread.max() + 1e-12)
    mean, gain = mean.astype(np.float32), gain.astype(np.float32)
    return np.concatenate([((part - mean) * gain).clip(-100, 100).astype(np.float16) for part in parts]), mean, gain


def fit_head(images: Sequence[HeadRows], random: np.random.Generator) -> Head:
    # A difference is as likely as its opposite, so their mean is 0 but for chance.
    differences, _, gain = _standardised([image.differences for image in images])
    projection = _fit_projection(differences, np.concatenate([image.separated for image in images]), random)
    projection *= gain[:, None]

    cells, mean, gain = _standardised([image.cells for image in images])
    boundary = fit_network("Boundary head", cells, np.concatenate([image.near for image in images]), _BOUNDARY, random)
    boundary.first[:-1] *= gain[:, None]
    boundary.first[-1] -= mean @ boundary.first[:-1]
    return Head.checked(projection, boundary)
