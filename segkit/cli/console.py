"""What commands print. Results go to standard output, and all else to standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from segkit.report.tables import Table


# Control codes, and those that reverse the direction of writing. Users' names must not steer the terminal.
_CODES = (*range(32), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A))
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in _CODES}


def _as_text(lines: str) -> str:
    return "".join(line.translate(_ESCAPES) + "\n" for line in lines.split("\n"))


def show(result: str = "") -> None:
    print(_as_text(result), end="", flush=True)


def say(message: str) -> None:
    print(_as_text(message), end="", file=sys.stderr, flush=True)  # one write, so that threads' lines never mix


def print_json(value: Any) -> None:
    from segkit._support.files import to_json

    print(to_json(value))


def print_table(table: "Table") -> None:
    """Aligned columns that are never cut short, so that digits can be copied."""
    rows = [[text.translate(_ESCAPES) for text in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    show(table.title)
    for first, *rest in rows:
        cells = (text.rjust(width + 2) for text, width in zip(rest, widths[1:], strict=True))
        show(f"  {first.ljust(widths[0])}{''.join(cells)}")
    show()


def print_verdict(info: dict[str, Any]) -> None:
    """What a model's training found on held-out images, if it held any out."""
    from segkit.report.tables import verdict_table

    verdict = info.get("verdict")
    with suppress(KeyError, TypeError, ValueError):  # `info` may hold anything that its author put there
        if verdict and verdict["comparisons"]:
            show()
            print_table(verdict_table(verdict))
        if verdict:
            show(str(verdict["summary"]))


@contextmanager
def working() -> Iterator[None]:
    """Show progress."""
    from segkit.report.progress_bars import show_progress

    with show_progress():
        yield
