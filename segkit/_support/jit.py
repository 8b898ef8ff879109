"""numba decorators with the options that all kernels share."""

from collections.abc import Callable
from typing import Any

import numba

from segkit._support.kernel_cache import cached

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# Code that allocates nothing need not count references to its arrays, which is slow in inner loops.
_ALLOCATES_NOTHING = {**_OPTIONS, "_nrt": False}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls. It releases the GIL."""
    return cached(numba.njit(function, **_OPTIONS))


def lean_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A `kernel` that allocates nothing."""
    return cached(numba.njit(function, **_ALLOCATES_NOTHING))


def subroutine(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a helper that only kernels may call, and that allocates nothing."""
    return numba.njit(function, no_cpython_wrapper=True, **_ALLOCATES_NOTHING)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A `subroutine` that is always inlined, so that constant arguments fold away."""
    return numba.njit(function, no_cpython_wrapper=True, forceinline=True, **_ALLOCATES_NOTHING)


def c_function(function: Callable[..., Any], signature: Any) -> Any:
    """Compile a module-level function to a C entry point, whose `address` kernels can call."""
    dispatcher = cached(numba.njit(function, error_model="numpy"))
    dispatcher.compile(signature)
    return numba.types.CompileResultWAP(dispatcher.overloads[signature.args])
