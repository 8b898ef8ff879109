"""`segkit download`."""

from pathlib import Path
from typing import Annotated

import typer

from segkit.cli import options as o
from segkit.cli.console import say, show, working


def download(
    output: o.OutputFolder = Path("data"),
    url: Annotated[str | None, typer.Option(help="Another address of the BSDS500 archive.")] = None,
) -> None:
    """Download and verify BSDS500 (for non-commercial research and education)."""
    from segkit.datasets.download import TERMS, download_bsds

    say(TERMS)
    with working():
        folder = download_bsds(output, url=url)
    show(f"BSDS500 is in {folder}, and verified.")
