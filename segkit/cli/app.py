"""The subcommands. Each is a function in a file of the same name."""

from importlib import import_module
from typing import Annotated

import typer

from segkit._version import __version__

# By their headings in the help.
PANELS = {
    "Segment": ["demo", "segment", "superpixels", "explore"],
    "Label": ["grow", "train-classes", "classify"],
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


def make_app(wanted: str | None = None) -> typer.Typer:
    """With only the `wanted` command, if there is one of that name. Setting them all up takes a tenth of a second."""
    settings = {"help_option_names": ["-h", "--help"]}
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, context_settings=settings)
    app.callback()(_root)
    panel_of = {name: panel for panel, names in PANELS.items() for name in names}
    for name in [wanted] if wanted in panel_of else panel_of:
        identifier = name.replace("-", "_")
        command = getattr(import_module(f"segkit.cli.commands.{identifier}"), identifier)
        app.command(rich_help_panel=panel_of[name])(command)
    return app
