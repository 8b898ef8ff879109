"""Training a classifier from a few images with class masks or strokes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.files import PathLike
from segkit._version import __version__
from segkit.datasets.loading import Dataset, as_samples
from segkit.datasets.samples import Sample, with_shared_names
from segkit.errors import DataError, MetricError, warn
from segkit.features.loading import FeaturesLike, given_features
from segkit.features.source import FeatureSource, check_bands
from segkit.learning.blas import one_blas_thread
from segkit.learning.checking import training_samples
from segkit.learning.classes.choosing import Candidates, Described, Distances, best_kind, held_out_info, try_distances
from segkit.learning.classes.examples import make_examples, survey_classes
from segkit.learning.classes.forests import ForestSize
from segkit.learning.classes.images import TrainingImages
from segkit.learning.classes.objects import train_object_finder
from segkit.learning.classes.probes import USUAL_SHARE, Probing, scales_for
from segkit.learning.classes.seen import seen_regions
from segkit.learning.classes.trials import PIXEL_WEIGHTS, SMOOTHINGS, Mixture, fit_pixel_forest, fit_region_model
from segkit.learning.provenance import files_info
from segkit.learning.readings import count_bands, is_light_fixed, reading_info
from segkit.learning.verdict import held_out_folds
from segkit.measures.classes import ClassScores
from segkit.measures.truth import Ignore
from segkit.methods.classes.classifier import Classifier, Parts, Settings, load_classifier
from segkit.methods.classes.probe import SCALE_LIMITS
from segkit.methods.classes.regions import USUAL_FILTER
from segkit.metrics import LearnedSpace, Luv, Metric, load_metric
from segkit.metrics.band_map import COMPONENTS
from segkit.results.class_map import background_of

_REGION_FOREST = ForestSize(trees=40, leaf_rows=3, most_rows=150_000)
_PIXEL_FOREST = ForestSize(trees=8, leaf_rows=10, most_rows=150_000)
_UNUSED_FOREST = ForestSize(trees=1, leaf_rows=100, most_rows=1000)  # the file needs one all the same
_WORKING_PIXELS = 500_000
_MOST_FOLDS = 3
_MUCH_BETTER = 0.02
_LUV, _SPACE = Luv.kind, LearnedSpace.kind


def _candidates(metric: Any) -> Candidates:
    if metric is None:
        return {_LUV: Luv(), _SPACE: None}
    if isinstance(metric, str) and metric == _SPACE:
        return {_SPACE: None}
    given = load_metric(metric)
    if given.kind not in (_LUV, _SPACE):
        raise MetricError(f"a classifier's distance is luv, space (to learn one) or a learned space, not {given.name}")
    return {given.kind: given}


def _read_as_trained(samples: list[Sample], model: Metric | Classifier | None) -> list[Sample]:
    """A given space or classifier needs the bands and the range that it was trained with."""
    if model is None or "reading" not in model.info:
        return samples
    chosen = samples[0].raster().as_trained(model).colouring.choices
    value_range = chosen.value_range or (None if chosen.bit_depth else chosen.trained_range)
    samples = [each.with_reading(bands=chosen.bands, value_range=value_range) for each in samples]
    return [replace(each, white=chosen.trained_white) for each in samples]


def _features_info(
    source: FeatureSource, chosen: Mixture | None, by_scale: Mapping[Mixture | None, ClassScores]
) -> dict[str, Any]:
    """A scale of None stands for no features."""
    tried = [
        {"scale": mixture and mixture.scale, "accuracy": scores.accuracy, "mean_iou": scores.mean_iou}
        for mixture, scores in by_scale.items()
    ]
    return {"name": source.name, "weights": source.weights, "scale": chosen and chosen.scale, "tried": tried}


def _fitted(described: Described, settings: Settings, uses_position: bool, has_one_layout: bool, seed: int) -> Parts:
    metric, band_map, examples = described
    region_model = fit_region_model(examples, uses_position, _REGION_FOREST, seed)
    pixel_forest = fit_pixel_forest(examples, _PIXEL_FOREST if settings.pixel_weight else _UNUSED_FOREST, seed)
    return Parts(
        metric, region_model, pixel_forest, settings, band_map, seen=seen_regions(examples, has_one_layout, seed)
    )


def _refitted(
    earlier: Classifier, images: TrainingImages, names: dict[int, str], info: dict[str, Any], seed: int
) -> Classifier:
    kept, bands = earlier.parts, count_bands(images.samples)
    if bands != earlier.bands:
        raise DataError(f"the earlier classifier takes {earlier.bands} bands, but these images have {bands}")
    light = images.find_light(seed) if kept.light else None
    settings = kept.settings._replace(filter=USUAL_FILTER, pixel_size=images.pixel_size)
    examples = make_examples(images, kept.metric, kept.band_map, settings, seed)
    info |= {name: bool(earlier.info.get(name)) for name in ("uses_place", "has_one_layout")} | {"held_out": None}
    if "features" in earlier.info:
        info["features"] = {**earlier.info["features"], "tried": []}
    if probe := kept.probe:
        probing = Probing(probe.trained_with.source(probe.source), probe.scale, examples, images, (), seed)
        probe = probing.fit(range(len(examples)))._replace(share=probe.share)
    parts = _fitted(
        Described(kept.metric, kept.band_map, examples), settings, info["uses_place"], info["has_one_layout"], seed
    )
    if images.samples[0].has_objects:
        parts = parts._replace(finder=train_object_finder(images, kept.band_map, bool(light), [], seed, kept.finder)[0])
    return Classifier(names, parts._replace(probe=probe, light=light), info)


@one_blas_thread()
def train_classifier(
    data: Dataset,
    *,
    ignore: Ignore = None,
    names: Mapping[int, str] | None = None,
    objects: bool = False,
    metric: Metric | PathLike | None = None,
    detail: float = 1.0,
    features: FeaturesLike | None = None,
    feature_scale: float | None = None,
    light: str | None = None,
    like: Classifier | PathLike | None = None,
    quick: bool = False,
    seed: int = defaults.SEED,
) -> Classifier:
    """Learn to label new images from a few that have class masks, strokes, or annotations.

    Images are held out in turn to choose the distance and a few settings. The model is then fitted to them all.

    Parameters
    ----------
    data : a data set's folder, its samples, or a list of `(image, labels)`. A class is its name, or else its value.
    ignore : a label, or several, to leave out. For strokes, this is the value of unmarked pixels.
    names : a name for each class's value. Annotations bring their own.
    objects : the masks number objects, with 0 for none, or the annotations have a shape for each. The model then also
        learns where to split them and which specks to drop. It takes a few times as long.
    metric : "luv", "space" to learn one, or a learned space. The default is the better of the first two. For
        other bands than three, "luv" stands for their principal components.
    detail : large images are analysed at about `detail` times 700 x 700 along each side. Raise it for tiny objects.
    features : also try a pretrained network's features, as `load_features` takes them. They are kept if they help.
    feature_scale : how many times enlarged the network sees the images. The default is the best of 0.5 to 4.
    light : "varies" corrects every image to the training's light. "fixed" takes colours as they are, for calibrated
        bands or a stain's intensity. The default is "fixed" for scenes, slides and chosen or other bands than three.
    like : an earlier classifier, whose distance, settings and names are kept. It is quicker, and gives no scores.
    quick : hold no images out, and so take the usual settings and give no scores.
    seed : the same seed and data give the same classifier.

    Returns
    -------
    A `Classifier`. Its `info["held_out"]` has the held-out accuracy, IoU by class and confusion, or is None if no
    image could be held out.

    Examples
    --------
    >>> samples = segkit.evaluation.load_dataset("my-data", limit=2)
    >>> model = segkit.learning.train_classifier(samples, ignore=4, metric="luv")
    >>> list(model.names), model.info["held_out"]["images"]
    ([0, 1, 2, 3], 2)
    """
    checks.whole_number("seed", seed, 0)
    working_pixels = _WORKING_PIXELS * checks.number("detail", detail, 0.1, 100) ** 2
    earlier = None if like is None else load_classifier(like).using(features)
    candidates, source = _candidates(metric), given_features(features)
    scales = [] if feature_scale is None else [checks.number("feature_scale", feature_scale, *SCALE_LIMITS)]
    if source is None:
        checks.refuse("can only be used with features", feature_scale=feature_scale)
    if earlier:
        settled = {"metric": metric, "light": light, "feature_scale": feature_scale}
        checks.refuse("cannot be used with like, which settles it", **settled, detail=None if detail == 1 else detail)
    objects = objects or bool(earlier and earlier.has_objects)
    samples = [replace(sample, has_objects=objects) for sample in with_shared_names(as_samples(data))]
    samples = training_samples(_read_as_trained(samples, earlier or candidates.get(_SPACE)), ignore)
    survey, bands = survey_classes(samples, names, earlier.names if earlier else None), count_bands(samples)
    if objects and not background_of(survey.names):
        raise DataError("objects need a background, but no pixel is 0 or in a class of that name: is it being ignored?")
    images = TrainingImages(samples, np.array(list(survey.names)), sum(survey.sizes))
    info: dict[str, Any] = {
        "segkit": __version__,
        "images": len(samples),
        "ignore": list(samples[0].ignore),
        "seed": seed,
        "classes": survey.table(),
    }
    info |= reading_info(samples) | files_info(samples)
    if earlier:
        return _refitted(earlier, images, survey.names, info, seed)

    usual_pixels = float(np.median(survey.sizes))
    shrink, is_fixed = max(1.0, (usual_pixels / working_pixels) ** 0.5), is_light_fixed(samples, light)
    settings = Settings(shrink, working_pixels, SMOOTHINGS[0], PIXEL_WEIGHTS[0], pixel_size=images.pixel_size)
    training_light = None if is_fixed else images.find_light(seed)
    if bands != 3:
        candidates = {COMPONENTS if kind == _LUV else kind: given for kind, given in candidates.items()}
    distances = Distances(images, bands, settings, seed)
    folds = [] if quick else held_out_folds(len(samples), seed, _MOST_FOLDS)
    if not folds and not quick:
        warn("a single image leaves none to hold out, so there are no scores")

    probings: dict[float, Probing] = {}
    if source:
        check_bands(bands)
        examples = distances.describe(next(iter(candidates.values())) or Luv()).examples  # any distance will do
        held_out = {number for fold in folds for number in fold.held_out}
        for scale in scales or (scales_for(usual_pixels / shrink**2) if folds else [1.0]):
            probings[scale] = Probing(source, scale, examples, images, held_out, seed)
    has_no_up = bands != 3 or samples[0].window is not None  # as a scene has none
    position_options = (False,) if has_no_up else (False, True)
    trials = try_distances(images, distances, candidates, probings, folds, position_options, survey.names, seed)

    kind = best_kind(trials, candidates)
    trial, probe = trials.get(kind), None
    if trial:
        settings = settings._replace(smoothing=trial.smoothing, pixel_weight=trial.pixel_weight)
    info["uses_place"] = bool(trial and trial.uses_position)
    info["has_one_layout"] = any(each.uses_position and each.position_gain > _MUCH_BETTER for each in trials.values())
    info["held_out"] = held_out_info(images, survey, folds, trials, kind) if trial else None
    if source:
        mixture = trial.mixture if trial else Mixture(next(iter(probings)), USUAL_SHARE)
        if mixture:
            probe = probings[mixture.scale].fit(range(len(samples)))._replace(share=mixture.share)
        info["features"] = _features_info(source, mixture, trial.by_scale if trial else {})
    described = distances.describe(candidates[kind] or distances.learn_space(range(len(samples))))
    parts = _fitted(described, settings, info["uses_place"], info["has_one_layout"], seed)
    if objects:
        finder, info["held_out_objects"] = train_object_finder(images, described.band_map, not is_fixed, folds, seed)
        parts = parts._replace(finder=finder)
    return Classifier(survey.names, parts._replace(probe=probe, light=training_light), info)
