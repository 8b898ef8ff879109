"""Classifying the whole folder with the model that the page shows, and the commands that do the same."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from segkit.explorer import commands
from segkit.formats.names import SharedNames
from segkit.formats.outputs import output_name
from segkit.formats.ownership import check_replaceable
from segkit.labelling.folder import Folder
from segkit.labelling.replaced import keeping_others
from segkit.methods.classes.classifier import Classifier
from segkit.running.batch import run_batch
from segkit.running.job import Record
from segkit.running.planning import output_stems

_KINDS = ("classes", "overlay", "table", "object-table")
_MODEL, _CLASS_TABLE, _OBJECT_TABLE = "classes.npz", "classes.csv", "objects.csv"


def _possible_results(folder: Folder, output: Path) -> list[Path]:
    """A picture may be a TIFF instead."""
    paths = [output / output_name(stem, kind) for stem in output_stems(list(folder.images.values())) for kind in _KINDS]
    return [*paths, *(path.with_suffix(".tif") for path in paths if path.suffix == ".png")]


@dataclass
class Batch:
    """One press of the button."""

    split: bool
    background: str | None  # the name of the class that has no objects
    total: int
    done: int = 0
    is_running: bool = True
    is_cancelled: bool = False
    has_failed: bool = False
    outcome: str = "Starting…"
    commands: list[list[str]] = field(default_factory=list)

    def for_page(self) -> dict[str, Any]:
        progress = {"done": self.done, "total": self.total, "isRunning": self.is_running, "hasFailed": self.has_failed}
        return progress | {"outcome": self.outcome, "commands": self.commands}

    def end(self, outcome: str, *, has_failed: bool = False) -> None:
        self.outcome, self.has_failed, self.is_running = outcome, has_failed, False

    def run(self, folder: Folder, model: Classifier, output: Path, training: dict[str, Any]) -> None:
        """`training` has the options that the model was trained with, as they were typed."""
        model_file, class_table, object_table = (output / name for name in (_MODEL, _CLASS_TABLE, _OBJECT_TABLE))
        check_replaceable([model_file, class_table, object_table], overwrite=False)
        self.done = 0
        options: dict[str, Any] = {"summary": object_table, "class_summary": class_table, "split": self.split or None}
        options["background"] = SharedNames(model.names).value_of(self.background or "")
        reading = folder.reading.changes()
        results = [model_file, class_table, object_table, *_possible_results(folder, output)]
        with keeping_others(results, output, folder.path) as copies:
            model.save(model_file)
            records = run_batch(
                "classify", folder.path, output, model=model, save=_KINDS, skip_existing=True, on_image=self._count,
                **options, **reading,
            ).images  # fmt: skip
        kept = f" Files that this button had not written are kept in {copies[0].parent}." if copies else ""
        if errors := [record["error"] for record in records if record["status"] == "failed"]:
            self.end(f"{len(errors):,} images failed, and are marked in the tables: {errors[0]}{kept}", has_failed=True)
            return

        path, read = commands.argument(folder.path), commands.as_typed(reading)
        train = {"ground_truth": path, "ignore": next(iter(model.info["ignore"]), None), "quick": True, **training}
        classify = {"model": model_file, "save": ",".join(_KINDS), **options, "device": training.get("device")}
        self.commands = [
            ["segkit", "train-classes", path, *commands.flags(train | read), "-o", commands.argument(model_file)],
            ["segkit", "classify", path, *commands.flags(classify | read), "-o", commands.argument(output)],
        ]
        self.end(
            f"{output} now holds each image's mask and overlay, the model {_MODEL}, "
            f"and the tables {_CLASS_TABLE} and {_OBJECT_TABLE}.{kept}"
        )

    def _count(self, _: Record) -> None:
        self.done += 1
        self.outcome = f"{self.done:,} of {self.total:,} images…"
