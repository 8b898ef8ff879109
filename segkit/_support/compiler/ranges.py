"""Loops over a `range`, in a quarter of numba's instructions. The loop counts down what is left, as numba's does."""

from typing import Any

from numba.core import cgutils


def _whole(builder: Any, kind: Any, *fields: Any) -> Any:
    value = kind(None)
    for place, field in enumerate(fields):
        value = builder.insert_value(value, field, place)
    return value


def start_iterator(builder: Any, kind: Any, start: Any, stop: Any) -> Any:
    """numba's iterator, of LLVM type `kind`, for a range with a step of 1."""
    length, zero = builder.sub(stop, start), stop.type(0)
    left = builder.select(builder.icmp_signed(">", length, zero), length, zero)
    position, count = (cgutils.alloca_once_value(builder, value) for value in (start, left))
    return _whole(builder, kind, position, stop, stop.type(1), count)


def next_item(builder: Any, kind: Any, iterator: Any) -> Any:
    """The pair, of LLVM type `kind`, of the next number and whether there is one."""
    position, step, count = (builder.extract_value(iterator, field) for field in (0, 2, 3))
    number, left = builder.load(position), builder.load(count)
    goes_on = builder.icmp_signed(">", left, left.type(0))
    with builder.if_then(goes_on):
        builder.store(builder.sub(left, left.type(1), flags=["nsw"]), count)
        builder.store(builder.add(number, step), position)
    return _whole(builder, kind, number, goes_on)
