"""The few forms that a distance can take. The segmenter knows these, and no distance's class."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numba import carray

from segkit._support.simd import LANES, sqrt, store
from segkit.metrics.native import BATCH_ROWS, DISTANCES, DistanceCallback, compile_batch_function, load_colours
from segkit.metrics.spaces import Space


@dataclass(frozen=True, eq=False)
class Form:
    space: Space

    @contextmanager
    def callback(self) -> Iterator[DistanceCallback]:
        """The distance for kernels, valid inside the block. Errors inside it are raised on leaving."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class CompiledForm(Form):
    """A module-level batch function (see `native`) and its parameters."""

    batch_function: Callable[..., None]
    parameters: np.ndarray = field(default_factory=lambda: np.zeros(1, np.float32))

    @contextmanager
    def callback(self) -> Iterator[DistanceCallback]:
        yield DistanceCallback(compile_batch_function(self.batch_function).address, self.parameters)


@dataclass(frozen=True, eq=False, kw_only=True)
class SmoothForm(CompiledForm):
    """A distance that is close to a simple formula near each colour. For a difference d from that colour:

        distance² = lightness d0² + (aa d1² + bb d2² + ab d1 d2) / (1 + ga d1 + gb d2)²

    `near_function` is a batch function that reads the first colours, and writes those six coefficients over both.
    """

    near_function: Callable[..., None]

    def near_callback(self) -> DistanceCallback:
        return DistanceCallback(compile_batch_function(self.near_function).address, self.parameters)


def _euclidean_batch(parameters: Any, data: Any, width: int, count: int) -> None:
    batch = carray(data, (BATCH_ROWS, width))
    for at in range(0, count, LANES):
        a0, a1, a2 = load_colours(batch, at, width)
        b0, b1, b2 = load_colours(batch, at + 3 * width, width)
        d0, d1, d2 = a0 - b0, a1 - b1, a2 - b2
        store(batch, at + DISTANCES * width, sqrt(d0 * d0 + d1 * d1 + d2 * d2))


@dataclass(frozen=True, eq=False)
class EuclideanForm(CompiledForm):
    """The straight-line distance in the working space."""

    batch_function: Callable[..., None] = _euclidean_batch
