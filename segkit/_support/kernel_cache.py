"""numba's cache of compiled code, made to notice any change to segkit, and never to stop a run.

numba looks only at a kernel's own file, though helpers and constants from other files are compiled into it. It has
no public way to change that, so its cache classes are extended here.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache, NullCache
from numba.core.ccallback import CFunc
from numba.core.sigutils import normalize_signature

from segkit._support.source import source_digest

_SOURCE = source_digest()  # taken now, since an upgrade may replace the files under a running process


class _StampedCode(CompileResultCacheImpl):
    """Keeps the source's hash with the code itself. The index is saved first, so it can point to older code."""

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return "stamped-" + super().get_filename_base(fullname, abiflags)  # apart from numba's plain files

    def reduce(self, compiled: Any) -> Any:
        return _SOURCE, super().reduce(compiled)

    def rebuild(self, target_context: Any, payload: Any) -> Any:
        source, code = payload
        return super().rebuild(target_context, code) if source == _SOURCE else None


class _ForgivingCache(FunctionCache):
    _impl_class = _StampedCode

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(signature, target_context)
        except Exception:  # unpickling a damaged file fails in many ways
            with suppress(OSError):
                self.flush()  # a sound, empty index lets the new code be saved
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # a full disk, or an index that could not be mended: the next run compiles too
            super().save_overload(signature, compiled)


def _cache_for(function: Callable[..., Any]) -> Any:
    try:
        return _ForgivingCache(function)
    except RuntimeError as error:
        if "cannot cache" not in str(error):
            raise
        return NullCache()  # there is nowhere to write


def with_cache(dispatcher: Any, function: Callable[..., Any]) -> Any:
    """Give the result of `numba.njit(function)` this cache."""
    dispatcher._cache = _cache_for(function)
    return dispatcher


class CachedCFunction(CFunc):
    """What `numba.cfunc` makes, with this cache."""

    def __init__(self, function: Callable[..., Any], signature: Any, **options: Any) -> None:
        super().__init__(function, normalize_signature(signature), locals={}, options=options)
        self._cache = _cache_for(function)
        self.compile()
