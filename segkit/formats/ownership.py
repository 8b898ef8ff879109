"""Telling segkit's own files from the user's, so that only the first are replaced unasked."""

import re
import zipfile
from collections.abc import Iterable
from pathlib import Path

from segkit._support.archive import format_name
from segkit._support.files import file_start
from segkit.errors import SegkitError
from segkit.formats.vector_files import is_unedited_geopackage
from segkit.io.notes import NOTE_SUFFIXES, VERSION_KEY

_HEAD_BYTES = 4096
# Every file says its format version near its start, in the way that its kind allows.
_KEY = re.escape(VERSION_KEY.encode())
_MARKS = {
    **dict.fromkeys((*NOTE_SUFFIXES, ".svg", ".yaml"), _KEY),
    **dict.fromkeys((".geojson", ".json"), rb'\A\{\s*"' + _KEY + rb'":|(?s:"format_version".*"segkit")'),
    ".html": rb'<meta name="segkit-format-version"',
    # Tables end with their version, but that of regions has gained columns after it.
    ".csv": rb"\A.*,format_version(,perimeter,.*,neighbours(,x,y,map_area)?(,area_\w+)?(,band_\d+_mean)*)?\r?(\n|\Z)",
}


def _is_own_mat(path: Path) -> bool:
    from scipy.io import whosmat

    with path.open("rb") as file:
        return VERSION_KEY in [name for name, _, _ in whosmat(file)]


def _is_own_archive(path: Path) -> bool:
    return (format_name(path) or "").startswith("segkit-")


def _is_own_zip(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return VERSION_KEY.encode() in archive.comment


def _is_own_pdf(path: Path) -> bool:
    """An editor that adds to the end of the file, or writes it anew, leaves our mark elsewhere."""
    return bool(
        re.search(rb"/Creator \(" + _KEY + rb"(?:(?!%%EOF|\nendobj\n\d).)*%%EOF\s*\Z", path.read_bytes(), re.DOTALL)
    )


_CONTAINERS = {
    ".pdf": _is_own_pdf,
    ".zip": _is_own_zip,
    ".gpkg": is_unedited_geopackage,
    ".mat": _is_own_mat,
    ".npz": _is_own_archive,
}


def written_by_segkit(path: Path) -> bool:
    suffix = path.suffix.lower()
    try:
        if suffix in _CONTAINERS:
            return _CONTAINERS[suffix](path)
        return suffix in _MARKS and bool(re.search(_MARKS[suffix], file_start(path, _HEAD_BYTES)))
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
