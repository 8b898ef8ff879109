"""How long work tells a listener where it is, and learns that it should stop."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event
from typing import TypeVar

Item = TypeVar("Item")
Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)
_stop: ContextVar[Event | None] = ContextVar("stop_request", default=None)


class Stopped(BaseException):
    """Unwinds a job whose caller has gone."""


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Call `listener(stage, done, total)` as the work inside the block advances."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def stop_on(event: Event) -> None:
    """Make this context's work raise `Stopped` at its next checkpoint once `event` is set."""
    _stop.set(event)


def checkpoint() -> None:
    event = _stop.get()
    if event is not None and event.is_set():
        raise Stopped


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
