"""Gathering a batch's files into one. They are read back, so that images done in earlier runs are in it too."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from segkit._support.files import protect_inputs, relative_path, write_csv
from segkit.formats.coco import join_coco
from segkit.running.job import Record

TABLE_KINDS = ("object-table", "table", "regions")  # a summary gathers the first of these that is saved
COCO_NAME, YOLO_NAME = "objects_coco.json", "objects_yolo.yaml"


def _cell(text: str) -> str | float:
    """As text, a negative number would be taken for a formula."""
    if text.startswith("-"):
        with suppress(ValueError):
            return int(text) if text[1:].isdecimal() else float(text)
    return text


def gather_tables(path: Path, records: list[Record], kind: str) -> None:
    """Images may differ in their columns, as by a pixel size. The format version stays last."""
    tables = [record["outputs"][kind] for record in records]
    protect_inputs([path], tables)
    names = dict.fromkeys(["image", *(["frame"] if "frame" in records[0] else [])])
    for table in tables:
        with table.open(encoding="utf-8", newline="") as file:
            names |= dict.fromkeys(next(csv.reader(file)))
    header = [*(name for name in names if name != "format_version"), "format_version"]

    def rows() -> Iterator[list[object]]:
        for record, table in zip(records, tables, strict=True):
            with table.open(encoding="utf-8", newline="") as file:
                for row in csv.DictReader(file):
                    cells = {name: _cell(text) for name, text in row.items()}
                    cells |= {"image": str(record["image"]), "frame": record.get("frame", "")}
                    yield [cells.get(name) for name in header]

    write_csv(path, header, rows())


def stack_tables(records: list[Record]) -> dict[Path, tuple[list[Record], str]]:
    """For each stack and kind of table: the file for all its frames, with those frames and that kind."""
    stacks, found = defaultdict(list), {}
    for record in records:
        stacks[record["image"]].append(record)
    for frames in stacks.values():
        for kind in set(TABLE_KINDS) & frames[0]["outputs"].keys():
            first = frames[0]["outputs"][kind]
            stem, _, rest = first.name.rpartition("_frame")
            found[first.with_name(f"{stem}_frames{rest.lstrip('0')}")] = frames, kind
    return found


def gather_coco(path: Path, records: list[Record]) -> None:
    """Images go by their names, or by their paths from the file where names repeat."""
    images = [record["image"] for record in records]
    repeats = len({image.name for image in images}) < len(set(images))
    names = [relative_path(image, path).as_posix() if repeats else image.name for image in images]
    entries = [
        {"file_name": name} | ({"frame": each["frame"]} if "frame" in each else {})
        for name, each in zip(names, records, strict=True)
    ]
    join_coco(path, [record["outputs"]["coco"] for record in records], entries)
