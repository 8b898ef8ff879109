"""Vectors of float32 for numba kernels. Those made here have eight lanes, and those of `wide` as many as the CPU.

These are plain LLVM vector types, so they compile on every CPU: to one AVX register, or two SSE or NEON
ones. Arithmetic and comparisons take vectors and scalars alike, and keep their vectors' width. Loads and stores index
a C-contiguous array as if it were flat and are not checked, so callers pad their arrays.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from segkit._support.jit import inlined

LANES = 8
Vector = Any

_INT = ir.IntType(32)
_FLOAT = ir.FloatType()
_FUSE = ("contract",)


class _Lanes(types.Type):
    element: ir.Type

    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"segkit.{self.element}x{lanes}")


class _VectorType(_Lanes):
    element = _FLOAT


class _MaskType(_Lanes):
    element = ir.IntType(1)


@register_model(_VectorType)
@register_model(_MaskType)
class _Register(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(kind.element, kind.lanes))


def padded(count: int, lanes: int = LANES) -> int:
    """The first multiple of the lane count that is at least `count`."""
    return -(-count // lanes) * lanes


def _shuffle(builder: Any, a: Any, b: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INT, len(order)), order))


def _like(vector: Any, element: Any) -> Any:
    """The LLVM type of a vector as wide as this one."""
    return ir.VectorType(element, vector.type.count)


def _width(kinds: tuple[Any, ...], of_scalars: int = LANES) -> int:
    return next((kind.lanes for kind in kinds if isinstance(kind, _Lanes)), of_scalars)


def _widen(context: Any, builder: Any, value: Any, kind: Any, lanes: int) -> Any:
    if isinstance(kind, _Lanes):
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(ir.VectorType(_FLOAT, lanes)(ir.Undefined), scalar, _INT(0))
    return _shuffle(builder, first, first, [0] * lanes)


def _generator(emit: Callable[..., Any], lanes: int = LANES) -> Callable[..., Any]:
    """Code for `emit(builder, *vectors)`. Scalars take the width of the vectors beside them, or else `lanes`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_widen(context, builder, *pair, _width(signature.args, lanes)) for pair in pairs))

    return generate


def _on_vectors(result: Any, kinds: tuple[Any, ...], emit: Callable[..., Any], lanes: int = LANES) -> Any:
    """An intrinsic's signature and code. `result` is a scalar's type, or `_VectorType` for a vector."""
    returned = result(_width(kinds, lanes)) if result is _VectorType else result
    return returned(*kinds), _generator(emit, lanes)


def _unary(emit: Callable[..., Any], result: Any = _VectorType) -> Any:
    return intrinsic(lambda typing, a: _on_vectors(result, (a,), emit))


def _binary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda typing, a, b: _on_vectors(_VectorType, (a, b), emit))


def _define(operations: tuple[Any, ...], emit: Callable[..., Any], result: Any = _VectorType) -> None:
    """Lower operators directly: an overload would compile a function for every mix of argument types."""
    own = _MaskType if operator.and_ in operations else _VectorType

    def result_type(a: Any, b: Any) -> Any:
        operand = own(_width((a, b)))
        fits = all(kind == operand or isinstance(kind, types.Integer | types.Float) for kind in (a, b))
        return result(operand.lanes) if fits and operand in (a, b) else None

    for operation in operations:
        type_callable(operation)(lambda context: result_type)
        for kinds in ((own, own), (own, types.Number), (types.Number, own)):
            lower_builtin(operation, *kinds)(_generator(emit))


_define((operator.add, operator.iadd), lambda ll, a, b: ll.fadd(a, b, flags=_FUSE))
_define((operator.sub, operator.isub), lambda ll, a, b: ll.fsub(a, b, flags=_FUSE))
_define((operator.mul, operator.imul), lambda ll, a, b: ll.fmul(a, b, flags=_FUSE))
_define((operator.truediv,), lambda ll, a, b: ll.fdiv(a, b))
_define((operator.lt,), lambda ll, a, b: ll.fcmp_ordered("<", a, b), _MaskType)
_define((operator.eq,), lambda ll, a, b: ll.fcmp_ordered("==", a, b), _MaskType)
_define((operator.and_,), lambda ll, a, b: ll.and_(a, b), _MaskType)


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any) -> Any:
        kind, full_name = ir.FunctionType(a.type, [a.type]), f"llvm.{name}.v{a.type.count}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), [a])

    return emit


def _lane_sums(ll: Any, *vectors: Any) -> Any:
    """The sum of each of up to eight vectors of eight lanes, side by side. It avoids x86's slow horizontal adds."""

    def fold(a: Any, b: Any, low: list[int], high: list[int]) -> Any:
        return ll.fadd(_shuffle(ll, a, b, low), _shuffle(ll, a, b, high))

    def pairs(items: list[Any]) -> Any:
        return zip(items[::2], [*items[1::2], items[-1]], strict=False)

    halves = [fold(v, v, [0, 1, 2, 3], [4, 5, 6, 7]) for v in vectors]
    twos = [fold(a, b, [0, 4, 1, 5], [2, 6, 3, 7]) for a, b in pairs(halves)]
    fours = [fold(a, b, [0, 1, 4, 5], [2, 3, 6, 7]) for a, b in pairs(twos)]
    return _shuffle(ll, fours[0], fours[-1], list(range(LANES)))


def _largest(ll: Any, vector: Any) -> Any:
    apart = lanes = vector.type.count
    while apart := apart // 2:
        other = _shuffle(ll, vector, vector, [i ^ apart for i in range(lanes)])
        vector = ll.select(ll.fcmp_ordered(">", vector, other), vector, other)
    return ll.extract_element(vector, _INT(0))


largest = _unary(_largest, types.float32)
full_like = _binary(lambda ll, vector, value: value)
sqrt = _unary(_llvm("sqrt"))
floor = _unary(_llvm("floor"))
absolute = _unary(_llvm("fabs"))
minimum = _binary(lambda ll, a, b: ll.select(ll.fcmp_ordered("<", a, b), a, b))
maximum = _binary(lambda ll, a, b: ll.select(ll.fcmp_ordered(">", a, b), a, b))
from_bits = _unary(lambda ll, a: ll.bitcast(ll.fptosi(a, _like(a, _INT)), a.type))
_to_bits = _unary(lambda ll, a: ll.sitofp(ll.bitcast(a, _like(a, _INT)), a.type))
_lane_sum = _unary(_lane_sums)
_FRACTION_BITS, _ONE = 2**23 - 1, 127 << 23


def _significand(ll: Any, bits: Any) -> Any:
    fraction = ll.and_(bits, bits.type(_FRACTION_BITS))
    return ll.bitcast(ll.or_(fraction, bits.type(_ONE)), _like(bits, _FLOAT))


def _exponent(ll: Any, bits: Any) -> Any:
    return ll.sitofp(ll.ashr(ll.sub(bits, bits.type(_ONE)), bits.type(23)), _like(bits, _FLOAT))


def _whole_power(ll: Any, bits: Any) -> Any:
    whole = ll.and_(bits, bits.type(~_FRACTION_BITS))
    return ll.bitcast(ll.add(whole, bits.type(_ONE)), _like(bits, _FLOAT))


# x = significand * 2^exponent, with the significand from 1 to 2.
_significand_of = _unary(lambda ll, x: _significand(ll, ll.bitcast(x, _like(x, _INT))))
_exponent_of = _unary(lambda ll, x: _exponent(ll, ll.bitcast(x, _like(x, _INT))))
# Of x = (whole + fraction) * 2^23: 1 + fraction, and 2^whole.
_one_plus_fraction = _unary(lambda ll, x: _significand(ll, ll.fptosi(x, _like(x, _INT))))
_two_to_whole = _unary(lambda ll, x: _whole_power(ll, ll.fptosi(x, _like(x, _INT))))


@intrinsic
def where(typing: Any, mask: Any, a: Any, b: Any) -> Any:
    return _on_vectors(_VectorType, (mask, a, b), lambda ll, *values: ll.select(*values))


@intrinsic
def any_lane(typing: Any, mask: Any) -> Any:
    bits = ir.IntType(mask.lanes)
    return _on_vectors(types.boolean, (mask,), lambda ll, m: ll.icmp_unsigned("!=", ll.bitcast(m, bits), bits(0)))


@intrinsic
def lane(typing: Any, vector: Any, index: Any) -> Any:
    return types.float32(vector, types.intp), lambda context, ll, _, values: ll.extract_element(*values)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


def _read(builder: Any, address: Any, lanes: int) -> Any:
    return builder.load(builder.bitcast(address, ir.VectorType(_FLOAT, lanes).as_pointer()), align=4)


def _is_flat_float32(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


def constructors(lanes: int) -> tuple[Any, Any, Any]:
    """`load`, `splat` and `lane_numbers` for vectors so wide."""

    @intrinsic
    def load(typing: Any, array: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return _read(builder, _address(context, builder, array, *values), lanes)

        return (_VectorType(lanes)(array, types.intp), generate) if _is_flat_float32(array) else None

    @intrinsic
    def splat(typing: Any, value: Any) -> Any:
        return _on_vectors(_VectorType, (value,), lambda ll, vector: vector, lanes)

    @intrinsic
    def lane_numbers(typing: Any) -> Any:
        numbers = ir.VectorType(_FLOAT, lanes)([float(i) for i in range(lanes)])
        return _on_vectors(_VectorType, (), lambda ll: numbers, lanes)

    return load, splat, lane_numbers


load, splat, lane_numbers = constructors(LANES)


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start bringing an element into the cache. Unlike a load, it is harmless at any index."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        call = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, keep_close, is_data = (ir.Constant(_INT, flag) for flag in (0, 3, 1))
        builder.call(call, [builder.bitcast(address, cgutils.voidptr_t), for_reading, keep_close, is_data])
        return context.get_dummy_value()

    return types.void(array, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, array, *values[:2])
        builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=4)
        return context.get_dummy_value()

    return (types.void(array, types.intp, vector), generate) if _is_flat_float32(array) else None


@intrinsic
def gather_columns(typing: Any, table: Any, first_row: Any, rows: Any) -> Any:
    """Six vectors: lane i of vector j is `table[first_row + rows[i], j]`, for a table eight columns wide.

    A load for each lane and a transpose are far cheaper than six hardware gathers.
    """
    result = types.UniTuple(rows, 6)

    def side_by_side(order: list[int]) -> list[int]:
        """Shuffle each eight lanes of two vectors as this order shuffles two vectors of eight."""
        return [i // LANES * rows.lanes + start + i % LANES for start in range(0, rows.lanes, LANES) for i in order]

    def generate(context: Any, ll: Any, signature: Any, values: Any) -> Any:
        numbers = ll.fptosi(values[2], _like(values[2], _INT))
        loaded = []
        for i in range(rows.lanes):
            row = ll.add(values[1], ll.sext(ll.extract_element(numbers, _INT(i)), values[1].type))
            loaded.append(_read(ll, _address(context, ll, table, values[0], ll.mul(row, row.type(LANES))), LANES))
        if rows.lanes > LANES:
            loaded = [_shuffle(ll, loaded[i], loaded[i + LANES], list(range(rows.lanes))) for i in range(LANES)]
        ones = ([0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15])
        twos = ([0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15])
        fours = ([0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15])
        a = [_shuffle(ll, loaded[i], loaded[i + 1], side_by_side(order)) for i in (0, 2, 4, 6) for order in ones]
        b = [_shuffle(ll, a[i], a[i + 2], side_by_side(order)) for i in (0, 1, 4, 5) for order in twos]
        columns = [_shuffle(ll, b[i], b[i + 4], side_by_side(order)) for order in fours for i in range(4)]
        return context.make_tuple(ll, result, columns[:6])

    return (result(table, types.intp, rows), generate) if _is_flat_float32(table) else None


@intrinsic
def totals(typing: Any, a: Any, b: Any, c: Any, d: Any, e: Any, f: Any) -> Any:
    """The sums of six vectors, in the first six lanes."""
    return _on_vectors(_VectorType, (a, b, c, d, e, f), _lane_sums)


@inlined
def total(a: Vector) -> float:
    return lane(_lane_sum(a), 0)


_LOG2_E = float(np.log2(np.e))
_MANTISSA = 2.0**23
# from_bits(BITS_OF_ONE - x * BITS_PER_E_FOLD) is e^-x within 4% (Schraudolph, 1999).
BITS_OF_ONE = (127 - 0.0436) * _MANTISSA
BITS_PER_E_FOLD = _LOG2_E * _MANTISSA
_SMALLEST_POWER = -60.0  # keeps products clear of denormals, which are slow


@inlined
def exp(x: Vector) -> Vector:
    """e^x for x <= 0, to float32 precision down to 2^-60."""
    power = maximum(x * _LOG2_E, _SMALLEST_POWER)
    whole = floor(power + 0.5)
    r = (power - whole) * (1 / _LOG2_E)
    series = 1.0 + r * (1.0 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * from_bits((whole + 127.0) * _MANTISSA)


@inlined
def rough_log(x: Vector) -> Vector:
    """ln x within 0.03 for x > 0: the inverse of the trick above."""
    return (_to_bits(x) - BITS_OF_ONE) * (1 / BITS_PER_E_FOLD)


# Least-squares fits, in powers of (m - 1.5) for m from 1 to 2: of 2^(m - 1), and of log2(m).
_TWO_TO_FRACTION = (1.41421366, 0.980257816, 0.339724091, 0.078499359, 0.0136832341, 0.00187623981)
_LOG2 = (
    0.584962494, 0.96179597, -0.320597663, 0.142526437, -0.0712830729,
    0.0374622986, -0.0206853955, 0.0147804246, -0.00887574693,
)  # fmt: skip


@inlined
def exp_of_bits(bits: Vector) -> Vector:
    """e^(bits / BITS_PER_E_FOLD) within 3e-7, for powers from -80 to 80."""
    c, t = _TWO_TO_FRACTION, _one_plus_fraction(bits) - 1.5
    squared = t * t
    return _two_to_whole(bits) * (c[0] + c[1] * t + squared * (c[2] + c[3] * t + squared * (c[4] + c[5] * t)))


@inlined
def power(x: Vector, exponent: float) -> Vector:
    """x^exponent to float32 precision, for x > 0 and an exponent from 0 to 1."""
    c, t = _LOG2, _significand_of(x) - 1.5
    higher = c[4] + t * (c[5] + t * (c[6] + t * (c[7] + t * c[8])))
    log2 = _exponent_of(x) + (c[0] + t * (c[1] + t * (c[2] + t * (c[3] + t * higher))))
    return exp_of_bits(log2 * (exponent * _MANTISSA))
