"""Tries the plausible readings of the papers' segmenter, the same way for every distance."""

from dataclasses import replace

from reference import RUNS, arguments, published_metrics, save

import segkit
from segkit.evaluation.comparison import matched_table
from segkit.evaluation.runs import run_benchmark
from segkit.evaluation.sweeps import Sweep, SweepSettings, calibrate, pilot_crops

SIZES = (25, 50, 100, 200, 400)
REGIONS = SweepSettings(grouping="regions", ratio=2)
PIXELS = replace(REGIONS, grouping="pixels")
READINGS = {
    "regions, ratio 1": replace(REGIONS, ratio=1),
    "regions, ratio 2": REGIONS,
    "regions, ratio 4": replace(REGIONS, ratio=4),
    "pixels, ratio 1": replace(PIXELS, ratio=1),
    "pixels, ratio 4": replace(PIXELS, ratio=4),
    "regions, fixed bandwidth": replace(REGIONS, fixed_bandwidth=2),
    "regions, ratio 2, Epanechnikov": replace(REGIONS, kernel="epanechnikov"),
    "regions, ratio 2, 8-connected": replace(REGIONS, connectivity=8),
}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--images", type=int, default=40)
    options = parser.parse_args()
    samples = segkit.evaluation.load_dataset(options.data / "BSDS500", split="train", limit=options.images)
    metrics = [segkit.load_metric("luv"), segkit.load_metric("rgb"), *published_metrics(options.data)]
    crops, results = pilot_crops(samples), {}
    for reading, settings in READINGS.items():
        curves = {}
        for metric in metrics:
            method = Sweep(metric, None, settings)
            levels = calibrate(method, crops[::2], 5, (15, 520))
            curves |= run_benchmark(samples, [method], 0, levels=levels, store=RUNS / "readings").scores
        results[reading] = {
            size: [row for row in matched_table(curves, SIZES, size) if row["measure"] == "pri"]
            for size in ("size", "mean_size")
        }
        for name in curves:
            rows = [row for row in results[reading]["size"] if row["method"] == name and not row["baseline"]]
            print(f"{reading:32} {name:10}", *(f"{row['value']:.3f}" for row in rows), flush=True)
    save("readings", {"split": "train", "images": len(samples), "readings": results})


if __name__ == "__main__":
    main()
