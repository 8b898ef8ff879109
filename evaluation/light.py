"""Classifiers and spaces from five train images, on val images under simulated changes of light and camera."""

from functools import partial

import numpy as np
from reference import arguments, save
from relighting import changes
from spaces import SEGMENTS, best_plant_iou

import segkit
from segkit._support.jobs import map_jobs
from segkit.evaluation import achievable_iou, evaluate_classes, load_dataset

# What to ignore, the measure of classes, and that of segments.
SETS = {
    "camvid": (11, lambda scores: scores.accuracy, achievable_iou),
    "cwfid": (None, lambda scores: scores.iou[1], best_plant_iou),
}


def scores_of(model, space, images, val, of_classes, of_segments):
    results = map_jobs("Classes", partial(segkit.classify, model=model), images)
    cuts = map_jobs("Segments", partial(segkit.segment, metric=space, n_segments=SEGMENTS), images)
    return {
        "classifier": of_classes(evaluate_classes(results, val)),
        "unfamiliar": sum(result.is_unfamiliar for result in results),
        "space": np.mean([of_segments(cut, sample.read_truth()) for cut, sample in zip(cuts, val, strict=True)]),
    }


def main() -> None:
    data, results = arguments(__doc__).parse_args().data, {}
    for name, (ignore, *measures) in SETS.items():
        train, val = (load_dataset(data / name, split=split, ignore=ignore) for split in ("train", "val"))
        trained = {
            light: (
                segkit.learning.train_classifier(train, light=light),
                segkit.learning.train_space(train, light=light, verdict=False),
            )
            for light in ("varies", "fixed")
        }
        results[name] = {}
        for title, change in changes(data).items():
            images = [change(sample.read_image()) for sample in val]
            results[name][title] = {light: scores_of(*own, images, val, *measures) for light, own in trained.items()}
            print(name, title, results[name][title], flush=True)
    save("light", {"split": "val", "results": results})


if __name__ == "__main__":
    main()
