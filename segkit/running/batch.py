"""Running a task over a batch of images, and saying what came of it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import typer

from segkit import defaults
from segkit._support import checks
from segkit._support.extras import require
from segkit._support.files import PathLike
from segkit._support.jobs import run_jobs
from segkit._support.threads import thread_count
from segkit.cli.console import print_json, say, working
from segkit.errors import SegkitError
from segkit.formats.outputs import MAP_KINDS, POLYGON_KINDS
from segkit.io.label_tiffs import TIFF_SUFFIXES
from segkit.io.reading import Reading
from segkit.running.approach import choose_approach
from segkit.running.image_job import Job, Record, Task, lost_job, run_job
from segkit.running.inputs import Inputs, find_inputs
from segkit.running.planning import plan_outputs
from segkit.tiling.options import Tiling, checked_side

_BATCH_WORKERS = 2  # each spreads over its share of the cores; more would multiply the memory


def run_batch(
    task: Task,
    images: Sequence[str],
    kinds: Sequence[str],
    reading: Reading,
    *,
    output: Path | None,
    labels: Path | None,
    companions: Mapping[str, Path | None],
    models: Sequence[PathLike | None],
    simplify: float,
    skip_existing: bool,
    overwrite: bool,
    json: bool,
    workers: int | None,
    scheduler: str | None,
    pyramid: bool,
    tile: int | None = 0,
) -> None:
    """Do all that follows a command's own checks. Most arguments are the flags of the same names.

    `companions` are label images that go with every image, by role, such as "mask". `models` are the other files
    that the task was made from, which must not be overwritten.
    """
    if checks.number("--simplify", simplify, 0) and not set(kinds) & set(POLYGON_KINDS):
        raise SegkitError(f"--simplify is for polygons, so --save needs one of {', '.join(POLYGON_KINDS)}")
    given = {role: path for role, path in companions.items() if path}
    inputs = _checked_inputs(images, given, labels)
    _check_outputs(kinds, labels, pyramid, tile)
    approaches = [choose_approach(image, task, reading, kinds, labels, tile) for image in inputs.images]
    as_tiff = [pyramid or each.is_tiled or each.is_on_map for each in approaches]

    def place(path: Path) -> Path:
        return path.absolute() if scheduler else path  # workers have their own current folder

    plans = plan_outputs(
        [place(image) for image in inputs.images],
        kinds,
        place(output or Path()),
        labels=labels and place(labels),
        other_inputs=[*given.values(), *models],
        overwrite=overwrite,
        as_tiff=set(map(place, compress(inputs.images, as_tiff))),
    )
    placed = {role: place(path) for role, path in given.items()}
    plans = [replace(files, task=type(task).__name__) for files in plans]
    tiling = Tiling(tile, workers, scheduler, reading.max_pixels or defaults.MAX_TILED_PIXELS)
    jobs = [
        Job(task, files, placed, reading, simplify, skip_existing, pyramid, tiling if approach.is_tiled else None)
        for files, approach in zip(plans, approaches, strict=True)
    ]

    records: list[Any] = [None] * len(jobs)
    with working():
        for index, record in _run(jobs, workers, scheduler):
            records[index] = {"image": inputs.images[index], **record}
            _announce(records[index], task, json)
    _sum_up(records, inputs, json)


def _run(jobs: list[Job], workers: int | None, scheduler: str | None) -> Iterator[tuple[int, Record]]:
    """Whole images are shared among the workers. Then they share the tiles of one large image after another."""
    whole = [index for index, job in enumerate(jobs) if job.tiling is None]
    workers = min(_BATCH_WORKERS, thread_count()) if workers is None else workers
    whole_jobs = [jobs[index] for index in whole]
    for place, record in run_jobs("Images", run_job, whole_jobs, scheduler=scheduler, workers=workers, lost=lost_job):
        yield whole[place], record
    yield from ((index, run_job(job)) for index, job in enumerate(jobs) if job.tiling is not None)


def _check_outputs(kinds: Sequence[str], labels: Path | None, pyramid: bool, tile: int | None) -> None:
    if tile:
        checked_side(tile)
    if "gpkg" in kinds:
        require("pyogrio", "geo", "a GeoPackage")
    if pyramid and (set(MAP_KINDS).isdisjoint(kinds) or (labels and labels.suffix.lower() not in TIFF_SUFFIXES)):
        raise SegkitError("--pyramid needs the labels to be saved, under a name that ends in .tif")


def _checked_inputs(images: Sequence[str], companions: Mapping[str, Path], labels: Path | None) -> Inputs:
    inputs = find_inputs(images, companions)
    if labels and len(inputs.images) > 1:
        raise SegkitError(f"--labels takes one image, but there are {len(inputs.images)}: use -o for a folder")
    for role, path in companions.items():
        if not path.is_file():
            raise SegkitError(f"the {role} {path} is not a file")
    for remark in inputs.remarks():
        say(remark)
    return inputs


def _announce(record: Record, task: Task, json: bool) -> None:
    if record["status"] == "failed":
        say(f"error: {record['error']}")
        return
    count, skipped = record[f"n_{task.units}"], " (already done)" * (record["status"] == "skipped")
    outputs = ", ".join(map(str, record["outputs"].values()))
    line = f"{record['image']}: {count:,} {task.unit if count == 1 else task.units}{skipped} -> {outputs}"
    if kept := record.get("variance_kept"):
        line += f" (three principal components keep {kept:.1%} of the variance)"
    (say if json else print)(line + (f" ({record['note']})" if "note" in record else ""))


def _sum_up(records: list[Record], inputs: Inputs, json: bool) -> None:
    counts = Counter(record["status"] for record in records)
    totals = {status: counts[status] for status in ("done", "skipped", "failed")}
    if json:
        passed_over = [{"file": path, "reason": why} for why, paths in inputs.passed_over.items() for path in paths]
        print_json({"format_version": 1, **totals, "images": records, "passed_over": passed_over})
    if len(records) > 1:
        say(", ".join(f"{count} {status}" for status, count in totals.items()))
    if totals["failed"]:
        raise typer.Exit(1)
