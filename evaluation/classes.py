"""A classifier from five images, beside a random forest on each pixel's `multiscale_basic_features`."""

import time
from functools import partial

import numpy as np
from reference import arguments, save
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier

import segkit
from segkit._support.threads import thread_count
from segkit.measures.classes import pooled

IGNORED = {"cwfid": None, "camvid": 11}
PIXELS_PER_IMAGE = 20_000


def pixel_features(image):
    features = multiscale_basic_features(image, sigma_min=1, sigma_max=16, channel_axis=-1, workers=thread_count())
    return features.reshape(-1, features.shape[-1])


def train_pixel_forest(samples):
    """As in scikit-image's example of trainable segmentation, but with trees of any depth."""
    random, rows, classes = np.random.default_rng(0), [], []
    for sample in samples:
        mask = segkit.read_labels(sample.truth_paths[0]).ravel()
        chosen = random.choice(np.flatnonzero(~np.isin(mask, sample.ignore)), PIXELS_PER_IMAGE, replace=False)
        rows.append(pixel_features(segkit.read_image(sample.image_path))[chosen])
        classes.append(mask[chosen])
    forest = RandomForestClassifier(50, max_samples=0.25, n_jobs=thread_count(), random_state=0)
    forest.fit(np.concatenate(rows), np.concatenate(classes))
    return lambda image: forest.predict(pixel_features(image)).reshape(image.shape[:2])


def timed(call, *given):
    start = time.perf_counter()
    return call(*given), time.perf_counter() - start


def scores_of(method, samples):
    scores = {}
    for sample in samples:
        labels, truth = method(segkit.read_image(sample.image_path)), segkit.read_labels(sample.truth_paths[0])
        scores[sample.name] = segkit.evaluation.class_scores(labels, truth, ignore=sample.ignore)
    return pooled(scores).summary()


def seconds_per_image(method, samples):
    images = [segkit.read_image(sample.image_path) for sample in samples[:4]]
    method(images[0])  # loads the kernels
    return np.median([timed(method, image)[1] for image in images[1:]])


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--speed", action="store_true", help="measure only speed")
    parser.add_argument("--seed", type=int, default=0, help="for segkit's training; only seed 0 is saved")
    options, results = parser.parse_args(), {}
    for name, ignore in IGNORED.items():
        load = partial(segkit.evaluation.load_dataset, options.data / name, ignore=ignore)
        train, val = load(split="train"), load(split="val")
        segkit.learning.train_classifier(train[:1], metric="space")  # loads the libraries and kernels
        model, training = timed(partial(segkit.learning.train_classifier, seed=options.seed), train)
        methods = {
            "segkit": (partial(segkit.classify, model=model), training),
            "pixel forest": timed(train_pixel_forest, train),
        }
        results[name] = {"distance": model.metric.kind}
        for title, (method, training) in methods.items():
            if options.speed:
                own = {"training_seconds": training, "seconds_per_image": seconds_per_image(method, val)}
                print(name, title, own, flush=True)
            else:
                own = scores_of(method, val)
                ious = [round(each["iou"], 3) for each in own["classes"]]
                print(
                    name, title, f"accuracy {own['accuracy']:.3f}, mean IoU {own['mean_iou']:.3f}, {ious}", flush=True
                )
            results[name][title] = own
        if options.speed:
            results[name]["refit_seconds"] = timed(partial(segkit.learning.train_classifier, like=model), train)[1]
            print(name, "refit", results[name]["refit_seconds"])
        if not options.speed:
            results[name]["held_out"] = model.info["held_out"]
    if options.seed == 0:
        save("classes-speed" if options.speed else "classes", {"split": "val", "results": results})


if __name__ == "__main__":
    main()
