"""The Adam optimiser (Kingma and Ba, 2015), for lists of NumPy arrays."""

from collections.abc import Sequence

import numpy as np

_BETA1, _BETA2 = 0.9, 0.99  # the share of the first and of the second moment that each step keeps
_EPSILON = 1e-8  # keeps the divisor above zero
# Dead units decay towards denormal numbers, which are slow. So now and then tiny values become zero.
_FLUSH_EVERY, _LEAST_WEIGHT, _LEAST_MOMENTUM = 100, 1e-9, 1e-20


class Adam:
    """Steps each array in place. The momentum starts at rest, so begin with a low rate."""

    def __init__(self, arrays: Sequence[np.ndarray]) -> None:
        self._arrays = arrays
        self._momenta = [np.zeros_like(array) for array in arrays]
        self._second_moments = [np.zeros_like(array) for array in arrays]
        self._steps = 0

    def step(self, gradients: Sequence[np.ndarray], rate: float) -> None:
        self._steps += 1
        for array, gradient, momentum, second_moment in zip(
            self._arrays, gradients, self._momenta, self._second_moments, strict=True
        ):
            momentum += (1 - _BETA1) * (gradient - momentum)
            second_moment += (1 - _BETA2) * (gradient * gradient + _EPSILON**2 - second_moment)
            array -= rate * momentum / np.sqrt(second_moment / (1 - _BETA2**self._steps))
            if self._steps % _FLUSH_EVERY == 1:
                array[np.abs(array) < _LEAST_WEIGHT] = 0
                momentum[np.abs(momentum) < _LEAST_MOMENTUM] = 0
