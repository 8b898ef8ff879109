"""Keeping the files that labelling replaces but did not write, since the page cannot ask for --overwrite."""

import filecmp
import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from segkit._support.archive import digest
from segkit._support.files import atomic_path, file_digest, relative_path, write_json
from segkit.formats.ownership import written_by_segkit
from segkit.io.notes import VERSION_KEY

FOLDER_NAME = ".segkit-replaced"  # hidden, so that no command takes the copies for images or masks
_FORMAT_VERSION = 1


def keep_copy(path: Path) -> Path:
    """Under a name that no copy of other contents has."""
    names = (path.name if number == 1 else f"{path.stem}-{number}{path.suffix}" for number in count(1))
    places = (path.parent / FOLDER_NAME / name for name in names)
    copy = next(each for each in places if not each.exists() or filecmp.cmp(each, path, shallow=False))
    with atomic_path(copy) as scratch:
        shutil.copyfile(path, scratch)
    return copy


def _digests(paths: Iterable[Path]) -> dict[Path, str]:
    return {path: file_digest(path) for path in paths if written_by_segkit(path)}


def hidden_file(kind: str, output: Path, folder: Path) -> Path:
    """Several folders may share one output."""
    return output / f".segkit-{kind}-{digest([relative_path(folder, output / 'record').as_posix()])}"


@contextmanager
def keeping_others(paths: list[Path], output: Path, folder: Path) -> Iterator[list[Path]]:
    """Keep a copy of each of `paths` that the block replaces, unless it is as such a block for `folder` left it.

    A hidden file in `output` lists the hashes of those. The list that is yielded has the copies once the block ends.
    """
    record = hidden_file("label", output, folder)
    own: set[str] = set()
    with suppress(OSError, ValueError, KeyError):
        own = set(json.loads(record.read_bytes())["hashes"])
    before = _digests(paths)
    copies = {path: keep_copy(path) for path in before if before[path] not in own}
    kept: list[Path] = []
    try:
        yield kept
    finally:
        after = _digests(paths)
        for path, copy in copies.items():
            if after.get(path) == before[path]:
                copy.unlink()
            else:
                kept.append(copy)
        with suppress(OSError):
            (output / FOLDER_NAME).rmdir()  # if it is empty
        hashes = [each for path, each in after.items() if each in own or each != before.get(path)]
        write_json(record, {VERSION_KEY: _FORMAT_VERSION, "hashes": hashes})
