"""Noticing that an input has changed while it was being worked on."""

from collections.abc import Iterable
from pathlib import Path

from segkit.errors import ImageError
from segkit.io.rasters.gdal_files import related_files


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


class WatchedFiles:
    """These files and all that they depend on, as they are now."""

    def __init__(self, paths: Iterable[Path] = ()) -> None:
        files = (each.absolute() for path in paths for each in (path, *related_files(path)))
        self._stamps = {file: _stamp(file) for file in files}

    def check(self) -> None:
        for file, stamp in self._stamps.items():
            if _stamp(file) != stamp:
                raise ImageError(f"{file} changed while it was being read, so nothing was saved: run again")
