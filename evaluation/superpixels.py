"""Superpixels on BSDS val beside slic, LSC and SEEDS, at equal counts. It needs the `peers` extra.

A peer makes only roughly the count that it is asked for. So on each image it gets the setting that comes nearest the
target, and segkit is then asked for exactly as many connected pieces as the peer made.

LSC and SEEDS (four levels) work on L*a*b*, with ten iterations and otherwise their default settings.
"""

import time
from functools import partial

import cv2
import numpy as np
import skimage
from reference import arguments, save
from skimage import measure, segmentation
from threadpoolctl import threadpool_limits

import segkit
from segkit.measures.superpixels import superpixel_scores
from segkit.results.label_map import LabelMap

TARGETS = (200, 600)
TRIES = 3
CLOSE_ENOUGH = 0.07
ITERATIONS = 10  # the default of slic and LSC
TIMED_IMAGES = 6


def slic(image, count):
    return segmentation.slic(image, n_segments=count)


def lsc(image, count):
    """On a lightly blurred L*a*b* image, as OpenCV's manual advises."""
    lab = cv2.cvtColor(cv2.GaussianBlur(image, (3, 3), 0), cv2.COLOR_RGB2Lab)
    method = cv2.ximgproc.createSuperpixelLSC(lab, round((image[..., 0].size / count) ** 0.5))
    method.iterate(ITERATIONS)
    method.enforceLabelConnectivity()
    return method.getLabels()


def seeds(image, count):
    height, width, channels = image.shape
    method = cv2.ximgproc.createSuperpixelSEEDS(width, height, channels, count, num_levels=4)
    method.iterate(cv2.cvtColor(image, cv2.COLOR_RGB2Lab), ITERATIONS)
    return method.getLabels()


def ours(image, count):
    return segkit.superpixels(image, n_segments=count, threads=1).labels


PEERS = {"slic": slic, "LSC": lsc, "SEEDS": seeds}


def nearest_to(target, peer, image):
    """The peer's connected pieces at the best of a few requests, and that request."""
    request, tried = target, {}
    while request not in tried and len(tried) < TRIES:
        # Pieces that hold together only at a corner count as one, which favours the peer.
        tried[request] = measure.label(peer(image, request), background=-1, connectivity=2)
        excess = tried[request].max() / target
        if abs(excess - 1) <= CLOSE_ENOUGH:
            break
        request = round(request / excess)
    best = min(tried, key=lambda request: abs(tried[request].max() - target))
    return tried[best], best


def scored(labels, truth):
    areas = np.bincount(labels.ravel())[1:]
    return {"count": len(areas), "largest_over_mean": areas.max() / areas.mean(), **superpixel_scores(labels, truth)}


def averaged(rows):
    return {name: np.mean([row[name] for row in rows]) for name in rows[0]}


def compare(samples, target, peer):
    theirs, our_rows = [], []
    for sample in samples:
        image, truth = sample.load()
        labels, _ = nearest_to(target, peer, image)
        theirs.append(scored(labels, truth))
        our_rows.append(scored(ours(image, int(labels.max())), truth))
    peer_errors, our_errors = (
        np.array([1 - row["achievable_accuracy"] for row in rows]) for rows in (theirs, our_rows)
    )
    return {
        "peer": averaged(theirs),
        "segkit": averaged(our_rows),
        "error_ratio": our_errors.mean() / peer_errors.mean(),
        "images_won": np.count_nonzero(our_errors < peer_errors),
    }


def seconds(work, repeats=2):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def superpixel_times(images, target):
    """Median milliseconds for an image. Peers are timed at the request that comes nearest the target."""
    times = {"segkit": [seconds(partial(ours, image, target)) for image in images]}
    for name, peer in PEERS.items():
        times[name] = [seconds(partial(peer, image, nearest_to(target, peer, image)[1])) for image in images]
    return {name: 1000 * np.median(each) for name, each in times.items()}


def large_count_times():
    """Seconds for 100,000 superpixels of a two-megapixel photograph, and for their polygons."""
    image = skimage.data.retina()
    result = LabelMap(ours(image, 100_000))
    LabelMap(ours(image[:50, :50], 10)).polygons(simplify=1)  # so that no compiling is timed
    return {
        "superpixels": seconds(partial(ours, image, 100_000), 1),
        "polygons": seconds(result.polygons, 1),
        "simplified polygons": seconds(partial(result.polygons, simplify=1), 1),
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--speed", action="store_true", help="measure only speed, which needs an idle machine")
    options = parser.parse_args()
    samples = segkit.evaluation.load_dataset(options.data / "BSDS500", split="val")
    cv2.setNumThreads(1)
    about = {"split": "val", "opencv": cv2.__version__, "scikit-image": skimage.__version__}
    if options.speed:
        images = [sample.load()[0] for sample in samples[:TIMED_IMAGES]]
        with threadpool_limits(1):
            results = {"milliseconds": {target: superpixel_times(images, target) for target in TARGETS}}
            results["seconds_for_100000"] = large_count_times()
        save("superpixels-speed", {**about, "images": len(images), "threads_used": 1, **results})
        print(results)
        return
    results = {target: {} for target in TARGETS}
    for target in TARGETS:
        for name, peer in PEERS.items():
            results[target][name] = compare(samples, target, peer)
            print(target, name, results[target][name], flush=True)
    save("superpixels", {**about, "images": len(samples), "targets": results})


if __name__ == "__main__":
    main()
