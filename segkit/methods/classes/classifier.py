"""A trained classifier, and its file."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segkit._support import checks
from segkit._support.archive import ArchiveFormat, digest
from segkit._support.files import PathLike
from segkit.errors import DataError
from segkit.features.loading import FeaturesLike
from segkit.methods.classes.cutout import Cutout
from segkit.methods.classes.familiarity import SeenRegions
from segkit.methods.classes.features import N_PIXEL_FEATURES, N_REGION_FEATURES
from segkit.methods.classes.forest import Forest, checked_forest
from segkit.methods.classes.light import TrainingLight
from segkit.methods.classes.object_finder import ObjectFinder
from segkit.methods.classes.probe import Probe
from segkit.methods.classes.voting import RegionModel, checked_coefficients
from segkit.metrics import LearnedSpace, Luv, Metric
from segkit.metrics.band_map import COMPONENTS, BandMap
from segkit.metrics.parameters import checked_numbers
from segkit.metrics.space_map import Weights
from segkit.results.class_map import background_of

CLASSIFIER_FORMAT = ArchiveFormat("segkit-classifier", 3, DataError)
MOST_CLASSES = 256
_SINCE_VERSION_3 = {"seen", "light", "probe", "linear", "objects"}  # groups of arrays. The first is always there.


class Settings(NamedTuple):
    shrink: float  # the training images were analysed this many times smaller along each side
    working_pixels: float  # but no image is shrunk to fewer pixels than this
    smoothing: float  # how far probabilities spread between regions of like colour
    pixel_weight: float  # how much a pixel's own colour counts near a border
    is_absolute: bool = False  # brightness counts as it is measured, and not as once against the image's mean

    def working_shape(self, shape: tuple[int, ...]) -> tuple[int, int]:
        """The size at which an image is analysed: textures should look as large as they did in training."""
        height, width = shape
        shrink = max(1, min(self.shrink, (height * width / self.working_pixels) ** 0.5))
        return max(1, round(height / shrink)), max(1, round(width / shrink))

    def whole_cutout(self, shape: tuple[int, ...]) -> Cutout:
        return Cutout.whole(shape, self.working_shape(shape), 0.0 if self.is_absolute else None)


_LIMITS = {"shrink": (1, 1e6), "working_pixels": (1, 1e12), "smoothing": (0, 1e6), "pixel_weight": (0, 8)}


class Parts(NamedTuple):
    """What a classifier computes with."""

    metric: Metric
    region_model: RegionModel
    pixel_forest: Forest
    settings: Settings
    band_map: BandMap | None = None  # for other bands than three; `metric` is then the distance on its picture
    probe: Probe | None = None  # if it uses a network's features
    light: TrainingLight | None = None  # if images are corrected to it
    seen: SeenRegions | None = None  # files before version 3 have none
    finder: ObjectFinder | None = None  # if it was trained on objects

    @property
    def is_early(self) -> bool:
        """Whether it is from a file before version 3."""
        return self.seen is None


class Classifier:
    """What `classify` labels images with. Get one from `learning.train_classifier` or `load_classifier`.

    Attributes
    ----------
    names : each class's name, by its value in the training masks.
    metric : the distance that makes its regions: "luv", or a space, which may be the bands' principal components.
    bands : how many bands it takes.
    features : the name of the feature source that it uses, or None.
    has_objects : whether it was trained on objects, and so splits them.
    info : provenance and held-out scores, saved with the model.

    Examples
    --------
    >>> samples = segkit.evaluation.load_dataset("my-data", limit=2)
    >>> segkit.learning.train_classifier(samples, metric="luv")
    <Classifier of 5 classes, under luv>
    """

    def __init__(self, names: dict[int, str], parts: Parts, info: dict[str, Any]) -> None:
        self._names, self._parts, self.info = dict(names), parts, info

    @property
    def names(self) -> dict[int, str]:
        return dict(self._names)

    @property
    def metric(self) -> Metric:
        return self._parts.band_map.space if self._parts.band_map else self._parts.metric

    @property
    def bands(self) -> int:
        return self.metric.bands

    @property
    def kind(self) -> str:
        """Of its distance: "luv", "space" or "components"."""
        return (self._parts.band_map or self._parts.metric).kind

    @property
    def parts(self) -> Parts:
        """For segkit's own use."""
        return self._parts

    @property
    def features(self) -> str | None:
        return self._parts.probe.trained_with.name if self._parts.probe else None

    @property
    def has_objects(self) -> bool:
        return self._parts.finder is not None

    def using(self, features: FeaturesLike | None, device: str | None = None) -> "Classifier":
        """For segkit's own use: joined to this feature source, or else to the one that it has or names."""
        if probe := self._parts.probe:
            source = probe.trained_with.source(probe.source if features is None else features, device)
            return Classifier(self._names, self._parts._replace(probe=probe._replace(source=source)), self.info)
        if "features" not in self.info:  # a caller need not know whether they turned out to help
            checks.refuse("cannot be used with a classifier trained without features", features=features, device=device)
        return self

    def _format_version(self) -> int:
        """A classifier from an older file is saved as it was, so that older releases still read it."""
        if not self._parts.is_early:
            return 3
        return 2 if self._parts.settings.is_absolute or self._parts.band_map else 1

    def _arrays(self) -> dict[str, Any]:
        _, (region_forest, coefficients), pixel_forest, settings, band_map, probe, light, seen, finder = self._parts
        metric = self.metric
        groups = {"region": region_forest._asdict(), "pixel": pixel_forest._asdict()}
        groups |= {name: part._asdict() for name, part in (("light", light), ("seen", seen)) if part}
        if coefficients is not None:
            groups["linear"] = {"coefficients": coefficients}
        if isinstance(metric, LearnedSpace):
            groups["space"] = metric.weights._asdict()
        if band_map:
            groups["picture"] = {
                "turn": band_map.turn,
                "gain": band_map.gain,
                "offset": band_map.offset,
                "scale": band_map.scale,
            }
        if band_map and band_map.variance_kept is not None:
            groups[COMPONENTS] = {"variance_kept": band_map.variance_kept}
        return {
            "values": np.array(list(self._names), np.int64),
            "names": np.array(list(self._names.values())),
            "metric": metric.kind,
            "scale": float(metric.scale),
            **{name: float(getattr(settings, name)) for name in _LIMITS},
            **({"is_absolute": settings.is_absolute} if self._format_version() > 1 else {}),
            **(probe.arrays() if probe else {}),
            **(finder.arrays() if finder else {}),
            **{f"{group}_{name}": array for group, arrays in groups.items() for name, array in arrays.items()},
        }

    def fingerprint(self) -> str:
        """A hash of all that decides the results."""
        probe, reading = self._parts.probe, [self.info["reading"]] if "reading" in self.info else []
        function = [probe.source.fingerprint()] if probe and probe.source and not probe.source.weights else []
        return digest([*self._arrays().values(), *reading, *function])

    def save(self, path: PathLike) -> None:
        """Write a versioned `.npz`, of arrays and text only, that `load_classifier` reads."""
        replace(CLASSIFIER_FORMAT, version=self._format_version()).write(path, self._arrays(), self.info)

    def __repr__(self) -> str:
        features = f", with {self.features}" if self.features else ""
        return f"<Classifier of {len(self._names)} classes, under {self.kind}{features}>"


def _group(arrays: dict[str, np.ndarray], group: str, kind: Any) -> list[Any]:
    """The arrays of a named tuple of this kind."""
    return [arrays[f"{group}_{name}"] for name in kind._fields]


def _stored_names(values: np.ndarray, names: np.ndarray) -> dict[int, str]:
    if values.ndim != 1 or values.dtype.kind != "i" or names.shape != values.shape or names.dtype.kind != "U":
        raise DataError("its classes are not a list of integers with a name for each")
    if not 2 <= len(values) <= MOST_CLASSES or (values[1:] <= values[:-1]).any():
        raise DataError(f"it must have 2 to {MOST_CLASSES} classes, in ascending order")
    return dict(zip(values.tolist(), names.tolist(), strict=True))


def _stored_metric(arrays: dict[str, np.ndarray]) -> Metric:
    kind, scale = str(arrays["metric"]), checks.number("scale", arrays["scale"].tolist(), 1e-6, 1e6)
    checks.one_of("its distance", kind[:40], (Luv.kind, LearnedSpace.kind))
    if kind == Luv.kind:
        luv = Luv()
        luv.scale = scale
        return luv
    return LearnedSpace(*Weights(*_group(arrays, "space", Weights)), scale)


def _stored_band_map(arrays: dict[str, np.ndarray], metric: Metric) -> BandMap | None:
    if not isinstance(metric, LearnedSpace) or metric.bands == 3:
        return None
    turn = checked_numbers("picture_turn", arrays["picture_turn"], (3, 3))
    offset = checked_numbers("picture_offset", arrays["picture_offset"], (3,))
    gain, scale = (
        checks.number(name, arrays[name].tolist(), 1e-12, 1e12) for name in ("picture_gain", "picture_scale")
    )
    kept = arrays.get(f"{COMPONENTS}_variance_kept")
    return BandMap(
        metric, turn, gain, offset, scale, None if kept is None else checks.number("its variance", kept.tolist(), 0, 1)
    )


def _stored_coefficients(arrays: dict[str, np.ndarray], n_classes: int) -> np.ndarray | None:
    if "linear_coefficients" not in arrays:
        return None
    coefficients = checked_coefficients("its linear model", arrays["linear_coefficients"], n_classes)
    if len(coefficients) != N_REGION_FEATURES + 1:
        raise DataError(f"its linear model does not take {N_REGION_FEATURES} features")
    return coefficients


def _from_arrays(arrays: dict[str, np.ndarray], info: dict[str, Any]) -> Classifier:
    names = _stored_names(arrays["values"], arrays["names"])
    region_forest, pixel_forest = (
        checked_forest(Forest(*_group(arrays, group, Forest)), n_features, len(names))
        for group, n_features in (("region", N_REGION_FEATURES), ("pixel", N_PIXEL_FEATURES))
    )
    numbers: dict[str, Any] = {name: checks.number(name, arrays[name].tolist(), *_LIMITS[name]) for name in _LIMITS}
    settings = Settings(**numbers, is_absolute=bool(np.any(arrays.get("is_absolute", False))))
    metric = _stored_metric(arrays)
    band_map = _stored_band_map(arrays, metric)
    groups = {name.partition("_")[0] for name in arrays}
    probe = Probe.stored_in(arrays, len(names)) if "probe" in groups else None
    finder = ObjectFinder.stored_in(arrays) if "objects" in groups else None
    if finder and not background_of(names):
        raise DataError("it finds objects, but has no class for the background")
    light = TrainingLight(*_group(arrays, "light", TrainingLight)).checked() if "light" in groups else None
    seen = SeenRegions(*_group(arrays, "seen", SeenRegions)).checked() if groups & _SINCE_VERSION_3 else None
    metric = band_map.metric if band_map else metric
    parts = Parts(
        metric,
        RegionModel(region_forest, _stored_coefficients(arrays, len(names))),
        pixel_forest,
        settings,
        band_map,
        probe,
        light,
        seen,
        finder,
    )
    return Classifier(names, parts, info)


def load_classifier(model: Classifier | PathLike) -> Classifier:
    """Read a classifier. Its file holds no code, and is checked throughout.

    Parameters
    ----------
    model : the path of a `.npz` file, or a `Classifier`, which is returned as it is.

    Returns
    -------
    A `Classifier`.

    Examples
    --------
    >>> samples = segkit.evaluation.load_dataset("my-data", limit=2)
    >>> segkit.learning.train_classifier(samples, metric="luv", names={0: "wall"}).save("classes.npz")
    >>> segkit.load_classifier("classes.npz").names[0]
    'wall'
    """
    if isinstance(model, Classifier):
        return model
    if not isinstance(model, str | os.PathLike):
        raise DataError(f"a classifier is a path or a Classifier, not {type(model).__name__}")
    if not Path(model).is_file():
        raise DataError(f"the classifier {os.fspath(model)} is not a file: make one with segkit train-classes")
    arrays, info = CLASSIFIER_FORMAT.read(model)
    with CLASSIFIER_FORMAT.explaining_damage(model):
        return _from_arrays(arrays, info)
