"""Training a merge model from images and ground truth."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.jobs import map_jobs
from segkit._version import __version__
from segkit.composites import composite_under
from segkit.datasets.loading import Dataset, as_samples
from segkit.datasets.samples import Sample
from segkit.errors import DataError
from segkit.features.loading import FeaturesLike, TrainedWith, given_features
from segkit.features.source import FeatureSource, RememberingSource, check_bands
from segkit.learning.blas import one_blas_thread
from segkit.learning.checking import training_samples
from segkit.learning.labelled_images import LabelledImage, load_labelled
from segkit.learning.merging.examples import make_example
from segkit.learning.merging.fitting import EVERY_FIT, TrainingSet
from segkit.learning.merging.generated import generated_image
from segkit.learning.merging.verdict import best_level, judge_merge_model
from segkit.learning.merging.views import view_of
from segkit.learning.merging.with_features import FeatureExample, fit_heads, fit_rounds, make_feature_example
from segkit.learning.provenance import files_info
from segkit.learning.readings import count_bands, reading_info
from segkit.learning.verdict import Fold, held_out_folds
from segkit.measures.truth import Ignore
from segkit.methods.hierarchy.merging.features_v1.model import FeatureModel
from segkit.methods.hierarchy.merging.learned_v2.model import LearnedV2
from segkit.methods.hierarchy.merging.loading import MergeModelLike, default_merge_model, load_merge_model
from segkit.methods.hierarchy.merging.model import MergeModel
from segkit.methods.meanshift.first_regions import WORKING_PIXELS
from segkit.metrics import Luv, Metric
from segkit.metrics.band_map import needs_band_map
from segkit.metrics.loading import MetricLike, load_metric

_MOST_FOLDS = 3
_USUAL_METRICS = ("luv", "lab", "rgb")


class _Views:
    """The images to learn from. Each is made when it is needed, and comes out the same every time."""

    def __init__(
        self, samples: list[Sample], distances: list[Metric], views: int, generated: int, detail: float, seed: int
    ) -> None:
        self._samples, self._distances, self._detail, self._seed = samples, distances, detail, seed
        self.all = [*product(range(len(samples)), range(views)), *product([EVERY_FIT], range(generated))]

    def make(self, index: int, view: int) -> tuple[LabelledImage, Metric]:
        distance = self._distances[(index + view) % len(self._distances)]
        if index == EVERY_FIT:  # these are RGB, whatever the images are
            image = generated_image(np.random.default_rng([self._seed, view, 0, 1]))
            return image, distance if distance.bands == 3 else Luv()
        image, random = load_labelled(self._samples[index]), np.random.default_rng([self._seed, index, view])
        if image.pixels.shape[2] != 3:
            composite = composite_under(self._samples[index].raster(), distance)
            image, distance = image.in_three_channels(composite.band_map), composite.metric
        return view_of(image, view, WORKING_PIXELS * self._detail**2, random), distance


def _training_set(views: _Views) -> TrainingSet:
    return TrainingSet(lambda number: make_example(*views.make(*views.all[number])), [index for index, _ in views.all])


def _feature_examples(
    views: _Views, images: Sequence[int], bases: list[MergeModel], source: FeatureSource, seed: int
) -> list[FeatureExample]:
    """The images take turns at the `bases`."""

    def make(job: tuple[int, int]) -> FeatureExample | None:
        index, view = job
        image, distance = views.make(index, view)
        if view % 2:  # unlike colour and texture, a network's features change with a mirror
            image = image.cropped(slice(None), slice(None, None, -1))
        half = (view if index == EVERY_FIT else images.index(index)) % len(bases)
        random = np.random.default_rng([seed, index + 1, view, 2])
        return make_feature_example(image, distance, half, bases[half], source, random)

    made = map_jobs("Features", make, [job for job in views.all if job[0] in (*images, EVERY_FIT)])
    return [example for example in made if example]


@one_blas_thread()
def train_merge_model(
    dataset: Dataset,
    *,
    validation: Dataset | None = None,
    metrics: Sequence[MetricLike] = _USUAL_METRICS,
    views: int = defaults.VIEWS,
    members: int = defaults.MEMBERS,
    seed: int = defaults.SEED,
    ignore: Ignore = None,
    verdict: bool = True,
    detail: float = defaults.DETAIL,
    generated: int = 0,
    features: FeaturesLike | None = None,
    base: MergeModelLike | None = None,
    any_features: bool = False,
) -> MergeModel:
    """Fit the hierarchy's merge cost to segmented images. It needs at most about 4 GB, however many there are.

    Parameters
    ----------
    dataset : a data set's folder, its samples, or a list of `(image, labels)`.
    validation : the images on which the default level is chosen, by covering. The default is `dataset`.
    metrics : the distances that make the first regions, in turn. The level is chosen with the first. For other
        bands than three, the default is "luv" alone, which then stands for their principal components.
    views : resized, cropped and re-toned versions of each image, the original included.
    members : how many hierarchies the model averages. Each adds to the time of a segmentation.
    seed : the same seed and data give the same model.
    ignore : a label, or several, to leave out.
    verdict : also compare with the default model on held-out images, and keep the outcome in `info["verdict"]`.
        Those are the `validation` images. Without them, it trains again on parts of `dataset`, up to three times.
    detail : learn from large images at about `detail` times 481 x 321 along each side. The model keeps it as its
        default. Memory grows with its square.
    generated : how many simulated pictures of flat objects and textures to add. They teach that small, plain things
        are segments, however many there are.
    features : also learn a distance on these features, as `load_features` takes them. The model remembers them. It
        holds about 6 MB more per view, and the verdict is then against the shipped model for the same features.
    base : with features, keep this model of colour and texture under them, in place of one from `dataset`.
    any_features : with features, learn no distance, but only how far to trust theirs. Any source then serves.

    Returns
    -------
    A `MergeModel`, for the `merge_model` argument of `segment`.

    Examples
    --------
    >>> model = segkit.learning.train_merge_model("my-data", views=1, members=1, verdict=False)
    >>> model.kind, model.info["images"]
    ('learned-v2', 6)
    """
    distances = [load_metric(metric) for metric in metrics]
    checks.whole_number("views", views, 1, 64)
    checks.whole_number("members", members, 1, 64)
    checks.whole_number("generated", generated, 0, 10_000)
    detail = checks.number("detail", detail, 0.1, 100)
    checks.whole_number("seed", seed, 0)
    checks.whole_number("the number of metrics", len(distances), 1)
    samples = training_samples(dataset, ignore)
    chosen_on = samples if validation is None else as_samples(validation, ignore=ignore)
    if value_range := samples[0].reading.value_range:  # the model will read every image so
        chosen_on = [sample.with_reading(value_range=value_range, bit_depth=None) for sample in chosen_on]
    chosen_on = [replace(sample, white=samples[0].white) for sample in chosen_on]
    bands = count_bands(samples)
    distances = distances[:1] if bands != 3 and metrics is _USUAL_METRICS else distances
    for distance in distances:
        needs_band_map(distance, bands)  # refuses one that cannot take them, before the work
    source = given_features(features)
    if source is None:
        checks.refuse("can only be used with features", base=base, any_features=any_features or None)
    else:
        check_bands(bands)
    remembering = source and RememberingSource(source)
    kept_base = None if base is None else load_merge_model(base)
    if isinstance(kept_base, FeatureModel):
        raise DataError(f"the base must be a model of colour and texture, but {kept_base.name} uses features")
    all_views = _Views(samples, distances, views, generated, detail, seed)
    training_set = cache(lambda: _training_set(all_views))

    def fit_base(indices: Sequence[int]) -> MergeModel:
        return LearnedV2(0.5, {}, *training_set().fit(indices, members, seed), detail)

    def train(indices: Sequence[int]) -> MergeModel:
        """Its level is yet to be chosen."""
        if remembering is None:
            return fit_base(indices)
        own_base = kept_base or fit_base(indices)
        of_other_halves = [fit_base(indices[1::2]), fit_base(indices[::2])] if len(indices) > 1 else [own_base]
        if not verdict:
            training_set.cache_clear()  # the features need its memory
        examples = _feature_examples(all_views, indices, of_other_halves, remembering, seed)
        heads = [] if any_features else fit_heads(examples, seed)
        trained_with = TrainedWith.of(remembering, len(heads[0].projection)) if heads else None
        rounds = fit_rounds(examples, heads, members, seed)
        return FeatureModel(0.5, {}, own_base, trained_with, heads, rounds, detail).using(remembering)

    model = train(range(len(samples)))
    level, covering = best_level(model, distances[0], chosen_on)
    model.level = round(level, 6)
    model.info = {
        "segkit": __version__,
        "images": len(samples),
        "metrics": [metric.name for metric in distances],
        "views": views,
        "generated": generated,
        "ignore": list(samples[0].ignore),
        "seed": seed,
        "level_chosen_on": f"{len(chosen_on)} {'training' if validation is None else 'validation'} images",
        "covering": round(covering, 4),
        **reading_info(samples),
        **files_info(samples),
    }
    if verdict:
        default = default_merge_model(remembering)
        if {sample.source_key for sample in samples}.isdisjoint(sample.source_key for sample in chosen_on):
            unseen = list(range(len(chosen_on)))  # here they also serve to choose both models' levels
            judged = chosen_on, [Fold(unseen, unseen)], lambda _: model
        else:
            judged = samples, held_out_folds(len(samples), seed, _MOST_FOLDS), train
        model.info["verdict"] = judge_merge_model(*judged, default, distances[0], detail)
    return model.using(source) if isinstance(model, FeatureModel) else model
