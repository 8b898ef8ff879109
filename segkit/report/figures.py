"""What all figures share. They avoid pyplot, so they need no display and leave no global state changed."""

import io
import sys
import threading
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from segkit._support.files import PathLike, atomic_file
from segkit.errors import SegkitError
from segkit.io.notes import FORMAT_VERSION, VERSION_KEY, make_note

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "os^Dv<>"

# Each figure is marked as ours, and has no date, so that identical runs give identical files.
_CREATOR = f"{VERSION_KEY} {FORMAT_VERSION}"
_METADATA: dict[str, dict[str, Any]] = {
    "png": make_note(),
    "svg": {"Creator": _CREATOR, "Date": None},
    "pdf": {"Creator": _CREATOR, "CreationDate": None},
}
_EDITABLE_TEXT = {"svg.fonttype": "none", "pdf.fonttype": 42}  # the second is TrueType, which journals ask for
_settings_lock = threading.Lock()
_NAME_ERRORS = sys.getfilesystemencodeerrors()


def figure_format(path: PathLike) -> str:
    if (suffix := Path(path).suffix.lower()) not in (".png", ".svg", ".pdf"):
        raise SegkitError(f"cannot write {path}: a figure's name must end in .png, .svg or .pdf")
    return suffix[1:]


def new_figure(width: float, height: float, dpi: int = 120) -> Figure:
    return Figure(figsize=(width, height), dpi=dpi, layout="constrained")


def line_style(index: int) -> dict[str, Any]:
    lap, turn = divmod(index, len(_COLOURS))
    return {
        "color": _COLOURS[turn],
        "marker": _MARKERS[turn],
        "markersize": 3.5,
        "linestyle": ("-", "--", ":")[lap % 3],
    }


def plain(text: str) -> str:
    """Keep matplotlib from reading a name as mathematics, or hiding it from the legend."""
    text = text.encode("utf-8", _NAME_ERRORS).decode("utf-8", "backslashreplace")  # a file's name may be any bytes
    return text.replace("$", r"\$").replace("_", " _", text.startswith("_"))


def tidy(axes: Any) -> None:
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)


def figure_bytes(figure: Figure, kind: str, settings: Any = None) -> bytes:
    buffer = io.BytesIO()
    # An SVG's identifiers are random without a salt, which only a global setting can give.
    with _settings_lock, rc_context({"svg.hashsalt": "segkit", **(settings or {})}):
        figure.savefig(buffer, format=kind, metadata=_METADATA[kind])
    return buffer.getvalue()


def save_figure(figure: Figure, path: PathLike) -> None:
    encoded = figure_bytes(figure, figure_format(path), _EDITABLE_TEXT)
    with atomic_file(path) as file:
        file.write(encoded)
