"""What all figures share. They avoid pyplot, so they need no display and change no global state."""

import io
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from segkit._support.files import PathLike, atomic_file
from segkit.errors import SegkitError

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "os^Dv<>"


def figure_format(path: PathLike) -> str:
    if (suffix := Path(path).suffix.lower()) not in (".png", ".svg", ".pdf"):
        raise SegkitError(f"cannot write {path}: a figure's name must end in .png, .svg or .pdf")
    return suffix[1:]


def new_figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), dpi=120, layout="constrained")


def line_style(index: int) -> dict[str, Any]:
    lap, place = divmod(index, len(_COLOURS))
    return {
        "color": _COLOURS[place],
        "marker": _MARKERS[place],
        "markersize": 3.5,
        "linestyle": ("-", "--", ":")[lap % 3],
    }


def plain(text: str) -> str:
    """Keep matplotlib from reading a name as mathematics, or hiding it from the legend."""
    return text.replace("$", r"\$").replace("_", " _", text.startswith("_"))


def tidy(axes: Any) -> None:
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)


def figure_bytes(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, metadata={"Date": None} if kind == "svg" else None)
    return buffer.getvalue()


def save_figure(figure: Figure, path: PathLike) -> None:
    encoded = figure_bytes(figure, figure_format(path))
    with atomic_file(path) as file:
        file.write(encoded)
