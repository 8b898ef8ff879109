"""Arrays whose rows are vectors: allocating them, changing one lane, and turning eight rows into eight columns."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from segkit._support.jit import inlined
from segkit._support.simd import LANES, Vector, load, store

_CACHE_LINE = 64  # bytes
# Three rounds of shuffles transpose a block. Each pairs the vectors so far apart, and mixes them in these two orders.
_ROUNDS = (
    (1, [0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15]),
    (2, [0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]),
    (4, [0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15]),
)
_COLUMN_ORDER = (0, 2, 1, 3, 4, 6, 5, 7)  # where those rounds leave each column


def aligned_empty(*shape: int) -> np.ndarray:
    """float32 that starts on a cache line. NumPy's own arrays may not, and then every second vector straddles two."""
    size = math.prod(shape)
    room = np.empty(size + _CACHE_LINE // 4, np.float32)
    first = -room.ctypes.data % _CACHE_LINE // 4
    return room[first : first + size].reshape(shape)


def aligned_copy(values: np.ndarray) -> np.ndarray:
    copy = aligned_empty(*values.shape)
    copy[...] = values
    return copy


@intrinsic
def with_lane(typing: Any, vector: Any, number: Any, value: Any) -> Any:
    """The vector with one lane replaced."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.insert_element(values[0], values[2], values[1])

    return vector(vector, types.intp, types.float32), generate


@intrinsic
def with_lanes(typing: Any, vector: Any, lanes: Any) -> Any:
    """The vector with its first lanes replaced by a tuple's numbers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = values[0]
        for i, kind in enumerate(lanes):
            value = context.cast(builder, builder.extract_value(values[1], i), kind, types.float32)
            result = builder.insert_element(result, value, ir.IntType(32)(i))
        return result

    return vector(vector, lanes), generate


@intrinsic
def store_indices(typing: Any, out: Any, at: Any, start: Any, rows: Any, width: Any, columns: Any) -> Any:
    """`out[at : at + 8] = start + rows * width + columns`, in uint32, for vectors of whole numbers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, at, start, rows, width, columns = values
        kind = ir.VectorType(ir.IntType(32), LANES)

        def in_all_lanes(number: Any) -> Any:
            first = builder.insert_element(kind(ir.Undefined), number, kind.element(0))
            return builder.shuffle_vector(first, first, kind([0] * LANES))

        row_starts = builder.add(builder.mul(builder.fptosi(rows, kind), in_all_lanes(width)), in_all_lanes(start))
        address = builder.gep(context.make_array(out)(context, builder, array).data, [at])
        indices = builder.add(row_starts, builder.fptosi(columns, kind))
        builder.store(indices, builder.bitcast(address, kind.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.void(out, types.intp, types.uint32, rows, types.uint32, columns), generate


@intrinsic
def _transposed(typing: Any, block: Any) -> Any:
    """Of a tuple of eight vectors: lane i of vector j becomes lane j of vector i."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = [builder.extract_value(values[0], i) for i in range(LANES)]
        for apart, *orders in _ROUNDS:
            masks = [ir.Constant(ir.VectorType(ir.IntType(32), LANES), order) for order in orders]
            for i in (i for i in range(LANES) if not i & apart):
                a, b = vectors[i], vectors[i + apart]
                vectors[i], vectors[i + apart] = (builder.shuffle_vector(a, b, mask) for mask in masks)
        return context.make_tuple(builder, block, [vectors[i] for i in _COLUMN_ORDER])

    return block(block), generate


@inlined
def load_columns(rows: np.ndarray, at: int) -> tuple[Vector, ...]:
    """The columns of the eight rows from this flat index on."""
    a, b, c, d = load(rows, at), load(rows, at + 8), load(rows, at + 16), load(rows, at + 24)
    e, f, g, h = load(rows, at + 32), load(rows, at + 40), load(rows, at + 48), load(rows, at + 56)
    return _transposed((a, b, c, d, e, f, g, h))


@inlined
def store_columns(rows: np.ndarray, at: int, columns: tuple[Vector, ...]) -> None:
    """The inverse of `load_columns`."""
    block = _transposed(columns)
    for row in range(LANES):
        store(rows, at + row * LANES, block[row])
