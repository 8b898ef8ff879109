"""Versioned `.npz` files: named arrays and a JSON note, read without pickle and within a size limit."""

import hashlib
import io
import json
import math
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from segkit._support.failures import why_unreadable
from segkit._support.files import PathLike, atomic_file, to_json
from segkit.errors import SegkitError

_MOST_NAME_BYTES = 1024


def digest(parts: Iterable[Any]) -> str:
    """A short hash of arrays and JSON values."""
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hasher.update(f"{part.dtype}{part.shape}".encode() + part.tobytes())
        else:
            hasher.update(to_json(part).encode())
    return hasher.hexdigest()[:20]


def format_name(path: PathLike) -> str | None:
    """Of the `ArchiveFormat` that wrote this file, if one did. Its `read` explains any damage."""
    with suppress(Exception), zipfile.ZipFile(path) as archive, archive.open("format.npy") as member:
        return str(npy.read_array(io.BytesIO(member.read(_MOST_NAME_BYTES))))
    return None


@dataclass(frozen=True)
class ArchiveFormat:
    name: str
    version: int
    error: type[SegkitError]
    max_bytes: int = 256 * 2**20
    least_item_size: int = 8  # a model's numbers become float64, however they were stored
    migrate: Callable[[dict[str, np.ndarray], int], dict[str, np.ndarray]] | None = None  # arrays of any version

    def write(self, path: PathLike, arrays: dict[str, Any], info: dict[str, Any]) -> None:
        header: dict[str, Any] = {
            "format": self.name,
            "format_version": self.version,
            "info": to_json(info, None),
        }
        self._check_size(path, sum(np.asarray(array).nbytes for array in arrays.values()))
        with atomic_file(path) as file:
            np.savez_compressed(file, **header, **arrays)

    def read(self, path: PathLike) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        arrays = self._read_arrays(path)
        name, version = arrays.pop("format", None), arrays.pop("format_version", None)
        if str(name) != self.name:
            found = f"a {name} file" if str(name).startswith("segkit-") else "a foreign .npz file"
            raise self.error(f"{path} is {found}, not a {self.name} file")
        if version is None or version.shape != () or version.dtype.kind not in "iu" or version < 1:
            raise self.error(f"{path} is damaged: it has no valid format version")
        if version > self.version:
            raise self.error(
                f"{path} has format version {version}, newer than this segkit reads ({self.version}): upgrade segkit"
            )
        try:
            info = json.loads(str(arrays.pop("info", "{}")))
        except (ValueError, RecursionError):
            info = None
        if not isinstance(info, dict):
            raise self.error(f"{path} is damaged: its info is not a JSON object")
        return self.migrate(arrays, int(version)) if self.migrate else arrays, info

    @contextmanager
    def explaining_damage(self, path: PathLike) -> Iterator[None]:
        """For the block that builds an object from a file's arrays: any that is missing or refused is damage."""
        try:
            yield
        except KeyError as error:
            raise self.error(f"{path} is damaged: it lacks {error.args[0]}") from None
        except SegkitError as error:
            raise self.error(f"{path} is damaged: {error}") from None

    def _check_size(self, path: PathLike, size: int) -> None:
        if size > self.max_bytes:
            raise self.error(
                f"{path} is too large: it has {size >> 20:,} MB of arrays, and the limit is {self.max_bytes >> 20:,} MB"
            )

    def _read_arrays(self, path: PathLike) -> dict[str, np.ndarray]:
        with Path(path).open("rb") as file:
            if file.read(2) != b"PK":
                raise self.error(f"{path} is not a {self.name} file: it is not an .npz archive")
            try:
                with zipfile.ZipFile(file) as archive:
                    names = [name for name in archive.namelist() if name.endswith(".npy")]
                    self._check_size(path, sum(self._claimed_bytes(path, archive, name) for name in names))
                    return {name[:-4]: npy.read_array(archive.open(name)) for name in names}
            except SegkitError:
                raise
            except Exception as error:  # ValueError is how NumPy's reader refuses data
                raise self.error(why_unreadable(path, error, "damaged or truncated", (ValueError,))) from error

    def _claimed_bytes(self, path: PathLike, archive: zipfile.ZipFile, name: str) -> int:
        with archive.open(name) as member:
            old = npy.read_magic(member) == (1, 0)
            shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(member)
        if dtype.hasobject:
            raise self.error(f"{path} is not a {self.name} file: it holds pickled objects")
        return abs(math.prod(shape)) * max(dtype.itemsize, self.least_item_size)
