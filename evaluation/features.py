"""What a pretrained network's features add to the hierarchy and to classes on val, and what they cost."""

import json
import time
from functools import partial

import numpy as np
import torch
from classes import scores_of
from hierarchy import LEVELS, MEASURES, best
from PIL import Image
from reference import arguments, save
from scipy import ndimage
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

import segkit
from segkit.evaluation.comparison import interval
from segkit.features.network import NetworkSource
from segkit.features.source import RememberingSource

PIXELS_PER_IMAGE = 3000
LAST_LAYER = np.s_[..., 384:]  # of dinov2's channels


def bsds(data, split="val", limit=None):
    return segkit.evaluation.load_dataset(data / "BSDS500", split=split, limit=limit)


def ods(samples, **options):
    """(measures, resamples), with the set's own value first."""
    trees = [segkit.build_hierarchy(sample.load()[0], **options) for sample in samples]
    scores = segkit.evaluation.evaluate(trees, samples, steps=LEVELS)
    return np.array([best(scores, measure) for measure in MEASURES])


def hierarchy(data):
    def coarse_colours(image):
        return np.asarray(Image.fromarray(image).reduce(14))

    found = {
        "no features": ods(bsds(data)),
        "dinov2": ods(bsds(data), features="dinov2"),
        "dinov2, no learned distance": ods(bsds(data), features="dinov2", merge_model="any-features"),
        "microsoft/resnet-50": ods(bsds(data), features="microsoft/resnet-50", merge_model="any-features"),
        "mean colours, a function": ods(bsds(data), features=coarse_colours, merge_model="any-features"),
    }
    found["dinov2 minus no features"] = found["dinov2"] - found["no features"]
    return {name: dict(zip(MEASURES, map(interval, rows), strict=True)) for name, rows in found.items()}


def class_sets(data):
    load = segkit.evaluation.load_dataset
    yield "camvid", partial(load, data / "camvid", ignore=11)
    yield "cwfid-weeds", partial(load, data / "cwfid/images", ground_truth=data / "cwfid-weeds")
    yield "cwfid", partial(load, data / "cwfid")


def patch_classifier(samples, source, scale, classifier, order):
    """A classifier on the last layer's patches, enlarged to the pixels by interpolation of this order."""
    random, rows, classes = np.random.default_rng(0), [], []
    for sample in samples:
        mask = segkit.read_labels(sample.truth_paths[0])
        grid = source.grid(np.array(segkit.read_image(sample.image_path)), scale)[LAST_LAYER]
        chosen = random.choice(np.argwhere(~np.isin(mask, sample.ignore)), PIXELS_PER_IMAGE, replace=False)
        at = ((chosen + 0.5) * grid.shape[:2] / mask.shape - 0.5).T
        planes = np.moveaxis(grid, 2, 0)
        rows.append(np.transpose([ndimage.map_coordinates(plane, at, order=order, mode="nearest") for plane in planes]))
        classes.append(mask[tuple(chosen.T)])
    classifier.fit(np.concatenate(rows), np.concatenate(classes))

    def classify(image):
        """Enlarging the scores is the same as enlarging the features: for trees by order 0, and for a linear model."""
        grid = source.grid(np.array(image), scale)[LAST_LAYER]
        scores = classifier.decision_function(grid.reshape(-1, grid.shape[2])).reshape(*grid.shape[:2], -1)
        scores = np.dstack([-scores, scores]) if scores.shape[2] == 1 else scores
        zoom = (*np.divide(image.shape[:2], grid.shape[:2]), 1)
        return classifier.classes_[
            ndimage.zoom(scores, zoom, order=order, mode="nearest", grid_mode=True).argmax(axis=2)
        ]

    return classify


def classes(data):
    results, source = {}, RememberingSource(segkit.load_features("dinov2"))
    for name, load in class_sets(data):
        train, val = load(split="train"), load(split="val")
        model = segkit.learning.train_classifier(train, features=source)
        methods = {
            "segkit with dinov2": partial(segkit.classify, model=model),
            "segkit": partial(segkit.classify, model=segkit.learning.train_classifier(train)),
        }
        for scale in (1.0, 2.0):
            # Convpaint's defaults, with scikit-learn's boosted trees for CatBoost's.
            trees = HistGradientBoostingClassifier(max_iter=100, max_depth=5, l2_regularization=3, early_stopping=False)
            methods[f"Convpaint's recipe, scale {scale:g}"] = patch_classifier(train, source, scale, trees, 0)
            linear = LogisticRegression(C=0.01, max_iter=300)
            methods[f"linear on patches, scale {scale:g}"] = patch_classifier(train, source, scale, linear, 1)
        results[name] = {"features": model.info["features"]}
        for title, method in methods.items():
            own = scores_of(method, val)
            ious = [each["iou"] for each in own["classes"]]
            results[name][title] = {"accuracy": own["accuracy"], "mean_iou": own["mean_iou"], "iou": ious}
    return results


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def pass_and_call(source, image, scale, call):
    """The medians of both, which take turns. The pass is torch's alone, on an input of the same size."""
    height, width = (round(side * scale / 14) * 14 for side in image.shape[:2])
    batch, network = torch.randn(1, 3, height, width), torch.inference_mode()(source._model)
    return np.median([(seconds(partial(network, batch)), seconds(call)) for _ in range(4)][1:], axis=0)


def speed(data):
    source, images = segkit.load_features("dinov2"), [sample.load()[0] for sample in bsds(data, "train", 8)]
    points = {1: [(160, 160)], 2: [(10, 10)]}
    calls = {
        "segment": [(image, 1, partial(segkit.segment, image, features=source)) for image in images],
        "grow": [(image, 1, partial(segkit.grow, image, points=points, features=source)) for image in images],
    }
    streets, results = next(class_sets(data))[1], {}
    for scale in (1, 2):
        start = time.perf_counter()
        model = segkit.learning.train_classifier(streets(split="train"), features=source, feature_scale=scale)
        results[f"training on camvid, scale {scale}"] = time.perf_counter() - start
        images = [sample.load()[0] for sample in streets(split="val", limit=3 - scale)]
        calls[f"classify, scale {scale}"] = [(image, scale, partial(segkit.classify, image, model)) for image in images]
    for name, own in calls.items():
        network, whole = np.mean([pass_and_call(source, *each) for each in own], axis=0)
        results[name] = {"network": network, "call": whole, "ratio": whole / network}
    return results


def cheaper_sources():
    """The shorter one ends at the inner layer."""

    def in_bfloat16(source):
        layers = source._layers
        source._model.register_forward_hook(lambda _, __, output: _as_float32(output))
        source._layers = torch.autocast("cpu", torch.bfloat16)(layers)

    def _as_float32(output):
        output.last_hidden_state = output.last_hidden_state.float()
        output.hidden_states = tuple(each.float() for each in output.hidden_states)

    def in_int8(source):
        source._model = torch.ao.quantization.quantize_dynamic(source._model, {torch.nn.Linear}, torch.qint8)

    def shortened(source):
        del source._model.encoder.layer[8:]

    changes = {"float32": lambda _: None, "8 layers of 12": shortened, "int8": in_int8, "bfloat16": in_bfloat16}
    for name, change in changes.items():
        source = NetworkSource("dinov2", "facebook/dinov2-small", "cpu")
        change(source)
        yield name, source


def passes(data):
    image = bsds(data, limit=1)[0].load()[0]
    return {name: min(seconds(partial(source, image)) for _ in range(3)) for name, source in cheaper_sources()}


def shortcuts(data):
    """Cheaper networks under the shipped merge model and a probe."""
    streets, results = next(class_sets(data))[1], {}
    for name, source in cheaper_sources():
        model = segkit.learning.train_classifier(streets(split="train"), metric="luv", features=source, feature_scale=1)
        found = scores_of(partial(segkit.classify, model=model), streets(split="val"))
        results[name] = {"camvid": {measure: found[measure] for measure in ("accuracy", "mean_iou")}}
        if "layers" not in name:  # the shipped model reads the last layer
            scores = ods(bsds(data, limit=25), features=source)[:, 0]
            results[name]["25 BSDS images"] = dict(zip(MEASURES, scores, strict=True))
    return results


def main() -> None:
    parts = {part.__name__: part for part in (hierarchy, classes, speed, passes, shortcuts)}
    parser = arguments(__doc__)
    parser.add_argument("part", choices=parts)
    options = parser.parse_args()
    results = parts[options.part](options.data)
    print(json.dumps(results, default=float))
    save(f"features-{options.part}", {"split": "val", "results": results})


if __name__ == "__main__":
    main()
