"""Time and peak memory of the large jobs, each in a process of its own. Unix only; it needs an idle machine.

No large photographs come with the data, so they are simulated: BSDS images enlarged with added noise, or tiled.
"""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from PIL import Image
from reference import arguments, save

import segkit
from segkit.evaluation import covering, load_dataset


def enlarged(image, megapixels):
    zoom = (megapixels * 1e6 / image[..., 0].size) ** 0.5
    large = np.array(
        Image.fromarray(image).resize([round(zoom * side) for side in image.shape[1::-1]], Image.Resampling.BICUBIC)
    )
    random = np.random.default_rng(0)
    for row in large:
        row[:] = (row + random.normal(0.5, 3, row.shape)).clip(0, 255)
    return large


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


def photo_job(data):
    rows = []
    for image in landscapes(data)[:4]:
        small, large = segkit.segment(image), enlarged(image, 12)
        segkit.segment(large[:600, :600])
        result, cost = timed(lambda large=large: segkit.segment(large))
        shrunk = np.array(Image.fromarray(result.labels).resize(image.shape[1::-1], Image.Resampling.NEAREST))
        rows.append(
            cost
            | {
                "segments": result.n_segments,
                "small_segments": small.n_segments,
                "covering_of_small": covering(shrunk, small),
            }
        )
    return rows


def merging_job(data):
    from segkit.segmentation.merging.scene import describe_scene

    from segkit.segmentation.building import FilterSettings, first_regions, learned_merges
    from segkit.segmentation.merging.agglomeration import WARD, Cost

    metric, model, image, rows = segkit.load_metric("luv"), segkit.load_merge_model("learned"), landscapes(data)[0], []
    for pixels in (np.tile(image, (2, 1, 1)), np.tile(image, (5, 4, 1))):
        valid = np.ones(pixels.shape[:2], bool)
        with metric.form.ruler() as ruler:
            first = first_regions(pixels, valid, metric.form, ruler, FilterSettings(metric.scale))
            scene = describe_scene(pixels, valid, *first, ruler, metric.scale)
            job = (scene, scene.judge_edges(model._boundary), model._mergers, Cost(WARD, ruler, metric.scale, 1.0))
            rows.append(
                {
                    "regions": first[2],
                    "seconds": min(timed(lambda job=job: learned_merges(*job))[1]["seconds"] for _ in range(3)),
                }
            )
    return rows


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
    "default, 12 megapixels": (photo_job,),
    "merging": (merging_job,),
    "train local": (training_job, "train_local"),
    "train c2lm": (training_job, "train_c2lm"),
    "benchmark, 200 images at 12 thresholds": (benchmark_job,),
    "evaluate, 100 images at 25 levels": (boundary_job,),
}


def main() -> None:
    data, results = arguments(__doc__).parse_args().data, {}
    for name, (job, *extra) in JOBS.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            results[name] = pool.submit(job, data, *extra).result()
        print(name, results[name], flush=True)
    save("scaling", results)


if __name__ == "__main__":
    main()
