"""Learned spaces beside L*u*v*: from five plant photographs, from five street scenes, and bsds-v2 on its own split."""

import numpy as np
from reference import RUNS, arguments, save

import segkit
from segkit.evaluation import achievable_iou, load_dataset
from segkit.evaluation.comparison import interval, matched_table, resampling_weights
from segkit.evaluation.runs import run_benchmark
from segkit.evaluation.sweeps import Sweep, SweepSettings, calibrate, pilot_crops

SEGMENTS = 50
SEEDS = (0, 1, 2)
SIZES = (50, 100, 200, 400, 600)


def best_plant_iou(result, truth):
    """The best IoU with the plants that any choice of segments has. It takes the purest segments first."""
    areas = np.bincount(result.labels.ravel())[1:]
    plant = np.bincount(result.labels.ravel(), truth[0].ravel() == 1)[1:]
    order = np.argsort(-plant / areas)
    return (np.cumsum(plant[order]) / (plant.sum() + np.cumsum((areas - plant)[order]))).max()


def from_five_images(folder, measure, ignore=None):
    """Trained on `train` with each seed, and scored on `val`. The first seed's training also gives its verdict."""
    train = load_dataset(folder, split="train", ignore=ignore)
    loaded = [sample.load() for sample in load_dataset(folder, split="val", ignore=ignore)]
    spaces = [segkit.learning.train_space(train, seed=seed, verdict=seed == SEEDS[0]) for seed in SEEDS]
    weights = resampling_weights(len(loaded)) / len(loaded)
    results = {"verdict": spaces[0].info["verdict"]}
    for model in ("learned", "plain"):
        scores = [
            [
                measure(segkit.segment(image, each, n_segments=SEGMENTS, merge_model=model), truth)
                for image, truth in loaded
            ]
            for each in ("luv", *spaces)
        ]
        luv, space = weights @ scores[0], weights @ scores[1]
        results[model] = {"luv": interval(luv), "space": interval(space), "space_minus_luv": interval(space - luv)}
        results[model]["space_by_seed"] = np.mean(scores[1:], axis=1)
    print(folder.name, results, flush=True)
    return results


def on_bsds_train(folder):
    samples, curves = load_dataset(folder, split="train"), {}
    for name in ("luv", "bsds-v2"):
        method = Sweep(segkit.load_metric(name), None, SweepSettings())
        levels = calibrate(method, pilot_crops(samples), 6, (35, 750))
        curves |= run_benchmark(samples, [method], 0, levels=levels, store=RUNS / "spaces").scores
    return [row for row in matched_table(curves, SIZES) if row["measure"] in ("pri", "bde")]


def main() -> None:
    data = arguments(__doc__).parse_args().data
    results = {
        "cwfid": from_five_images(data / "cwfid", best_plant_iou),
        "camvid": from_five_images(data / "camvid", achievable_iou, ignore=11),
        "bsds_train": on_bsds_train(data / "BSDS500"),
    }
    save("spaces", results)


if __name__ == "__main__":
    main()
