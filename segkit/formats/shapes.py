"""What the annotation formats share: the polygons that they write, and the mark on their files."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segkit._support.files import PathLike, write_text
from segkit.formats.annotated import Patch, filled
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

    def pixels_in(self, rings: list[Ring]) -> Patch:
        """For the formats that can hold a hole only as a mask."""
        return filled(list(map(np.array, rings)), (self.height, self.width), has_holes=True)


def _shortest_cuts(rings: list[Ring]) -> Iterator[list[int]]:
    """The pairs of corners, numbered through all rings, that join the rings at least length (Kruskal's algorithm)."""
    from scipy.cluster.hierarchy import DisjointSet
    from scipy.spatial import Delaunay

    corners = np.concatenate([ring[:-1] for ring in rings])
    ring_of = np.repeat(np.arange(len(rings)), [len(ring) - 1 for ring in rings])
    triangles = Delaunay(corners - corners[0], qhull_options="QJ").simplices  # QJ keeps corners that coincide
    pairs = triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    pairs = np.unique(np.sort(pairs[ring_of[pairs[:, 0]] != ring_of[pairs[:, 1]]]), axis=0)
    lengths = np.hypot(*(corners[pairs[:, 0]] - corners[pairs[:, 1]]).T)
    joined = DisjointSet(range(len(rings)))
    for pair in pairs[np.argsort(lengths, kind="stable")].tolist():
        if joined.merge(*ring_of[pair].tolist()):
            yield pair


def one_ring(rings: list[Ring]) -> Ring:
    """For formats without holes or parts. Cuts of no width join the rings. Some tools draw them, so they are short."""
    if len(rings) == 1:
        return rings[0]
    corners, following = Ring(), list[int]()
    for ring in rings:
        following += [*range(len(corners) + 1, len(corners) + len(ring) - 1), len(corners)]
        corners += ring[:-1]
    for here, there in _shortest_cuts(rings):
        # Each end leads across to a copy of the other, which goes on as that did.
        following += [following[there], following[here]]
        following[here], following[there] = len(corners), len(corners) + 1
        corners += [corners[there], corners[here]]
    order = [0]
    for _ in corners:
        order.append(following[order[-1]])
    return [corners[index] for index in order]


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
