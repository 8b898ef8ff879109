"""Gathering a batch's files into one. They are read back, so that images done in earlier runs are in it too."""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from segkit._support.files import relative_path, write_csv
from segkit.errors import SegkitError, warn
from segkit.formats.coco import CocoImage, read_own_coco, write_coco_images
from segkit.formats.outputs import MAP_KINDS, OUTPUTS, TABLES
from segkit.formats.ownership import check_replaceable, written_by_segkit
from segkit.formats.provenance import Destination, place_hash
from segkit.formats.yolo import write_yolo_names
from segkit.io.reading import Reading
from segkit.running.frames import POSITION_COLUMNS, position_of
from segkit.running.job import Record
from segkit.running.label_stacks import gather_labels
from segkit.running.result_files import ResultFiles

Summaries = Sequence[tuple[Path, str]]  # each with the table that it gathers, by its name among the outputs
COCO_NAME, YOLO_NAME = "objects_coco.json", "objects_yolo.yaml"
COUNTS_NAME = "counts_by_image.csv"
STACKED_KINDS = (*MAP_KINDS, "objects", "cells")
_TABLE_FORMAT_VERSION = 1  # of a failed image's row
_SOURCE = "segkit_source"  # in COCO: marks by which a later batch knows an image again


def _has_failed(record: Record) -> bool:
    return record["status"] == "failed"


def _cell(text: str) -> str | float:
    """As text, a negative number would be taken for a formula."""
    if text.startswith("-"):
        with suppress(ValueError):
            return int(text) if text[1:].isdecimal() else float(text)
    return text


def _gather_tables(path: Path, records: Sequence[Record], kind: str) -> None:
    """Images may differ in their columns, as by a pixel size. One that failed has a row with only its `error`."""
    names = dict.fromkeys(["image", *(name for name in POSITION_COLUMNS if any(name in each for each in records))])
    for record in records:
        if not _has_failed(record):
            with record["outputs"][kind].open(encoding="utf-8", newline="") as file:
                names |= dict.fromkeys(next(csv.reader(file)))
    names.pop("format_version", None)
    header = [*names, *(["error"] if any(map(_has_failed, records)) else []), "format_version"]

    def rows_of(record: Record) -> Iterator[dict[str, Any]]:
        if _has_failed(record):
            yield {"error": record["error"], "format_version": _TABLE_FORMAT_VERSION}
            return
        with record["outputs"][kind].open(encoding="utf-8", newline="") as file:
            yield from ({name: _cell(text) for name, text in row.items()} for row in csv.DictReader(file))

    rows = (
        row | {"image": str(record["image"])} | position_of(record) for record in records for row in rows_of(record)
    )
    write_csv(path, header, ([row.get(name) for name in header] for row in rows))


def _stack_stem(frame: ResultFiles) -> str:
    return frame.stem.removesuffix(frame.choice.ending) + frame.choice.stack_ending


def _stack_tables(frame: ResultFiles) -> dict[str, Destination]:
    """By kind, the tables of all the frames of this frame's image."""
    return {
        kind: Destination(frame.folder / f"{_stack_stem(frame)}_frames{OUTPUTS[kind].ending}", [frame.image])
        for kind in TABLES.values()
        if kind in frame.paths
    }


def _label_stacks(frame: ResultFiles) -> dict[str, Destination]:
    """By kind, the labels of all the frames of this frame's series."""
    series = frame.choice.position.get("series")
    is_named = series is None or "_series" in frame.choice.stack_ending
    stem = _stack_stem(frame) + ("" if is_named else f"_series{series}")
    return {
        kind: Destination((frame.folder / f"{stem}_frames{OUTPUTS[kind].ending}").with_suffix(".tif"), [frame.image])
        for kind in STACKED_KINDS
        if kind in frame.paths
    }


def _why_not_gathered(first_frame: ResultFiles, gathered: Sequence[Destination]) -> str | None:
    """Why a stack may not replace the files that have its name."""
    try:
        for file in () if first_frame.overwrite else gathered:
            if written_by_segkit(file.path) and not file.recorded():
                first_frame.check_owners()  # its frames' own files tell whose it is
            else:
                file.check()
    except (SegkitError, OSError) as error:
        return str(error)
    return None


def _yolo_names(path: Path) -> list[str]:
    """Of a file that a batch wrote. One that can no longer be read names nothing."""
    import yaml

    with suppress(yaml.YAMLError, LookupError, TypeError, AttributeError):
        return list(yaml.load(path.read_bytes(), yaml.BaseLoader)["names"].values())
    return []


def _earlier_coco(path: Path, overwrite: bool) -> list[CocoImage]:
    try:
        return read_own_coco(path) if written_by_segkit(path) else []
    except (ValueError, LookupError, TypeError):
        if overwrite:
            return []
        raise SegkitError(f"{path} is damaged, so this batch cannot be added to it: give --overwrite") from None


def _gather_coco(path: Path, results: Sequence[tuple[ResultFiles, Record]], overwrite: bool) -> None:
    """Add to the earlier batches' images. One that is done again, or whose own file is replaced, takes its old place.

    Images go by their names, or by their paths from the file where names repeat.
    """
    images, place_of = _earlier_coco(path, overwrite), dict[Any, int]()
    for place, (entry, _, _) in enumerate(images):
        marks = entry.get(_SOURCE) or [(entry["file_name"], entry.get("frame"))]  # an earlier release left none
        place_of |= dict.fromkeys(marks, place)
    added, superseded, failures = dict[int, Path](), set(), []
    for plan, record in results:
        frame = position_of(record)
        if _has_failed(record):
            failures.append({"file_name": plan.image.name, **frame})
            continue
        marks = [f"{place_hash(plan.image, path)}-{plan.frame or 0}", plan.paths["coco"].name]
        names = [(name, frame.get("frame")) for name in (plan.image.name, relative_path(plan.image, path).as_posix())]
        earlier = {place_of[mark] for mark in (*marks, *names) if mark in place_of} - added.keys()
        [image] = read_own_coco(record["outputs"]["coco"])
        image.entry.update(frame | {_SOURCE: marks})
        place = min(earlier, default=len(images))
        images[place : place + 1], added[place] = [image], plan.image
        superseded |= earlier
    gone = superseded - added.keys()
    others = {each.entry["file_name"] for place, each in enumerate(images) if place not in gone and place not in added}
    uses = Counter([*(Path(name).name for name in others), *(image.name for image in set(added.values()))])
    repeats = any(uses[image.name] > 1 for image in added.values())
    for place, file in added.items():
        images[place].entry["file_name"] = relative_path(file, path).as_posix() if repeats else file.name
    write_coco_images(path, [image for place, image in enumerate(images) if place not in gone], failures)


@dataclass(frozen=True)
class Gathering:
    """The files that a batch makes of all its images."""

    summaries: Summaries
    coco: Path | None
    yolo: Path | None
    yolo_names: list[str]
    has_all_frames: bool
    overwrite: bool
    stacked_reading: Reading | None = None  # the batch's, if each series' labels are to be saved as one stack

    def _first_frames(self, plans: Sequence[ResultFiles]) -> list[ResultFiles]:
        """Of each file, if all its frames are done."""
        return list({plan.image: plan for plan in reversed(plans) if self.has_all_frames}.values())

    def _of_stacks(self, plans: Sequence[ResultFiles]) -> dict[Path, list[Destination]]:
        """By image."""
        gathered = {frame.image: list(_stack_tables(frame).values()) for frame in self._first_frames(plans)}
        series = {(plan.image, plan.choice.position.get("series")): plan for plan in plans if self.stacked_reading}
        for frame in series.values():
            gathered[frame.image] += _label_stacks(frame).values()
        return gathered

    def paths(self, plans: Sequence[ResultFiles]) -> list[Path]:
        of_stacks = [file.path for files in self._of_stacks(plans).values() for file in files]
        return [*(path for path, _ in self.summaries), *filter(None, (self.coco, self.yolo)), *of_stacks]

    def checked(self, plans: list[ResultFiles]) -> list[ResultFiles]:
        """Before the work. A stack that may not replace its table fails, and any other obstacle stops the batch."""
        counts = [path for path, kind in self.summaries if kind == "counts"]  # the user names the other summaries
        check_replaceable(filter(None, (self.coco, self.yolo, *counts)), overwrite=self.overwrite)
        if self.coco:
            _earlier_coco(self.coco, self.overwrite)
        if not self.overwrite and (misnamed := self._misnamed_by_yolo(plans)):
            raise SegkitError(
                f"{self.yolo} names another model's classes, which {misnamed[0].name} needs: "
                "choose another output, or give --overwrite"
            )
        files = self._of_stacks(plans)
        refusals = {frame.image: _why_not_gathered(frame, files[frame.image]) for frame in self._first_frames(plans)}
        return [replace(plan, refusal=refusals.get(plan.image)) for plan in plans]

    def _misnamed_by_yolo(self, rewritten: Sequence[ResultFiles]) -> list[Path]:
        """The earlier YOLO files whose classes would get other names."""
        if not self.yolo or not written_by_segkit(self.yolo):
            return []
        if (earlier := _yolo_names(self.yolo)) == self.yolo_names[: len(earlier)]:
            return []
        own = {plan.paths["yolo"].name for plan in rewritten}
        others = (path for path in sorted(self.yolo.parent.glob("*.txt")) if path.name not in own)
        return [path for path in others if path.is_file() and path.read_bytes()[:1].isdigit()]

    def write_summaries(self, records: Sequence[Record]) -> None:
        for path, kind in self.summaries:
            _gather_tables(path, records, kind)

    def _write_label_stacks(self, results: Sequence[tuple[ResultFiles, Record]], reading: Reading) -> None:
        by_series = defaultdict(list)
        for plan, record in results:
            by_series[plan.image, record.get("series")].append((plan, record))
        for frames in by_series.values():
            plan, records = frames[0][0], [record for _, record in frames]
            for kind, stack in () if all(map(_has_failed, records)) else _label_stacks(plan).items():
                try:
                    if any(map(_has_failed, records)):
                        raise SegkitError("some of its frames failed")
                    gather_labels(stack.path, kind, records, plan.image, replace(reading, **plan.choice.options))
                    stack.record()
                except SegkitError as error:
                    warn(f"{stack.path} was not {'brought up to date' if stack.path.exists() else 'written'}: {error}")

    def write(self, plans: Sequence[ResultFiles], records: Sequence[Record]) -> None:
        results, stacks = list(zip(plans, records, strict=True)), defaultdict(list)
        self.write_summaries(records)
        for plan, record in results:
            stacks[plan.image].append(record)
        for frame in self._first_frames([plan for plan in plans if not plan.refusal]):
            for kind, table in _stack_tables(frame).items():
                if table.path.exists() or not all(map(_has_failed, stacks[frame.image])):
                    _gather_tables(table.path, stacks[frame.image], kind)
                    table.record()
        if self.stacked_reading:
            self._write_label_stacks(results, self.stacked_reading)
        if self.coco:
            from filelock import FileLock

            self.coco.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.coco.with_name(f".{self.coco.name}.lock")):  # other batches may end at the same time
                _gather_coco(self.coco, results, self.overwrite)
        if self.yolo and (done := [plan for plan, record in results if not _has_failed(record)]):
            if misnamed := self._misnamed_by_yolo(done):
                warn(f"{self.yolo} no longer names the classes of {misnamed[0].name}, which is another model's")
            write_yolo_names(self.yolo, self.yolo_names)
