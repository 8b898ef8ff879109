"""Running the model that the page shows on the whole folder, and the commands that do the same."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from segkit._support.files import without_folders
from segkit._support.progress import monitor
from segkit.explorer import commands
from segkit.formats.names import SharedNames
from segkit.formats.outputs import OBJECT_OUTPUTS, output_name
from segkit.formats.ownership import check_replaceable
from segkit.labelling.folder import Folder
from segkit.labelling.improver import Improver
from segkit.labelling.replaced import keeping_others
from segkit.labelling.results import Results
from segkit.methods.classes.classifier import Classifier
from segkit.running.batch import run_batch
from segkit.running.gathering import COUNTS_NAME
from segkit.running.job import Record
from segkit.running.planning import output_stems
from segkit.running.record import RECORD_NAME

_MANY_TILES = 20  # a stage with so many steps is a slide's, and worth showing


class Recipe(NamedTuple):
    command: str
    options: dict[str, Any]
    kinds: tuple[str, ...]  # of file, for each image
    summaries: dict[str, str]  # their names, by the option that asks for each
    model: Classifier | None = None  # if the page trained it
    training: dict[str, Any] | None = None  # the flags of `train-classes`, if that would give the same model now


def classifying(folder: Folder, model: Classifier, training: dict[str, Any]) -> Recipe:
    background = SharedNames(model.names).value_of(folder.background or "")
    options = {"split": folder.settings.split or None, "background": background, "device": training.get("device")}
    summaries = {"class_summary": "classes.csv", "summary": "objects.csv"}
    return Recipe("classify", options, ("classes", "overlay", "table", "objects"), summaries, model, training)


def counting(improver: Improver, training: dict[str, Any]) -> Recipe:
    recipe = Recipe("count", improver.chosen_options(), ("objects",), {"summary": "objects.csv"})
    if (model := improver.model) is None:
        return recipe
    flags = {"objects": True, **training} if improver.is_up_to_date else None
    return recipe._replace(options={}, model=model, training=flags)


def _possible_results(folder: Folder, output: Path, kinds: tuple[str, ...]) -> list[Path]:
    """A picture may be a TIFF instead."""
    stems, kinds = output_stems(list(folder.images.values())), (*kinds, *OBJECT_OUTPUTS)
    paths = [output / output_name(stem, kind) for stem in stems for kind in kinds]
    return [*paths, *(path.with_suffix(".tif") for path in paths if path.suffix == ".png")]


def _commands(folder: Folder, recipe: Recipe, options: dict[str, Any], output: Path) -> list[list[str]]:
    path, reading = commands.argument(folder.path), commands.as_typed(folder.reading.changes())
    run = ["segkit", recipe.command, path, *commands.flags(options | reading), "-o", commands.argument(output)]
    if recipe.training is None:
        return [run]
    flags = commands.flags({"corrections": True, "quick": True} | recipe.training | reading)
    return [["segkit", "train-classes", path, *flags, "-o", commands.argument(options["model"])], run]


@dataclass
class Batch:
    """One press of the button."""

    total: int
    done: int = 0
    is_running: bool = True
    is_cancelled: bool = False
    has_failed: bool = False
    outcome: str = "Starting…"

    def for_page(self) -> dict[str, Any]:
        progress = {"done": self.done, "total": self.total, "isRunning": self.is_running, "hasFailed": self.has_failed}
        return progress | {"outcome": self.outcome}

    def end(self, outcome: str, *, has_failed: bool = False) -> None:
        self.outcome, self.has_failed, self.is_running = outcome, has_failed, False

    def _follow(self, stage: str, done: int, total: int) -> None:
        if total >= _MANY_TILES and stage != "Images":
            self.outcome = f"{self.done:,} of {self.total:,} images. {stage}: {done:,} of {total:,}…"

    def run(self, folder: Folder, recipe: Recipe, results: Results, model_key: list[Any]) -> None:
        output, min_size = results.output, folder.settings.min_size
        files = {option: output / name for option, name in recipe.summaries.items()}
        files |= {"model": output / f"{folder.layer}.npz"} if recipe.model else {}
        check_replaceable(files.values(), overwrite=False)
        options: dict[str, Any] = recipe.options | files
        options |= {"corrections": True, "save": ",".join(recipe.kinds)}
        options |= {"min_size": min_size} if min_size > 1 else {}
        lines, records = _commands(folder, recipe, options, output), list[Record]()
        options |= folder.reading.changes() | {"command": shlex.join(map(without_folders, lines[-1]))}

        def count(record: Record) -> None:
            records.append(record)
            self.done, self.outcome = len(records), f"{len(records):,} of {self.total:,} images…"

        replaced = [*files.values(), output / COUNTS_NAME, *_possible_results(folder, output, recipe.kinds)]
        with (
            keeping_others(replaced, output, folder.path) as copies,
            results.recording(model_key, lines, [COUNTS_NAME, *recipe.summaries.values(), RECORD_NAME], records),
            monitor(self._follow),
        ):
            if recipe.model:
                recipe.model.save(files["model"])
            batch = run_batch(recipe.command, folder.path, output, skip_existing=True, on_image=count, **options)
            # Some that the page lists are further files of one image.
            records += [{"image": path, "error": why} for why, paths in batch.passed_over.items() for path in paths]
        outcome = f"{output} now holds the results."
        if errors := [record["error"] for record in batch.images if record["status"] == "failed"]:
            outcome += f" The tables mark {len(errors):,} that failed: {errors[0]}"
        if copies:
            outcome += f" Files that this button had not written are kept in {copies[0].parent}."
        self.end(outcome, has_failed=bool(errors))
