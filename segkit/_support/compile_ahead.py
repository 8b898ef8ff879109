"""A first run's compiling, on all cores.

numba compiles a kernel when it is first called, on one core. Here the first kernel that is missing from the cache
brings on all that the same work will need (`kernel_list.py`). This process and some helpers claim one kernel after
another and leave its code in the cache. Any other first run at the same time joins in.
"""

import logging
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Collection
from contextlib import ExitStack, closing, suppress
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numba

from segkit._support.claims import Claims
from segkit._support.kernel_cache import cache_for
from segkit._support.kernel_list import describe, entries, name_of, numba_type

NOTICE = "segkit is compiling for this machine, which takes some seconds. Later runs reuse the result."
_MOST_PROCESSES = 4  # the longest kernel is a fifth of the whole, so more would only take memory
_PATIENCE_SECONDS = 30  # with a kernel's owner, who may have been suspended
_STARTER = 0  # the claim of the one process that starts helpers

_expected: set[str] = set()
_done: set[str] = set()


class _Job(NamedTuple):
    claim: int
    kernel: Any
    kinds: tuple[Any, ...]


@cache
def announce_compiling() -> None:
    """Once in a process. Unless logging has been set up otherwise, it goes to standard error."""
    if os.environ.get("SEGKIT_QUIET", "") in ("", "0"):
        logging.getLogger("segkit").warning(NOTICE)


def expect(work: str) -> None:
    """Say what work is starting, where its first kernel would not tell: most kinds begin with the filter."""
    _expected.add(work)


def compile_ahead(kernel: Any = None, kinds: tuple[Any, ...] = ()) -> None:
    """Compile for the expected work. If that will not call this kernel, add the smallest work that does."""
    works = set(_expected)
    if kernel is not None:
        call = name_of(kernel.py_func), [describe(kind) for kind in kinds]
        callers = next((entry.works for entry in entries() if (entry.kernel, entry.arguments) == call), [])
        if callers and works.isdisjoint(callers):
            sizes = Counter(work for entry in entries() for work in entry.works)
            works.add(min(callers, key=sizes.__getitem__))
    if works := works - _done:
        _done.update(works)
        compile_works(works)


def compile_works(works: Collection[str], *, is_helper: bool = False) -> None:
    """Return when the cache holds these works' kernels."""
    listed = _jobs(works)
    if not listed or (folder := _shared_folder()) is None:
        return
    jobs = listed if is_helper else [job for job in listed if not job.kernel.load(job.kinds)]
    if not jobs:
        return
    announce_compiling()
    with ExitStack() as cleanup:
        claims = cleanup.enter_context(closing(Claims(folder / "compiling.lock")))
        if not is_helper and claims.take(_STARTER):
            for _ in range(min(numba.config.NUMBA_NUM_THREADS, _MOST_PROCESSES, len(jobs)) - 1):
                _start_helper(works, cleanup)
        jobs = _do_unclaimed(jobs, claims)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while jobs and not is_helper and time.monotonic() < deadline:
            time.sleep(0.01)
            jobs = _do_unclaimed(jobs, claims)


def _jobs(works: Collection[str]) -> list[_Job]:
    jobs = []
    for claim, entry in enumerate(entries(), _STARTER + 1):
        if not set(works).isdisjoint(entry.works):
            with suppress(ImportError, AttributeError, TypeError):  # the list is older than the source
                jobs.append(_Job(claim, resolve_name(entry.kernel), tuple(map(numba_type, entry.arguments))))
    return jobs


def _shared_folder() -> Path | None:
    """A folder of the cache. Without one, what a helper compiled would be lost."""
    path = cache_for(_shared_folder).cache_path
    return Path(path) if path else None


def _do_unclaimed(jobs: list[_Job], claims: Claims) -> list[_Job]:
    """Returns the jobs that other processes are busy with."""
    busy = []
    for job in jobs:
        if not claims.take(job.claim):
            busy.append(job)
            continue
        with suppress(Exception):  # if the work really calls it so, the error comes again then
            job.kernel.compile(job.kinds)  # which looks in the cache first
        claims.release(job.claim)
    return busy


def _can_start_python() -> bool:
    """In a frozen or embedding application, such as QGIS, `sys.executable` is the application."""
    return not getattr(sys, "frozen", False) and Path(sys.executable or "").name.lower().startswith("python")


def _start_helper(works: Collection[str], cleanup: ExitStack) -> None:
    """A new interpreter: `fork` is unsafe among threads, and `multiprocessing` would run the user's script again."""
    if not _can_start_python():
        return
    settings = {
        "PYTHONPATH": os.pathsep.join(str(Path(folder).absolute()) for folder in sys.path),
        "NUMBA_CACHE_DIR": str(numba.config.CACHE_DIR),
        "OPENBLAS_NUM_THREADS": "1",
    }
    silent, no_window = subprocess.DEVNULL, getattr(subprocess, "CREATE_NO_WINDOW", 0)
    with suppress(OSError):
        helper = subprocess.Popen(
            [sys.executable, "-P", "-m", "segkit._support.compile_helper", *works],  # -P adds no folder to the path
            env=os.environ | settings, stdin=silent, stdout=silent, stderr=silent, creationflags=no_window,
        )  # fmt: skip
        cleanup.enter_context(helper)
        cleanup.callback(helper.kill)
