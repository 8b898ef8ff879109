"""Turning one image file into its outputs. The same function runs on local threads and on cluster workers.

A command supplies a `Task`, which labels an image. Reading, resuming, ownership and the files that any label map
can be saved as are all here.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from segkit._support.archive import digest
from segkit._support.files import file_digest
from segkit._support.source import source_digest
from segkit.cli.console import error_line
from segkit.cli.result_files import ResultFiles, Writer
from segkit.errors import SegkitError
from segkit.io.images import check_bit_depth, read_image
from segkit.io.labels import PNG_LABEL_LIMIT, read_labels, write_labels
from segkit.io.naming import MAP_KINDS
from segkit.segmentation.labelled import Labelled

Record = dict[str, Any]
_LABELME_OPENS = (".jpg", ".jpeg", ".png")


@dataclass(frozen=True)
class Reading:
    """The options of `read_image`."""

    upright: bool
    frame: int | None
    bit_depth: int | None
    max_pixels: int

    def __post_init__(self) -> None:
        check_bit_depth(self.bit_depth)


@dataclass(frozen=True)
class Outcome:
    result: Labelled
    count: int  # of the task's units
    writers: Mapping[str, Writer]  # by kind; those of the label map and the polygons need not be given
    details: Record = field(default_factory=dict)  # for the image's record; a "note" is printed too


class Task(ABC):
    """What a command does to each image. It is pickled for cluster workers."""

    # What it counts. A record holds the count as `n_<units>`.
    unit: ClassVar[str] = "segment"
    units: ClassVar[str] = "segments"

    @abstractmethod
    def settings(self) -> Any:
        """All that the result depends on besides the image and its companions, as `digest` takes it."""

    @abstractmethod
    def run(
        self, image: np.ndarray, companions: Mapping[str, np.ndarray], kinds: Collection[str], max_pixels: int
    ) -> Outcome:
        """Label an image, for these kinds of output. `companions` holds the label images that were given, by role."""


@dataclass(frozen=True)
class Job:
    task: Task
    files: ResultFiles
    companions: Mapping[str, Path]
    reading: Reading
    simplify: float
    skip_existing: bool

    def key(self) -> str:
        """A hash of all that the outputs depend on."""
        companions = {role: file_digest(path) for role, path in self.companions.items()}
        task = [type(self.task).__name__, self.task.settings()]
        inputs = [self.files.image_hash, companions, asdict(self.reading)]
        return digest([source_digest(), task, inputs, self.simplify, self._names_of_image()])

    def _names_of_image(self) -> list[str]:
        """Annotation files name their image, so they are out of date once it has moved."""
        return [self.files.image_place(path) for kind, path in self.files.paths.items() if kind in ("coco", "labelme")]


def _labelme_shows_the_same(job: Job, image: np.ndarray) -> bool:
    """Whether labelme, opening the image's file by itself, would show the pixels that were labelled."""
    is_plain_file = job.files.image.suffix.lower() in _LABELME_OPENS and image.dtype == np.uint8
    return is_plain_file and job.reading.upright and job.reading.frame is None and job.reading.bit_depth is None


def _common_writers(job: Job, image: np.ndarray, result: Labelled) -> dict[str, Writer]:
    source, simplify, embed = job.files.image, job.simplify, not _labelme_shows_the_same(job, image)
    return {
        **dict.fromkeys(MAP_KINDS, lambda path, note: write_labels(path, result.labels, note=note)),
        "geojson": lambda path, _: result.save_geojson(path, simplify=simplify),
        "coco": lambda path, _: result.save_coco(path, image=source.name, simplify=simplify),
        "labelme": lambda path, _: result.save_labelme(path, image=source, embed=embed, simplify=simplify),
    }


def _label(job: Job) -> tuple[Outcome, dict[str, Writer]]:
    reading = job.reading
    image = read_image(job.files.image, **asdict(reading))
    companions = {
        role: read_labels(path, upright=reading.upright, max_pixels=reading.max_pixels)
        for role, path in job.companions.items()
    }
    try:
        outcome = job.task.run(image, companions, job.files.paths.keys(), reading.max_pixels)
    except SegkitError as error:
        raise SegkitError(f"{job.files.image}: {error}") from None
    return outcome, {**_common_writers(job, image, outcome.result), **outcome.writers}


def _label_and_write(job: Job) -> Record:
    job.files.check_names()
    key, counted = job.key(), f"n_{job.task.units}"
    if job.skip_existing and (earlier := job.files.finished(key)):
        return {"status": "skipped", counted: earlier.n_segments, "outputs": earlier.paths}
    job.files.check_owners()
    outcome, writers = _label(job)
    labels = outcome.result.labels
    fits_png = labels.min() >= 0 and labels.max() <= PNG_LABEL_LIMIT
    outputs = job.files.write(key, outcome.count, writers, fits_png=fits_png)

    record = {"status": "done", counted: outcome.count, "outputs": outputs, **outcome.details}
    if outputs != job.files.paths:
        limit = "no negative labels" if labels.min() < 0 else f"at most {PNG_LABEL_LIMIT:,} labels"
        record["note"] = f"a PNG holds {limit}, so they went to a {8 * labels.itemsize}-bit .tif"
    return record


def run_job(job: Job) -> Record:
    """What happened, as a record. A bad file is a result, not an exception, so that a batch goes on."""
    try:
        return _label_and_write(job)
    except (SegkitError, OSError) as error:
        return {"status": "failed", "error": error_line(error)}
    except MemoryError:
        return lost_job(job)


def lost_job(job: Job) -> Record:
    return {"status": "failed", "error": f"{job.files.image}: ran out of memory, or its worker died"}
