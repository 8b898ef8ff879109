"""Turning one image file into its outputs. The same function runs on local threads and on cluster workers."""

import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from segkit import defaults
from segkit._support.archive import digest
from segkit._support.failures import error_line
from segkit._support.files import file_digest
from segkit.errors import SegkitError
from segkit.formats.aligning import read_aligned
from segkit.formats.outputs import OUTPUTS, TABLES, Saving
from segkit.formats.places import Place
from segkit.formats.zones import open_zones
from segkit.io.decoded import explaining
from segkit.io.label_tiffs import TIFF_SUFFIXES
from segkit.io.labels import PNG_LABEL_LIMIT
from segkit.io.notes import Note
from segkit.io.rasters.gdal_files import related_files
from segkit.io.rasters.raster import Raster
from segkit.io.rasters.stacks import PROJECTION
from segkit.io.readers.channel_files import open_image
from segkit.io.readers.frames import files_read
from segkit.io.readers.registry import open_file
from segkit.io.reading import Reading
from segkit.io.watching import WatchedFiles
from segkit.methods.method import Method
from segkit.results.corrections import Corrections
from segkit.results.label_map import LabelMap
from segkit.running.result_files import ResultFiles
from segkit.running.tiles import Tiling, labelled_in_tiles

Record = dict[str, Any]


@dataclass(frozen=True)
class BatchSettings:
    """What all of a batch's images share. Most are the arguments of `run_batch`."""

    method: Method
    label_images: Mapping[str, Path]  # by the name of their argument
    reading: Reading
    tiling: Tiling
    simplify: float
    pyramid: bool
    skip_existing: bool
    kinds: list[str]  # of result, that the outputs need
    zone_field: str | None = None


@dataclass(frozen=True)
class Job:
    settings: BatchSettings
    files: ResultFiles
    is_tiled: bool
    corrected: Sequence[Place] | None = None  # the image's places that a person worked on, if those are asked for
    zones: Path | None = None

    @property
    def reading(self) -> Reading:
        return replace(self.settings.reading, **self.files.choice.options)

    @cached_property
    def other_image_files(self) -> list[Path]:
        """Of an image that is kept in several."""
        file = open_image(self.files.image, self.reading)
        with suppress(SegkitError), explaining(self.files.image):  # opening the image tells
            every_slice: dict[str, Any] = {"z": PROJECTION} if self.settings.method.takes_all_slices else {}
            return files_read(file, replace(self.reading, **every_slice))[1:]
        return []

    @cached_property
    def correction_files(self) -> list[Path]:
        layers = ("classes", "instances") if "classes" in self.settings.method.gives else ("objects",)
        return [place.file(layer) for place in self.corrected or () for layer in filter(place.has, layers)]

    @property
    def label_files(self) -> list[Path]:
        return [*self.settings.label_images.values(), *([self.zones] if self.zones else [])]

    @cached_property
    def other_inputs(self) -> list[Record]:
        """Every file that is read besides the image, with its hash."""
        related = [each for path in (self.files.image, *self.label_files) for each in related_files(path)]
        hashes = [(path, open_file(path).digest) for path in self.other_image_files]  # which a stack's frames share
        hashes += [(path, file_digest(path)) for path in (*self.label_files, *related, *self.correction_files)]
        return [{"file": path.name, "sha256": sha256} for path, sha256 in hashes]

    def key(self) -> str:
        """A hash of all that the outputs depend on."""
        settings, files = self.settings, self.files
        roles = [*settings.label_images, bool(self.zones), settings.zone_field]
        inputs = [files.image_hash, roles, [each["sha256"] for each in self.other_inputs], asdict(self.reading)]
        links = [files.image_place(path) for kind, path in files.paths.items() if OUTPUTS[kind].names_image]
        outputs = [
            settings.simplify,
            settings.pyramid,
            settings.kinds,
            self.is_tiled and [settings.tiling.tile],
            links,
        ]
        return digest([settings.method.fingerprint, inputs, outputs])


def _why_not_in_tiles(kinds: Collection[str], labels: Path | None) -> str | None:
    if kind := next((kind for kind in kinds if OUTPUTS[kind].needs == "hierarchy"), None):
        return f"{kind} cannot be saved from tiles: leave it out, or give --window or --pyramid-level"
    if labels and labels.suffix.lower() not in TIFF_SUFFIXES:
        return f"labels made in tiles go to a TIFF, so {labels} must end in .tif"
    return None


def tiled_and_on_map(
    image: Path, reading: Reading, settings: BatchSettings, kinds: Collection[str], labels: Path | None
) -> tuple[bool, bool]:
    """From the image's header. Unasked, tiles are used for a large tiled file, and for any too large to hold."""
    method, tile = settings.method, settings.tiling.tile
    with warnings.catch_warnings(action="ignore"):  # the image's own job gives them, and any error
        try:
            if not (file := open_image(image, reading)).reads_windows:
                return bool(tile), reading.georeference and file.placement(reading.frame).is_on_map
            raster = method.open(image, reading)
        except (SegkitError, OSError):
            return False, False
    if tile is not None or method.default_tile is None or raster.window.size <= defaults.TILED_FROM_PIXELS:
        return bool(tile), raster.placement.is_on_map
    saves_memory = all(OUTPUTS[kind].memory == "tile" for kind in kinds) and not _why_not_in_tiles(kinds, labels)
    is_preferred = saves_memory and raster.reader.is_tiled and method.suits_tiles(raster.shape)
    return is_preferred or raster.window.size > reading.limit(), raster.placement.is_on_map


def _check_tiled_outputs(files: ResultFiles, image: Raster) -> None:
    if obstacle := _why_not_in_tiles(files.paths, files.named):
        raise SegkitError(obstacle)
    for kind in files.paths:
        if OUTPUTS[kind].memory == "pixels":
            image.reading.check_size(f"{kind} needs all the labels in memory, even from tiles, and it", *image.shape)


@contextmanager
def _labelled(job: Job, image: Raster) -> Iterator[LabelMap]:
    method, label_images, paths = job.settings.method, job.settings.label_images, job.files.paths
    image.check_size(in_tiles=job.is_tiled)
    if job.is_tiled:
        _check_tiled_outputs(job.files, image)
        traced = sum(OUTPUTS[kind].has_polygons and OUTPUTS[kind].memory == "tile" for kind in paths)
        beside, mask, tiling = next(iter(paths.values())), label_images.get("mask"), job.settings.tiling
        with labelled_in_tiles(method, image, mask, beside, tiling, traced, job.correction_files) as result:
            yield result
        return
    labels = {name: read_aligned(path, image, method.label_images[name]) for name, path in label_images.items()}
    yield method.run(image, **labels)


def _fits_png(result: LabelMap) -> bool:
    return result.is_tiled or (result.labels.min() >= 0 and result.labels.max() <= PNG_LABEL_LIMIT)


def _write(job: Job, key: str, image: Raster, results: dict[str, LabelMap], inputs: WatchedFiles) -> dict[str, Path]:
    settings, files = job.settings, job.files
    result, objects = results[settings.method.gives[0]], results.get("objects")
    is_as_viewed = job.reading.is_as_viewed and image.reader.header.values.itemsize == 1

    def write(kind: str, path: Path, note: Note) -> None:
        output, options = OUTPUTS[kind], (settings.simplify, settings.pyramid, files.overwrite)
        usual = objects if output.has_polygons and objects is not None else result
        saving = Saving(note, settings.method, files.image, is_as_viewed, *options, objects)
        output.write(results[output.needs] if output.needs else usual, path, saving)
        inputs.check()

    return job.files.write(key, result.n_labels, write, fits_png=_fits_png(result), at_once=not job.is_tiled)


def _provenance(job: Job) -> Record:
    method, own = job.settings.method, open_file(job.files.image).digest
    facts = {
        "method": method.summary,
        "sha256": own,
        "other_inputs": job.other_inputs,
        "trained_on": own in method.learned_from,
        "corrected": bool(job.correction_files),
    }
    return {name: value for name, value in facts.items() if value}


def _label_and_write(job: Job) -> Record:
    job.files.check_names()
    method = job.settings.method
    inputs = WatchedFiles([job.files.image, *job.other_image_files, *job.label_files])
    key, provenance = job.key(), _provenance(job)
    if job.settings.skip_existing and (earlier := job.files.finished(key)):
        return {"status": "skipped", f"n_{method.gives[0]}": earlier.n_segments, "outputs": earlier.paths} | provenance
    job.files.check_owners()
    image = method.open(job.files.image, job.reading)
    zones = open_zones(job.zones, image, job.settings.zone_field) if job.zones else None
    with _labelled(job, image) as found:
        corrections = None if job.corrected is None else Corrections(image, job.corrected)
        results = method.results(found, job.settings.kinds, corrections)
        for each in results.values():
            each.zones = zones
        result = results[method.gives[0]]
        outputs, remark = _write(job, key, image, results, inputs), method.remark(result)
        record: Record = {f"n_{kind}": each.n_labels for kind, each in results.items() if kind in TABLES}
    if outputs != job.files.paths:
        limit = "no negative labels" if result.labels.min() < 0 else f"at most {PNG_LABEL_LIMIT:,} labels"
        remark = f"a PNG holds {limit}, so they went to a {8 * result.labels.itemsize}-bit .tif"
    record |= {"outputs": outputs, "note": remark, "variance_kept": result.variance_kept}
    return {"status": "done", **{name: value for name, value in record.items() if value is not None}, **provenance}


def run_job(job: Job) -> Record:
    """What happened, as a record. A bad file is a result, not an exception, so that a batch goes on."""
    try:
        return _label_and_write(job)
    except (SegkitError, OSError) as error:
        line = error_line(error)
        names_a_file = any(str(path) in line for path in (job.files.image, *job.files.possible_paths))
        return {"status": "failed", "error": line if names_a_file else f"{job.files.image}: {line}"}
    except MemoryError:
        return lost_job(job)


def lost_job(job: Job) -> Record:
    return {"status": "failed", "error": f"{job.files.image}: ran out of memory, or its worker died"}
