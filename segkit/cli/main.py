"""The `segkit` command: its subcommands, and one line for each error."""

import gc
import logging
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from segkit._support.own_process import claim_process
from segkit._version import __version__
from segkit.cli import (
    benchmark,
    bounds,
    classify,
    compare,
    demo,
    describe,
    download,
    evaluate,
    explore,
    grow,
    segment,
    simulate,
    superpixels,
    train,
    train_classes,
    train_merge,
    validate,
)
from segkit.cli.console import error_line, say
from segkit.cli.interrupts import INTERRUPTED, end_promptly_on_signals
from segkit.errors import SegkitError

app = typer.Typer(
    add_completion=False, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
)

_COMMANDS: dict[str, list[Any]] = {
    "Segment": [demo.demo, segment.segment, superpixels.superpixels, explore.explore],
    "Label": [grow.grow, train_classes.train_classes, classify.classify],
    "Score": [download.download, evaluate.evaluate, benchmark.benchmark, compare.compare],
    "Learn": [
        simulate.simulate,
        train.train,
        train_merge.train_merge,
        validate.validate,
        bounds.bounds,
        describe.describe,
    ],
}
for _panel, _commands in _COMMANDS.items():
    for _command in _commands:
        app.command(rich_help_panel=_panel)(_command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"segkit {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Segment colour images with any colour distance, learn distances, and score against people."""


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
        try:
            return app(list(arguments) or ["--help"], prog_name="segkit", standalone_mode=False) or 0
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
    claim_process()
    gc.set_threshold(50_000)  # imports make many lasting objects, and collecting among them is wasted
    status = run(sys.argv[1:])
    if status == INTERRUPTED:
        say("interrupted")
    gc.freeze()  # spares the interpreter a last search through them
    sys.exit(status)
