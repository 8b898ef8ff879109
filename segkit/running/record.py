"""The record of how a folder's results were made. It holds no absolute path, so that it can go out with them."""

import json
import os
import platform
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from segkit._support.files import to_json, without_folders, write_text
from segkit._version import __version__
from segkit.errors import SegkitError
from segkit.formats.ownership import holds_something
from segkit.io.pixel_size import PixelSize
from segkit.running.job import BatchSettings, Record
from segkit.running.planning import distinguishing_parts
from segkit.running.wording import is_model, methods_text, models_of

RECORD_NAME = "segkit_record.json"
_FORMAT_VERSION = 1
_LIBRARIES = ("numpy", "numba", "scipy", "pillow", "scikit-image", "onnxruntime", "tifffile")
_LOCK_SECONDS = 20  # a lock that is held longer was left by a killed run


def versions() -> dict[str, str]:
    return {"segkit": __version__, "python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}}


def _plain(value: Any) -> Any:
    """For JSON, and with only the last part of an absolute path."""
    if isinstance(value, PixelSize):
        return value.as_typed()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, str | os.PathLike):
        return without_folders(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    return value if value is None or isinstance(value, bool | int | float) else f"<{type(value).__name__}>"


def python_call(method: str, images: Any, options: Mapping[str, Any]) -> str:
    given = (f"{name}={_plain(value)!r}" for name, value in options.items() if value is not None and value is not False)
    return f"segkit.run_batch({', '.join([repr(method), repr(_plain(images)), *given])})"


def _short_names(paths: Iterable[Path]) -> dict[Path, str]:
    """Each file's path below the folder that all share."""
    absolute = {path: Path(os.path.normpath(path.absolute())) for path in paths}
    folders = distinguishing_parts([path.parent for path in absolute.values()])
    return {path: "/".join([*parts, path.name]) for path, parts in zip(absolute, folders, strict=True)}


def _still_standing(batch: dict[str, Any], rewritten: set[str]) -> dict[str, Any] | None:
    """An earlier batch, without the outputs that have been replaced."""
    inputs = [
        each | {"outputs": [name for name in each["outputs"] if name not in rewritten]} for each in batch["inputs"]
    ]
    inputs = [each for each in inputs if each["outputs"] or each["status"] == "failed"]
    return batch | {"inputs": inputs} if any(each["outputs"] for each in inputs) else None


def training_images_in(folder: Path) -> list[str]:
    """Those with results in this folder that the model had learned from, as far as its record tells."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        batches = json.loads((folder / RECORD_NAME).read_bytes())["batches"]
        inputs = (each for batch in batches for each in batch["inputs"] if "trained_on" in each)
        return [each["file"] for each in inputs if any((folder / name).is_file() for name in each["outputs"])]
    return []


@dataclass(frozen=True)
class BatchRecord:
    """One file serves a folder. It lists the batches whose results are still there, with the latest first."""

    path: Path
    command: str
    settings: BatchSettings
    options: Mapping[str, Any]  # all the arguments of `run_batch`, as they were given

    def check(self) -> None:
        self._earlier()

    def _earlier(self) -> list[dict[str, Any]]:
        try:
            stored = json.loads(self.path.read_bytes()) if holds_something(self.path) else None
            if stored is None or stored["format_version"] <= _FORMAT_VERSION:
                return [batch for batch in stored["batches"] if _still_standing(batch, set())] if stored else []
        except (ValueError, LookupError, TypeError):
            pass
        if self.options["overwrite"]:
            return []
        raise SegkitError(f"{self.path} is no record that this segkit can add to: move it, or give --overwrite")

    def _all_settings(self, models: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        method, names = self.settings.method, {model["role"]: model["name"] for model in models}
        own = {each.name: getattr(method, each.name) for each in fields(method)}
        own |= {name: names.get(name, names.get("network")) for name, value in own.items() if is_model(value)}
        reading = {each.name: getattr(self.settings.reading, each.name) for each in fields(self.settings.reading)}
        of_batch = {
            name: value for name, value in self.options.items() if name not in own and reading.get(name) is None
        }
        return _plain(own | reading | of_batch)

    def _entry(self, records: Sequence[Record]) -> dict[str, Any]:
        method = self.settings.method
        models = models_of(method, self.options)
        settings, names = self._all_settings(models), _short_names(record["image"] for record in records)
        left_out = ("image", "outputs", "error", "note", "method")  # an error may name folders
        inputs = [
            {"file": names[record["image"]]}
            | {name: value for name, value in record.items() if name not in left_out}
            | {"outputs": [path.name for path in record.get("outputs", {}).values()]}
            for record in records
        ]
        done = [record for record in records if record["status"] != "failed"]
        return {
            "versions": versions(),
            "date": datetime.now(UTC).date().isoformat(),
            "command": self.command,
            **methods_text(method, settings, models, done),
            "models": models,
            "settings": settings,
            "inputs": inputs,
        }

    def write(self, records: Sequence[Record]) -> dict[str, Any]:
        """It returns this batch's entry."""
        from filelock import SoftFileLock, Timeout

        entry = self._entry(records)
        rewritten = {name for each in entry["inputs"] for name in each["outputs"]}
        if not rewritten:
            return entry
        self.path.parent.mkdir(parents=True, exist_ok=True)
        lock = SoftFileLock(self.path.with_name(f".{self.path.name}.lock"))  # other batches may end at the same time
        try:
            lock.acquire(_LOCK_SECONDS)
        except Timeout:
            Path(lock.lock_file).unlink(missing_ok=True)
        try:
            standing = filter(None, (_still_standing(batch, rewritten) for batch in self._earlier()))
            contents = json.loads(to_json({"format_version": _FORMAT_VERSION, "batches": [entry, *standing]}))
            write_text(self.path, json.dumps(contents, indent=1, ensure_ascii=False) + "\n")  # to be copied from
        finally:
            lock.release()
        return entry
