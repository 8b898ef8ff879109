"""Segmenting one file into its outputs. The same function runs on local threads and on cluster workers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from segkit._support.archive import digest
from segkit._support.files import file_digest, file_identity
from segkit._version import __version__
from segkit.cli.console import error_line
from segkit.errors import SegkitError
from segkit.io.images import read_image
from segkit.io.labels import PNG_LABEL_LIMIT, read_labels, write_labels
from segkit.io.notes import read_note
from segkit.io.writing import write_png
from segkit.segmentation.api import build_hierarchy, segment

_CUT_OPTIONS = ("level", "n_segments")


@dataclass(frozen=True)
class Job:
    image: Path
    mask: Path | None
    outputs: dict[str, Path]  # by kind
    reading: dict[str, Any]
    options: dict[str, Any]  # for `segment`
    skip_existing: bool = False
    clash: str | None = None  # why the job must not run
    tiff_is_input: bool = False  # the name that labels would take if they outgrow PNG

    def key(self) -> str:
        """A hash of all that the outputs depend on."""
        options = {name: getattr(value, "fingerprint", lambda v=value: v)() for name, value in self.options.items()}
        files = (file_digest(path) for path in (self.image, self.mask) if path)
        return digest([__version__, self.reading, options, sorted(self.outputs), *files])


def _finished_earlier(job: Job, key: str) -> dict[str, Any] | None:
    # The files that carry the key are written last, so the others are from the same run.
    for outputs in (job.outputs, {**job.outputs, "labels": _as_tiff(job.outputs.get("labels", job.image))}):
        notes = [note for path in outputs.values() if (note := read_note(path)).get("job")]
        if notes and all(note["job"] == key for note in notes) and all(map(file_identity, outputs.values())):
            return {"status": "skipped", "n_segments": int(notes[0]["n_segments"]), "outputs": outputs}
    return None


def _as_tiff(path: Path) -> Path:
    return path.with_suffix(".tif")


def _segment_and_write(job: Job) -> dict[str, Any]:
    if job.clash:
        raise SegkitError(job.clash)
    key = job.key()
    if job.skip_existing and (earlier := _finished_earlier(job, key)):
        return earlier
    image = read_image(job.image, **job.reading)
    mask = job.mask and read_labels(job.mask, upright=job.reading["upright"], max_pixels=job.reading["max_pixels"])
    options = {**job.options, "mask": mask, "max_pixels": job.reading["max_pixels"]}
    outputs, record = dict(job.outputs), dict[str, Any]()
    try:
        if outputs.keys() & {"contours", "ucm2"}:
            cut = {name: options.pop(name, None) for name in _CUT_OPTIONS}
            tree = build_hierarchy(image, **options)
            result = tree.cut(**cut)
        else:
            result = segment(image, **options)
    except SegkitError as error:
        raise SegkitError(f"{job.image}: {error}") from None
    del image, mask, options

    if job.options.get("n_segments", result.n_segments) != result.n_segments:
        record["note"] = f"the nearest that this image has to {job.options['n_segments']:,}"
    if "labels" in outputs and outputs["labels"].suffix.lower() == ".png" and result.n_segments > PNG_LABEL_LIMIT:
        outputs["labels"] = _as_tiff(outputs["labels"])
        record["note"] = f"a PNG holds at most {PNG_LABEL_LIMIT:,} labels, so they went to a 32-bit .tif"
        if job.tiff_is_input:
            raise SegkitError(f"{job.image} has too many segments for a PNG, and {outputs['labels']} is an input")
    note = {"job": key, "n_segments": str(result.n_segments)}
    writers = {
        "regions": result.save_regions,
        "ucm2": lambda path: tree.save_ucm2(path),
        "contours": lambda path: tree.save_contour_map(path),
        "means": lambda path: write_png(path, result.mean_colours(), note),
        "overlay": lambda path: write_png(path, result.overlay(), note),
        "labels": lambda path: write_labels(path, result.labels, note=note),
    }
    for kind, write in writers.items():
        if kind in outputs:
            write(outputs[kind])
    return {"status": "done", "n_segments": result.n_segments, "outputs": outputs, **record}


def run_job(job: Job) -> dict[str, Any]:
    """What happened, as a record. A bad file is a result, not an exception, so that a batch goes on."""
    try:
        return _segment_and_write(job)
    except (SegkitError, OSError) as error:
        return {"status": "failed", "error": error_line(error)}
    except MemoryError:
        return lost_job(job)


def lost_job(job: Job) -> dict[str, Any]:
    return {"status": "failed", "error": f"{job.image}: ran out of memory, or its worker died"}
