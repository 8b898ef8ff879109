"""The Adam optimiser (Kingma and Ba, 2015), for lists of NumPy arrays."""

from collections.abc import Sequence

import numpy as np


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
            momentum += 0.1 * (gradient - momentum)
            second_moment += 0.01 * (gradient * gradient + 1e-16 - second_moment)
            array -= rate * momentum / np.sqrt(second_moment / (1 - 0.99**self._steps))
            if self._steps % 100 == 1:  # dead units decay towards denormals, which are slow
                array[np.abs(array) < 1e-9] = 0
                momentum[np.abs(momentum) < 1e-20] = 0
