"""Turning one image file into its outputs. The same function runs on local threads and on cluster workers.

A command supplies a `Task`, which labels an image. Reading, resuming, ownership and the files that any label map
can be saved as are all here.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from segkit._support.archive import digest
from segkit._support.files import file_digest
from segkit._support.source import source_digest
from segkit.cli.console import error_line
from segkit.errors import SegkitError
from segkit.formats.outputs import MAP_KINDS, TILED_KINDS
from segkit.io.label_tiffs import TIFF_SUFFIXES
from segkit.io.labels import PNG_LABEL_LIMIT
from segkit.io.rasters.gdal_files import related_files
from segkit.io.rasters.raster import Raster
from segkit.io.reading import Reading
from segkit.io.windows import Window
from segkit.results.label_map import Labelled
from segkit.running.result_files import ResultFiles, Writer
from segkit.tiling.options import Tiling

if TYPE_CHECKING:
    from segkit.methods.method import Method
    from segkit.tiling.label_maps import TiledResult

Record = dict[str, Any]
_LABELME_OPENS = (".jpg", ".jpeg", ".png")


@dataclass(frozen=True)
class Outcome:
    result: "Labelled | TiledResult"
    count: int  # of the task's units
    writers: Mapping[str, Writer]  # by kind; those of the label map and the polygons need not be given
    details: Record = field(default_factory=dict)  # for the image's record; a "note" is printed too
    map_note: Mapping[str, str] = field(default_factory=dict)  # what the label map's note holds besides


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
        self, image: Raster, companions: Mapping[str, np.ndarray], kinds: Collection[str], max_pixels: int
    ) -> Outcome:
        """Label an image, for these kinds of output. `companions` holds the label images that were given, by role."""

    def tiled_method(self) -> "Method":
        raise NotImplementedError

    def tiled_outcome(self, result: "TiledResult") -> Outcome:
        raise NotImplementedError


@dataclass(frozen=True)
class Job:
    task: Task
    files: ResultFiles
    companions: Mapping[str, Path]
    reading: Reading
    simplify: float
    skip_existing: bool
    pyramid: bool = False
    tiling: Tiling | None = None

    def key(self) -> str:
        """A hash of all that the outputs depend on."""
        companions = {role: file_digest(path) for role, path in self.companions.items()}
        task = [type(self.task).__name__, self.task.settings()]
        related = [
            file_digest(each) for path in (self.files.image, *self.companions.values()) for each in related_files(path)
        ]
        inputs = [self.files.image_hash, companions, related, asdict(self.reading)]
        outputs = [self.simplify, self.pyramid, self.tiling and [self.tiling.tile], self._names_of_image()]
        return digest([source_digest(), task, inputs, outputs])

    def _names_of_image(self) -> list[str]:
        """Annotation files name their image, so they are out of date once it has moved."""
        return [self.files.image_place(path) for kind, path in self.files.paths.items() if kind in ("coco", "labelme")]


def _labelme_shows_the_same(job: Job, image: Raster) -> bool:
    """Whether labelme, opening the image's file by itself, would show the pixels that were labelled."""
    is_plain_file = job.files.image.suffix.lower() in _LABELME_OPENS and image.reader.header.values.itemsize == 1
    return is_plain_file and job.reading.is_plain


def _common_writers(job: Job, image: Raster, outcome: Outcome) -> dict[str, Writer]:
    source, simplify, result = job.files.image, job.simplify, outcome.result

    def write_map(path: Path, note: dict[str, str]) -> None:
        result.save_labels(path, pyramid=job.pyramid, note={**note, **outcome.map_note})

    writers: dict[str, Writer] = {
        **dict.fromkeys(MAP_KINDS, write_map),
        "geojson": lambda path, _: result.save_geojson(path, simplify=simplify),
        "gpkg": lambda path, _: result.save_geopackage(path, simplify=simplify),
    }
    if isinstance(result, Labelled):
        embed = not _labelme_shows_the_same(job, image)
        writers["coco"] = lambda path, _: result.save_coco(path, image=source.name, simplify=simplify)
        writers["labelme"] = lambda path, _: result.save_labelme(path, image=source, embed=embed, simplify=simplify)
    return writers


def untileable(kinds: Collection[str], labels: Path | None) -> str | None:
    """Why these outputs cannot be made in tiles, if they cannot."""
    if others := [kind for kind in kinds if kind not in TILED_KINDS]:
        return f"{others[0]} cannot be saved from tiles: leave it out, or give --window or --pyramid-level"
    if labels and labels.suffix.lower() not in TIFF_SUFFIXES:
        return f"labels made in tiles go to a TIFF, so {labels} must end in .tif"
    return None


@contextmanager
def _naming(image: Path) -> Iterator[None]:
    try:
        yield
    except SegkitError as error:
        raise (error if str(error).startswith(str(image)) else type(error)(f"{image}: {error}")) from None


def _read_companion(path: Path, role: str, image: Raster, reading: Reading) -> np.ndarray:
    from segkit.formats.aligning import open_labels

    source = open_labels(path, image, role=role, upright=reading.upright, max_pixels=reading.whole_limit)
    return source.read(Window.whole(image.shape)).labels


@contextmanager
def _whole(job: Job, image: Raster) -> Iterator[Outcome]:
    limit = job.reading.whole_limit
    with _naming(job.files.image):
        image.check_size(limit)
        companions = {role: _read_companion(path, role, image, job.reading) for role, path in job.companions.items()}
        outcome = job.task.run(image, companions, job.files.paths.keys(), limit)
    yield outcome


@contextmanager
def _in_tiles(job: Job, image: Raster, tiling: Tiling) -> Iterator[Outcome]:
    from segkit.running.tiles import labelled_in_tiles

    paths, method, mask = job.files.paths, job.task.tiled_method(), job.companions.get("mask")
    beside, n_files, upright = next(iter(paths.values())), len(paths.keys() & {"geojson", "gpkg"}), job.reading.upright
    with _naming(job.files.image):
        image.check_size(tiling.max_pixels)
        if obstacle := untileable(paths, job.files.named):
            raise SegkitError(obstacle)
        with labelled_in_tiles(method, image, mask, beside, tiling, polygon_files=n_files, upright=upright) as result:
            yield job.task.tiled_outcome(result)


def _fits_png(result: Any) -> bool:
    return not isinstance(result, Labelled) or (result.labels.min() >= 0 and result.labels.max() <= PNG_LABEL_LIMIT)


def _label_and_write(job: Job) -> Record:
    job.files.check_names()
    key, counted = job.key(), f"n_{job.task.units}"
    if job.skip_existing and (earlier := job.files.finished(key)):
        return {"status": "skipped", counted: earlier.n_segments, "outputs": earlier.paths}
    job.files.check_owners()
    image = job.reading.open(job.files.image)
    labelling: AbstractContextManager[Outcome] = _in_tiles(job, image, job.tiling) if job.tiling else _whole(job, image)
    with labelling as outcome:
        result, writers = outcome.result, {**_common_writers(job, image, outcome), **outcome.writers}
        outputs = job.files.write(key, outcome.count, writers, fits_png=_fits_png(result), at_once=not job.tiling)

    record = {"status": "done", counted: outcome.count, "outputs": outputs, **outcome.details}
    if result.variance_kept is not None:
        record["variance_kept"] = result.variance_kept
    if outputs != job.files.paths and isinstance(result, Labelled):
        limit = "no negative labels" if result.labels.min() < 0 else f"at most {PNG_LABEL_LIMIT:,} labels"
        record["note"] = f"a PNG holds {limit}, so they went to a {8 * result.labels.itemsize}-bit .tif"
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
