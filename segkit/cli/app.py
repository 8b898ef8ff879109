"""The subcommands. Each is a function in a file of the same name in `commands`."""

from importlib import import_module
from typing import Annotated

import typer

from segkit._version import __version__
from segkit.cli.batch import command_of_method
from segkit.cli.sharing import Command
from segkit.methods import METHODS

# By their headings in the help.
PANELS = {
    "Segment": ["demo", "count", "segment", "superpixels", "explore"],
    "Label": ["label", "grow", "train-classes", "classify", "measure"],
    "Score": ["download", "evaluate", "benchmark", "compare"],
    "Learn": ["simulate", "train", "train-merge", "validate", "bounds", "describe"],
    "Set up": ["warm-up"],
}


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"segkit {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Segment colour images with any colour distance, learn distances, and score against people."""


def _written_command(name: str) -> Command:
    return getattr(import_module(f"segkit.cli.commands.{name}"), name)


def make_app(wanted: str | None = None) -> typer.Typer:
    """With only the `wanted` command, if there is one of that name. Setting them all up takes a tenth of a second."""
    settings = {"help_option_names": ["-h", "--help"]}
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, context_settings=settings)
    app.callback()(_root)
    panel_of = {name: panel for panel, names in PANELS.items() for name in names}
    plain_methods = [name for name in METHODS if name not in panel_of]
    panel_of |= dict.fromkeys(plain_methods, "Segment")
    for name in [wanted] if wanted in panel_of else panel_of:
        command = command_of_method(name) if name in plain_methods else _written_command(name.replace("-", "_"))
        app.command(name, rich_help_panel=panel_of[name])(command)
    return app
