"""`count` on val: as the images are, at other sizes and inverted; what it flags; and its speed beside two peers."""

import time
import warnings
from functools import partial

import numpy as np
from objects import plain_watershed
from PIL import Image
from reference import arguments, save
from skimage import color, filters

import segkit
from segkit._support.jobs import map_jobs
from segkit.evaluation import evaluate_objects, load_dataset

MODELS = dict.fromkeys((f"nuclei/{name}" for name in ("fluorescent", "stained", "bowl", "tissue")), "nuclei")
MODELS |= {"particles": "particles", "pebbles": "particles"}
PHOTOGRAPHS, ROUNDS = ("BSDS500", "camvid", "cwfid"), 5


def zoomed(zoom, image, truth):
    size = [round(side * zoom) for side in truth.shape[::-1]]
    resized = Image.fromarray(image).resize(size, Image.Resampling.BICUBIC)
    return np.array(resized), np.array(Image.fromarray(truth).resize(size, Image.Resampling.NEAREST))


CHANGES = {
    "unchanged": lambda image, truth: (image, truth),
    "inverted": lambda image, truth: (255 - image, truth),
    **{f"{zoom} times the size": partial(zoomed, zoom) for zoom in (0.5, 2, 3)},
}


def labelled(folder):
    return [
        (sample.read_image()[..., :3], sample.read_objects().numbers) for sample in load_dataset(folder, split="val")
    ]


def otsu_and_watershed(image):
    """The objects are the rarer side of the threshold."""
    grey = color.rgb2gray(image)
    mask = grey > filters.threshold_otsu(grey)
    return plain_watershed(mask if mask.mean() < 0.5 else ~mask)


def headline(found, truths):
    scores = evaluate_objects(found, truths)
    errors = {"count_error": scores.count_error, "mean_count_error": scores.mean_count_error}
    return {"f1": scores.f1(), "f1_at_0.75": scores.f1(0.75), **errors}


def quality(data):
    results = {}
    for name, model in MODELS.items():
        pairs, results[name] = labelled(data / name), {}
        for title, change in CHANGES.items():
            images, truths = zip(*(change(*pair) for pair in pairs), strict=True)
            found = map_jobs("Counting", partial(segkit.count, model=model), images)
            flagged = {"images": len(found), "flagged": sum(each.is_unfamiliar for each in found)}
            results[name][title] = headline(found, list(truths)) | flagged
        results[name]["Otsu and a watershed"] = headline(
            *zip(*((otsu_and_watershed(i), t) for i, t in pairs), strict=True)
        )
        print(name, {title: round(own["f1"], 3) for title, own in results[name].items()}, flush=True)
    return results


def flagged_photographs(data):
    images = [each.read_image() for name in PHOTOGRAPHS for each in load_dataset(data / name, split="val", limit=20)]
    flagged = {
        model: sum(each.is_unfamiliar for each in map_jobs("Counting", partial(segkit.count, model=model), images))
        for model in ("nuclei", "particles")
    }
    return {"images": len(images), **flagged}


def cellposes_pass():
    """Of Cellpose 3's network alone, with random weights, on the image padded as it needs."""
    import torch
    from cellpose.resnet_torch import CPnet

    network = CPnet([2, 32, 64, 128, 256], 3, 3).eval()

    def run(image):
        with torch.inference_mode():
            network(torch.rand(1, 2, *(side + -side % 16 for side in image.shape[:2])))

    return run


def speed(data):
    """Milliseconds an image. Taking turns on each spreads the machine's moods evenly."""
    calls = {
        "count, with its table": lambda image: segkit.count(image).table(),
        "Otsu and a watershed": otsu_and_watershed,
        "Cellpose 3's network": cellposes_pass(),
    }
    results = {}
    for name in ("nuclei/fluorescent", "nuclei/stained"):
        images = [image.copy() for image, _ in labelled(data / name)[::3]]
        seconds = np.zeros((ROUNDS, len(images), len(calls)))
        for place in np.ndindex(seconds.shape):
            start = time.perf_counter()
            list(calls.values())[place[2]](images[place[1]])
            seconds[place] = time.perf_counter() - start
        results[name] = dict(zip(calls, 1000 * np.median(seconds, axis=0).mean(axis=0), strict=True))
        print(name, results[name], flush=True)
    return results


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--speed", action="store_true", help="measure only speed, which needs cellpose 3 and torch")
    options = parser.parse_args()
    warnings.simplefilter("ignore", segkit.SegkitWarning)
    if options.speed:
        save("counting-speed", {"split": "val", "ms": speed(options.data)})
    else:
        results = {"results": quality(options.data), "photographs": flagged_photographs(options.data)}
        save("counting", {"split": "val", **results})


if __name__ == "__main__":
    main()
