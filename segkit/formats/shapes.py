"""What the annotation formats share: the polygons that they are given, and the mark on their files."""

import json
from typing import Any, NamedTuple

from segkit._support.files import PathLike, write_text
from segkit.io.notes import VERSION_KEY

FORMAT_VERSION = 1
# Tools that edit such a file keep our key but write their own first. It is then the user's work, and no longer ours.
OPENING = f'{{"{VERSION_KEY}":'

Ring = list[list[int]]  # [x, y] pixel corners; the last repeats the first
Polygon = list[Ring]  # the outer ring, then the holes


class Shapes(NamedTuple):
    """One image's polygons."""

    height: int
    width: int
    polygons: dict[int, list[Polygon]]  # by label
    class_names: dict[int, str] | None  # by label, including absent classes; None if the labels are segments
    is_exact: bool  # whether the rings still follow the sides of pixels


def write_marked_json(path: PathLike, contents: dict[str, Any]) -> None:
    """In ASCII, since pycocotools opens files in the system's encoding."""
    marked = {VERSION_KEY: FORMAT_VERSION, **contents}
    write_text(path, json.dumps(marked, separators=(",", ":"), check_circular=False) + "\n")
