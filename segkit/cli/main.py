"""The `segkit` command: one line for each error, and a quick start and end."""

import atexit
import gc
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import typer

from segkit._support.lazy import lazy_names
from segkit._support.own_process import claim_process, import_numba_briefly
from segkit.cli.commands import command_named
from segkit.cli.console import error_line, say
from segkit.cli.interrupts import INTERRUPTED, end_promptly_on_signals
from segkit.cli.plain_lines import PLAIN_COMMANDS, plain_arguments
from segkit.errors import SegkitError

if TYPE_CHECKING:
    from segkit.cli.app import app  # noqa: F401

__getattr__ = lazy_names("segkit.cli", {"app": ["app"]})


def _start(arguments: list[str]) -> int | None:
    name, *words = arguments
    if name in PLAIN_COMMANDS and (values := plain_arguments(command := command_named(name), words)) is not None:
        import_numba_briefly()
        # As a command without parameters, so that typer still deals with exits, Ctrl-C and closed pipes.
        bare = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
        bare.command(name, add_help_option=False)(lambda: command(**values))
        return bare([], standalone_mode=False)
    from segkit.cli.app import app

    return app(arguments, prog_name="segkit", standalone_mode=False)


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
        try:
            return _start(list(arguments) or ["--help"]) or 0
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


def _leave(statuses: list[int]) -> None:
    """After the other exit handlers, all that is left is to take numba and LLVM apart: a twentieth of a short run."""
    if statuses and getattr(sys.modules["__main__"], "main", None) is main:  # and not a program that only calls it
        with suppress(OSError, ValueError, AttributeError):  # Python will report a stream that is broken
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(statuses[0])


def main() -> None:
    statuses: list[int] = []
    atexit.register(_leave, statuses)  # the first to be registered runs last
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # our own message says what is wrong
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    end_promptly_on_signals()
    claim_process()
    gc.set_threshold(200_000)  # imports make many lasting objects, and collecting among them is wasted
    status = run(sys.argv[1:])
    if status == INTERRUPTED:
        say("interrupted")
    gc.freeze()  # spares the interpreter a last search through them
    statuses.append(status)
    sys.exit(status)
