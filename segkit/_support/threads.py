"""Runs GIL-free kernels on a thread pool that survives `fork` and concurrent callers.

numba's own pools can abort in both cases.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from segkit._support.checks import whole_number
from segkit._support.progress import checkpoint

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 256
_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
_pool: ThreadPoolExecutor


def _new_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="segkit")


_new_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_pool)


def thread_count() -> int:
    import numba

    return _limit.get() or min(numba.config.NUMBA_NUM_THREADS, MAX_THREADS)


@contextmanager
def thread_limit(threads: int | None) -> Iterator[None]:
    """Use this many threads inside the block; None keeps the current number."""
    token = _limit.set(_limit.get() if threads is None else whole_number("threads", threads, 1, MAX_THREADS))
    try:
        yield
    finally:
        _limit.reset(token)


def thread_map(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`[work(item) for item in items]`, shared between this thread and the pool."""
    waiting = deque(enumerate(items))
    results: list[Any] = [None] * len(waiting)

    def drain() -> None:
        try:
            while True:
                checkpoint()
                try:
                    index, item = waiting.popleft()
                except IndexError:
                    return
                results[index] = work(item)
        finally:
            waiting.clear()

    helpers = [_pool.submit(drain) for _ in range(min(thread_count(), len(waiting)) - 1)]
    try:
        drain()
    finally:
        if started := [helper for helper in helpers if not helper.cancel()]:
            wait(started)
    for helper in started:
        helper.result()
    return results


def side_by_side(*tasks: Callable[[], Any]) -> list[Any]:
    """Each task's result. They share the threads between them. Put the longest first, since it starts first."""
    threads_each = max(1, thread_count() // len(tasks))

    def run(task: Callable[[], Any]) -> Any:
        with thread_limit(threads_each):
            return task()

    return thread_map(run, tasks)


def row_bands(shape: tuple[int, ...], pixels: int = 20_000) -> list[tuple[int, int]]:
    """Row ranges of about `pixels` each. They ignore the thread count, so results do too."""
    height, rows = shape[0], max(1, pixels // shape[1])
    return [(top, min(top + rows, height)) for top in range(0, height, rows)]
