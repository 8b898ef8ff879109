"""Writing files whole or not at all."""

import csv
import hashlib
import json
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from segkit._support.scratch import scratch_path
from segkit.errors import SegkitError

PathLike = str | os.PathLike[str]
_ZARR_DESCRIPTIONS = ("zarr.json", ".zattrs", ".zgroup", ".zarray")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class StandsForFile(os.PathLike[str]):
    """Something that knows more of a file than its `path`, and serves wherever that would."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__


class _HeldBack(NamedTuple):
    folders: set[Path]
    scratches: dict[Path, Path]  # by the file that each is to replace
    cleanup: ExitStack


_held_back: ContextVar[_HeldBack | None] = ContextVar("held_back", default=None)


@contextmanager
def published_together(folders: Iterable[Path]) -> Iterator[None]:
    """The files that the block writes in these folders appear all at its end, or not at all."""
    with ExitStack() as cleanup:
        held = _HeldBack({folder.absolute() for folder in folders}, {}, cleanup)
        cleanup.callback(_held_back.reset, _held_back.set(held))
        yield
        try:
            _publish(held.scratches)
        except KeyboardInterrupt:
            _publish(held.scratches)
            raise


def _publish(scratches: dict[Path, Path]) -> None:
    for target, scratch in scratches.items():
        if scratch.exists():
            scratch.replace(target)


def as_written(path: Path) -> Path:
    """Where a file's new contents are, while it waits to be published."""
    held = _held_back.get()
    return held.scratches.get(path.absolute(), path) if held else path


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block ends without an error."""
    target, held = Path(path), _held_back.get()
    if target.is_dir():
        raise SegkitError(f"cannot write {target}: it is a folder")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if held and target.absolute().parent in held.folders:
            scratch = held.cleanup.enter_context(scratch_path(target.parent))
            yield scratch
            held.scratches[target.absolute()] = scratch
            return
        with scratch_path(target.parent) as scratch:
            yield scratch
            scratch.replace(target)
    except OSError as error:
        if error.errno is None:
            raise
        cause = "a file stands where its folder should be" if isinstance(error, FileExistsError) else error.strerror
        raise OSError(error.errno, f"cannot write {target}: {cause}") from error


@contextmanager
def atomic_file(path: PathLike) -> Iterator[BinaryIO]:
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        yield file


def file_identity(path: PathLike) -> tuple[int, int] | str | None:
    """The same for every link to a file and every spelling of its path, or None if there is no such file."""
    try:
        status = Path(path).stat()
    except OSError:
        return None
    if status.st_ino == 0:  # network drives on Windows number no files
        return os.path.normcase(os.path.realpath(path))
    return status.st_dev, status.st_ino


def zarr_description(path: PathLike) -> Path | None:
    """A Zarr store is a folder that counts as one file. This is the file that describes it, if it is one."""
    return next((file for name in _ZARR_DESCRIPTIONS if (file := Path(path, name)).is_file()), None)


def is_file_or_store(path: Path) -> bool:
    return path.is_file() or zarr_description(path) is not None


def file_start(path: PathLike, size: int) -> bytes:
    with (zarr_description(path) or Path(path)).open("rb") as file:
        return file.read(size)


def file_digest(path: PathLike) -> str:
    """A store can be vast, so it goes by its files' names, sizes and times."""
    if zarr_description(path):
        files = ((each.relative_to(path).as_posix(), each.stat()) for each in Path(path).rglob("*") if each.is_file())
        listing = sorted((name, status.st_size, status.st_mtime_ns) for name, status in files)
        return hashlib.sha256(json.dumps(listing).encode()).hexdigest()
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def relative_path(target: PathLike, referrer: PathLike) -> Path:
    """The way to `target` from the folder of the file `referrer`. It is absolute if they are on different drives."""
    absolute = Path(os.path.realpath(Path(target).parent), Path(target).name)
    try:
        return Path(os.path.relpath(absolute, os.path.realpath(Path(referrer).parent)))
    except ValueError:
        return absolute


def without_folders(path: PathLike) -> str:
    """For what goes to others: an absolute path keeps only its last part."""
    return Path(path).name if Path(path).is_absolute() else os.fspath(path)


def protect_inputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None]) -> None:
    """Refuse outputs that are inputs, by whatever link or spelling."""
    taken = {file_identity(path) for path in inputs if path is not None} - {None}
    for output in outputs:
        if output is not None and file_identity(output) in taken:
            raise SegkitError(f"{output} is an input, and would be overwritten: choose another output")


def write_text(path: PathLike, text: str) -> None:
    with atomic_file(path) as file:
        file.write(text.encode("utf-8", "backslashreplace"))


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def to_json(value: Any, indent: int | None = 1) -> str:
    """Strict JSON: arrays become lists, and NaN and infinities null."""
    return json.dumps(_plain(value), indent=indent)


def write_json(path: PathLike, value: Any) -> None:
    write_text(path, to_json(value) + "\n")


def _cell(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return "'" + value
    return "" if isinstance(value, float) and math.isnan(value) else value


def write_csv(path: PathLike, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with (
        atomic_path(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(map(_cell, row) for row in rows)


def write_records(path: PathLike, records: Sequence[dict[str, Any]], format_version: int) -> None:
    """One CSV row per record, ending with the table's format version."""
    header = list(dict.fromkeys(key for record in records for key in record))
    rows = ([*(record.get(key) for key in header), format_version] for record in records)
    write_csv(path, [*header, "format_version"], rows)
