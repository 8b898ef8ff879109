"""YOLO's polygons: a line for each object, with its class from 0 and its points as shares of the image's sides."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from segkit._support.files import PathLike, write_text
from segkit.errors import DataError
from segkit.formats.annotated import AnnotatedImage, AnnotationFile, Shape, bare_box, corners_of, polygon
from segkit.formats.shapes import FORMAT_VERSION, Ring, Shapes, one_ring
from segkit.formats.yolo_sets import categories_of, find_yolo_set
from segkit.io.notes import VERSION_KEY

_FIRST_LINE = re.compile(r"\s*\d+(\.0)?([ \t]+-?[01]?(\.\d+|(?<=\d))(e-\d+)?){4}")
_INSET = 0.05  # pixels; Ultralytics' float32 still holds it in the widest image
_POSES = "objects are poses, with keypoints and no outline, so their boxes are left unlabelled"
_VISIBLE = 2  # a keypoint's flag. 0 is not labelled, and 1 is hidden.


def _inset(ring: Ring, visits: Counter[tuple[int, ...]]) -> Ring:
    """With each corner moved a hair into the pixel on its inner side.

    Ultralytics rounds points down and fills the outline too, which would otherwise add a row and a column. Where two
    gaps meet at a corner, that pixel is the other gap, so the outline cuts across between the pixels beside it.
    """
    corners = np.array(ring[:-1], float)
    sides = np.roll(corners, -1, axis=0) - corners
    leaving = sides / np.hypot(*sides.T)[:, None]
    arriving = np.roll(leaving, 1, axis=0)
    inside_before, inside_after = (direction[:, ::-1] * (-1, 1) for direction in (arriving, leaving))

    def moved(towards: np.ndarray) -> Ring:
        return (corners + np.where(towards < 0, -_INSET, _INSET)).tolist()

    inner, before, after = map(moved, (inside_before + inside_after, inside_before - arriving, inside_after + leaving))
    is_concave = (leaving * inside_before).sum(axis=1) < 0
    points = Ring()
    for index, corner in enumerate(ring[:-1]):
        points += [before[index], after[index]] if is_concave[index] and visits[tuple(corner)] > 1 else [inner[index]]
    return [*points, points[0]]


def write_yolo(path: PathLike, shapes: Shapes) -> None:
    index_of, lines = {value: index for index, value in enumerate(shapes.class_names or ())}, []
    for label, polygons in shapes.polygons.items():
        rings = [ring for polygon in polygons for ring in polygon]
        visits = Counter(tuple(corner) for ring in rings for corner in ring[:-1])
        outline = one_ring([_inset(ring, visits) for ring in rings])
        shares = np.divide(outline[:-1], (shapes.width, shapes.height)).clip(0, 1)
        points = " ".join(f"{share:.7f}" for share in shares.ravel())
        lines.append(f"{index_of[shapes.class_value(label)]} {points}\n")
    write_text(path, "".join(lines))


def write_yolo_names(path: PathLike, names: Iterable[str]) -> None:
    """The part of a data set's YAML file that names the classes. JSON's strings are YAML's too."""
    entries = "".join(f"  {index}: {json.dumps(name, ensure_ascii=False)}\n" for index, name in enumerate(names))
    write_text(path, f"# {VERSION_KEY}: {FORMAT_VERSION}\nnames:\n{entries}")


def _box(numbers: list[float]) -> Shape:
    x, y, width, height = numbers[:4]
    return bare_box(corners_of(x - width / 2, y - height / 2, x + width / 2, y + height / 2), in_shares=True)


def _is_pose(numbers: list[float]) -> bool:
    """After a box, each keypoint has x, y and a flag, which can be more than any share of the image."""
    flags = set(numbers[6::3])
    return len(numbers) % 3 == 1 and _VISIBLE in flags and flags <= {0, 1, _VISIBLE}


def _shape(name: str, numbers: list[float], has_poses: bool) -> Shape:
    if len(numbers) == 4:
        return _box(numbers)
    return _box(numbers)._replace(fault=_POSES) if has_poses else polygon(name, [numbers], in_shares=True)


def read_yolo(path: Path) -> AnnotationFile | None:
    text = path.read_text("utf-8-sig", "replace")
    is_empty = not text.strip()
    if not is_empty and not _FIRST_LINE.match(text):
        return None
    described = find_yolo_set(path.parent)
    may_be_any_text = is_empty and "labels" not in path.parts[-4:-1]
    if may_be_any_text and not (described and path.parent.resolve() in described.label_folders()):
        return None
    lines = [list(map(float, line.split())) for line in text.splitlines() if line.strip()]
    names = described.names if described else {int(index): f"class {int(index)}" for index, *_ in lines}
    if unlisted := [int(index) for index, *_ in lines if index not in names]:
        raise DataError(f"it has the class {unlisted[0]}, but the data set's list names only {len(names)} from 0")
    has_poses = (described is not None and described.has_poses) or any(_is_pose(numbers) for _, *numbers in lines)
    image = AnnotatedImage([_shape(names[int(index)], numbers, has_poses) for index, *numbers in lines])
    return AnnotationFile({path.name: image}, categories_of(names), is_named_after_image=True)
