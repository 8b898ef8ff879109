"""Benchmarks with simulated scores, whose true ranking is known."""

from itertools import cycle, islice
from pathlib import Path

import numpy as np

import segkit
from segkit.evaluation import Sample, Scores
from segkit.evaluation.runs import Benchmark
from segkit.evaluation.sweeps import Sweep, SweepSettings

PIXELS = 120_000
SIZES = (5, 20, 80, 300, 1000)
_NO_FILES = [Sample("a", Path("images/a.png"), (Path("masks/a.png"),))]


def _row(size, quality):
    """`quality` is from 0 to 1 for each measure, and more is better whichever way the measure runs."""
    row = {"pixels": PIXELS, "people": 1, "n_segments": PIXELS / size}
    row |= {"pri": quality["pri"], "covering": quality["covering"], "gce": 1 - quality["gce"]}
    row |= {"vi": 4 * (1 - quality["vi"]), "bde": 30 * (1 - quality["bde"])}
    if "f" in quality:
        hits = 1000 * quality["f"]
        row |= dict(zip(segkit.evaluation.BoundaryScore._fields, (hits, 1000, hits, 1000), strict=True))
    return row


def made_benchmark(gains, n_images=20, *, noise=0.01, hierarchy=False, boundaries=False, seed=0, samples=_NO_FILES):
    """Images differ much, and methods by their `gains`: {method: {measure or "all": a gain, or one for each size}}.

    A method may also give its own "sizes". Its noise sums to zero over the images unless there is a `seed`, so that
    methods with equal gains have equal means.
    """
    random = np.random.default_rng(seed)
    measures = ["pri", "vi", "gce", "covering", "bde", *["f"] * boundaries]
    ease = random.uniform(0.4, 0.7, n_images)
    scores = {}
    for name, own in gains.items():
        sizes, quality = own.get("sizes", SIZES), {}
        for measure in measures:
            luck = random.normal(0, noise, n_images)
            luck -= 0 if seed else luck.mean()
            quality[measure] = (ease + luck)[:, None] + own.get(measure, own.get("all", 0)) + np.zeros(len(sizes))
        rows = [
            [_row(size, {measure: quality[measure][i, j] for measure in measures}) for j, size in enumerate(sizes)]
            for i in range(n_images)
        ]
        levels = np.linspace(0.1, 0.9, len(sizes)) if hierarchy else np.linspace(2, 12, len(sizes))
        scores[name] = Scores(list(map(str, range(n_images))), levels.tolist(), rows)
    model = segkit.load_merge_model("plain") if hierarchy else None
    method = Sweep(segkit.load_metric("luv"), model, SweepSettings(boundaries=boundaries))
    return Benchmark(scores, list(islice(cycle(samples), n_images)), 0, dict.fromkeys(gains, method))
