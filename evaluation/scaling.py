"""Time and peak memory of the large jobs, each in a process of its own. Unix only; it needs an idle machine.

Large images are simulated here by tiling BSDS ones. large_photographs.py uses real ones.
"""

import json
import multiprocessing
import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from reference import RESULTS, RUNS, arguments, save

import segkit
from segkit.evaluation import load_dataset


def tiled(images, megapixels):
    """Every size repeats the same six images, so that the work per pixel is the same."""
    block = np.vstack([np.hstack(images[:3]), np.hstack(images[3:6])])[:600, :1000]
    return np.tile(block, (*{2.4: (2, 2), 24: (8, 5)}[megapixels], 1))


def landscapes(data):
    images = (sample.load()[0] for sample in load_dataset(data / "BSDS500", split="val", limit=12))
    return [image for image in images if image.shape[0] == 321]


def timed(work):
    start = time.perf_counter()
    outcome = work()
    seconds = time.perf_counter() - start
    return outcome, {"seconds": seconds, "peak_gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6}


def threshold_job(data, megapixels):
    images = landscapes(data)
    segkit.segment(images[0], threshold=9)
    image = tiled(images, megapixels)
    return timed(lambda: segkit.segment(image, threshold=9))[1]


def merging_job(data):
    from segkit.methods.meanshift.filtering import FilterSettings

    metric, model, image, rows = segkit.load_metric("luv"), segkit.load_merge_model("learned"), landscapes(data)[0], []
    for pixels in (np.tile(image, (2, 1, 1)), np.tile(image, (5, 4, 1))):
        regions = model.first_regions(pixels, np.ones(pixels.shape[:2], bool), metric, FilterSettings(metric.scale))
        seconds = min(timed(partial(model.edge_strengths, regions))[1]["seconds"] for _ in range(3))
        rows.append({"regions": regions.count, "seconds": seconds})
    return rows


def space_job(data, name):
    """The whole command, with its verdict. Any compiling is done first, in another process."""
    command = [sys.executable, "-m", "segkit", "train", data / name, "--model", "space", "-o", RUNS / "space.npz"]
    subprocess.run([*command, "--limit", "2"], check=True, capture_output=True)
    seconds = timed(partial(subprocess.run, command, check=True, capture_output=True))[1]["seconds"]
    return {"seconds": seconds, "peak_gb": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6}


def training_job(data, learner):
    pairs = segkit.learning.simulate(cameras=[data / "cameras"])
    return timed(lambda: getattr(segkit.learning, learner)(pairs, k=20))[1]


def benchmark_job(data):
    return timed(lambda: segkit.benchmark(data / "BSDS500", "luv", split="train"))[1]


def boundary_job(data):
    return timed(lambda: segkit.evaluation.evaluate(data / "BSDS500/ucm2/val", data / "BSDS500"))[1]


JOBS = {
    "threshold, 2.4 megapixels": (threshold_job, 2.4),
    "threshold, 24 megapixels": (threshold_job, 24),
    "merging": (merging_job,),
    "train space, cwfid": (space_job, "cwfid"),
    "train space, BSDS": (space_job, "BSDS500"),
    "train local": (training_job, "train_local"),
    "train c2lm": (training_job, "train_c2lm"),
    "benchmark, 200 images at 12 thresholds": (benchmark_job,),
    "evaluate, 100 images at 25 levels": (boundary_job,),
}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", action="append", choices=JOBS, help="redo this job, and keep the others' results")
    options = parser.parse_args()
    earlier = json.loads((RESULTS / "scaling.json").read_text()) if options.only else {}
    data, results = options.data, {name: earlier.get(name) for name in JOBS}
    for name in options.only or JOBS:
        job, *extra = JOBS[name]
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            results[name] = pool.submit(job, data, *extra).result()
        print(name, results[name], flush=True)
    save("scaling", results)


if __name__ == "__main__":
    main()
