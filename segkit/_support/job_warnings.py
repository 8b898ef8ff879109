"""Collects each job's warnings on a cluster worker, so that they can be given again where the user is."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from segkit.errors import SegkitWarning


class JobWarning(NamedTuple):
    message: str
    category: type[Warning]


_collected: ContextVar[list[JobWarning] | None] = ContextVar("collected_warnings", default=None)


@contextmanager
def _routing_to_jobs() -> Iterator[None]:
    with warnings.catch_warnings(action="always", category=SegkitWarning):  # a worker outlives many runs
        show_here = warnings.showwarning

        def route(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
            collected, warning = _collected.get(), JobWarning(str(message), category)
            if collected is None:
                show_here(message, category, *place, **more)
            elif warning not in collected:
                collected.append(warning)

        warnings.showwarning = route
        yield


class _SharedRouting:
    """Python's warning settings are global, so the first of a worker's jobs sets them and the last puts them back."""

    def __init__(self) -> None:
        self._lock, self._jobs, self._settings = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._jobs == 0:
                self._settings.enter_context(_routing_to_jobs())
            self._jobs += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._jobs -= 1
            if self._jobs == 0:
                self._settings.close()


_routing = _SharedRouting()


@contextmanager
def collecting_warnings() -> Iterator[list[JobWarning]]:
    """Yield a list that gets the warnings of this thread's work, and not those of jobs on other threads."""
    collected: list[JobWarning] = []
    token = _collected.set(collected)
    try:
        with _routing:
            yield collected
    finally:
        _collected.reset(token)
