"""The options of the commands that deal in classes."""

from pathlib import Path
from typing import Annotated

from typer import Option

from segkit.errors import SegkitError

Names = Annotated[list[str] | None, Option("--name", metavar="LABEL=NAME", help="A class's name. Repeat for more.")]
MinSize = Annotated[int, Option(help="The fewest pixels that the table counts as an object.")]
Sieve = Annotated[int, Option(metavar="PIXELS", help="Remove specks and holes of fewer pixels from every output.")]
Corrections = Annotated[
    bool, Option("--corrections", help="Keep what was painted or corrected in segkit label, and mark what is checked.")
]
Expand = Annotated[
    str | None, Option(metavar="SIZE", help="Grow each object into a cell, and measure the ring: pixels, or as 3um.")
]
Zones = Annotated[
    Path | None,
    Option(metavar="FILE|DIR", help="Plots, wells or regions, which each get their rows: polygons or a label image."),
]
ZoneField = Annotated[str | None, Option(metavar="NAME", help="The field of a vector file that names the zones.")]
Split = Annotated[
    bool | None, Option("--split/--no-split", help="Part objects that touch. A model of objects does by default.")
]


def labelled_texts(flag: str, example: str, texts: list[str] | None) -> list[tuple[int, str]]:
    """The two sides of each `LABEL=TEXT`."""
    pairs = []
    for text in texts or ():
        label, _, rest = (part.strip() for part in text.partition("="))
        if not label.removeprefix("-").isdecimal() or not rest:
            raise SegkitError(f"{flag} takes a label and =, as in {example}, not {text!r}")
        pairs.append((int(label), rest))
    return pairs


def given_names(texts: list[str] | None) -> dict[int, str]:
    return dict(labelled_texts("--name", "1=plant", texts))
