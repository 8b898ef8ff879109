"""What the button last wrote for a folder, and whether that is still up to date."""

import csv
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from segkit._support.archive import digest
from segkit._support.files import write_json
from segkit.io.notes import VERSION_KEY
from segkit.labelling.folder import Folder
from segkit.labelling.replaced import hidden_file
from segkit.running.job import Record

_FORMAT_VERSION = 1


class Done(NamedTuple):
    """One image."""

    mark: str  # a hash of all that its result depends on
    files: dict[str, str]  # their names in the output, by kind
    error: str | None


class Run(NamedTuple):
    commands: list[list[str]]
    tables: list[str]
    images: dict[str, Done]  # by name. A run that was stopped lacks some.


@lru_cache(2)
def _read_run(path: Path, _modified: int) -> Run:
    contents = json.loads(path.read_bytes())
    images = {name: Done(**done) for name, done in contents["images"].items()}
    return Run(contents["commands"], contents["tables"], images)


def _write_run(path: Path, run: Run) -> None:
    images = {name: done._asdict() for name, done in run.images.items()}
    write_json(path, {VERSION_KEY: _FORMAT_VERSION, **run._asdict(), "images": images})


class Results:
    """A hidden file in the output describes them, so that they outlive the server."""

    def __init__(self, folder: Folder, given_output: Path | None) -> None:
        self._folder, self._given_output = folder, given_output

    @property
    def output(self) -> Path:
        return self._given_output or self._folder.path / ("counted" if self._folder.settings.count else "classified")

    def hidden_file(self, kind: str) -> Path:
        return hidden_file(f"{kind}-of-{self._folder.layer}", self.output, self._folder.path)

    @property
    def last(self) -> Run | None:
        path = self.hidden_file("results")
        with suppress(OSError, ValueError, KeyError, TypeError):  # then there are none to show
            return _read_run(path, path.stat().st_mtime_ns)
        return None

    def _marks(self, model_key: list[Any]) -> dict[str, str]:
        folder, revisions = self._folder, self._folder.revisions(self._folder.page_layers)
        settings = asdict(replace(folder.settings, former_names={}))
        shared = digest([model_key, settings, folder.reading.changes()])
        return {name: f"{shared} {time} {revisions.get(name, '')}" for name, time in folder.modified.items()}

    def outdated(self, model_key: list[Any]) -> list[str]:
        """The images that are new, changed or gone since the last run, or that it did not reach."""
        marks, done = self._marks(model_key), self.last.images if self.last else {}
        return [name for name in {**marks, **done} if name not in done or done[name].mark != marks.get(name)]

    @contextmanager
    def recording(
        self, model_key: list[Any], commands: list[list[str]], tables: list[str], records: list[Record]
    ) -> Iterator[None]:
        """The block adds to the `records`, however far it gets."""
        path, marks, run = self.hidden_file("results"), self._marks(model_key), Run(commands, tables, {})
        names = {image: name for name, image in self._folder.images.items()}
        _write_run(path, run)
        try:
            yield
        finally:
            for record in records:
                if name := names.get(record["image"]):
                    files = {kind: file.name for kind, file in record.get("outputs", {}).items()}
                    run.images[name] = Done(marks[name], files, record.get("error"))
            _write_run(path, run)

    def file(self, image: str, kind: str) -> Path:
        if self.last is None or kind not in getattr(self.last.images.get(image), "files", ()):
            raise FileNotFoundError(f"there is no result for {image}")
        return self.output / Path(self.last.images[image].files[kind]).name

    def finished(self) -> list[str]:
        """The images that have results."""
        done = self.last.images if self.last else {}
        return [name for name in self._folder.images if name in done and not done[name].error]

    def rows(self, image: str, kind: str) -> Iterator[dict[str, str]]:
        with self.file(image, kind).open(encoding="utf-8", newline="") as file:
            yield from csv.DictReader(file)
