"""Objects found and counted on val from five train images; and splitting and measuring beside scikit-image."""

import time
from functools import partial

import numpy as np
from reference import arguments, save
from scipy import ndimage
from skimage import feature, measure, segmentation

import segkit
from segkit._support.jobs import map_jobs
from segkit.evaluation import evaluate_objects, load_dataset
from segkit.learning import train_classifier
from segkit.results.class_map import ClassMap

PROPERTIES = (
    "label", "area", "centroid", "bbox", "perimeter_crofton", "axis_major_length", "axis_minor_length", "eccentricity",
    "orientation", "solidity", "intensity_mean", "intensity_std", "intensity_min", "intensity_max",
)  # fmt: skip


def plain_watershed(mask):
    """As in scikit-image's example, with peaks at least 7 pixels apart."""
    distances = ndimage.distance_transform_edt(mask)
    peaks = np.zeros(mask.shape, bool)
    peaks[tuple(feature.peak_local_max(distances, min_distance=7, exclude_border=False).T)] = True
    return segmentation.watershed(-distances, measure.label(peaks), mask=mask)


def quality(data, seeds, features):
    results = {}
    for name in ("pebbles", "nuclei/tissue", "nuclei/stained", "nuclei/fluorescent"):
        train, val = (load_dataset(data / name, split=split) for split in ("train", "val"))
        images, found = [sample.read_image() for sample in val], {}

        def classified(model, images=images):
            return map_jobs("Classes", partial(segkit.classify, model=model), images)

        if not features and name.endswith(("fluorescent", "stained")):
            maps = classified(train_classifier([(image, truth[0] > 0) for image, truth in (s.load() for s in train)]))
            found["components"] = [each.objects() for each in maps]
            found["plain watershed"] = [plain_watershed(each.labels > 0) for each in maps]
            found["split"] = [each.objects(split=True) for each in maps]
            found["sieve 20, split"] = [each.sieve(20).objects(split=True) for each in maps]
        for seed in range(seeds):
            model = train_classifier(train, objects=True, seed=seed, features=features, feature_scale=features and 2)
            found[f"trained, seed {seed}" + f", with {model.features}" * bool(features)] = classified(model)
        results[name] = {title: evaluate_objects(own, val).summary() for title, own in found.items()}
        for title, own in results[name].items():
            print(name, title, {key: round(value, 3) for key, value in own.items() if key != "by_iou"}, flush=True)
    return results


def discs(count):
    """Simulated: discs of radius 4 to 6, many of which touch."""
    random, side = np.random.default_rng(0), round(count**0.5)
    centres = np.mgrid[:side, :side].reshape(2, -1) * 14 + 7 + random.integers(-2, 3, (2, side**2))
    is_far = np.ones((14 * side, 14 * side), bool)
    is_far[tuple(centres)] = False
    mask = ndimage.distance_transform_edt(is_far) <= 5.5
    return (mask[..., None] * (120, 150, 90) + random.integers(20, 40, (*mask.shape, 3))).astype(np.uint8), mask


def timed(call):
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def speed():
    results = {}
    for count in (100, 1000, 10_000, 100_000):  # the first only loads the kernels
        image, mask = discs(count)
        classes = ClassMap(mask.astype("i4"), {0: "0", 1: "1"}, np.ones(mask.shape, "f4"), image, mask | True)
        objects, splitting = timed(partial(classes.objects, split=True))
        own = {"objects": len(objects), "splitting": splitting, "measuring": timed(objects.table)[1]}
        if count <= 10_000:  # beyond, it takes minutes
            labels, own["watershed"] = timed(partial(plain_watershed, mask))
            own["regionprops_table"] = timed(partial(measure.regionprops_table, labels, image, PROPERTIES))[1]
        results[count] = own
        print(own, flush=True)
    del results[100]
    return results


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--speed", action="store_true", help="measure only speed")
    parser.add_argument("--features", help="train with these, at twice the size")
    parser.add_argument("--seeds", type=int, default=1, help="how many models to train on each set")
    options = parser.parse_args()
    if options.speed:
        save("objects-speed", {"seconds": speed()})
    else:
        results = quality(options.data, options.seeds, options.features)
        save("objects-features" if options.features else "objects", {"split": "val", "results": results})


if __name__ == "__main__":
    main()
