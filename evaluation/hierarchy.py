"""The hierarchy on BSDS val: every distance under both merge costs, and the default beside gPb."""

from reference import RUNS, arguments, save

import segkit
from segkit import defaults
from segkit.evaluation.comparison import interval, resampling_weights
from segkit.evaluation.runs import run_benchmark
from segkit.evaluation.sweeps import Method, SweepSettings

DISTANCES = ("luv", "lab", "rgb", "ciede2000", "local", "c2lm", "bsds")
LEVELS = 25


def best_covering(scores):
    """ODS covering of the set and of each bootstrap resample."""
    return scores.curve("covering", resampling_weights(len(scores.names))).max(axis=1)


def main() -> None:
    data = arguments(__doc__).parse_args().data
    samples = segkit.evaluation.load_dataset(data / "BSDS500", split="val")

    def sweep(metric, model, **settings):
        method = Method(segkit.load_metric(metric), segkit.load_merge_model(model), SweepSettings(**settings))
        return next(iter(run_benchmark(samples, [method], LEVELS, store=RUNS / "hierarchy").scores.values()))

    distances = {}
    for model in ("learned", "plain"):
        curves = {metric: sweep(metric, model) for metric in DISTANCES}
        for metric, scores in curves.items():
            lead = interval(best_covering(scores) - best_covering(curves["luv"]))
            distances[f"{metric}, {model}"] = scores.summary() | {"covering_minus_luv": lead}
            print(
                metric,
                model,
                {name: round(best["ods"], 4) for name, best in scores.summary().items()},
                lead,
                flush=True,
            )
    ucm2 = data / "BSDS500/ucm2/val"
    headline = {
        "segkit": sweep(defaults.METRIC, "learned", boundaries=True).summary(),
        "gPb-owt-ucm": segkit.evaluation.evaluate(ucm2, data / "BSDS500", steps=LEVELS).summary(),
        "gPb-owt-ucm, 99 levels": segkit.evaluation.evaluate(
            ucm2, data / "BSDS500", steps=99, boundaries=False
        ).summary(),
    }
    print(headline)
    save("hierarchy", {"split": "val", "levels": LEVELS, "headline": headline, "distances": distances})


if __name__ == "__main__":
    main()
