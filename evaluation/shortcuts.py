"""What the default filter's shortcuts cost: PRI against the exact filter, and the error of C2LM's fitted forms."""

import numpy as np
from reference import RUNS, arguments, published_metrics, save

import segkit
from segkit.evaluation.comparison import at_sizes, interval
from segkit.evaluation.runs import run_benchmark
from segkit.evaluation.sweeps import Method, SweepSettings, calibrate, pilot_crops
from segkit.metrics.regional import monomials

SIZES = (25, 50, 100, 200)


def fitted_form_error(samples):
    metric, errors = segkit.load_metric("c2lm-v1"), []
    for sample in samples:
        colours = segkit.to_colours(sample.load()[0])
        a, b = colours[:-3:5, :-3:5].reshape(-1, 3), colours[3::5, 3::5].reshape(-1, 3)
        a, b = a[(a != b).any(axis=1)], b[(a != b).any(axis=1)]
        forms = metric.form.table[metric.regions(a), metric.regions(b)] / [1, 1, 1, 2, 2, 2]
        errors.append(np.abs(np.sqrt((monomials(a - b) * forms).sum(axis=1)) / metric(a, b) - 1))
    errors = np.concatenate(errors)
    return {"mean": errors.mean(), "99th percentile": np.percentile(errors, 99), "largest": errors.max()}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--images", type=int, default=67)
    options = parser.parse_args()
    samples = segkit.evaluation.load_dataset(options.data / "BSDS500", split="train", limit=options.images)
    crops, changes = pilot_crops(samples), {}
    for metric in (segkit.load_metric("luv"), *published_metrics(options.data)):
        fast, exact = (Method(metric, None, SweepSettings(exact=choice)) for choice in (False, True))
        levels = calibrate(fast, crops, 3, (18, 250))
        curves = run_benchmark(samples, [fast, exact], 0, levels=levels, store=RUNS / "shortcuts").scores.values()
        change = np.subtract(*(at_sizes(scores, "pri", SIZES) for scores in curves))
        changes[metric.name] = {size: interval(column) for size, column in zip(SIZES, change.T, strict=True)}
        changes[metric.name]["mean"] = interval(change[:, ~np.isnan(change[0])].mean(axis=1))
        print(metric.name, changes[metric.name], flush=True)
    results = {"pri_fast_minus_exact": changes, "c2lm_relative_error": fitted_form_error(samples)}
    print(results["c2lm_relative_error"])
    save("shortcuts", {"split": "train", "images": len(samples), **results})


if __name__ == "__main__":
    main()
