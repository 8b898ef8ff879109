"""numba's cache of compiled code, made to notice any change to segkit, and never to stop a run.

numba looks only at a kernel's own file, though helpers and constants from other files are compiled into it. It has
no public way to change that, so its cache classes are extended here.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import llvmlite.binding as llvm
from numba.core.caching import CompileResultCacheImpl, FunctionCache, NullCache
from numba.core.runtime import rtsys

from segkit._support.source import source_digest

_SOURCE = source_digest()  # taken now, since an upgrade may replace the files under a running process


def _outside_symbols(compiled: Any) -> list[str]:
    """The C functions and variables that the code uses."""
    module = compiled.library._final_module
    declared = (each.name for each in (*module.functions, *module.global_variables) if each.is_declaration)
    return [name for name in declared if not name.startswith("llvm.")]


def _provide(symbols: list[str], target_context: Any) -> None:
    """numba would import all that it can compile, for half a second. Finished code seldom needs any of that."""
    with suppress(Exception):
        rtsys.initialize(target_context)
        if all(llvm.address_of_symbol(name) for name in symbols):
            return
    target_context.refresh()


class _StampedCode(CompileResultCacheImpl):
    """Keeps the source's hash with the code itself. The index is saved first, so it can point to older code."""

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return "stamped-" + super().get_filename_base(fullname, abiflags)  # apart from numba's plain files

    def reduce(self, compiled: Any) -> Any:
        return _SOURCE, _outside_symbols(compiled), super().reduce(compiled)

    def rebuild(self, target_context: Any, payload: Any) -> Any:
        source, symbols, code = payload
        if source != _SOURCE:
            return None
        _provide(symbols, target_context)
        return super().rebuild(target_context, code)


class _ForgivingCache(FunctionCache):
    _impl_class = _StampedCode

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        try:
            found = self._load_overload(signature, target_context)
            # Two processes that save at once can leave one's code under the other's signature.
            return found if found and found.signature.args == tuple(getattr(signature, "args", signature)) else None
        except Exception:  # unpickling a damaged file fails in many ways
            with suppress(OSError):
                self.flush()  # a sound, empty index lets the new code be saved
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # a full disk, or an index that could not be mended: the next run compiles too
            super().save_overload(signature, compiled)


def cache_for(function: Callable[..., Any]) -> Any:
    try:
        return _ForgivingCache(function)
    except RuntimeError as error:
        if "cannot cache" not in str(error):
            raise
        return NullCache()  # there is nowhere to write
