"""Segmenting one file into its outputs. The same function runs on local threads and on cluster workers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from segkit._support.archive import digest
from segkit._support.files import file_digest
from segkit._support.source import source_digest
from segkit.cli.console import error_line
from segkit.cli.result_files import ResultFiles, Writer
from segkit.errors import SegkitError
from segkit.io.images import read_image
from segkit.io.labels import PNG_LABEL_LIMIT, read_labels, write_labels
from segkit.io.naming import HIERARCHY_KINDS, OFFICIAL_UCM2
from segkit.io.writing import write_png
from segkit.segmentation.api import build_hierarchy, segment
from segkit.segmentation.hierarchy import Hierarchy
from segkit.segmentation.result import Segmentation

_CUT_OPTIONS = ("level", "n_segments")


@dataclass(frozen=True)
class Job:
    files: ResultFiles
    mask: Path | None
    reading: dict[str, Any]  # for `read_image`
    options: dict[str, Any]  # for `segment`
    skip_existing: bool = False

    def key(self) -> str:
        """A hash of all that the outputs depend on."""
        options = {**self.options, "metric": self.options["metric"].fingerprint()}
        if model := options.get("merge_model"):
            options["merge_model"] = [model.fingerprint(), model.level]
        mask = self.mask and file_digest(self.mask)
        return digest([source_digest(), self.reading, options, self.files.image_hash, mask])


def _result_writers(result: Segmentation) -> dict[str, Writer]:
    return {
        "labels": lambda path, note: write_labels(path, result.labels, note=note),
        "overlay": lambda path, note: write_png(path, result.overlay(), note),
        "means": lambda path, note: write_png(path, result.mean_colours(), note),
        "regions": lambda path, _: result.save_regions(path),
    }


def _hierarchy_writers(tree: Hierarchy) -> dict[str, Writer]:
    return {
        "contours": lambda path, note: write_png(path, np.rint(tree.contour_map() * 255).astype(np.uint8), note),
        "ucm2": lambda path, _: tree.save_ucm2(path),
        OFFICIAL_UCM2: lambda path, _: tree.save_ucm2(path),
    }


def _segment(job: Job) -> tuple[int, dict[str, Writer]]:
    """The number of segments, and a writer for each kind of output."""
    image = read_image(job.files.image, **job.reading)
    mask = job.mask and read_labels(job.mask, upright=job.reading["upright"], max_pixels=job.reading["max_pixels"])
    options = {**job.options, "mask": mask, "max_pixels": job.reading["max_pixels"]}
    try:
        if job.files.paths.keys().isdisjoint(HIERARCHY_KINDS):
            result = segment(image, **options)
            return result.n_segments, _result_writers(result)
        cut = {name: options.pop(name, None) for name in _CUT_OPTIONS}
        tree = build_hierarchy(image, **options)
        result = tree.cut(**cut)
        return result.n_segments, _result_writers(result) | _hierarchy_writers(tree)
    except SegkitError as error:
        raise SegkitError(f"{job.files.image}: {error}") from None


def _segment_and_write(job: Job) -> dict[str, Any]:
    job.files.check_names()
    key = job.key()
    if job.skip_existing and (earlier := job.files.finished(key)):
        return {"status": "skipped", "n_segments": earlier.n_segments, "outputs": earlier.paths}
    job.files.check_owners()
    n_segments, writers = _segment(job)
    outputs = job.files.write(key, n_segments, writers)

    record: dict[str, Any] = {"status": "done", "n_segments": n_segments, "outputs": outputs}
    if job.options.get("n_segments", n_segments) != n_segments:
        record["note"] = f"the nearest that this image has to {job.options['n_segments']:,}"
    if outputs != job.files.paths:
        record["note"] = f"a PNG holds at most {PNG_LABEL_LIMIT:,} labels, so they went to a 32-bit .tif"
    return record


def run_job(job: Job) -> dict[str, Any]:
    """What happened, as a record. A bad file is a result, not an exception, so that a batch goes on."""
    try:
        return _segment_and_write(job)
    except (SegkitError, OSError) as error:
        return {"status": "failed", "error": error_line(error)}
    except MemoryError:
        return lost_job(job)


def lost_job(job: Job) -> dict[str, Any]:
    return {"status": "failed", "error": f"{job.files.image}: ran out of memory, or its worker died"}
