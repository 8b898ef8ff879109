"""One image's output files: whether they may be written, whether they are up to date, and writing them.

Every PNG and TIFF carries a note of its image and its job. Other formats have no room for one, so the note also
holds their hashes. When no picture in the folder can carry the note, a hidden file does.
"""

import operator
from collections.abc import Callable
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from segkit._support.files import as_written, file_digest, published_together, to_json, write_text
from segkit._support.threads import thread_map
from segkit.errors import SegkitError
from segkit.formats.outputs import MAP_KINDS, OUTPUTS, output_name
from segkit.formats.ownership import check_replaceable, holds_something
from segkit.formats.provenance import place_hash
from segkit.io.labels import PNG_LABEL_LIMIT
from segkit.io.notes import NOTE_SUFFIXES, Note, make_note, read_note
from segkit.io.readers.registry import open_file
from segkit.io.reading import choice_in
from segkit.running.frames import Choice

Writer = Callable[[str, Path, Note], None]  # of a kind of output


class Finished(NamedTuple):
    paths: dict[str, Path]
    n_segments: int


def _carries_note(path: Path) -> bool:
    return path.suffix.lower() in NOTE_SUFFIXES


def _hash_entry(kind: str, path: Path) -> tuple[str, str]:
    return f"{kind}_hash", file_digest(as_written(path))[:20]


def _outgrew_png(note: Note) -> bool:
    count = note.get("n_segments", "")
    return "outgrew_png" in note or (count.isdecimal() and int(count) > PNG_LABEL_LIMIT)


@dataclass(frozen=True)
class ResultFiles:
    image: Path
    folder: Path
    stem: str
    paths: dict[str, Path]  # by kind
    named: Path | None = None  # the one that the user named, which is always replaced
    overwrite: bool = False
    task: str = ""  # what makes the files
    choice: Choice = field(default_factory=Choice)
    obstacles: dict[Path, str] = field(default_factory=dict)  # why some of `possible_paths` may not be written
    refusal: str | None = None  # why none may be, if the batch knows that

    @property
    def frame(self) -> int | str | None:
        return choice_in(self.choice.options)

    @property
    def _map_kind(self) -> str:
        """The output that holds the label map. A command has only one."""
        return next((kind for kind in MAP_KINDS if kind in self.paths), MAP_KINDS[0])

    @property
    def labels_tiff(self) -> Path | None:
        """Where the labels go if they outgrow their PNG."""
        labels = self.paths.get(self._map_kind)
        return labels.with_suffix(".tif") if labels and labels.suffix.lower() == ".png" else None

    @property
    def possible_paths(self) -> list[Path]:
        return [*self.paths.values(), *([self.labels_tiff] if self.labels_tiff else [])]

    @cached_property
    def image_hash(self) -> str:
        return open_file(self.image).digest[:20]  # which a stack's frames share

    def check_names(self) -> None:
        """Refuse what is known from the plan alone."""
        for obstacle in (self.refusal, *map(self.obstacles.get, self.paths.values())):
            if obstacle:
                raise SegkitError(obstacle)

    def finished(self, job: str) -> Finished | None:
        """The files, if every one of them is as this job wrote it."""
        paths = dict(self.paths)
        if self.labels_tiff and (note := read_note(self.labels_tiff)).get("job") == job and _outgrew_png(note):
            paths[self._map_kind] = self.labels_tiff
        notes = [
            next((note for note in self._notes_on(kind, path) if note.get("job") == job), {})
            for kind, path in paths.items()
        ]
        return Finished(paths, int(notes[0]["n_segments"])) if all(notes) else None

    def check_owners(self) -> None:
        """Refuse to replace the user's files, or the results of another image."""
        for kind, path in self.paths.items():
            self._check_owner(kind, path)

    def write(self, job: str, n_segments: int, write_one: Writer, *, fits_png: bool, at_once: bool) -> dict[str, Path]:
        """Write each kind or none, and return where the files went. `at_once` writes the pictures side by side."""
        paths = dict(self.paths)
        facts = {"job": job, "n_segments": str(n_segments), "image_hash": self.image_hash, "task": self.task}
        if self.frame is not None:
            facts["frame"] = str(self.frame)
        if self.labels_tiff and not fits_png:
            facts["outgrew_png"] = "yes"
            paths[self._map_kind] = self.labels_tiff
            cause = "too many segments" if n_segments > PNG_LABEL_LIMIT else "labels that are out of range"
            if obstacle := self.obstacles.get(self.labels_tiff):
                raise SegkitError(f"{self.image} has {cause} for a PNG, and {obstacle}")
            self._check_owner(self._map_kind, self.labels_tiff)
        with published_together([self.folder, *(path.parent for path in paths.values())]):
            self._write_each(paths, facts, write_one, at_once)
        self._remove_other_labels(paths)
        return paths

    def _write_each(self, paths: dict[str, Path], facts: Note, write_one: Writer, at_once: bool) -> None:
        """The notes come last, since they hold the other files' hashes."""
        noted = {kind: path for kind, path in paths.items() if _carries_note(path)}
        for kind, path in paths.items():
            if kind not in noted:
                write_one(kind, path, self._note_for(path, facts))
                facts.update([_hash_entry(kind, path)])
        writes = [partial(write_one, kind, path, self._note_for(path, facts)) for kind, path in noted.items()]
        if at_once:  # compressing one PNG takes one core
            thread_map(operator.call, [partial(copy_context().run, write) for write in writes])
        else:
            for write in writes:
                write()
        in_folder = [path for path in paths.values() if path != self.named]
        if in_folder and not any(map(_carries_note, in_folder)):
            write_text(self._hidden_note, to_json(make_note(self._note_for(self._hidden_note, facts)), None))

    @property
    def _hidden_note(self) -> Path:
        return self.folder / f".{self.stem}.segkit"

    def _note_for(self, path: Path, facts: Note) -> Note:
        return {**facts, "image_place": self.image_place(path)}

    def image_place(self, output: Path) -> str:
        return place_hash(self.image, output)

    def _notes_nearby(self) -> list[Note]:
        usual = [self.folder / output_name(self.stem, kind) for kind in OUTPUTS]
        pictures = {*usual, *(path.with_suffix(".tif") for path in usual), *self.possible_paths}
        return [read_note(path) for path in (*filter(_carries_note, pictures), self._hidden_note)]

    def _notes_on(self, kind: str, path: Path) -> list[Note]:
        """The notes that speak of this very file."""
        if not path.is_file():
            return []
        if _carries_note(path):
            return [read_note(path)]
        entry = _hash_entry(kind, path)
        return [note for note in self._notes_nearby() if entry in note.items()]

    def _is_another_images(self, path: Path, notes: list[Note]) -> bool:
        """An image that was edited or moved is still the same image. The first release's notes name none."""
        known = [note for note in notes if "image_hash" in note]
        place = self.image_place(path)
        is_ours = any(note["image_hash"] == self.image_hash or note.get("image_place") == place for note in known)
        return bool(known) and not is_ours

    def _check_owner(self, kind: str, path: Path) -> None:
        if self.overwrite or path == self.named or not holds_something(path):
            return
        notes = self._notes_on(kind, path)
        if not any(notes):
            check_replaceable([path], overwrite=False)
        if kind == "classes" and any(note.get("task", self.task) != self.task for note in notes):
            raise SegkitError(f"{path} was made by another command: choose another output, or give --overwrite")
        if other := next(
            (note["frame"] for note in notes if note.get("frame", str(self.frame)) != str(self.frame)), None
        ):
            raise SegkitError(
                f"{path} holds the results of frame {other}: choose another output, or give --frame all or --overwrite"
            )
        if self._is_another_images(path, notes or self._notes_nearby()):
            raise SegkitError(
                f"{path} holds the results of another image than {self.image}: "
                "choose another output, or give --overwrite"
            )

    def _remove_other_labels(self, written: dict[str, Path]) -> None:
        """Labels that moved between PNG and TIFF must not leave an earlier run's file in the other format."""
        if self.labels_tiff is None:
            return
        went_to_tiff = written[self._map_kind] == self.labels_tiff
        other = self.paths[self._map_kind] if went_to_tiff else self.labels_tiff
        note = read_note(other)
        # Any other TIFF is there because the user once asked for it by name.
        is_superseded = "job" in note and (went_to_tiff or (_outgrew_png(note) and self.named is None))
        is_ours = self.overwrite or not self._is_another_images(other, [note])
        if is_superseded and is_ours and other not in self.obstacles:
            other.unlink(missing_ok=True)
