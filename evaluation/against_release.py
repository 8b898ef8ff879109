"""Times warm calls beside the latest release's and the peers', in turns. It needs git and an idle machine."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

import segkit

RELEASE, ROUNDS = "ebc77dc", 3
ROOT = Path(__file__).parent.parent


def jobs_of(data, threads, folder):
    """By name: a call and its inputs. Each side trains its own classifiers."""
    import cv2
    from skimage.segmentation import felzenszwalb

    photos = [each.read_image() for each in segkit.evaluation.load_dataset(data / "BSDS500", split="train", limit=20)]
    jobs = {
        "OpenCV": (lambda image: cv2.pyrMeanShiftFiltering(image, 7, 20), photos),
        "felzenszwalb": (felzenszwalb, photos),
        "hierarchy": (partial(segkit.segment, threads=threads), photos),
    }
    for name in ("luv", "bsds", "local", "c2lm"):
        metric = segkit.load_metric(name)
        jobs[name] = partial(segkit.segment, metric=metric, threshold=2 * metric.scale, threads=threads), photos
    slide = partial(segkit.run_batch, "segment", threshold=8, min_size=20, labels=folder / "slide.tif", workers=threads)
    jobs["slide"] = slide, [data / "rasters/CMU-1-Small-Region.svs"]
    for name, ignore in (("cwfid", None), ("camvid", 11)):
        model = segkit.learning.train_classifier(data / name, ignore=ignore)
        images = [each.read_image() for each in segkit.evaluation.load_dataset(data / name, split="val")]
        jobs[f"classify {name}"] = partial(segkit.classify, model=model, threads=threads), images
        in_tiles = partial(segkit.tiled.classify, output=folder / "out.tif", model=model, workers=threads)
        jobs[f"tiles {name}"] = in_tiles, [np.vstack([np.hstack(images[row : row + 4]) for row in range(4)])]
    return jobs


def serve(data, threads):
    """Answers each line, of a job's name and an input's number, with the seconds that it takes."""
    with tempfile.TemporaryDirectory() as folder:
        jobs = jobs_of(Path(data), int(threads), Path(folder))
        print(*(f"{name}:{len(inputs)}" for name, (_, inputs) in jobs.items()), sep=",", flush=True)
        for line in sys.stdin:
            name, number = line.split(":")
            call, inputs = jobs[name]
            start = time.perf_counter()
            call(inputs[int(number)])
            print(time.perf_counter() - start, flush=True)


def seconds(side, name, number):
    print(f"{name}:{number}", file=side.stdin, flush=True)
    return float(side.stdout.readline())


def compare(data, release, threads):
    with ExitStack() as stack:
        command = [sys.executable, "-W", "ignore", __file__, "serve", data, str(threads)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        settings = (
            {**os.environ, "PYTHONPATH": str(tree), "NUMBA_NUM_THREADS": str(threads)} for tree in (release, ROOT)
        )
        sides = [stack.enter_context(subprocess.Popen(command, env=each, **pipes)) for each in settings]
        counts = [dict(entry.split(":") for entry in side.stdout.readline().split(",")) for side in sides][-1]
        times = {name: np.zeros((1 + ROUNDS, int(count), 2)) for name, count in counts.items()}
        for turn in range(1 + ROUNDS):  # the first only warms up
            for name, own in times.items():
                own[turn] = [[seconds(side, name, number) for side in sides] for number in range(own.shape[1])]
    means = {name: 1000 * np.median(own[1:], axis=0).mean(axis=0) for name, own in times.items()}
    return {name: {"release_ms": old, "ms": new, "ratio": old / new} for name, (old, new) in means.items()}


def export_release(folder, commit=RELEASE):
    folder.mkdir(exist_ok=True)
    archive = subprocess.check_output(["git", "archive", commit, "segkit"], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    for tree in (folder, ROOT):  # as pip does, or each start could compile the source again
        compileall.compile_dir(tree / "segkit", quiet=1)
    return folder


def main():
    from reference import arguments, save

    data, results = arguments(__doc__).parse_args().data, {}
    with tempfile.TemporaryDirectory() as release:
        export_release(Path(release))
        for threads in (1, 2):
            results[f"{threads} threads"] = table = compare(data, release, threads)
            for name, row in table.items():
                print(f"{threads} {name:16} {row['release_ms']:8.1f} -> {row['ms']:8.1f} ms {row['ratio']:5.2f}x")
    save("against-release", {"release": RELEASE, **results})


if __name__ == "__main__":
    serve(*sys.argv[2:]) if sys.argv[1:2] == ["serve"] else main()
