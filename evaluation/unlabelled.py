"""Distances learned from train images with no labels, beside those from the true masks. All are scored on val."""

from pkgutil import resolve_name

import numpy as np
from reference import arguments, save
from spaces import SEEDS, SEGMENTS, best_plant_iou

import segkit
from segkit.defaults import COLOUR_REGIONS, SEED
from segkit.evaluation import achievable_iou, load_dataset
from segkit.learning import train_space
from segkit.learning.distances.learners import LEARNERS
from segkit.learning.held_out import load_for_judging, pri_at_size
from segkit.learning.teaching import teach


def of_foreground(result, truth):
    return best_plant_iou(result, [truth[0] > 0])


# What to ignore, and the measure of what 50 segments allow.
SETS = {
    "camvid": (11, achievable_iou),
    "cwfid": (None, of_foreground),
    "nuclei/stained": (None, of_foreground),
    "BSDS500": (None, achievable_iou),
}


def scores_of(metrics, images, measure):
    """A list for each measure, with an entry for each metric."""

    def allowed(metric):
        cuts = (segkit.segment(each.pixels, metric, n_segments=SEGMENTS, merge_model="plain") for each in images)
        return np.mean([measure(cut, each.truth) for cut, each in zip(cuts, images, strict=True)])

    return {"pri_at_200": [np.mean(pri_at_size(each, images)) for each in metrics], "allowed": [*map(allowed, metrics)]}


def distances(name, train):
    """BSDS's 200 images take long, so they get one seed."""
    seeds, taught = SEEDS[: 1 if name == "BSDS500" else None], teach(train)
    yield "luv", [segkit.load_metric("luv")]
    yield "true masks", [train_space(train, seed=seed, verdict=False) for seed in seeds]
    yield "no labels", [train_space(taught, seed=seed, verdict=False) for seed in seeds]
    if name != "BSDS500":
        by_network = teach(train, segkit.load_features("dinov2"))
        yield "no labels, dinov2", [train_space(by_network, seed=seed, verdict=False) for seed in seeds]
    if name == "camvid":
        for model in ("local", "c2lm"):
            learn = resolve_name(LEARNERS[model].from_images)
            yield f"no labels, {model}", [learn(taught, k=COLOUR_REGIONS, seed=SEED, verdict=False)]


def main() -> None:
    data, results = arguments(__doc__).parse_args().data, {}
    for name, (ignore, measure) in SETS.items():
        train, val = (load_dataset(data / name, split=split, ignore=ignore) for split in ("train", "val"))
        images, results[name] = [*map(load_for_judging, val)], {}
        for title, metrics in distances(name, train):
            results[name][title] = scores_of(metrics, images, measure)
            print(
                name, title, {key: np.round(own, 3).tolist() for key, own in results[name][title].items()}, flush=True
            )
    save("unlabelled", {"split": "val", "results": results})


if __name__ == "__main__":
    main()
