"""`grow` from clicks and boxes, beside SAM alone and OpenCV's GrabCut.

Each method gets its own clicks: at the deepest pixel of the object, and then of what that method has wrong.
SAM alone is run as its authors advise: by its best score for one click, and then with its last logits fed back.
"""

import time

import cv2
import numpy as np
from click_objects import boundary_iou, bsds_things, iou, labelled, mosaics, next_click
from PIL.Image import Resampling
from reference import arguments, save

import segkit
from segkit.features.loading import load_sam
from segkit.features.sam import Prompt, Sam
from segkit.io.resampling import resampled
from segkit.methods.clicks.borders import bounds

FINE_WIDTH = 2  # pixels, for a second boundary IoU that shows exact borders
GRABCUT_ITERATIONS = 5


def clicked(answer, truth):
    """`answer` takes all the clicks so far, each as a point and whether it is on the object."""
    masks, clicks = [np.zeros_like(truth)], []
    for _ in range(3):
        if (masks[-1] != truth).any():
            clicks.append(next_click(masks[-1], truth))
        masks.append(answer(clicks))
    return {"one click": masks[1], "three clicks": masks[3]}


def sam_alone(image, truth):
    sam = load_sam("sam", "cpu")
    embedding, history = sam.embed(image), [None]

    def mask_for(prompt, several):
        history.append(max(sam.decode(embedding, prompt, several=several), key=lambda answer: answer.score).logits)
        return resampled(history[-1], truth.shape, Resampling.BILINEAR) > 0

    def answer(clicks):
        points, is_inside = map(np.array, zip(*clicks, strict=True))
        return mask_for(Prompt((points + 0.5) / truth.shape, is_inside, None, history[-1]), len(clicks) == 1)

    box = Prompt(np.empty((0, 2)), np.ones(0, bool), np.reshape(bounds(truth), (2, 2)) / truth.shape)
    return clicked(answer, truth) | {"a box": mask_for(box, False)}


def with_sam(image, truth):
    def answer(clicks):
        points = {label: [point for point, is_inside in clicks if is_inside == label] for label in (1, 0)}
        return segkit.grow(image, points=points, model="sam").labels == 1

    return clicked(answer, truth) | {"a box": segkit.grow(image, box=bounds(truth), model="sam").labels == 1}


def without_a_network(image, truth):
    point, _ = next_click(np.zeros_like(truth), truth)
    return {
        "one click": segkit.grow(image, points={1: [point]}).labels == 1,
        "a box": segkit.grow(image, box=bounds(truth)).labels == 1,
    }


def grabcut(image, truth):
    box, mask = bounds(truth), np.zeros(truth.shape, np.uint8)
    if box.shape == truth.shape:  # it needs some background
        box = box.grown(-1, truth.shape)
    rectangle, models = (box.left, box.top, *box.shape[::-1]), np.zeros((2, 1, 65))
    cv2.setRNGSeed(0)
    cv2.grabCut(image, mask, rectangle, *models, GRABCUT_ITERATIONS, cv2.GC_INIT_WITH_RECT)
    return {"a box": mask == cv2.GC_PR_FGD}


METHODS = {
    "SAM alone": sam_alone,
    "segkit with sam": with_sam,
    "segkit": without_a_network,
    "GrabCut": grabcut,
}


def scores_on(scenes, methods):
    rows = {}
    for scene in scenes:
        for truth in scene.objects:
            for name in methods:
                for prompt, mask in METHODS[name](scene.image, truth).items():
                    scores = iou(mask, truth), boundary_iou(mask, truth), boundary_iou(mask, truth, FINE_WIDTH)
                    rows.setdefault(f"{prompt}, {name}", []).append(np.round(scores, 4).tolist())
    return dict(sorted(rows.items()))


def measure_quality(data):
    large = next(mosaics(list(bsds_things(data))))
    sets = {
        "clicks": (labelled(data / "clicks", "val"), METHODS),
        "cwfid": (labelled(data / "cwfid", "val", 6, 3), ["SAM alone", "segkit with sam"]),
        "simulated large image": ([large._replace(objects=large.objects[::2])], ["SAM alone", "segkit with sam"]),
    }
    results = {}
    for title, (scenes, methods) in sets.items():
        results[title] = scores_on(scenes, methods)
        print(f"{title}: IoU, boundary IoU, and that within {FINE_WIDTH} pixels")
        for row, scores in results[title].items():
            print(f"  {row}, {len(scores)} objects:", np.mean(scores, axis=0).round(3), flush=True)
    save("clicks", {"columns": ["iou", "boundary_iou", "fine_boundary_iou"], "results": results})


def seconds(call, *given, **options):
    start = time.perf_counter()
    call(*given, **options)
    return time.perf_counter() - start


def measure_speed(data):
    """The network's own time is that of its encoder and decoder within the call. labelling.py times further clicks."""
    passes = []

    def timed(method):
        def call(*given, **options):
            start, result = time.perf_counter(), method(*given, **options)
            passes.append(time.perf_counter() - start)
            return result

        return call

    Sam.embed, Sam.decode = timed(Sam.embed), timed(Sam.decode)
    times = {"a call": [], "a call over the network": []}
    for scene in labelled(data / "clicks", "val", 7):
        point, _ = next_click(np.zeros_like(scene.objects[0]), scene.objects[0])
        passes.clear()
        times["a call"].append(seconds(segkit.grow, scene.image, points={1: [point]}, model="sam"))
        times["a call over the network"].append(times["a call"][-1] / sum(passes))
    results = {name: {"median": np.median(own[1:]), "most": max(own[1:])} for name, own in times.items()}  # once warm
    for name, own in results.items():
        print(f"{name}: median {own['median']:.2f}, at most {own['most']:.2f}")
    save("clicks-speed", {"seconds": results})


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--speed", action="store_true", help="measure only speed")
    options = parser.parse_args()
    (measure_speed if options.speed else measure_quality)(options.data)
