"""Simulated pictures of a leaf and a fruit on soil, and their labels as other tools export them."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from segkit.evaluation import load_dataset

SHAPE = (48, 64)
COLOURS = np.uint8([[110, 80, 60], [40, 150, 50], [220, 60, 40]])
NAMES = {0: "background", 1: "leaf", 2: "fruit"}


def boxes(number):
    """Each class's left, top, right and bottom."""
    return {"leaf": (4 + number, 6, 24 + number, 26), "fruit": (40, 20 + number, 52, 32 + number)}


def ring(left, top, right, bottom):
    return [left, top, right, top, right, bottom, left, bottom]


def mask(number):
    labels = np.zeros(SHAPE, np.uint8)
    for value, (left, top, right, bottom) in enumerate(boxes(number).values(), 1):
        labels[top:bottom, left:right] = value
    return labels


def save(path, content, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray | Image.Image):
        (content if isinstance(content, Image.Image) else Image.fromarray(content)).save(path, **options)
    else:
        Path(path).write_text(content if isinstance(content, str) else json.dumps(content))


def picture(labels, seed=0):
    return (COLOURS[labels] + np.random.default_rng(seed).normal(0, 4, (*labels.shape, 3))).astype(np.uint8)


def save_pictures(folder, numbers=range(3), suffix=".png"):
    for number in numbers:
        save(f"{folder}/p{number}{suffix}", picture(mask(number), number))


def coco(numbers=range(3), ids=None):
    ids = ids or {"leaf": 1, "fruit": 2}
    return {
        "images": [{"id": n, "file_name": f"p{n}.png", "height": SHAPE[0], "width": SHAPE[1]} for n in numbers],
        "categories": [{"id": value, "name": name} for name, value in ids.items()],
        "annotations": [
            {"image_id": n, "category_id": ids[name], "segmentation": [ring(*box)]}
            for n in numbers
            for name, box in boxes(n).items()
        ],
    }


def named(sample):
    """Each pixel's class by name, and "" where it is unlabelled."""
    labels, counted, names = sample.read_class_mask()
    return np.where(counted, np.vectorize(lambda value: names.get(value, str(value)), otypes=[object])(labels), "")


def true_names(number):
    return np.array(list(NAMES.values()), object)[mask(number)]


def assert_read_rightly(folder=".", numbers=range(3), **options):
    samples = load_dataset(folder, **options)
    assert [sample.name for sample in samples] == [f"p{number}" for number in numbers]
    for number, sample in zip(numbers, samples, strict=True):
        assert (named(sample) == true_names(number)).all()
