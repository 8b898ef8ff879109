"""A trained classifier, and its file."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segkit._support import checks
from segkit._support.archive import ArchiveFormat, digest
from segkit._support.files import PathLike
from segkit.errors import DataError
from segkit.features.loading import FeaturesLike
from segkit.io.pixel_size import PixelSize
from segkit.io.rasters.raster import Raster
from segkit.methods.classes.cutout import Cutout
from segkit.methods.classes.familiarity import SeenRegions
from segkit.methods.classes.features import N_PIXEL_FEATURES, N_REGION_FEATURES
from segkit.methods.classes.forest import Forest, checked_forest
from segkit.methods.classes.light import TrainingLight
from segkit.methods.classes.magnification import UNCHANGED, Magnification, magnification_for, magnified
from segkit.methods.classes.object_finder import ObjectFinder
from segkit.methods.classes.probe import Probe
from segkit.methods.classes.regions import USUAL_FILTER, Filter
from segkit.methods.classes.voting import RegionModel, checked_coefficients
from segkit.metrics import LearnedSpace, Luv, Metric
from segkit.metrics.band_map import COMPONENTS, BandMap
from segkit.metrics.parameters import checked_numbers
from segkit.metrics.space_map import Weights
from segkit.results.class_map import background_of


def _migrated(arrays: dict[str, np.ndarray], version: int) -> dict[str, np.ndarray]:
    """With the settings that earlier versions of the file took for granted."""
    implied: dict[str, Any] = {"is_absolute": False} if version == 1 else {}
    if version < 4:
        shift = USUAL_FILTER if version == 3 else Filter(bandwidth=1.0, passes=4, on_lattice=True)
        implied |= {f"filter_{name}": value for name, value in shift._asdict().items()}
    return {name: np.array(value) for name, value in implied.items()} | arrays


CLASSIFIER_FORMAT = ArchiveFormat("segkit-classifier", 4, DataError, migrate=_migrated)
MOST_CLASSES = 256


class Settings(NamedTuple):
    shrink: float  # the training images were analysed this many times smaller along each side
    working_pixels: float  # but no image is shrunk to fewer pixels than this
    smoothing: float  # how far probabilities spread between regions of like colour
    pixel_weight: float  # how much a pixel's own colour counts near a border
    is_absolute: bool = True  # brightness counts as it is measured, and not against the image's mean
    filter: Filter = USUAL_FILTER
    pixel_size: PixelSize | None = None  # of the training images, if their files state it

    def whole_cutout(self, shape: tuple[int, ...], magnification: Magnification = UNCHANGED) -> Cutout:
        """With the size at which an image is analysed: textures should look as large as they did in training."""
        height, width = magnified(shape, magnification)
        shrink = max(1, min(self.shrink, (height * width / self.working_pixels) ** 0.5))
        small_shape = max(1, round(height / shrink)), max(1, round(width / shrink))
        cutout = Cutout.whole(shape, small_shape, 0.0 if self.is_absolute else None)
        return cutout._replace(magnification=magnification)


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
    seen: SeenRegions | None = None  # if it can tell an unfamiliar image
    finder: ObjectFinder | None = None  # if it was trained on objects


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

    @property
    def needs_votes(self) -> bool:
        """For segkit's own use: false if there is one class of objects, so that the finder decides everything."""
        return not self.has_objects or len(self._names) > 2 or self._parts.probe is not None

    def cutout_of(self, raster: Raster) -> Cutout:
        """For segkit's own use: how the whole of this image is analysed."""
        settings = self._parts.settings
        magnification = magnification_for(raster.pixel_size, settings.pixel_size, raster.path or "the image")
        return settings.whole_cutout(raster.shape, magnification)

    def _arrays(self) -> dict[str, Any]:
        parts, metric = self._parts, self.metric
        settings, band_map = parts.settings, parts.band_map
        tuples: dict[str, Any] = {"region": parts.region_model.forest, "pixel": parts.pixel_forest}
        tuples |= {"filter": settings.filter, "light": parts.light, "seen": parts.seen}
        groups = {name: part._asdict() for name, part in tuples.items() if part}
        if parts.region_model.coefficients is not None:
            groups["linear"] = {"coefficients": parts.region_model.coefficients}
        if settings.pixel_size:
            groups["micrometres"] = {"across": settings.pixel_size.width, "down": settings.pixel_size.height}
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
            "is_absolute": settings.is_absolute,
            **(parts.probe.arrays() if parts.probe else {}),
            **(parts.finder.arrays() if parts.finder else {}),
            **{f"{group}_{name}": array for group, arrays in groups.items() for name, array in arrays.items()},
        }

    def fingerprint(self) -> str:
        """A hash of all that decides the results."""
        probe, reading = self._parts.probe, [self.info["reading"]] if "reading" in self.info else []
        function = [probe.source.fingerprint()] if probe and probe.source and not probe.source.weights else []
        return digest([*self._arrays().values(), *reading, *function])

    def save(self, path: PathLike) -> None:
        """Write a versioned `.npz`, of arrays and text only, that `load_classifier` reads."""
        CLASSIFIER_FORMAT.write(path, self._arrays(), self.info)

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


def _stored_settings(arrays: dict[str, np.ndarray]) -> Settings:
    def number(name: str, low: float, high: float) -> Any:
        return checks.number(name, arrays[name].tolist(), low, high)

    passes = checks.whole_number("filter_passes", arrays["filter_passes"].tolist(), 1, 100)
    shift = Filter(number("filter_bandwidth", 1e-3, 1e3), passes, bool(np.any(arrays["filter_on_lattice"])))
    size = None
    if "micrometres_across" in arrays:
        size = PixelSize(number("micrometres_across", 1e-30, 1e40), number("micrometres_down", 1e-30, 1e40), "um")
    numbers = {name: number(name, *limits) for name, limits in _LIMITS.items()}
    return Settings(**numbers, is_absolute=bool(np.any(arrays["is_absolute"])), filter=shift, pixel_size=size)


def _from_arrays(arrays: dict[str, np.ndarray], info: dict[str, Any]) -> Classifier:
    names = _stored_names(arrays["values"], arrays["names"])
    region_forest, pixel_forest = (
        checked_forest(Forest(*_group(arrays, group, Forest)), n_features, len(names))
        for group, n_features in (("region", N_REGION_FEATURES), ("pixel", N_PIXEL_FEATURES))
    )
    metric = _stored_metric(arrays)
    band_map = _stored_band_map(arrays, metric)
    groups = {name.partition("_")[0] for name in arrays}
    probe = Probe.stored_in(arrays, len(names)) if "probe" in groups else None
    finder = ObjectFinder.stored_in(arrays) if "objects" in groups else None
    if finder and not background_of(names):
        raise DataError("it finds objects, but has no class for the background")
    light = TrainingLight(*_group(arrays, "light", TrainingLight)).checked() if "light" in groups else None
    seen = SeenRegions(*_group(arrays, "seen", SeenRegions)).checked() if "seen" in groups else None
    metric = band_map.metric if band_map else metric
    parts = Parts(
        metric,
        RegionModel(region_forest, _stored_coefficients(arrays, len(names))),
        pixel_forest,
        _stored_settings(arrays),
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
