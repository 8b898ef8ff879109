"""The hidden files and folders that hold work in progress, and their removal after a process has died."""

import hashlib
import os
import platform
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

# The first release named no machine or process.
_NAME = re.compile(r"\.(?:(?P<machine>[0-9a-f]{8})-(?P<process>\d{1,9})-)?[0-9a-f]{32}\.part")
_ABANDONED_AFTER_SECONDS = 3600
_unfinished: set[Path] = set()


@cache
def _this_machine() -> str:
    """Stands for all that share our process numbers. Containers on one host have their own."""
    namespace = os.path.realpath("/proc/self/ns/pid").rpartition("/")[2]
    return hashlib.sha256(ascii((platform.node(), namespace)).encode()).hexdigest()[:8]


def _remove(scratch: Path) -> None:
    if scratch.is_dir():
        shutil.rmtree(scratch, ignore_errors=True)
        return
    with suppress(OSError):  # Windows cannot delete an open file; a later run will
        scratch.unlink()


def _has_ended(process: int) -> bool:
    if os.name != "posix":  # on Windows, the call below would interrupt the process
        return False
    try:
        os.kill(process, 0)  # signal 0 only asks whether it exists
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def _is_abandoned(path: Path) -> bool:
    name = _NAME.fullmatch(path.name)
    if name is None or path in _unfinished:
        return False
    if name["machine"] == _this_machine() and _has_ended(int(name["process"])):
        return True
    last_change = max(each.stat().st_mtime for each in (path, *path.rglob("*")))
    return time.time() - last_change > _ABANDONED_AFTER_SECONDS


def remove_abandoned(folder: Path) -> None:
    """Remove what killed runs left here, but nothing that a run on any machine may still be writing."""
    with suppress(OSError):
        for path in list(folder.glob(".*.part")):
            with suppress(OSError):  # its writer has just finished
                if _is_abandoned(path):
                    _remove(path)


_remove_abandoned_once = cache(remove_abandoned)  # listing a large folder for every file would be slow


def remove_unfinished() -> None:
    """For a process that is about to end without unwinding."""
    for scratch in list(_unfinished):
        _remove(scratch)


@contextmanager
def scratch_path(folder: Path) -> Iterator[Path]:
    """A free name in `folder`. The file or folder that has it when the block ends is removed."""
    _remove_abandoned_once(folder.absolute())
    scratch = folder / f".{_this_machine()}-{os.getpid()}-{uuid.uuid4().hex}.part"
    try:
        _unfinished.add(scratch)
        yield scratch
    finally:
        _remove(scratch)
        _unfinished.discard(scratch)
