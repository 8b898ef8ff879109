"""How long work tells a listener where it is, and learns that it should stop."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event
from typing import TypeVar

from segkit.errors import Cancelled

Item = TypeVar("Item")
Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)
_stops: ContextVar[tuple[Event, ...]] = ContextVar("stop_requests", default=())


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Call `listener(stage, done, total)` as the work inside the block advances."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def monitor(progress: Listener | None = None, *, cancel: Event | None = None) -> Iterator[None]:
    """Follow, and perhaps cancel, all segkit calls that this thread makes inside a `with` block.

    Parameters
    ----------
    progress : called as `progress(stage, done, total)` while the work advances, perhaps from other threads.
    cancel : a `threading.Event`. Soon after any thread sets it, the call raises `Cancelled`. No file is left half
        written, and batches, tiles and benchmarks can be resumed.

    Returns
    -------
    A context manager.

    Examples
    --------
    >>> stages = []
    >>> with segkit.monitor(lambda stage, done, total: stages.append(stage)):
    ...     result = segkit.segment(skimage.data.coffee())
    >>> stages[0]
    'Filtering'
    """
    token = _stops.set(_stops.get() if cancel is None else (*_stops.get(), cancel))
    try:
        with listening(progress or _listener.get()):
            yield
    finally:
        _stops.reset(token)


def checkpoint() -> None:
    if any(event.is_set() for event in _stops.get()):
        raise Cancelled


def report(stage: str, done: int, total: int) -> None:
    checkpoint()
    listener = _listener.get()
    if listener is not None:
        listener(stage, done, total)


def track(stage: str, items: Sequence[Item]) -> Iterator[Item]:
    for done, item in enumerate(items):
        report(stage, done, len(items))
        yield item
    report(stage, len(items), len(items))
