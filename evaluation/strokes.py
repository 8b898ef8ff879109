"""`grow` beside GrabCut, the random walker and watersheds, on people's scribbles and on simulated strokes."""

import json
import time
from functools import partial

import cv2
import numpy as np
from reference import RESULTS, arguments, save
from simulated_strokes import BACKGROUND, OBJECT, UNCOUNTED, Task, every_segment, one_object, whole_thing
from skimage import color, filters, segmentation

import segkit

TUNING_IMAGES = 6  # of BSDS train, besides six sets of scribbles


def grabcut(image, seeds, iterations):
    mask = np.select([seeds == OBJECT, seeds == BACKGROUND], [cv2.GC_FGD, cv2.GC_BGD], cv2.GC_PR_BGD).astype(np.uint8)
    cv2.setRNGSeed(0)
    cv2.grabCut(image, mask, None, np.zeros((1, 65)), np.zeros((1, 65)), iterations, cv2.GC_INIT_WITH_MASK)
    return np.where(np.isin(mask, (cv2.GC_FGD, cv2.GC_PR_FGD)), OBJECT, BACKGROUND)


def random_walker(image, seeds, beta):
    values, numbered = np.unique(seeds, return_inverse=True)
    lab = filters.gaussian(color.rgb2lab(image), 1, channel_axis=-1)
    return values[segmentation.random_walker(lab, numbered.reshape(seeds.shape), beta, "bf", channel_axis=-1)]


def watershed(image, seeds, sigma):
    planes = color.rgb2lab(image).transpose(2, 0, 1)
    return segmentation.watershed(
        np.linalg.norm([filters.sobel(filters.gaussian(p, sigma)) for p in planes], axis=0), seeds
    )


def watershed_on_contours(image, seeds):
    return segmentation.watershed(segkit.build_hierarchy(image).contour_map(), seeds)


OURS = {
    "segkit": segkit.grow,
    "segkit with dinov2": partial(segkit.grow, features="dinov2"),
    "watershed on segkit's contours": watershed_on_contours,
}
PEERS = {
    "GrabCut": (grabcut, (1, 2, 5)),
    "random walker": (random_walker, (10, 40, 130, 1000)),
    "watershed": (watershed, (1, 2, 4)),
}


def scribbles(data, kind):
    for path in sorted((data / "scribbles" / kind).glob("*.png")):
        mask = segkit.read_labels(data / "scribbles/truth" / path.name)
        truth = np.select([mask == 255, mask == 0], [OBJECT, BACKGROUND], UNCOUNTED)
        image = segkit.read_image(data / f"BSDS500/data/images/train/{path.stem}.jpg")
        yield Task(path.stem, image, segkit.read_labels(path).astype(int), truth, (OBJECT,))


def simulated(data, split, simulate, limit):
    """From each image's first segmentation."""
    for sample in segkit.evaluation.load_dataset(data / "BSDS500", split=split, limit=limit):
        image, truth = sample.load()
        if task := simulate(sample.name, image, truth[0], np.random.default_rng(int(sample.name))):
            yield task


def iou(method, task):
    scores = segkit.evaluation.class_scores(method(task.image, task.seeds), task.truth, ignore=UNCOUNTED)
    return np.mean([scores.iou[label] for label in task.scored])


def tuned_peers(data):
    """Each peer's best setting. They may see some of the scribbles, which `grow`'s constants did not."""
    tasks = [*[*scribbles(data, "sparse")][::3], *[*scribbles(data, "detailed")][1::3]]
    tasks += simulated(data, "train", one_object, TUNING_IMAGES)
    settings = {}
    for name, (method, options) in PEERS.items():
        means = [np.mean([iou(partial(call_with, method, option), task) for task in tasks]) for option in options]
        settings[name] = options[np.argmax(means)]
    return settings


def call_with(method, setting, image, seeds):
    return method(image, seeds, setting)


def measure_quality(data, limit, keep_peers):
    earlier = json.loads((RESULTS / "strokes.json").read_text()) if keep_peers else {}
    settings = earlier["peer_settings"] if keep_peers else tuned_peers(data)
    print("settings", settings, flush=True)
    methods = OURS | {name: partial(call_with, PEERS[name][0], settings[name]) for name in PEERS}
    sets = {
        "sparse scribbles": scribbles(data, "sparse"),
        "detailed scribbles": scribbles(data, "detailed"),
        "simulated, one object": simulated(data, "val", one_object, limit),
        "simulated, whole thing": simulated(data, "val", whole_thing, limit),
        "simulated, every segment": simulated(data, "val", every_segment, limit),
    }
    results = {}
    for title, tasks in sets.items():
        able = [name for name in methods if name != "GrabCut" or "every" not in title]  # it has two labels only
        images = {}
        for task in tasks:
            kept = earlier["results"][title]["images"][task.name] if title in earlier.get("results", ()) else {}
            images[task.name] = kept | {name: iou(methods[name], task) for name in (OURS if kept else able)}
        means = {name: float(np.mean([scores[name] for scores in images.values()])) for name in able}
        results[title] = {"mean_iou": means, "images": images}
        print(title, len(images), {name: round(mean, 3) for name, mean in means.items()}, flush=True)
    save("strokes", {"peer_settings": settings, "simulated_from": "val", "limit": limit, "results": results})


def milliseconds(call, *given):
    start = time.perf_counter()
    call(*given)
    return 1000 * (time.perf_counter() - start)


def measure_speed(data):
    tasks = [*scribbles(data, "sparse"), *scribbles(data, "detailed")]
    many = list(simulated(data, "val", every_segment, 10))
    trees = {task.name: segkit.build_hierarchy(task.image) for task in tasks + many}

    def update(task):
        return min(milliseconds(segkit.grow, trees[task.name], task.seeds) for _ in range(3))

    times = {"update": [*map(update, tasks)], "update, every segment": [*map(update, many)]}
    times["segkit, from the image"] = [milliseconds(segkit.grow, task.image, task.seeds) for task in tasks]
    for name, setting in json.loads((RESULTS / "strokes.json").read_text())["peer_settings"].items():
        times[name] = [milliseconds(PEERS[name][0], task.image, task.seeds, setting) for task in tasks[::2]]
    results = {name: {"median": np.median(own), "most": max(own)} for name, own in times.items()}
    for name, own in results.items():
        print(f"{name}: median {own['median']:.1f} ms, at most {own['most']:.1f} ms")
    save("strokes-speed", {"milliseconds": results})


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--speed", action="store_true", help="measure only speed")
    parser.add_argument("--limit", type=int, default=50, help="simulate strokes on this many of the 100 val images")
    parser.add_argument("--keep-peers", action="store_true", help="take the peers' scores from the last run")
    options = parser.parse_args()
    if options.speed:
        measure_speed(options.data)
    else:
        measure_quality(options.data, options.limit, options.keep_peers)


if __name__ == "__main__":
    main()
