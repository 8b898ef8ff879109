"""Argument checks that give the same message everywhere."""

import math
from collections.abc import Collection, Sequence
from numbers import Integral, Real
from typing import Any

from segkit.errors import SegkitError


def _out_of_range(name: str, kind: str, value: Any, low: float, high: float) -> SegkitError:
    limits = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:,.10g}"
    return SegkitError(f"{name} must be {kind} {limits}, not {value!r}")


def whole_number(name: str, value: Any, low: int, high: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise _out_of_range(name, "a whole number", value, low, high)
    return int(value)


def _is_finite_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def number(name: str, value: Any, low: float, high: float = math.inf) -> float:
    if not _is_finite_number(value) or not low <= value <= high:
        raise _out_of_range(name, "a number", value, low, high)
    return float(value)


def positive(name: str, value: Any) -> float:
    if not _is_finite_number(value) or value <= 0:
        raise SegkitError(f"{name} must be a finite number above 0, not {value!r}")
    return float(value)


def one_of(name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in list(choices):
        raise SegkitError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")


def refuse(reason: str, **options: Any) -> None:
    """If any of these options is given."""
    if given := [name for name, value in options.items() if value is not None]:
        raise SegkitError(f"{' and '.join(given)} {reason}")


def as_list(items: Any) -> list[Any]:
    """One name, path or object, or a sequence of them."""
    return list(items) if isinstance(items, Sequence) and not isinstance(items, str) else [items]
