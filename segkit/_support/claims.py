"""How processes agree on who does which of some numbered jobs."""

import os
import sys
from pathlib import Path

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl


class Claims:
    """A claim is a lock on one byte of a file, so it ends with its process, and is not passed on by `fork`."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("a+b", buffering=0)

    def _lock(self, number: int, *, held: bool) -> None:
        if sys.platform == "win32":
            self._file.seek(number)
            msvcrt.locking(self._file.fileno(), msvcrt.LK_NBLCK if held else msvcrt.LK_UNLCK, 1)
        else:
            fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB if held else fcntl.LOCK_UN, 1, number, os.SEEK_SET)

    def take(self, number: int) -> bool:
        """False if another process has it. A file system without locks raises `OSError`."""
        try:
            self._lock(number, held=True)
        except (BlockingIOError, PermissionError):
            return False
        return True

    def release(self, number: int) -> None:
        self._lock(number, held=False)

    def close(self) -> None:
        self._file.close()
