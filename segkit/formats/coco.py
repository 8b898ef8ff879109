"""COCO's instance format. Its polygons cannot have holes, so a label with any is run-length encoded (RLE)."""

from itertools import chain, pairwise
from typing import Any

from segkit._support.files import PathLike
from segkit.formats.filling import run_edges
from segkit.formats.shapes import Polygon, Ring, Shapes, write_marked_json

_IMAGE_ID = 1
_SEGMENT_CATEGORY = 1
_MORE_FOLLOWS, _SIGN, _FIVE_BITS = 0x20, 0x10, 0x1F


def _as_text(runs: list[int]) -> str:
    """COCO's compressed counts: signed numbers, five bits to a letter, lowest first."""
    letters = []
    for index, run in enumerate(runs):
        rest = run - runs[index - 2] if index > 2 else run
        is_last = False
        while not is_last:
            bits, rest = rest & _FIVE_BITS, rest >> 5
            is_last = rest == (-1 if bits & _SIGN else 0)
            letters.append(chr(ord("0") + bits + (0 if is_last else _MORE_FOLLOWS)))
    return "".join(letters)


def _segmentation(polygons: list[Polygon], height: int, width: int) -> Any:
    rings = list(chain.from_iterable(polygons))
    if len(rings) == len(polygons):
        return [list(chain.from_iterable(ring[:-1])) for ring in rings]
    edges = [edge for edge in run_edges(rings, height).tolist() if edge < height * width]
    runs = [end - start for start, end in pairwise([0, *edges, height * width])]
    return {"size": [height, width], "counts": _as_text(runs)}


def _signed_area(ring: Ring) -> float:
    return sum(x0 * y1 - x1 * y0 for (x0, y0), (x1, y1) in pairwise(ring)) / 2


def _box(polygons: list[Polygon]) -> list[int]:
    xs, ys = zip(*chain.from_iterable(outer for outer, *_ in polygons), strict=True)
    left, top = min(xs), min(ys)
    return [left, top, max(xs) - left, max(ys) - top]


def write_coco(path: PathLike, shapes: Shapes, file_name: str) -> None:
    """One image, with one annotation for each label."""
    categories = {_SEGMENT_CATEGORY: "segment"} if shapes.class_names is None else shapes.class_names
    annotations = [
        {
            "id": number,
            "image_id": _IMAGE_ID,
            "category_id": _SEGMENT_CATEGORY if shapes.class_names is None else label,
            "label": label,
            "iscrowd": 0,
            "area": sum(map(_signed_area, chain.from_iterable(polygons))),
            "bbox": _box(polygons),
            "segmentation": _segmentation(polygons, shapes.height, shapes.width),
        }
        for number, (label, polygons) in enumerate(shapes.polygons.items(), 1)
    ]
    contents = {
        "info": {"description": "Made by segkit"},
        "licenses": [],
        "images": [{"id": _IMAGE_ID, "file_name": file_name, "height": shapes.height, "width": shapes.width}],
        "categories": [{"id": label, "name": name, "supercategory": ""} for label, name in categories.items()],
        "annotations": annotations,
    }
    write_marked_json(path, contents)
