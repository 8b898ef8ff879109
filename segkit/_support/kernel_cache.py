"""Keeps compiled kernels on disk, until segkit's source changes.

numba's `cache=True` looks only at a kernel's own file, though helpers and constants from other files are compiled
into it, so an edit or an upgrade would leave old code in use. It has no public way to change that. This file is the
only one that uses its private names.
"""

import hashlib
import logging
import os
import pickle
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from segkit._support.files import atomic_file
from segkit._support.source import PACKAGE, source_digest

NOTICE = "segkit is compiling for this machine, which can take half a minute. Later runs reuse the result."
_SOURCE = source_digest()  # taken now, since an upgrade may replace the files under a running process


def _cache_folders() -> list[Path]:
    """Code is read from any of these, and saved in the first that can be written to."""
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, "segkit")]
    return [PACKAGE / "__pycache__", platformdirs.user_cache_path("segkit", appauthor=False)]


def writable_cache_folder() -> Path | None:
    for folder in _cache_folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


@cache
def announce_compiling() -> None:
    """Once in a process. Unless logging has been set up otherwise, it goes to standard error."""
    if os.environ.get("SEGKIT_QUIET", "") in ("", "0"):
        logging.getLogger("segkit").warning(NOTICE)


def _checksum(code: bytes) -> bytes:
    """It fails for damaged code, and for code that came from other source."""
    return hashlib.sha256(f"{_SOURCE} {numba.__version__}".encode() + code).hexdigest().encode()


class _KernelCache(NullCache):
    """One file for each set of argument types, so that processes can fill it at the same time."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"

    def _paths(self, signature: Any, codegen: Any) -> list[Path]:
        cpu = codegen.magic_tuple()
        key = hashlib.sha256(ascii([self._name, str(signature), cpu, sys.version, PACKAGE]).encode()).hexdigest()
        return [folder / f"{key[:32]}.nbc" for folder in _cache_folders()]

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        for path in self._paths(signature, context.codegen()):
            with suppress(OSError):
                checksum, _, code = path.read_bytes().partition(b"\n")
                if checksum == _checksum(code):
                    return CompileResult._rebuild(context, *pickle.loads(code))
        announce_compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses, which hold only in this process
            return
        code = dumps(compiled._reduce())
        for path in self._paths(signature, compiled.codegen):
            with suppress(OSError):  # with nowhere to write, the next run compiles too
                with atomic_file(path) as file:
                    file.write(_checksum(code) + b"\n" + code)
                return


def cached(dispatcher: Any) -> Any:
    """Give the result of `numba.njit` this cache."""
    dispatcher._cache = _KernelCache(dispatcher.py_func)
    return dispatcher
