"""What tells this copy of segkit from any other, even one with the same version number."""

import hashlib
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from segkit._version import __version__

_PACKAGE = Path(__file__).parent.parent


def _source_files(folder: str | Path, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each file's name in the package, and its path. Every run pays for this, and `rglob` takes twice as long."""
    for entry in os.scandir(folder):
        if entry.name.endswith(".py") and not entry.name.startswith("."):
            yield prefix + entry.name, entry.path
        elif entry.name != "__pycache__" and entry.is_dir(follow_symlinks=False):
            yield from _source_files(entry.path, f"{prefix}{entry.name}/")


@cache
def source_digest() -> str:
    """A hash of all of the package's Python source."""
    hasher = hashlib.sha256(__version__.encode())
    for name, path in sorted(_source_files(_PACKAGE)) if _PACKAGE.is_dir() else ():  # a frozen one may have no files
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            hasher.update(name.encode() + b"\0" + file.read() + b"\0")
    return hasher.hexdigest()
