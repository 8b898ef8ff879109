"""How compiled code measures distances without knowing which distance it has.

Every distance offers one C function over a *batch*: a float32 array of seven rows. Rows 0-2 hold the first
colours, rows 3-5 the second, and row 6 receives the distances. Kernels call the function by its address,
so each kernel is compiled and cached once for all distances.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from segkit._support.jit import c_function, inlined, lean_kernel
from segkit._support.simd import LANES, Vector, load, padded

BATCH_ROWS = 7
DISTANCES = 6
# (parameters, batch, batch width, pairs to measure)
SIGNATURE = types.void(types.CPointer(types.float32), types.CPointer(types.float32), types.intp, types.intp)


class DistanceCallback(NamedTuple):
    """A distance as kernels take it."""

    address: int
    parameters: np.ndarray


@cache
def compile_batch_function(function: Callable[..., None]) -> Any:
    return c_function(function, SIGNATURE)


def new_batch(pairs: int) -> np.ndarray:
    # One spare vector lets a store start at any column, and keeps rows from sharing cache sets.
    return np.zeros((BATCH_ROWS, padded(pairs) + LANES), np.float32)


@intrinsic
def _call(typing: Any, address: Any, parameters: Any, batch: Any, width: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = [context.make_array(signature.args[i])(context, builder, values[i]).data for i in (1, 2)]
        arguments = [*data, *values[3:]]
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), arguments)
        return context.get_dummy_value()

    return types.void(types.intp, parameters, batch, types.intp, types.intp), generate


@inlined
def measure(callback: DistanceCallback, batch: np.ndarray, count: int) -> None:
    """Fill in the distances of the batch's first `count` pairs."""
    # Ctrl-C can land before a Python callback's first line, leaving the batch unmeasured.
    batch[DISTANCES, 0] = -1
    while count > 0 and batch[DISTANCES, 0] == -1:
        _call(callback.address, callback.parameters, batch, batch.shape[1], count)


@inlined
def set_pair(batch: np.ndarray, column: int, colours: np.ndarray, first: int, second: int) -> None:
    """Put two rows of `colours` into a column of the batch."""
    for channel in range(3):
        batch[channel, column] = colours[first, channel]
        batch[3 + channel, column] = colours[second, channel]


@inlined
def load_colours(planes: np.ndarray, at: int, plane_size: int) -> tuple[Vector, Vector, Vector]:
    return load(planes, at), load(planes, at + plane_size), load(planes, at + 2 * plane_size)


@lean_kernel
def _measure_batch(callback: DistanceCallback, batch: np.ndarray, count: int) -> None:
    measure(callback, batch, count)


def measure_planes(callback: DistanceCallback, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Distances between two (3, ...) arrays of working colours."""
    count = first[0].size
    batch = new_batch(count)
    for row, plane in enumerate((*first, *second)):
        batch[row, :count].reshape(plane.shape)[...] = plane
    _measure_batch(callback, batch, count)
    return batch[DISTANCES, :count].reshape(first.shape[1:])
