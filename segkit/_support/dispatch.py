"""What stands behind a kernel's name: it finds the code for the arguments' types, in the cache or by compiling."""

import gc
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from numba import njit, typeof, types
from numba.core.ccallback import CFunc
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.sigutils import normalize_signature

from segkit._support.compile_ahead import announce_compiling, compile_ahead
from segkit._support.kernel_cache import cache_for
from segkit._support.own_process import before_compiling
from segkit._support.tested_numba import is_tested_numba

_log = logging.getLogger("segkit")


@contextmanager
def _collector_paused() -> Iterator[None]:
    """The compiler makes millions of objects, and searching them for garbage again and again takes seconds."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class _Pipeline(Compiler):
    """Compiles by `_support/compiler`, and as numba does where that fails."""

    def __init__(self, *arguments: Any) -> None:
        announce_compiling()
        with _collector_paused():
            before_compiling()
            super().__init__(*arguments)
        self._arguments = arguments

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        with _collector_paused():
            if not is_tested_numba():
                return super().compile_extra(function)
            try:
                from segkit._support.compiler.pipeline import compile_quickly

                return compile_quickly(self.state, function)
            except Exception:  # it uses more of Python than that knows, or has an error that numba will explain
                _log.debug("%s is left to numba's own compiler", function.__qualname__, exc_info=True)
            return Compiler(*self._arguments).compile_extra(function)


def writable(kind: Any) -> Any:
    """The type with its arrays taken as writable, so that a read-only image needs no code of its own."""
    if isinstance(kind, types.Array):
        return kind.copy(readonly=False)
    if isinstance(kind, types.BaseTuple):
        return types.BaseTuple.from_types([writable(each) for each in kind], getattr(kind, "instance_class", None))
    return kind


class Kernel(CPUDispatcher):
    """What `numba.njit` makes of a function, with segkit's compiler and cache."""

    def __init__(self, py_func: Callable[..., Any], locals: Any = None, targetoptions: Any = None) -> None:
        super().__init__(py_func, locals or {}, targetoptions, pipeline_class=_Pipeline)
        del self._cache
        self._read_only_types: list[Any] = []  # numba forgets the code of a type that nothing refers to

    @cached_property
    def _cache(self) -> Any:
        """Made on first use, since it tries out folders, and most kernels are imported and never called."""
        return cache_for(self.py_func)

    def load(self, kinds: tuple[Any, ...]) -> bool:
        """Whether there is code for these types of arguments, here or in the cache. It compiles nothing."""
        if kinds not in self.overloads and (found := self._cache.load_overload(kinds, self.targetctx)):
            self._cache_hits[kinds] += 1
            self.targetctx.insert_user_function(found.entry_point, found.fndesc, [found.library])
            self.add_overload(found)
        return kinds in self.overloads

    def _compile_for_args(self, *arguments: Any) -> Any:
        """numba calls this when Python gives the kernel types of arguments that it has not had yet."""
        with suppress(Exception), global_compiler_lock:  # numba tries again below, and explains any error
            given = tuple(typeof(argument) for argument in arguments)
            kinds = tuple(writable(kind) for kind in given)
            if not self.load(kinds):
                with _collector_paused():
                    compile_ahead(self, kinds)
            entry_point = self.compile(kinds)
            if given != kinds and is_tested_numba():  # so that the next such call does not come through here
                self._insert([kind._code for kind in given], entry_point, False)
                self._read_only_types.append(given)
            return entry_point
        return super()._compile_for_args(*arguments)


class Helper:
    """A function that only kernels call. numba hears of it when one is compiled, which in most runs is never."""

    def __init__(self, py_func: Callable[..., Any], **options: Any) -> None:
        self.py_func, self._options = py_func, options

    @cached_property
    def _dispatcher(self) -> Any:
        return njit(no_cpython_wrapper=True, pipeline_class=_Pipeline, **self._options)(self.py_func)

    @property
    def _numba_type_(self) -> Any:
        return typeof(self._dispatcher)

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError(f"only a kernel can call {self.py_func.__name__}")


class CachedCFunction(CFunc):
    """What `numba.cfunc` makes, with segkit's compiler and cache."""

    def __init__(self, function: Callable[..., Any], signature: Any, **options: Any) -> None:
        super().__init__(function, normalize_signature(signature), locals={}, options=options, pipeline_class=_Pipeline)
        self._cache = cache_for(function)
        self.compile()

    def _compile_uncached(self) -> Any:
        with suppress(Exception), _collector_paused():
            compile_ahead()
        return super()._compile_uncached()
