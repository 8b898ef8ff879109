"""Progress on standard error: bars in a terminal, and occasional lines in a log."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from segkit._support.progress import Listener, listening

_FIRST_LINE_SECONDS, _LINE_SECONDS = 2.0, 10.0


def _log_lines() -> Listener:
    due = time.monotonic() + _FIRST_LINE_SECONDS
    stages: dict[str, str] = {}

    def listen(stage: str, done: int, total: int) -> None:
        nonlocal due
        stages[stage] = f"{stage} {done}/{total}"
        if done < total and time.monotonic() >= due:
            due = time.monotonic() + _LINE_SECONDS
            print(", ".join(list(stages.values())), file=sys.stderr, flush=True)
        if done >= total:
            stages.pop(stage, None)

    return listen


@contextmanager
def _bars() -> Iterator[Listener]:
    from rich.console import Console
    from rich.progress import Progress

    tasks: dict[str, Any] = {}
    lock = threading.Lock()
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as progress:

        def listen(stage: str, done: int, total: int) -> None:
            with lock:
                if stage not in tasks:
                    tasks[stage] = progress.add_task(stage)
                progress.update(tasks[stage], completed=done, total=total)
                if done >= total:
                    progress.remove_task(tasks.pop(stage))

        yield listen


@contextmanager
def show_progress() -> Iterator[None]:
    """Show the progress of all segkit calls inside a `with` block.

    Returns
    -------
    A context manager. It draws bars on a terminal, and elsewhere writes a line to standard error now and then.

    Examples
    --------
    >>> with segkit.show_progress():
    ...     result = segkit.segment(skimage.data.coffee())
    """
    if sys.stderr.isatty():
        with _bars() as listener, listening(listener):
            yield
    else:
        with listening(_log_lines()):
            yield
