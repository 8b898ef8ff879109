"""Training a classifier from a few images with class masks or strokes."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.files import PathLike
from segkit._version import __version__
from segkit.datasets.loading import Dataset, as_samples
from segkit.datasets.samples import Sample
from segkit.errors import DataError, MetricError, SegkitWarning
from segkit.features.loading import FeaturesLike, given_features
from segkit.features.source import FeatureSource, check_bands
from segkit.learning.classes.examples import Example, make_examples, survey_classes
from segkit.learning.classes.probes import USUAL_SHARE, Probing, scales_for
from segkit.learning.classes.trials import (
    PIXEL_WEIGHTS,
    SMOOTHINGS,
    Mixture,
    Split,
    Trial,
    fit_pixel_forest,
    fit_region_forest,
    merit,
    try_settings,
)
from segkit.learning.labelled_images import training_samples
from segkit.learning.readings import count_bands, reading_info, typical_pixels
from segkit.learning.spaces.training import train_space
from segkit.learning.verdict import Fold, held_out_folds
from segkit.measures.classes import ClassScores
from segkit.measures.truth import Ignore
from segkit.methods.classes.classifier import Classifier, Parts, Settings
from segkit.methods.classes.probe import SCALE_LIMITS
from segkit.metrics import LearnedSpace, Luv, Metric, load_metric
from segkit.metrics.band_map import COMPONENTS, BandMap, fit_band_map, needs_band_map

_TREES = 64
_WORKING_PIXELS = 500_000
_LUV, _SPACE = Luv.kind, LearnedSpace.kind


def _candidates(metric: Any) -> dict[str, Metric | None]:
    """The distances to try, by kind. None is a space that has yet to be learned."""
    if metric is None:
        return {_LUV: Luv(), _SPACE: None}
    if isinstance(metric, str) and metric == _SPACE:
        return {_SPACE: None}
    given = load_metric(metric)
    if given.kind not in (_LUV, _SPACE):
        raise MetricError(f"a classifier's distance is luv, space (to learn one) or a learned space, not {given.name}")
    return {given.kind: given}


def _read_as_trained(samples: list[Sample], candidates: dict[str, Metric | None]) -> list[Sample]:
    """A given space needs the bands and the range that it was learned with."""
    space, first = candidates.get(_SPACE), samples[0]
    if space is None or "reading" not in space.info:
        return samples
    bands, value_range, bit_depth, trained = first.raster().as_trained(space).colouring.choices
    value_range = value_range or (None if bit_depth else trained)
    return [replace(sample, bands=bands, value_range=value_range) for sample in samples]


def _held_out_info(trials: dict[str, Trial], chosen: str) -> dict[str, Any]:
    tried = {
        kind: {"accuracy": each.scores.accuracy, "mean_iou": each.scores.mean_iou} for kind, each in trials.items()
    }
    scores = trials[chosen].scores
    return {"images": len(scores.images), **scores.summary(), "distances": tried}


def _features_info(
    source: FeatureSource, chosen: Mixture | None, by_scale: Mapping[Mixture | None, ClassScores]
) -> dict[str, Any]:
    """A scale of None stands for no features."""
    tried = [
        {"scale": mixture and mixture.scale, "accuracy": scores.accuracy, "mean_iou": scores.mean_iou}
        for mixture, scores in by_scale.items()
    ]
    return {"name": source.name, "weights": source.weights, "scale": chosen and chosen.scale, "tried": tried}


def train_classifier(
    data: Dataset,
    *,
    ignore: Ignore = None,
    names: Mapping[int, str] | None = None,
    metric: Metric | PathLike | None = None,
    detail: float = 1.0,
    features: FeaturesLike | None = None,
    feature_scale: float | None = None,
    seed: int = defaults.SEED,
) -> Classifier:
    """Learn to label new images from a few that have class masks, strokes, or labelme or COCO annotations.

    Images are held out in turn to choose the distance and a few settings. The model is then fitted to them all.

    Parameters
    ----------
    data : a data set's folder, its samples, or a list of `(image, labels)`. A value is the same class throughout.
    ignore : a label, or several, to leave out. For strokes, this is the value of unmarked pixels.
    names : a name for each class's value. Annotations bring their own.
    metric : "luv", "space" to learn one, or a learned space. The default is the better of the first two. For
        other bands than three, "luv" stands for their principal components.
    detail : large images are analysed at about `detail` times 700 x 700 along each side. Raise it for tiny objects.
    features : also try a pretrained network's features, as `load_features` takes them. They are kept if they help.
    feature_scale : how many times enlarged the network sees the images. The default is the best of 0.5 to 4.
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
    candidates, source = _candidates(metric), given_features(features)
    if source is None:
        checks.refuse("can only be used with features", feature_scale=feature_scale)
    scales = [] if feature_scale is None else [checks.number("feature_scale", feature_scale, *SCALE_LIMITS)]
    samples = training_samples(_read_as_trained(as_samples(data), candidates), ignore)
    survey = survey_classes(samples, names)
    shrink = max(1.0, (survey.usual_pixels / working_pixels) ** 0.5)
    bands = count_bands(samples)
    # A scene's values are measurements, and it has no "up". Neither holds for a photograph.
    is_scene = bands != 3 or samples[0].window is not None
    settings = Settings(shrink, working_pixels, SMOOTHINGS[0], PIXEL_WEIGHTS[0], is_absolute=is_scene)
    if bands != 3:
        candidates = {COMPONENTS if kind == _LUV else kind: given for kind, given in candidates.items()}

    values, folds = np.array(list(survey.names)), held_out_folds(len(samples), seed)

    @cache
    def examples_under(distance: Metric) -> tuple[Metric, BandMap | None, list[Example]]:
        band_map = fit_band_map(distance, typical_pixels(samples)) if needs_band_map(distance, bands) else None
        distance = band_map.metric if band_map else distance
        return distance, band_map, make_examples(samples, values, distance, band_map, settings, seed)

    def learned_from(indices: Iterable[int]) -> Metric:
        with warnings.catch_warnings(action="ignore", category=SegkitWarning):  # all were given for the whole set
            return train_space([samples[index] for index in indices], seed=seed, verdict=False)

    probings: dict[float, Probing] = {}
    if source:
        check_bands(bands)
        _, _, examples = examples_under(next(iter(candidates.values())) or Luv())  # a probe serves under any distance
        held_out = {index for fold in folds for index in fold.held_out}
        for scale in scales or (scales_for(survey.usual_pixels / shrink**2) if folds else [1.0]):
            probings[scale] = Probing(source, scale, examples, values, held_out, seed)
    logits = [{scale: probing.held_out_logits(*fold) for scale, probing in probings.items()} for fold in folds]

    def split(fold: Fold, given: Metric | None) -> Split:
        distance, band_map, examples = examples_under(given or learned_from(fold.train))
        train, held_out = ([examples[index] for index in indices] for indices in fold)
        return Split(distance, band_map, train, held_out, logits[folds.index(fold)])

    trials: dict[str, Trial] = {}
    for kind, given in candidates.items() if folds else ():
        try:
            splits = [split(fold, given) for fold in folds]
        except DataError as error:  # without some images, no border between classes is left to learn from
            if given:
                raise
            warnings.warn(
                f"a learned space could not be tried on held-out images: {error}", SegkitWarning, stacklevel=2
            )
        else:
            # Whether position helps is a fact about the images, so it is settled once.
            position_options = tuple(trial.uses_position for trial in trials.values()) or (
                (False,) if is_scene else (False, True)
            )
            trials[kind] = try_settings(splits, survey.names, settings, position_options, seed)
    if not folds:
        warnings.warn("a single image leaves none to hold out, so there are no scores", SegkitWarning, stacklevel=2)

    kind = max(trials, key=lambda kind: merit(trials[kind].scores), default=next(iter(candidates)))
    uses_position, settings = (trials[kind].uses_position, trials[kind].settings) if trials else (False, settings)
    distance, band_map, examples = examples_under(candidates[kind] or learned_from(range(len(samples))))
    forests = fit_region_forest(examples, uses_position, _TREES, seed), fit_pixel_forest(examples, seed)
    info = {
        "segkit": __version__,
        "images": len(samples),
        "ignore": list(samples[0].ignore),
        "seed": seed,
        "uses_place": uses_position,
        "held_out": _held_out_info(trials, kind) if trials else None,
        **reading_info(samples),
    }
    probe = None
    if source:
        mixture = trials[kind].mixture if trials else Mixture(next(iter(probings)), USUAL_SHARE)
        if mixture:
            probe = probings[mixture.scale].fit(range(len(samples)))._replace(share=mixture.share)
        info["features"] = _features_info(source, mixture, trials[kind].by_scale if trials else {})
    return Classifier(survey.names, Parts(distance, *forests, settings, band_map, probe), info)
