"""How costs grow with a job's size, on simulated inputs."""

import json
import tempfile
import timeit
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from reference import save
from skimage import data

import segkit


def photograph(megapixels):
    height = round((megapixels * 1e6 / 1.5) ** 0.5)
    return np.array(Image.fromarray(data.coffee()).resize((height * 3 // 2, height)))


def classifying(n_classes, _):
    """The classes are a photograph's own colours, so that nearly every pixel lies near a border."""
    small = Image.fromarray(photograph(0.15))
    examples = [(np.array(small), np.array(small.quantize(n_classes)))]
    return partial(segkit.classify, photograph(1.4), segkit.learning.train_classifier(examples, metric="luv"))


def growing(n_labels, _):
    image, random = photograph(n_labels / 100), np.random.default_rng(0)
    seeds = np.zeros(image.shape[:2], np.int32)
    for label, (row, column) in enumerate(random.integers(seeds.shape, size=(n_labels, 2)), 1):
        seeds[row : row + 5, column : column + 40] = label
    return partial(segkit.grow, image, seeds)


def reading_coco(n_objects, folder):
    side, path = round((1000 * n_objects) ** 0.5), folder / "a.json"
    corners = np.random.default_rng(0).integers(side - 20, size=(n_objects, 2)).tolist()
    outlines = ([[x, y, x + 20, y, x + 10, y + 20]] for x, y in corners)
    contents = {
        "images": [{"id": 1, "file_name": "a.png", "height": side, "width": side}],
        "categories": [{"id": 1, "name": "seed"}],
        "annotations": [{"image_id": 1, "category_id": 1, "segmentation": outline} for outline in outlines],
    }
    return lambda: path.write_text(json.dumps(contents)) and segkit.evaluation.read_ground_truth(path)


def drawing_a_legend(width, _):
    return segkit.grow(np.zeros((3, width), np.uint8), points={1: [(0, 0)], 2: [(2, width - 1)]}).overlay


def cost(call, runs=1):
    call()
    seconds = min(timeit.repeat(call, number=1, repeat=runs))
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {"seconds": round(seconds, 3), "megabytes": round(peak / 1e6, 1)}


def main():
    warnings.simplefilter("ignore", segkit.SegkitWarning)
    sizes = {classifying: (3, 26, 256), growing: (10, 100, 1000), reading_coco: (1000, 10_000)}
    sizes[drawing_a_legend], results = (6000, 60_000), {}
    with tempfile.TemporaryDirectory() as folder:
        for job, counts in sizes.items():
            results[job.__name__] = {count: cost(job(count, Path(folder))) for count in counts}
            print(job.__name__, results[job.__name__], flush=True)
    save("growth", results)


if __name__ == "__main__":
    main()
