"""Which inputs a file was made from, so that a name of segkit's choice never replaces another input's result.

Tables and models have no room for that, so a hidden file beside each holds hashes of it and of its inputs.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from segkit._support.archive import digest
from segkit._support.files import PathLike, file_digest, relative_path, to_json, write_text
from segkit.errors import SegkitError
from segkit.formats.ownership import check_replaceable, holds_something
from segkit.io.notes import VERSION_KEY

_FORMAT_VERSION = 1


def place_hash(source: PathLike, output: Path) -> str:
    """Relative, so that a project can be moved, and hashed, so that a shared result names no folder."""
    place = relative_path(source, output)
    return digest([place if place.is_absolute() else place.as_posix()])


class Destination(NamedTuple):
    """A file to write, and the files or folders that it is made from."""

    path: Path
    inputs: Sequence[Path]
    frame: int | str | None = None

    @property
    def _note(self) -> Path:
        return self.path.with_name(f".{self.path.name}.segkit")

    def _marks(self) -> list[list[str]]:
        """An input that was edited or moved is still the same: it keeps its place or its content."""
        return [[place_hash(each, self.path), *([file_digest(each)] if each.is_file() else [])] for each in self.inputs]

    def recorded(self) -> dict[str, Any] | None:
        """What `record` said of the file as it now is."""
        try:
            note = json.loads(self._note.read_bytes())
            return note if note["hash"] == file_digest(self.path) else None
        except (OSError, ValueError, LookupError, TypeError):
            return None

    def check(self) -> None:
        """Refuse to replace anything but a result of these inputs, or of some of them."""
        if not holds_something(self.path):
            return
        note, own = self.recorded(), {mark for marks in self._marks() for mark in marks}
        if note is None:
            check_replaceable([self.path], overwrite=False)
            cause = "has been changed, or does not say what it was made from"
        elif any(own.isdisjoint(marks) for marks in note["inputs"]):
            cause = "holds the results of another input"
        elif note["frame"] != (self.frame or 0):
            cause = f"holds the results of frame {note['frame']}"
        else:
            return
        raise SegkitError(f"{self.path} {cause}: choose another output with -o, or give --overwrite")

    def record(self) -> None:
        """Once the file is written."""
        facts = {"hash": file_digest(self.path), "inputs": self._marks(), "frame": self.frame or 0}
        write_text(self._note, to_json({VERSION_KEY: _FORMAT_VERSION, **facts}, None))
