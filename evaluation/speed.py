"""Times segkit beside OpenCV and scikit-image in one run. It needs the `peers` extra and an idle machine."""

import time
from functools import partial

import cv2
import numpy as np
from reference import arguments, published_metrics, save
from skimage import segmentation

import segkit
from segkit.evaluation import GroundTruth, bde, pri

OPENCV = "cv2.pyrMeanShiftFiltering(7, 20)"
BANDWIDTH = 2.0  # in units of the distance's scale: near the best PRI
ROUNDS = 3
PIXEL_TYPES = {"8-bit": np.asarray, "16-bit": lambda image: image * np.uint16(257), "float": lambda image: image / 255}


def seconds(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def contenders(data):
    yield OPENCV, lambda image: cv2.pyrMeanShiftFiltering(image, 7, 20)
    yield "felzenszwalb", segmentation.felzenszwalb
    yield "quickshift(3, 10)", partial(segmentation.quickshift, kernel_size=3, max_dist=10)
    yield "slic", segmentation.slic
    yield "default", segkit.segment
    yield "default, one thread", partial(segkit.segment, threads=1)
    yield "learned-v1", partial(segkit.segment, merge_model="learned-v1")
    yield "learned-v1, one thread", partial(segkit.segment, merge_model="learned-v1", threads=1)
    for metric in (
        *map(segkit.load_metric, ("rgb", "luv", "lab", "bsds", "local", "c2lm", "ciede2000")),
        *published_metrics(data),
    ):
        yield f"threshold, {metric.name}", partial(segkit.segment, metric=metric, threshold=BANDWIDTH * metric.scale)
    yield (
        "threshold, luv, exact",
        partial(segkit.segment, threshold=BANDWIDTH * segkit.load_metric("luv").scale, exact=True),
    )


def main() -> None:
    data = arguments(__doc__).parse_args().data
    samples = segkit.evaluation.load_dataset(data / "BSDS500", split="train", limit=20)
    loaded, calls = [sample.load() for sample in samples], dict(contenders(data))
    for call in calls.values():
        call(loaded[0][0])
    # Taking turns on each image spreads the machine's moods evenly.
    rounds = [[[seconds(call, image) for call in calls.values()] for image, _ in loaded] for _ in range(ROUNDS)]
    times = np.median(rounds, axis=0)
    table = {
        name: {"ms": 1000 * each, "opencv_over_this": times[:, 0].mean() / each}
        for name, each in zip(calls, times.mean(axis=0), strict=True)
    }
    # A learned space beside luv, for each pixel type. Each image's fastest of three turns is taken.
    space_over_luv = {}
    for name, convert in PIXEL_TYPES.items():
        pair = [calls["threshold, bsds"], calls["threshold, luv"]]
        turns = [
            [[seconds(call, pixels) for call in pair] for _ in range(3)]
            for pixels in (convert(each) for each, _ in loaded)
        ]
        space_over_luv[name] = np.divide(*np.min(turns, axis=1).sum(axis=0))
    felzenszwalb, default = (times[:, list(calls).index(name)] for name in ("felzenszwalb", "default"))

    def score(labels, truth):
        return pri(labels, truth), bde(labels, truth)

    scoring = []
    for image, truth in loaded:
        labels, five = segkit.segment(image, threshold=8), [truth[i % len(truth)] for i in range(5)]
        score(labels, prepared := GroundTruth(five))
        scoring.append([seconds(score, labels, prepared), seconds(score, labels, five)])
    tree = segkit.build_hierarchy(loaded[0][0])
    results = {
        "calls": table,
        "felzenszwalb_over_default": {"all": felzenszwalb.sum() / default.sum(), "worst": min(felzenszwalb / default)},
        "space_over_luv": space_over_luv,
        "pri_and_bde_ms": dict(zip(("prepared", "plain lists"), 1000 * np.median(scoring, axis=0), strict=True)),
        "cut_ms": 1000 * np.median([seconds(tree.cut, n_segments=n) for n in range(1, 50)]),
    }
    for name, row in table.items():
        print(f"{name:36} {row['ms']:7.1f} ms {row['opencv_over_this']:6.2f}x")
    print({key: value for key, value in results.items() if key != "calls"})
    save("speed", {"split": "train", "images": len(samples), "opencv": cv2.__version__, **results})


if __name__ == "__main__":
    main()
