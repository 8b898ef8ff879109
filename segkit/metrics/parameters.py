"""Checking the arrays that a distance is made of."""

import numpy as np
from numpy.typing import ArrayLike

from segkit.errors import MetricError

_LARGEST = 1e15  # squares must fit float32 in the kernels


def checked_numbers(name: str, values: ArrayLike, shape: tuple[int | None, ...]) -> np.ndarray:
    """A read-only float64 copy. None in `shape` is any length."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise MetricError(f"{name} is not a rectangular array") from None
    if array.dtype.kind not in "iuf":
        raise MetricError(f"{name} must hold real numbers, not {array.dtype}")
    if array.ndim != len(shape) or any(n not in (None, m) for n, m in zip(shape, array.shape, strict=True)):
        raise MetricError(f"{name} must have shape {str(shape).replace('None', 'K')}, not {array.shape}")
    if not np.isfinite(array).all():
        raise MetricError(f"{name} holds non-finite values (NaN or infinity)")
    array = array.astype(float)
    if np.abs(array).max(initial=0) > _LARGEST:
        raise MetricError(f"{name} holds values above {_LARGEST:g}, which are too large")
    array.flags.writeable = False  # the compiled form is made once
    return array
