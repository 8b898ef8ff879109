"""Fitting the map of a learned space by gradient descent, whatever the pairs and the loss."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from segkit._support.progress import report
from segkit.learning.adam import Adam
from segkit.metrics.space_map import Weights, features_of, soft_clip, soft_clip_slope

# Given the step's random numbers: (2, n, bands) colours, and a function from their n distances to the loss's slopes.
Slopes = Callable[[np.ndarray], np.ndarray]
DrawBatch = Callable[[np.random.Generator], tuple[np.ndarray, Slopes]]

_WARM_UP = 20  # steps
_RIDGE = 0.1  # keeps directions in which the features hardly vary from being blown up
_LEAST_SPREAD = 1e-3
_LEAST_SQUARED_DISTANCE = np.float32(1e-4)


@dataclass(frozen=True)
class Schedule:
    steps: int
    rate: float
    weight_decay: float  # draws the network towards the linear map
    width: int = 32


class _Whitening:
    """Centres and decorrelates the features, so that small differences of hue are as easy to learn as brightness."""

    def __init__(self, colours: np.ndarray) -> None:
        features = features_of(colours.astype(float))
        self.mean, spread = features.mean(axis=0), np.maximum(features.std(axis=0), _LEAST_SPREAD)
        standard = (features - self.mean) / spread
        variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
        # Turning back by `axes.T` makes the result independent of how the solver orders and signs them.
        self.matrix = (axes / np.sqrt(variances + _RIDGE)) @ axes.T / spread[:, None]

    def __call__(self, colours: np.ndarray) -> np.ndarray:
        return (features_of(colours) - self.mean.astype(np.float32)) @ self.matrix.astype(np.float32)

    def folded_into(self, weights: Weights) -> Weights:
        """Weights that take plain features. The shift that this leaves in the coordinates changes no distance."""
        first = self.matrix @ weights.first[:-1]
        bias = weights.first[-1] - self.mean @ first
        return weights._replace(direct=self.matrix @ weights.direct, first=np.vstack([first, bias]))


def _first_weights(inputs: np.ndarray, coordinates: np.ndarray, width: int, random: np.random.Generator) -> Weights:
    """The linear map nearest to the given coordinates, and a network that adds nothing yet."""
    count = inputs.shape[1]
    gram = inputs.T @ inputs + 1e-3 * len(inputs) * np.eye(count)
    direct = np.linalg.solve(gram, inputs.T @ (coordinates - coordinates.mean(axis=0)))
    first = np.vstack([random.normal(0, 0.7 / count**0.5, (count, width)), random.normal(0, 0.3, width)])
    second = np.vstack([random.normal(0, 1 / width**0.5, (width, width)), np.zeros(width)])
    return Weights(*(each.astype(np.float32) for each in (direct, first, second, np.zeros((width, 3)))))


def gradients(weights: Weights, inputs: np.ndarray, slopes_of: Slopes) -> Weights:
    """Backpropagation. `inputs` holds the first colour of every pair, and then the second of every pair."""
    into_first = inputs @ weights.first[:-1] + weights.first[-1]
    first = soft_clip(into_first)
    into_second = first @ weights.second[:-1] + weights.second[-1]
    second = soft_clip(into_second)
    here, there = np.split(inputs @ weights.direct + second @ weights.last, 2)
    distances = np.sqrt(((here - there) ** 2).sum(axis=1) + _LEAST_SQUARED_DISTANCE)

    pull = (here - there) * (slopes_of(distances) / distances)[:, None]
    at_output = np.concatenate([pull, -pull])
    at_second = (at_output @ weights.last.T) * soft_clip_slope(into_second)
    at_first = (at_second @ weights.second[:-1].T) * soft_clip_slope(into_first)
    return Weights(
        direct=inputs.T @ at_output,
        first=np.vstack([inputs.T @ at_first, at_first.sum(axis=0)]),
        second=np.vstack([first.T @ at_second, at_second.sum(axis=0)]),
        last=second.T @ at_output,
    )


def fit_map(
    colours: np.ndarray, start: np.ndarray, draw_batch: DrawBatch, schedule: Schedule, random: np.random.Generator
) -> Weights:
    """`colours` are (n, bands) typical ones, and `start` their (n, 3) coordinates before any learning."""
    whiten = _Whitening(colours)
    weights = _first_weights(whiten(colours).astype(float), start, schedule.width, random)
    optimiser = Adam(weights)
    for step in range(schedule.steps):
        if step % 50 == 0:
            report("Fitting the space", step, schedule.steps)
        pairs, slopes_of = draw_batch(random)
        inputs = whiten(pairs.reshape(-1, colours.shape[1]).astype(np.float32))
        rate = schedule.rate * min((step + 1) / _WARM_UP, 1) * (1 + math.cos(math.pi * step / schedule.steps)) / 2
        optimiser.step(gradients(weights, inputs, slopes_of), rate)
        for layer in (weights.first[:-1], weights.second[:-1], weights.last):
            layer *= 1 - rate * schedule.weight_decay
    report("Fitting the space", schedule.steps, schedule.steps)
    return whiten.folded_into(weights)
