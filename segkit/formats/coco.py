"""COCO's instance format. Its polygons cannot have holes, so a class or segment with any is run-length encoded (RLE).

An object is always polygons, which tools for training expect wherever `iscrowd` is 0.
"""

import json
import math
from collections import defaultdict
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from segkit._support.files import PathLike
from segkit.errors import DataError
from segkit.formats.filling import run_edges
from segkit.formats.shapes import (
    AnnotatedImage,
    AnnotationFile,
    Polygon,
    Ring,
    Shapes,
    json_with_keys,
    one_ring,
    write_marked_json,
)

_IMAGE_ID = 1
_SEGMENT_CATEGORY = 1
_MORE_FOLLOWS, _SIGN, _FIVE_BITS = 0x20, 0x10, 0x1F
_LONGEST_NUMBER = 40  # bits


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


def _segmentation(polygons: list[Polygon], shapes: Shapes) -> Any:
    height, width = shapes.height, shapes.width
    rings = list(chain.from_iterable(polygons) if shapes.class_of is None else map(one_ring, polygons))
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
            "category_id": _SEGMENT_CATEGORY if shapes.class_names is None else shapes.class_value(label),
            "label": label,
            "iscrowd": 0,
            "area": sum(map(_signed_area, chain.from_iterable(polygons))),
            "bbox": _box(polygons),
            "segmentation": _segmentation(polygons, shapes),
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


def join_coco(path: PathLike, files: list[Path], entries: list[dict[str, Any]]) -> None:
    """One file from several that `write_coco` wrote. `entries` add to what each says of its image."""
    images, annotations, categories = [], list[dict[str, Any]](), dict[int, Any]()
    for number, (file, entry) in enumerate(zip(files, entries, strict=True), 1):
        contents = json.loads(file.read_bytes())
        images.append(contents["images"][0] | {"id": number, **entry})
        categories |= {each["id"]: each for each in contents["categories"]}
        for each in contents["annotations"]:
            annotations.append(each | {"id": len(annotations) + 1, "image_id": number})
    listed = {"images": images, "categories": list(categories.values()), "annotations": annotations}
    write_marked_json(path, {"info": contents["info"], "licenses": [], **listed})


def _runs_in(text: str) -> list[int]:
    """Each letter holds five bits of a signed number, lowest first, and a sixth that says whether more follow."""
    runs: list[int] = []
    number = n_bits = 0
    for letter in text:
        continues, bits = divmod(ord(letter) - ord("0"), _MORE_FOLLOWS)
        number, n_bits = number | bits << n_bits, n_bits + 5
        if continues not in (0, 1) or n_bits > _LONGEST_NUMBER:
            raise DataError("an RLE mask's text is garbled")
        if not continues:
            number -= (bits >= _SIGN) << n_bits
            runs.append(number + runs[-2] if len(runs) > 2 else number)  # later runs are stored as differences
            number = n_bits = 0
    return runs


def _decoded(rle: dict[str, Any], size: tuple[int, int]) -> np.ndarray:
    """Runs of outside and inside take turns, down each column."""
    runs = np.array(_runs_in(rle["counts"]) if isinstance(rle["counts"], str) else rle["counts"], np.int64)
    if tuple(rle["size"]) != size or (runs < 0).any() or sum(runs.tolist()) != math.prod(size):
        raise DataError(f"an RLE mask does not cover its image's {size[1]} x {size[0]} pixels")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(size, order="F")


def _fill(mask: np.ndarray, coordinates: list[float]) -> None:
    """Add the pixels whose centres are inside the polygon x0, y0, x1, y1, ..."""
    xs, ys = np.array(coordinates, float).reshape(-1, 2).T - 0.5
    if not np.isfinite([xs, ys]).all():
        raise DataError("a polygon has a point that is not a number")
    if len(xs) < 3:
        return
    height, width = mask.shape
    first_rows = np.ceil(ys).clip(0, height).astype(int)
    top, bottom = first_rows.min(), first_rows.max()
    switches = np.zeros((bottom - top, width + 1), bool)
    for end in range(len(xs)):
        start = end - 1
        rows = np.arange(*sorted((first_rows[start], first_rows[end])))
        if len(rows):
            crossings = xs[start] + (rows - ys[start]) * (xs[end] - xs[start]) / (ys[end] - ys[start])
            switches[rows - top, np.ceil(crossings).clip(0, width).astype(int)] ^= True
    mask[top:bottom] |= np.logical_xor.accumulate(switches[:, :-1], axis=1)


def _pixels_of(annotation: dict[str, Any], size: tuple[int, int]) -> np.ndarray:
    """Indices into the flattened image."""
    outline = annotation.get("segmentation")
    if isinstance(outline, dict):
        return np.flatnonzero(_decoded(outline, size))
    mask = np.zeros(size, bool)
    for polygon in outline or ():
        _fill(mask, polygon)
    return np.flatnonzero(mask)


def _number_objects(annotations: list[dict[str, Any]], size: tuple[int, int]) -> np.ndarray:
    """Each pixel's annotation, from 1. COCO has no order, so smaller objects cover larger ones."""
    numbers = np.zeros(size, np.int32)
    objects = [(_pixels_of(annotation, size), number) for number, annotation in enumerate(annotations, 1)]
    for pixels, number in sorted(objects, key=lambda each: -len(each[0])):
        numbers.ravel()[pixels] = number
    return numbers


def _draw(annotations: list[dict[str, Any]], size: tuple[int, int], _: dict[str, int], rest: int) -> np.ndarray:
    """Each pixel's category. Pixels in none get `rest`."""
    return np.array([rest, *(int(each["category_id"]) for each in annotations)])[_number_objects(annotations, size)]


def read_coco(path: Path) -> AnnotationFile | None:
    if (contents := json_with_keys(path, "images", "annotations", "categories")) is None:
        return None
    categories = {int(each["id"]): str(each["name"]) for each in contents["categories"]}
    by_image, names = defaultdict(list), set()
    for annotation in contents["annotations"]:
        by_image[annotation["image_id"]].append(annotation)
        if (category := int(annotation["category_id"])) not in categories:
            raise DataError(f"an annotation has the category {category}, which the file does not list")
        names.add(categories[category])
    if contents["annotations"] and not any(each.get("segmentation") for each in contents["annotations"]):
        raise DataError("it holds boxes only, and no polygons or masks")
    images = {}
    for image in contents["images"]:
        size = int(image["height"]), int(image["width"])
        own = by_image[image["id"]], size
        images[str(image["file_name"])] = AnnotatedImage(size, partial(_draw, *own), partial(_number_objects, *own))
    return AnnotationFile(images, names, categories)
