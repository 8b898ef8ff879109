"""What the annotation formats share: the polygons that they write, and the mark on their files."""

import json
import re
from collections import defaultdict
from pathlib import Path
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
    class_of: dict[int, int] | None = None  # by label, if the labels are objects. `class_names` is then by class.

    def class_value(self, label: int) -> int:
        return label if self.class_of is None else self.class_of[label]

    def class_name(self, label: int) -> str | None:
        return None if self.class_names is None else self.class_names[self.class_value(label)]


def one_ring(rings: list[Ring]) -> Ring:
    """For formats without holes or parts. A cut of no width leads to each further ring, from the nearest corner."""
    if len(rings) == 1:
        return rings[0]
    from scipy.spatial import KDTree

    first, detours = rings[0], defaultdict[int, Ring](list)
    corners = KDTree(first[:-1])
    for ring in rings[1:]:
        distances, nearest = corners.query(ring[:-1])
        start = int(distances.argmin())
        detours[nearest[start]] += [*ring[start:-1], *ring[: start + 1], first[nearest[start]]]
    return [point for index, corner in enumerate(first) for point in (corner, *detours.get(index, ()))]


def json_with_keys(path: Path, *keys: str) -> dict[str, Any] | None:
    """None for any other kind of JSON. A file that hints at one of the keys is parsed, and so refused if damaged."""
    text = path.read_bytes()
    if not re.search(rf'"({"|".join(keys)})"\s*:'.encode(), text.replace(b"\0", b"")):
        return None
    contents = json.loads(text)
    return contents if isinstance(contents, dict) and contents.keys() >= set(keys) else None


def write_marked_json(path: PathLike, contents: dict[str, Any]) -> None:
    """In ASCII, since pycocotools opens files in the system's encoding."""
    marked = {VERSION_KEY: FORMAT_VERSION, **contents}
    write_text(path, json.dumps(marked, separators=(",", ":"), check_circular=False) + "\n")
