"""The `segkit` command: one line for each error."""

import gc
import logging
import sys
import warnings
from collections.abc import Sequence
from functools import cache

import typer

from segkit._support.failures import error_line
from segkit.cli.app import make_app
from segkit.cli.console import say
from segkit.cli.interrupts import INTERRUPTED, end_promptly_on_signals
from segkit.errors import SegkitError


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    with warnings.catch_warnings():
        say_once = cache(say)
        warnings.showwarning = lambda message, *_, **__: say_once(f"warning: {message}")
        try:
            words = list(arguments) or ["--help"]
            return make_app(words[0])(words, prog_name="segkit", standalone_mode=False) or 0
        except (KeyboardInterrupt, typer.Abort) as error:
            if isinstance(error.__cause__, EOFError):  # typer takes any for Ctrl-D at a prompt, and we have none
                say(f"error: a file ended too early ({error_line(error.__cause__)})")
                return 1
            return INTERRUPTED
        except (SegkitError, OSError, MemoryError) as error:
            say(f"error: {error_line(error)}")
            return 1
        except Exception as error:
            if not hasattr(error, "format_message"):  # typer does not export its usage errors
                raise
            say(f"error: {' '.join(error.format_message().split())} (see --help)")
            return 2


def main() -> None:
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # our own message says what is wrong
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    end_promptly_on_signals()
    gc.set_threshold(200_000)  # imports make many lasting objects, and collecting among them is wasted
    status = run(sys.argv[1:])
    if status == INTERRUPTED:
        say("interrupted")
    gc.freeze()  # spares the interpreter a last search through them
    sys.exit(status)
