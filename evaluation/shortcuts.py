"""What the default filter's shortcuts cost: PRI against the exact filter, and the error of C2LM's fitted forms.

It takes about an hour on two cores, and resumes. Most of that is the exact filter on CIEDE2000, C2LM and a function.
"""

import json

import numba
import numpy as np
from reference import RESULTS, RUNS, arguments, save

import segkit
from segkit.evaluation.comparison import at_sizes, interval
from segkit.evaluation.runs import run_benchmark
from segkit.evaluation.sweeps import Sweep, SweepSettings, calibrate, pilot_crops
from segkit.metrics.regional import monomials

SIZES = (25, 50, 100, 200)


def fitted_form_error(samples):
    metric, errors = segkit.load_metric("c2lm-v2"), []
    for sample in samples:
        colours = segkit.to_colours(sample.load()[0])
        a, b = colours[:-3:5, :-3:5].reshape(-1, 3), colours[3::5, 3::5].reshape(-1, 3)
        a, b = a[(a != b).any(axis=1)], b[(a != b).any(axis=1)]
        forms = metric.form.table[metric.regions(a), metric.regions(b)] / [1, 1, 1, 2, 2, 2]
        errors.append(np.abs(np.sqrt((monomials(a - b) * forms).sum(axis=1)) / metric(a, b) - 1))
    errors = np.concatenate(errors)
    return {"mean": errors.mean(), "99th percentile": np.percentile(errors, 99), "largest": errors.max()}


@numba.njit
def city_block(a, b):
    return abs(a[0] - b[0]) + abs(a[1] - b[1]) + abs(a[2] - b[2])


def every_kind():
    """One distance of each kind. The global one is the matrix that `local-v2` uses between regions."""
    one_matrix = segkit.metrics.Mahalanobis(segkit.load_metric("local-v2").global_matrix)
    named = ("luv", "bsds-v2", "ciede2000", "local-v2", "rgb", "lab", one_matrix, "c2lm-v2", city_block)
    return {metric.name: metric for metric in map(segkit.load_metric, named)}


def main() -> None:
    parser, metrics = arguments(__doc__), every_kind()
    parser.add_argument("--images", type=int, default=200)
    parser.add_argument("--only", action="append", choices=metrics, help="redo this one, and keep the others' results")
    options = parser.parse_args()
    samples = segkit.evaluation.load_dataset(options.data / "BSDS500", split="train", limit=options.images)
    crops = pilot_crops(samples)
    changes = json.loads((RESULTS / "shortcuts.json").read_text())["pri_fast_minus_exact"] if options.only else {}
    for metric in map(metrics.get, options.only or metrics):
        fast, exact = (Sweep(metric, None, SweepSettings(exact=choice)) for choice in (False, True))
        levels = calibrate(fast, crops, 3, (18, 250))
        curves = run_benchmark(samples, [fast, exact], 0, levels=levels, store=RUNS / "shortcuts").scores.values()
        change = np.subtract(*(at_sizes(scores, "pri", SIZES) for scores in curves))
        row = {size: interval(column) for size, column in zip(SIZES, change.T, strict=True)}
        row["mean"] = interval(change[:, ~np.isnan(change[0])].mean(axis=1))
        row["sizes_fast_and_exact"] = [scores.curve("size") for scores in curves]
        changes[metric.name] = row
        print(metric.name, row, flush=True)
    results = {"pri_fast_minus_exact": changes, "c2lm_relative_error": fitted_form_error(samples)}
    print(results["c2lm_relative_error"])
    save("shortcuts", {"split": "train", "images": len(samples), **results})


if __name__ == "__main__":
    main()
