"""Fitting the merge model's small networks, with Adam on a cross-entropy."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from segkit._support.jit import kernel
from segkit._support.progress import report
from segkit.errors import DataError
from segkit.learning.adam import Adam
from segkit.methods.hierarchy.merging.network import Network

_BATCH = 1024
_PEAK_RATE = 4e-3
_LEAST_STEPS = 400
_HALVES = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)  # each float16, by its bits


class Hyperparameters(NamedTuple):
    """How a network is fitted."""

    hidden: tuple[int, int]  # the widths of its layers
    epochs: float
    weight_decay: float  # per unit of the learning rate
    noise: float = 0.0  # added to the features, in their standard deviations


@kernel
def _standardised(bits: np.ndarray, rows: np.ndarray, halves: np.ndarray, mean: np.ndarray, gain: np.ndarray) -> Any:
    """Rows of float16 features, given as their bits. NumPy's own conversion would take as long as the learning."""
    batch = np.empty((len(rows), bits.shape[1]), np.float32)
    for i, row in enumerate(rows):
        source, target = bits[row], batch[i]
        for column in range(len(source)):
            target[column] = halves[source[column]]
        for column in range(len(source)):
            target[column] = (target[column] - mean[column]) * gain[column]
    return batch


def _gradients(layers: list[np.ndarray], inputs: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
    outputs = [inputs]
    for layer in layers:
        values = outputs[-1] @ layer[:-1] + layer[-1]
        outputs.append(values if layer is layers[-1] else np.maximum(values, 0))
    error = (expit(outputs.pop()) - targets) / len(inputs)
    gradients = []
    for layer in reversed(layers):
        below = outputs.pop()
        gradients.append(np.vstack([below.T @ error, error.sum(axis=0)]))
        if outputs:
            error = (error @ layer[:-1].T) * (below > 0)
    return gradients[::-1]


def fit_network(
    stage: str,
    features: np.ndarray,
    targets: np.ndarray,
    settings: Hyperparameters,
    random: np.random.Generator,
    used: np.ndarray | None = None,
) -> Network:
    """Fit (n, outputs) target probabilities to float16 `features`, on all rows or on those whose indices are `used`.

    The features' standardisation is folded into the first layer.
    """
    used = np.arange(len(features)) if used is None else used
    if not len(used):
        raise DataError("the images have too few labelled regions to learn from")
    sample = features[used[:: max(1, len(used) // 50_000)]].astype(np.float32)
    mean, gain = sample.mean(axis=0), 1 / np.maximum(sample.std(axis=0), np.float32(1e-2))
    sizes = [features.shape[1], *settings.hidden, targets.shape[1]]
    layers = [
        np.vstack([random.normal(0, n**-0.5, (n, m)), np.zeros(m)]).astype(np.float32) for n, m in pairwise(sizes)
    ]
    optimiser = Adam(layers)
    steps = max(_LEAST_STEPS, int(settings.epochs * len(used) / _BATCH))
    # Drawing fresh noise would take longer than a step, so each batch takes a stretch of this.
    noise = settings.noise * random.standard_normal(2 * _BATCH * sizes[0], np.float32)
    for step in range(steps):
        if step % 50 == 0:
            report(stage, step, steps)
        rows = used[random.integers(len(used), size=_BATCH)]
        inputs = _standardised(features.view(np.uint16), rows, _HALVES, mean, gain)
        if settings.noise:
            inputs += noise[random.integers(inputs.size) :][: inputs.size].reshape(inputs.shape)
        rate = _PEAK_RATE * min((step + 1) / 100, 1) * (1 - step / steps)
        gradients = _gradients(layers, inputs, targets[rows])
        for layer in layers:
            layer[:-1] *= 1 - rate * settings.weight_decay
        optimiser.step(gradients, rate)
    report(stage, steps, steps)
    layers[0][:-1] *= gain[:, None]
    layers[0][-1] -= mean @ layers[0][:-1]
    return Network(*layers)
