"""What commands print. Results go to standard output, and all else to standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from segkit.report.tables import Table


def say(message: str) -> None:
    print(message + "\n", end="", file=sys.stderr, flush=True)  # one write, so that threads' lines never mix


def print_json(value: Any) -> None:
    from segkit._support.files import to_json

    print(to_json(value))


def print_table(table: "Table") -> None:
    """Aligned columns that are never cut short, so that digits can be copied."""
    widths = [max(map(len, column)) for column in zip(table.header, *table.rows, strict=True)]
    print(table.title)
    for first, *rest in (table.header, *table.rows):
        print(
            " ", first.ljust(widths[0]), *(text.rjust(width + 1) for text, width in zip(rest, widths[1:], strict=True))
        )
    print()


def print_verdict(info: dict[str, Any]) -> None:
    """What a model's training found on held-out images, if it held any out."""
    from segkit.report.verdict_table import verdict_table

    verdict = info.get("verdict")
    with suppress(KeyError, TypeError, ValueError):  # `info` may hold anything that its author put there
        if verdict and verdict["comparisons"]:
            print()
            print_table(verdict_table(verdict))
        if verdict:
            print(verdict["summary"])


@contextmanager
def working() -> Iterator[None]:
    """Show progress."""
    from segkit.report.progress_bars import show_progress

    with show_progress():
        yield
