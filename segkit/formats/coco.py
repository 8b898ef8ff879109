"""COCO's instance format. Its polygons cannot have holes, so a class or segment with any is run-length encoded (RLE).

An object is always polygons, which tools for training expect wherever `iscrowd` is 0.
"""

import json
import math
from collections import defaultdict
from functools import partial
from itertools import chain, count, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pycocotools import mask as coco_masks

from segkit._support.files import PathLike
from segkit.errors import DataError
from segkit.formats.annotated import (
    NO_PIXELS,
    AnnotatedImage,
    AnnotationFile,
    Patch,
    Shape,
    Size,
    bare_box,
    corners_of,
    polygon,
)
from segkit.formats.names import SharedNames, tidy_name
from segkit.formats.shapes import (
    Polygon,
    Ring,
    Shapes,
    json_with_keys,
    one_ring,
    write_marked_json,
)
from segkit.io.notes import VERSION_KEY
from segkit.io.windows import Window

_FORMAT_VERSION = 2
_LABEL = "segkit_label"  # of an annotation. Version 1 called it "label", which FiftyOne keeps for its class.
_VALUE = "segkit_value"  # of a category whose id is not its class's value
_IMAGE_ID = 1
_SEGMENT_CATEGORY = 1
_PARTIAL = "partly_labelled"  # the explorer's own key, in an image's entry
_MORE_FOLLOWS, _SIGN = 0x20, 0x10
_LONGEST_NUMBER = 40  # bits


def _segmentation(polygons: list[Polygon], shapes: Shapes) -> Any:
    height, width = shapes.height, shapes.width
    rings = list(chain.from_iterable(polygons) if shapes.class_of is None else map(one_ring, polygons))
    if len(rings) == len(polygons):
        return [list(chain.from_iterable(ring[:-1])) for ring in rings]
    window, inside = shapes.pixels_in(rings)
    columns, rows = np.nonzero(np.diff(inside.T, prepend=False, append=False))
    starts, ends = ((columns + window.left) * height + rows + window.top).reshape(-1, 2).T
    # A run that reaches the foot of a column goes on at the head of the next.
    edges = [edge for edge in np.setxor1d(starts, ends).tolist() if edge < height * width]
    runs = [end - start for start, end in pairwise([0, *edges, height * width])]
    compressed = coco_masks.frPyObjects({"size": [height, width], "counts": runs}, height, width)
    return {"size": [height, width], "counts": compressed["counts"].decode("ascii")}


def _signed_area(ring: Ring) -> float:
    return sum(x0 * y1 - x1 * y0 for (x0, y0), (x1, y1) in pairwise(ring)) / 2


def _box(polygons: list[Polygon]) -> list[int]:
    xs, ys = zip(*chain.from_iterable(outer for outer, *_ in polygons), strict=True)
    left, top = min(xs), min(ys)
    return [left, top, max(xs) - left, max(ys) - top]


def _categories(names: dict[int, str]) -> dict[int, dict[str, Any]]:
    """Each class's entry, by its value. To CVAT an id of 0 means no class, so values below 1 get ids after the rest."""
    spare_ids = count(max([0, *names]) + 1)
    entries = {value: {"id": value, "name": name, "supercategory": ""} for value, name in names.items()}
    for value in names:
        if value < 1:
            entries[value] |= {"id": next(spare_ids), _VALUE: value}
    return entries


def _class_value(category: dict[str, Any]) -> Any:
    return category.get(_VALUE, category["id"])


def _write(path: PathLike, **lists: list[dict[str, Any]]) -> None:
    opening = {VERSION_KEY: _FORMAT_VERSION, "info": {"description": "Made by segkit"}, "licenses": []}
    write_marked_json(path, opening | lists)


def write_coco(path: PathLike, shapes: Shapes, file_name: str) -> None:
    """One image, with one annotation for each label."""
    are_segments = shapes.class_names is None
    categories = _categories({_SEGMENT_CATEGORY: "segment"} if are_segments else shapes.class_names or {})
    annotations = [
        {
            "id": number,
            "image_id": _IMAGE_ID,
            "category_id": categories[_SEGMENT_CATEGORY if are_segments else shapes.class_value(label)]["id"],
            _LABEL: label,
            "iscrowd": 0,
            "area": sum(map(_signed_area, chain.from_iterable(polygons))),
            "bbox": _box(polygons),
            "segmentation": _segmentation(polygons, shapes),
        }
        for number, (label, polygons) in enumerate(shapes.polygons.items(), 1)
    ]
    image = {"id": _IMAGE_ID, "file_name": file_name, "height": shapes.height, "width": shapes.width}
    _write(path, images=[image], categories=list(categories.values()), annotations=annotations)


class CocoImage(NamedTuple):
    """One image of a file that segkit wrote."""

    entry: dict[str, Any]
    annotations: list[dict[str, Any]]  # whose `category_id` is their class's value
    class_names: dict[int, str]


def read_own_coco(path: Path) -> list[CocoImage]:
    """Of any version."""
    contents = json.loads(path.read_bytes())
    names = {_class_value(each): each["name"] for each in contents["categories"]}
    value_of = {each["id"]: _class_value(each) for each in contents["categories"]}
    images = {entry["id"]: CocoImage(entry, [], names) for entry in contents["images"]}
    for each in contents["annotations"]:
        if "label" in each:
            each[_LABEL] = each.pop("label")
        images[each["image_id"]].annotations.append(each | {"category_id": value_of[each["category_id"]]})
    return list(images.values())


def write_coco_images(path: PathLike, images: list[CocoImage], failed: list[dict[str, Any]]) -> None:
    """Classes of one name become one. `failed` lists the images of a batch that gave no result."""
    entries, annotations, classes = [], list[dict[str, Any]](), SharedNames()
    for number, image in enumerate(images, 1):
        entries.append(image.entry | {"id": number})
        shared_values = classes.add(image.class_names)
        for each in image.annotations:
            place = {"id": len(annotations) + 1, "image_id": number, "category_id": shared_values[each["category_id"]]}
            annotations.append(each | place)
    categories = _categories(classes.names)
    for each in annotations:
        each["category_id"] = categories[each["category_id"]]["id"]
    failures = {"segkit_failed": failed} if failed else {}
    _write(path, **failures, images=entries, categories=list(categories.values()), annotations=annotations)


def _runs_in(text: str) -> list[int]:
    """Each letter holds five bits of a signed number, lowest first, and a sixth that says whether more follow.

    pycocotools' decoder cannot serve: it fills the rest of a truncated mask with stray memory, and says nothing.
    """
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


def _decoded(rle: dict[str, Any], size: Size) -> Patch:
    """Runs of outside and inside take turns, down each column."""
    runs = np.array(_runs_in(rle["counts"]) if isinstance(rle["counts"], str) else rle["counts"], np.int64)
    if tuple(rle["size"]) != size or (runs < 0).any() or sum(runs.tolist()) != math.prod(size):
        raise DataError(f"an RLE mask does not cover its image's {size[1]} x {size[0]} pixels")
    lengths = runs[1::2]
    if not lengths.any():
        return NO_PIXELS
    outside_so_far = np.cumsum(runs[::2])[: len(lengths)]
    columns, rows = np.divmod(np.arange(lengths.sum()) + np.repeat(outside_so_far, lengths), size[0])
    window = Window(int(rows.min()), int(columns[0]), int(rows.max()) + 1, int(columns[-1]) + 1)
    inside = np.zeros(window.shape, bool)
    inside[rows - window.top, columns - window.left] = True
    return Patch(window, inside)


def _shape(annotation: dict[str, Any], name: str) -> Shape:
    outline = annotation.get("segmentation")
    if isinstance(outline, dict) and outline:
        return Shape(name, partial(_decoded, outline))
    if not outline or outline == [[]]:
        if not annotation.get("bbox"):
            return bare_box(None)
        left, top, width, height = map(float, annotation["bbox"])
        return bare_box(corners_of(left, top, left + width, top + height))
    is_one_ring = not isinstance(outline[0], list) or all(len(part) == 2 for part in outline)
    return polygon(name, [outline] if is_one_ring else outline)


def _is_crowd(annotation: dict[str, Any]) -> bool:
    """CVAT, which gives every shape the attribute `occluded`, sets `iscrowd` on each single object that is a mask."""
    return annotation.get("iscrowd") in (1, "1") and "occluded" not in (annotation.get("attributes") or ())


def _key(identifier: Any) -> str:
    """Exports write one id as 1, 1.0 and "1"."""
    return str(identifier).strip().removesuffix(".0")


def _by_id(entries: list[dict[str, Any]], field: str, what: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for entry in entries:
        key, text = _key(entry["id"]), str(entry[field])
        if found.setdefault(key, text) != text:
            raise DataError(f"the {what} id {key} is given to both {found[key]!r} and {text!r}: each needs its own")
    return found


def read_coco(path: Path) -> AnnotationFile | None:
    if (contents := json_with_keys(path, "images", "annotations", "categories")) is None:
        return None
    names = {key: tidy_name(name) for key, name in _by_id(contents["categories"], "name", "category").items()}
    file_names = _by_id(contents["images"], "file_name", "image")
    shapes, n_strays = defaultdict(list), 0
    for annotation in contents["annotations"]:
        if (category := _key(annotation["category_id"])) not in names:
            raise DataError(f"an annotation has the category {category}, which the file does not list")
        if (image := _key(annotation["image_id"])) in file_names:
            shape = _shape(annotation, names[category])
            shapes[file_names[image]].append(shape._replace(is_crowd=_is_crowd(annotation)))
        else:
            n_strays += 1
    if n_strays and not shapes:
        raise DataError(f"no annotation's image_id, such as {image}, is the id of one of its images")
    images = {}
    for entry in contents["images"]:
        size = (int(entry["height"]), int(entry["width"])) if entry.get("height") and entry.get("width") else None
        name = str(entry["file_name"])
        images[name] = AnnotatedImage(shapes[name], size, is_partial=bool(entry.get(_PARTIAL)))
    counts = {
        "annotations have the id of no image, and are left out": n_strays,
        "images are listed twice, and get the shapes of both entries": len(contents["images"]) - len(images),
    }
    values = {_key(_class_value(each)): names[_key(each["id"])] for each in contents["categories"]}
    categories = {int(value): name for value, name in values.items() if value.removeprefix("-").isdecimal()}
    return AnnotationFile(images, categories, faults=tuple(f"{n:,} {fault}" for fault, n in counts.items() if n))
