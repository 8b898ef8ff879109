"""The folder that holds a tiled run's work, and the stages that fill it. A run that was stopped goes on from there."""

import errno
import glob
import json
import shutil
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from segkit._support.files import atomic_file
from segkit._support.jobs import run_jobs
from segkit.errors import ImageError, MetricError, SegkitError
from segkit.io.watching import WatchedFiles
from segkit.tiling.grid import Tile

Record = Mapping[str, Any]  # named arrays


def packed(values: np.ndarray) -> np.ndarray:
    """For a record. Labels shrink to a few hundredths, far faster than zip would make them."""
    import imagecodecs

    return np.frombuffer(imagecodecs.zstd_encode(np.ascontiguousarray(values).data, 1), np.uint8)


def unpacked(code: np.ndarray, dtype: type, width: int) -> np.ndarray:
    import imagecodecs

    return np.frombuffer(imagecodecs.zstd_decode(code), dtype).reshape(-1, width)


@dataclass(frozen=True)
class Workspace:
    """Each stage leaves a *record* for each tile. Workers write them, so a cluster needs a shared disk."""

    folder: Path
    workers: int | None
    scheduler: str | None
    inputs: WatchedFiles = field(default_factory=WatchedFiles)

    def _path(self, stage: str, tile: Tile) -> Path:
        return self.folder / f"{stage}-{tile.number}.zip"

    def save(self, stage: str, tile: Tile, record: Record) -> None:
        """Not as `.npz`, whose headers go through a parser that Python 3.11 cannot run on several threads."""
        with atomic_file(self._path(stage, tile)) as file, zipfile.ZipFile(file, "w") as archive:
            for name, value in record.items():
                array, member = np.asarray(value), zipfile.ZipInfo(name)
                member.comment = json.dumps([array.dtype.str, array.shape]).encode()
                archive.writestr(member, array.tobytes())

    def load(self, stage: str, tile: Tile, *names: str) -> list[np.ndarray]:
        arrays = []
        with zipfile.ZipFile(self._path(stage, tile)) as archive:
            for name in names:
                dtype, shape = json.loads(archive.getinfo(name).comment)
                arrays.append(np.frombuffer(archive.read(name), dtype).reshape(shape).copy())
        return arrays

    def _is_done(self, stage: str, tile: Tile) -> bool:
        try:  # a power cut can leave a damaged file even under its final name
            with zipfile.ZipFile(self._path(stage, tile)) as archive:
                return archive.testzip() is None
        except (OSError, zipfile.BadZipFile, EOFError):
            return False

    def _do(self, stage: str, work: Callable[[Tile], Record], tile: Tile) -> None:
        record = work(tile)
        self.inputs.check()
        self.save(stage, tile, record)

    def run(self, stage: str, title: str, work: Callable[[Tile], Record], tiles: Sequence[Tile]) -> None:
        """Make the stage's records that are still missing."""
        waiting = [tile for tile in tiles if not self._is_done(stage, tile)]
        if len(waiting) < len(tiles):
            title += f" (resumed after {len(tiles) - len(waiting):,})"
        for _ in run_jobs(
            title, partial(self._do, stage, work), waiting, scheduler=self.scheduler, workers=self.workers
        ):
            pass


def check_disk_space(folder: Path, needed: float) -> None:
    existing = next(each for each in (folder, *folder.parents) if each.exists())
    free = shutil.disk_usage(existing).free
    if existing == folder:  # an earlier run has done part of the work
        needed -= sum(path.stat().st_size for path in folder.glob("*.zip"))
    if free < needed:
        sizes = f"about {needed / 1e6:,.0f} MB are needed in {folder.parent}, but {free / 1e6:,.0f} MB are free"
        raise OSError(errno.ENOSPC, f"not enough disk space: {sizes}")


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The system frees the lock when its process ends, however it ends."""
    from filelock import FileLock, Timeout

    try:
        held = FileLock(folder / "lock").acquire(timeout=0)
    except Timeout:
        raise SegkitError(f"another run is doing this very work, in {folder}: wait for it, or stop it") from None
    with held:
        yield


@contextmanager
def work_folder(beside: Path, key: str, needed_bytes: float) -> Iterator[Path]:
    """A hidden folder beside an output. `key` is a hash of all that the work depends on.

    It is removed at the end, unless the run was cut short by something that may be gone next time.
    """
    beside = beside.absolute()
    folder = beside.with_name(f".{beside.name}.{key}.tiles")
    for outdated in set(beside.parent.glob(f".{glob.escape(beside.name)}.{'?' * len(key)}.tiles")) - {folder}:
        with suppress(SegkitError, OSError), _locked(outdated):  # a run that is still going keeps its own
            shutil.rmtree(outdated)
    check_disk_space(folder, needed_bytes)
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder):
        is_worth_keeping = False
        try:
            yield folder
        except BaseException as error:
            is_worth_keeping = not isinstance(error, ImageError | MetricError) and any(folder.glob("*.zip"))
            raise
        finally:
            if not is_worth_keeping:
                shutil.rmtree(folder, ignore_errors=True)
