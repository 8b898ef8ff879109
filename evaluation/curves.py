"""BDE and PRI against segment size, on train beside the paper's curves, and on val for the shipped distances."""

import csv
import shutil

import numpy as np
from reference import RESULTS, RUNS, arguments, is_present, published_metrics, save

import segkit
from segkit.evaluation.comparison import matched_table
from segkit.evaluation.runs import THRESHOLD_SIZES
from segkit.report.curves import curves_figure
from segkit.report.figures import line_style, save_figure

STEPS = 9
PAPER_SERIES = ("Luv", "RGB", "Local")  # in the order of our own curves


def global_matrix_share(metric, samples):
    """How often the filter's comparisons, and those of adjacent pixels, fall across two colour regions."""
    window = [(y, x) for y in range(7) for x in range(-6, 7) if (y, x) > (0, 0) and y * y + x * x < 49]
    shares = []
    for sample in samples:
        regions = metric.regions(sample.load()[0])
        middle = regions[:-7, 7:-7]
        differ = {(y, x): np.mean(middle != np.roll(regions, (-y, -x), (0, 1))[:-7, 7:-7]) for y, x in window}
        shares.append([np.mean(list(differ.values())), (differ[0, 1] + differ[1, 0]) / 2])
    return dict(zip(("window", "adjacent"), np.mean(shares, axis=0), strict=True))


def add_papers_curves(figure, path):
    with path.open() as file:
        points = list(csv.DictReader(file))
    for axes, measure in zip(figure.axes, ("BDE", "PRI"), strict=True):
        for index, series in enumerate(PAPER_SERIES):
            curve = [(float(p["x"]), float(p["y"])) for p in points if p["series"] == f"{measure}_{series}"]
            axes.plot(*zip(*curve, strict=True), color=line_style(index)["color"], linestyle=":")
    figure.supxlabel("Dotted: the paper's curves for the distance of the same colour", fontsize=10)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--split", choices=("train", "val"), help="only this one")
    options = parser.parse_args()
    published, papers_curves = published_metrics(options.data), options.data / "reference/perrot-figures.csv"
    compared = {
        "train": ["luv", "rgb", *published, "ciede2000"],
        "val": ["luv", "bsds-v2", "local-v2", "c2lm-v2", "perceptual-v1"],
    }
    for split in [options.split] if options.split else compared:
        folder = RUNS / f"curves-{split}"
        run = segkit.benchmark(options.data / "BSDS500", compared[split], split=split, steps=STEPS, output=folder)
        shutil.copy(folder / "summary.csv", RESULTS / f"curves-{split}.csv")
        figure = curves_figure(run.scores, ("bde", "pri"))
        results = {"split": split, "settings": run.settings}
        for size in ("size", "mean_size"):
            rows = matched_table(run.scores, THRESHOLD_SIZES, size)
            results[size] = [row for row in rows if row["measure"] in ("pri", "bde") and row["baseline"] in ("", "luv")]
        if split == "train" and published:
            results["global_matrix_share"] = global_matrix_share(published[0], run.samples)
            if is_present(papers_curves):
                add_papers_curves(figure, papers_curves)
        save_figure(figure, RESULTS / f"curves-{split}.png")
        save(f"curves-{split}", results)


if __name__ == "__main__":
    main()
