"""Whole commands on slides, from file to file, beside the latest release's. It needs git and an idle machine.

The large slide is simulated, by mirroring the real one. So are the strokes that the classifier learns from.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from against_release import RELEASE, ROOT, export_release
from rasters import measured, segment_command, write_simulated
from reference import RESULTS, arguments, save

import segkit
from segkit.io.writing import write_png
from segkit.methods.counting.graph import Graph

REAL_REPEATS = 5


def write_strokes(slide, folder):
    """Every sixteenth row of three squares: glass, tissue or nuclei, by their colours."""
    for top, left in ((1200, 700), (300, 600), (2200, 900)):
        square = slide[top : top + 640, left : left + 640]
        classes = np.select([square.mean(axis=2) > 225, square[..., 0] < 140], [1, 3], 2)
        write_png(folder / f"images/{top}.png", square)
        segkit.write_labels(folder / f"masks/{top}.png", classes * (np.arange(640)[:, None] % 16 == 0))


def of_tree(tree, threads, command):
    os.environ.update(PYTHONPATH=str(tree), NUMBA_NUM_THREADS=str(threads))
    return measured(*command)


def beside_release(release, threads, command, repeats=1):
    """The two take turns, and each keeps its quickest run."""
    runs = [[of_tree(tree, threads, command) for tree in (release, ROOT)] for _ in range(repeats)]
    old, new = (min(own, key=lambda run: run["seconds"]) for own in zip(*runs, strict=True))
    return {"release": old, "now": new, "ratio": old["seconds"] / new["seconds"]}


def count_with_a_clock(image, labels, report):
    """`count` skips blank tiles, so the passes that it makes are those over tissue."""
    passes, run = [], Graph.run

    def timed_run(*given):
        start = time.perf_counter()
        try:
            return run(*given)
        finally:
            passes.append(time.perf_counter() - start)

    Graph.run = timed_run
    [record] = segkit.run_batch("count", image, labels=labels).images
    Path(report).write_text(json.dumps({"passes": len(passes), "in_passes": sum(passes), "count": record["n_objects"]}))


def counted(image, labels, threads):
    report = labels.with_suffix(".json")
    run = of_tree(ROOT, threads, [sys.executable, __file__, "clock", image, labels, report])
    run |= json.loads(report.read_text())
    return run | {"times_the_passes": run["seconds"] * threads / run["in_passes"]}


def main():
    parser = arguments(__doc__)
    parser.add_argument("jobs", nargs="+", choices=["real", "threshold", "classify", "count"])
    parser.add_argument("--side", type=int, default=32_000, help="of the simulated slide")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    given, earlier = parser.parse_args(), RESULTS / "slides.json"
    real = given.data.absolute() / "rasters/CMU-1-Small-Region.svs"
    slide, rows = segkit.read_image(real), json.loads(earlier.read_text())["rows"] if earlier.exists() else {}
    with tempfile.TemporaryDirectory() as temporary:
        os.chdir(folder := Path(temporary))  # or Python would find the package in the current folder
        release, image, labels = export_release(folder / "release"), folder / "slide.tif", folder / "labels.tif"
        command = [sys.executable, "-m", "segkit"]
        write_simulated(image, slide, given.side)
        write_strokes(slide, folder / "strokes")
        of_tree(release, 2, [*command, "train-classes", "strokes", "--ignore", 0, "--quick", "--light", "fixed"])
        commands = {
            "real": segment_command(real, labels),
            "threshold": segment_command(image, labels),
            "classify": [*command, "classify", image, "--model", "classes.npz", "--labels", labels],
        }
        for job in given.jobs:
            if job in commands:  # so that compiling is not timed
                beside_release(release, 2, [*commands[job], "--window", "0,0,2100,300", "--tile", 256])
            for threads in given.threads:
                name = f"{job}, {'the slide' if job == 'real' else f'side {given.side}'}, {threads} threads"
                if job == "count":
                    rows[name] = counted(image, labels, threads)
                else:
                    rows[name] = beside_release(release, threads, commands[job], REAL_REPEATS if job == "real" else 1)
                print(name, rows[name], flush=True)
    save("slides", {"release": RELEASE, "rows": rows})


if __name__ == "__main__":
    count_with_a_clock(*sys.argv[2:]) if sys.argv[1:2] == ["clock"] else main()
