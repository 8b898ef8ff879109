"""numba decorators with the options that all kernels share."""

from collections.abc import Callable
from typing import Any

import numba

from segkit._support.dispatch import CachedCFunction, Kernel, Pipeline

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def _cached(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    return Kernel(function, targetoptions={"nopython": True, **options, **_OPTIONS})


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls. It releases the GIL."""
    return _cached(function, _nrt=True)


def lean_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A `kernel` that allocates nothing, and so runs without reference counting."""
    return _cached(function, _nrt=False)


def _private(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    return numba.njit(_nrt=False, no_cpython_wrapper=True, pipeline_class=Pipeline, **options, **_OPTIONS)(function)


def subroutine(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a helper that only kernels may call, and that allocates nothing."""
    return _private(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A `subroutine` that is always inlined, so that constant arguments fold away."""
    return _private(function, forceinline=True)


def c_function(function: Callable[..., Any], signature: Any) -> Any:
    """Compile a module-level function to a C entry point, whose `address` kernels can call."""
    return CachedCFunction(function, signature, error_model="numpy")
