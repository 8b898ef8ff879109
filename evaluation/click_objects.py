"""Objects to click on, a simulated user who clicks, and the scores of a mask."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

import segkit
from segkit.methods.clicks.borders import bounds

BOUNDARY_WIDTH = 0.02  # of the image's diagonal, as in Cheng et al. (2021)
_SLACK = 3  # pixels, round a thing's box


class Scene(NamedTuple):
    name: str
    image: np.ndarray
    objects: list[np.ndarray]  # true masks


def iou(first, second):
    return (first & second).sum() / max((first | second).sum(), 1)


def boundary_iou(first, second, width=None):
    """The IoU of the two masks' pixels that lie within `width` of their borders."""
    size = 2 * (width or round(BOUNDARY_WIDTH * np.hypot(*first.shape))) + 1
    return iou(*(mask & ~ndimage.minimum_filter(mask, size, mode="constant") for mask in (first, second)))


def depths(mask):
    found, around = np.zeros(mask.shape), bounds(mask).slices
    found[around] = ndimage.distance_transform_edt(np.pad(mask[around], 1))[1:-1, 1:-1]
    return found


def next_click(found, truth):
    """The deepest pixel of what is missing or too much, and whether it is on the object."""
    depth = np.zeros(truth.shape)
    for wrong in (truth & ~found, found & ~truth):
        depth += depths(wrong) if wrong.any() else 0
    point = np.unravel_index(depth.argmax(), truth.shape)
    return point, bool(truth[point])


def _thing_in(box, segmentations):
    """The segments that lie in the box, by the person who agrees best with the others."""
    top, left, bottom, right = box
    around = np.s_[max(top - _SLACK, 0) : bottom + _SLACK, max(left - _SLACK, 0) : right + _SLACK]
    things = []
    for segments in segmentations:
        areas = np.bincount(segments.ravel())
        things.append((np.bincount(segments[around].ravel(), minlength=len(areas)) > 0.95 * areas)[segments])
    return max(things, key=lambda thing: sum(iou(thing, other) for other in things))


def bsds_things(data):
    """Whole people, animals and things in BSDS train. Their borders are people's, in model-labelled boxes."""
    boxes = json.loads((Path(__file__).parent / "bsds_things.json").read_text())
    for sample in segkit.evaluation.load_dataset(data / "BSDS500", split="train"):
        if sample.name in boxes:
            image, segmentations = sample.load()
            yield Scene(sample.name, image, [_thing_in(box, segmentations) for box in boxes[sample.name]])


def labelled(folder, split, n_images=None, n_objects=None):
    """Of a set whose masks number their objects, or part them. It takes objects of all sizes but the very smallest."""
    for sample in segkit.evaluation.load_dataset(folder, split=split, limit=n_images):
        image, [numbers] = sample.load()
        if n_objects is None:
            yield Scene(sample.name, image, [numbers == 1])
            continue
        numbers = numbers if numbers.max() > 1 else ndimage.label(numbers, np.ones((3, 3)))[0]
        large = 1 + np.flatnonzero(np.bincount(numbers.ravel())[1:] > 150)
        chosen = np.random.default_rng(0).permutation(large)[:n_objects]
        yield Scene(sample.name, image, [numbers == number for number in chosen])


def simulated_shapes(count):
    """Discs, rectangles and polygons of flat colours, on a plain background."""
    for seed in range(count):
        random, numbers = np.random.default_rng(seed), Image.new("L", (600, 400))
        draw, n_shapes = ImageDraw.Draw(numbers), (1, 3, 6)[seed % 3]
        for number, place in enumerate(random.permutation(6)[:n_shapes], 1):
            x, y = place % 3 * 200 + 100.0, place // 3 * 200 + 100.0
            width, height = random.uniform(25, 90, 2)
            if (kind := random.integers(3)) == 2:
                draw.regular_polygon((x, y, width), int(random.integers(3, 7)), random.uniform(0, 90), number)
            else:
                (draw.ellipse, draw.rectangle)[kind]((x - width, y - height, x + width, y + height), number)
        numbers = np.array(numbers)
        image = random.uniform(0, 255, (7, 3))[numbers] + random.normal(0, seed % 2 * 5, (400, 600, 3))
        objects = [numbers == number for number in range(1, n_shapes + 1)]
        yield Scene(f"shapes {seed}", image.clip(0, 255).astype(np.uint8), objects)


def mosaics(scenes):
    """Simulated large images: sixteen BSDS photographs side by side, with the first thing of each."""
    for first in range(3):
        image, objects = np.full((4 * 481, 4 * 481, 3), 128, np.uint8), []
        for index, scene in enumerate(scenes[first::3][:16]):
            (height, width), top, left = scene.image.shape[:2], index // 4 * 481, index % 4 * 481
            padding = (0, 481 - height), (0, 481 - width), (0, 0)
            image[top : top + 481, left : left + 481] = np.pad(scene.image, padding, "edge")
            objects.append(np.zeros(image.shape[:2], bool))
            objects[-1][top : top + height, left : left + width] = scene.objects[0]
        yield Scene(f"mosaic {first}", image, objects)
