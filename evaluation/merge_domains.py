"""Merge models on cwfid's plants: what a learned distance adds without retraining, and training across scales."""

import numpy as np
from reference import arguments, save
from spaces import SEGMENTS, best_plant_iou

import segkit
from segkit.evaluation import load_dataset
from segkit.evaluation.comparison import interval, resampling_weights

DETAILS = (0.7, 1, 3)  # at 3 these photographs are analysed whole, which is 1.4 times the size at 1


def plant_ious(loaded, metric="luv", **options):
    """(images, 3): the best plant IoU that the default cut allows, its segments, and the IoU of a cut into 50."""
    rows = []
    for image, truth in loaded:
        tree = segkit.build_hierarchy(image, metric, min_regions=SEGMENTS, **options)
        default, counted = tree.cut(), tree.cut(n_segments=SEGMENTS)
        rows.append([best_plant_iou(default, truth), default.n_segments, best_plant_iou(counted, truth)])
    return np.array(rows)


def described(rows):
    means = resampling_weights(len(rows)) @ rows / len(rows)
    return dict(zip(("default_cut", "segments", f"cut_into_{SEGMENTS}"), map(interval, means.T), strict=True))


def main() -> None:
    folder = arguments(__doc__).parse_args().data / "cwfid"
    train, loaded = load_dataset(folder, split="train"), [sample.load() for sample in load_dataset(folder, split="val")]
    space = segkit.learning.train_space(train, verdict=False)
    results = {}
    for model in ("learned-v2", "learned-v1"):
        luv, learned = (plant_ious(loaded, metric, merge_model=model) for metric in ("luv", space))
        results[model] = {"luv": described(luv), "space": described(learned), "gain": described(learned - luv)}
    for trained_at in (1, 3):
        own = segkit.learning.train_merge_model(train, detail=trained_at, verdict=False)
        results[f"trained at detail {trained_at}"] = {
            f"detail {detail}": described(plant_ious(loaded, merge_model=own, detail=detail)) for detail in DETAILS
        }
    print(*results.items(), sep="\n")
    save("merge-domains", {"split": "val", "images": len(loaded), **results})


if __name__ == "__main__":
    main()
