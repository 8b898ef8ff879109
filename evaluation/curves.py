"""BDE and PRI against segment size, on train beside the paper's curves, and on val for the shipped distances."""

import csv
import shutil

import numpy as np
from reference import RESULTS, RUNS, arguments, published_metric, save

import segkit
from segkit.evaluation.comparison import matched_table
from segkit.evaluation.runs import THRESHOLD_SIZES
from segkit.report.curves import curves_figure
from segkit.report.figures import line_style, save_figure

STEPS = 9
PAPER_SERIES = {"luv": "Luv", "rgb": "RGB", "published": "Local"}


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


def main() -> None:
    data = arguments(__doc__).parse_args().data
    published = published_metric(data)
    compared = {"train": ["luv", "rgb", published, "ciede2000"], "val": ["luv", "bsds", "local", "c2lm"]}
    with (data / "reference/perrot-figures.csv").open() as file:
        points = list(csv.DictReader(file))
    for split, metrics in compared.items():
        run = segkit.benchmark(data / "BSDS500", metrics, split=split, steps=STEPS, output=RUNS / f"curves-{split}")
        shutil.copy(RUNS / f"curves-{split}/summary.csv", RESULTS / f"curves-{split}.csv")
        figure = curves_figure(run.scores, ("bde", "pri"))
        results = {"split": split, "settings": run.settings}
        for size in ("size", "mean_size"):
            rows = matched_table(run.scores, THRESHOLD_SIZES, size)
            results[size] = [row for row in rows if row["measure"] in ("pri", "bde") and row["baseline"] in ("", "luv")]
        if split == "train":
            results["global_matrix_share"] = global_matrix_share(published, run.samples)
            for axes, measure in zip(figure.axes, ("BDE", "PRI"), strict=True):
                for index, series in enumerate(PAPER_SERIES.values()):
                    curve = [(float(p["x"]), float(p["y"])) for p in points if p["series"] == f"{measure}_{series}"]
                    axes.plot(*zip(*curve, strict=True), color=line_style(index)["color"], linestyle=":")
            figure.supxlabel("Dotted: the paper's curves for the distance of the same colour", fontsize=10)
        save_figure(figure, RESULTS / f"curves-{split}.png")
        save(f"curves-{split}", results)


if __name__ == "__main__":
    main()
