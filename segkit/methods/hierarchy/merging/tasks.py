"""Running different steps at the same time."""

from collections.abc import Callable
from typing import Any

from segkit._support.threads import thread_count, thread_limit, thread_map


def side_by_side(*tasks: Callable[[], Any]) -> list[Any]:
    """Each task's result. They share the threads between them. Put the longest first, since it starts first."""
    threads_each = max(1, thread_count() // len(tasks))

    def run(task: Callable[[], Any]) -> Any:
        with thread_limit(threads_each):
            return task()

    return thread_map(run, tasks)
