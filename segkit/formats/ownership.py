"""Telling segkit's own files from the user's, so that only the first are replaced unasked."""

import re
import struct
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path

from segkit.errors import SegkitError
from segkit.formats.shapes import OPENING
from segkit.formats.vector_files import is_unedited_geopackage
from segkit.io.decoders.headers import png_chunks
from segkit.io.notes import VERSION_KEY, read_note

_HEAD_BYTES = 4096
# The first release left its figures unmarked. They are known by name, by maker, and by a setting that is not usual.
_EARLY_FIGURES = ("comparison", "curves", "other_measures", "validation")
_EARLY_DOTS_PER_METRE = struct.pack(">I", 4724)  # 120 to the inch
# Other tables end with their version. This one has gained columns after it.
_REGIONS_HEADER = b"label,area,row,column,top,left,bottom,right,red,green,blue,format_version,perimeter,"
_REGIONS_ENDING = re.compile(rb",neighbours(,x,y,map_area)?(,band_\d+_mean)*$")


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _has_note(path: Path) -> bool:
    return bool(read_note(path))


def _is_own_png(path: Path) -> bool:
    head = _head(path)
    if path.stem not in _EARLY_FIGURES or b"Software\0Matplotlib" not in head:
        return _has_note(path)
    return _has_note(path) or dict(png_chunks(head)).get(b"pHYs", b"").startswith(_EARLY_DOTS_PER_METRE)


def _is_own_svg(path: Path) -> bool:
    head = _head(path)
    is_early_figure = path.stem in _EARLY_FIGURES and b"<dc:title>Matplotlib" in head and b"<dc:date>" not in head
    return is_early_figure or VERSION_KEY.encode() in head


def _is_own_table(path: Path) -> bool:
    header = _head(path).splitlines()[0]
    return header.split(b",")[-1] == b"format_version" or (
        header.startswith(_REGIONS_HEADER) and _REGIONS_ENDING.search(header) is not None
    )


def _is_own_annotation(path: Path) -> bool:
    return _head(path).startswith(OPENING.encode())


def _is_own_json(path: Path) -> bool:
    head = _head(path)
    return _is_own_annotation(path) or (b'"format_version"' in head and b'"segkit"' in head)


def _is_own_page(path: Path) -> bool:
    return b'<meta name="segkit-format-version"' in _head(path)


def _is_own_mat(path: Path) -> bool:
    from scipy.io import whosmat

    with path.open("rb") as file:
        return VERSION_KEY in [name for name, _, _ in whosmat(file)]


def _is_own_archive(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive, archive.open("format.npy") as member:
        return "segkit-".encode("utf-32-le") in member.read(_HEAD_BYTES)  # as NumPy stores text


_TESTS: dict[str, Callable[[Path], bool]] = {
    ".png": _is_own_png,
    ".tif": _has_note,
    ".tiff": _has_note,
    ".svg": _is_own_svg,
    ".csv": _is_own_table,
    ".json": _is_own_json,
    ".geojson": _is_own_annotation,
    ".gpkg": is_unedited_geopackage,
    ".html": _is_own_page,
    ".mat": _is_own_mat,
    ".npz": _is_own_archive,
}


def written_by_segkit(path: Path) -> bool:
    """Whether the file bears the mark that segkit gives files of its kind."""
    test = _TESTS.get(path.suffix.lower())
    try:
        return test is not None and test(path)
    except Exception:  # whatever keeps us from reading a file, it is not known to be ours
        return False


def holds_something(path: Path) -> bool:
    """Whether writing here would lose a file or a link. An empty file, as a power cut leaves, is no loss."""
    return path.is_symlink() or (path.is_file() and path.stat().st_size > 0)


def check_replaceable(paths: Iterable[Path], *, overwrite: bool) -> None:
    """Refuse to go on if any of these is someone else's file.

    A command calls this before its work, with the outputs whose names it chose. A file that the user named
    needs no check.
    """
    for path in () if overwrite else paths:
        if holds_something(path) and not written_by_segkit(path):
            edited = ", or has been edited since" * (path.suffix.lower() == ".gpkg")
            raise SegkitError(f"{path} was not written by segkit{edited}: choose another output, or give --overwrite")
