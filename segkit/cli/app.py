"""The whole command line as typer knows it: for help, for errors, and for whatever `plain_lines.py` leaves."""

from typing import Annotated

import typer

from segkit._version import __version__
from segkit.cli.commands import PANELS, command_named

app = typer.Typer(
    add_completion=False, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
)

for _panel, _names in PANELS.items():
    for _name in _names:
        app.command(rich_help_panel=_panel)(command_named(_name))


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
