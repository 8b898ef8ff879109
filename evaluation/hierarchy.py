"""The hierarchy on BSDS val: the default beside learned-v1 and peers, and every distance under two merge costs."""

import json

import numpy as np
from reference import RESULTS, RUNS, arguments, save
from skimage.segmentation import felzenszwalb

import segkit
from segkit import defaults
from segkit._support.jobs import map_jobs
from segkit.evaluation.comparison import interval, resampling_weights
from segkit.evaluation.runs import run_benchmark
from segkit.evaluation.scores import LOWER_IS_BETTER, Scores, score_levels
from segkit.evaluation.sweeps import Sweep, SweepSettings

DISTANCES = ("luv", "lab", "rgb", "ciede2000", "local-v2", "c2lm-v2", "bsds-v2", "perceptual-v1")
LEVELS = 25
MEASURES = ("pri", "vi", "covering", "f")


def best(scores, measure):
    """The ODS of the set and of each bootstrap resample, each at its own best level."""
    curves = scores.curve(measure, resampling_weights(len(scores.names)))
    return curves.min(axis=1) if measure in LOWER_IS_BETTER else curves.max(axis=1)


def felzenszwalb_scores(samples):
    """At the settings that peers.py found best for any of the measures."""
    found = json.loads((RESULTS / "peers.json").read_text())["peers"]["felzenszwalb"]
    settings = sorted({tuple(int(part.split()[1]) for part in each["setting"].split(",")) for each in found.values()})

    def score(sample):
        image, truth = sample.load()
        cuts = ((felzenszwalb(image, scale=scale, min_size=size), None) for scale, size in settings)
        return score_levels(cuts, truth, True)

    return Scores([sample.name for sample in samples], range(len(settings)), map_jobs("Peers", score, samples))


def main() -> None:
    data = arguments(__doc__).parse_args().data
    samples = segkit.evaluation.load_dataset(data / "BSDS500", split="val")

    def sweep(metric, model, **settings):
        method = Sweep(segkit.load_metric(metric), segkit.load_merge_model(model), SweepSettings(**settings))
        return next(iter(run_benchmark(samples, [method], LEVELS, store=RUNS / "hierarchy").scores.values()))

    ucm2 = data / "BSDS500/ucm2/val"
    methods = {
        "segkit": sweep(defaults.METRIC, "learned", boundaries=True),
        "learned-v1": sweep(defaults.METRIC, "learned-v1", boundaries=True),
        "gPb-owt-ucm": segkit.evaluation.evaluate(ucm2, data / "BSDS500", steps=LEVELS),
        "felzenszwalb": felzenszwalb_scores(samples),
    }
    resampled = {name: np.array([best(scores, each) for each in MEASURES]) for name, scores in methods.items()}
    for other in ("learned-v1", "gPb-owt-ucm"):
        resampled[f"segkit minus {other}"] = resampled["segkit"] - resampled[other]
    headline = {name: dict(zip(MEASURES, map(interval, rows), strict=True)) for name, rows in resampled.items()}
    print(headline, flush=True)

    distances = {}
    for model in ("learned", "plain"):
        curves = {metric: sweep(metric, model) for metric in DISTANCES}
        for metric, scores in curves.items():
            lead = interval(best(scores, "covering") - best(curves["luv"], "covering"))
            distances[f"{metric}, {model}"] = scores.summary() | {"covering_minus_luv": lead}
            print(metric, model, scores.summary()["covering"]["ods"], lead, flush=True)
    summaries = {name: methods[name].summary() for name in ("segkit", "learned-v1", "gPb-owt-ucm")}
    finer = segkit.evaluation.evaluate(ucm2, data / "BSDS500", steps=99, boundaries=False)
    summaries["gPb-owt-ucm, 99 levels"] = finer.summary()
    results = {"headline": headline, "summaries": summaries, "distances": distances}
    save("hierarchy", {"split": "val", "levels": LEVELS, **results})


if __name__ == "__main__":
    main()
