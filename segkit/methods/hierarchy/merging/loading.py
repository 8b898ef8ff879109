"""From a name or a file to a merge model."""

import copy
import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.files import PathLike
from segkit.errors import DataError, FeatureError, warn
from segkit.features.loading import FeaturesLike, TrainedWith, given_features, load_features
from segkit.features.source import FeatureSource
from segkit.methods.hierarchy.merging.features_v1.heads import Head
from segkit.methods.hierarchy.merging.features_v1.model import BASE, ROUNDS, FeatureModel
from segkit.methods.hierarchy.merging.learned_v2.model import LearnedV2
from segkit.methods.hierarchy.merging.model import MERGE_FORMAT, MergeModel, PlainModel

_SHIPPED = Path(__file__).parent.parent / "shipped"
LATEST = {"learned": "learned-v2", "dinov2": "dinov2-v1", "any-features": "any-features-v1"}
_PLAIN_LEVEL = 0.42  # the best covering on BSDS val

MergeModelLike = MergeModel | PathLike


@cache
def _shipped_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_SHIPPED.glob("*.npz"))}


def merge_model_names() -> list[str]:
    return ["plain", *LATEST, *_shipped_files()]


def _feature_model(
    arrays: dict[str, np.ndarray], level: float, info: dict[str, Any], networks: list[Any]
) -> FeatureModel:
    """Its networks are those of the heads, and then as many edge networks for each round."""
    of_base = {name.removeprefix(BASE): array for name, array in arrays.items() if name.startswith(BASE)}
    if str(of_base.get("kind")) == FeatureModel.kind:
        raise DataError("its base model uses features too")
    projections = arrays["projections"]
    members, rest = divmod(len(networks) - len(projections), ROUNDS) if projections.ndim == 3 else (0, 0)
    if members < 1 or rest:
        raise DataError("its projections do not fit its networks")
    heads = [Head.checked(*parts) for parts in zip(projections, networks, strict=False)]
    rounds = [networks[first : first + members] for first in range(len(heads), len(networks), members)]
    trained_with = TrainedWith.stored_in(arrays, projections.shape[1]) if heads else None
    return FeatureModel(level, info, _from_arrays(of_base, {}), trained_with, heads, rounds, arrays["detail"].tolist())


def _from_arrays(arrays: dict[str, np.ndarray], info: dict[str, Any]) -> MergeModel:
    """A file that names no kind is "learned-v1" if it holds networks, and "plain" if not."""
    count, level = checks.whole_number("networks", arrays["networks"][()], 0, 200), arrays["level"].tolist()
    if count == 0 and "kind" not in arrays:
        return PlainModel(level, info)
    networks = [[arrays[f"network{number}_layer{depth}"] for depth in range(3)] for number in range(count)]
    if str(arrays.get("kind")) == FeatureModel.kind:
        return _feature_model(arrays, level, info, networks)
    if count <= (2 if "kind" in arrays else 1):
        raise DataError("it has no merge network")
    if "kind" not in arrays:
        from segkit.legacy.learned_v1.model import LearnedV1  # seldom used, and slow to import

        return LearnedV1(level, info, networks[0], networks[1:])
    checks.one_of("kind", str(arrays["kind"]), [LearnedV2.kind, FeatureModel.kind])
    return LearnedV2(level, info, networks[0], networks[1], networks[2:], arrays["detail"].tolist())


@cache
def _shipped_model(name: str) -> MergeModel:
    """Checked once, and never handed out itself. Its copies share its weights."""
    return _from_arrays(*MERGE_FORMAT.read(_shipped_files()[name]))


def load_merge_model(model: MergeModelLike) -> MergeModel:
    """Get a merge model by name, or read one.

    Parameters
    ----------
    model : "learned", "plain", "dinov2", "any-features", a pinned name such as "learned-v2", or a `.npz` path.

    Returns
    -------
    A `MergeModel`, for the `merge_model` argument of `segment` and `build_hierarchy`.

    Examples
    --------
    >>> segkit.load_merge_model("plain").kind
    'plain'
    """
    if isinstance(model, MergeModel):
        return model
    if not isinstance(model, str | os.PathLike):
        raise DataError(f"a merge model is a name, a path or a MergeModel, not {type(model).__name__}")
    if model == "plain":
        return PlainModel(_PLAIN_LEVEL, {})
    if isinstance(model, str) and model in merge_model_names():
        loaded = copy.copy(_shipped_model(LATEST.get(model, model)))
        loaded.name, loaded.info = model, dict(loaded.info)
        return loaded
    if not Path(model).exists():
        raise DataError(
            f"no merge model {os.fspath(model)!r}: it is no file, and none of {', '.join(merge_model_names())}"
        )
    arrays, info = MERGE_FORMAT.read(model)
    with MERGE_FORMAT.explaining_damage(model):
        loaded = _from_arrays(arrays, dict(info))
    loaded.name = Path(model).stem
    return loaded


def is_dinov2(source: FeatureSource) -> bool:
    """By its weights, under whatever name."""
    return source.weights == _shipped_model(LATEST["dinov2"]).trained_with.weights  # type: ignore[attr-defined]


def default_merge_model(source: FeatureSource | None) -> MergeModel:
    """Only DINOv2's features are known to help. Under any others the model is that of no features.

    It then only carries their source, which strokes can still learn from.
    """
    if source and is_dinov2(source):
        return merge_model_for("dinov2", source)
    model = load_merge_model(defaults.MERGE_MODEL)
    model.source = source
    return model


def merge_model_for(
    model: MergeModelLike | None, features: FeaturesLike | None = None, device: str | None = None
) -> MergeModel:
    """The model that these arguments ask for, joined to its feature source if it has one.

    With features, the default stands for the shipped model that suits them.
    """
    if features is not None and model in (None, defaults.MERGE_MODEL):
        source = load_features(features, device)
        default = default_merge_model(source)
        if not isinstance(default, FeatureModel):
            message = (
                f"regions are merged without the features {source.name}, since no shipped model was trained with them: "
                "train one (train-merge --features), or try --merge-model any-features, which can be worse than none"
            )
            warn(message)
        return default
    loaded = load_merge_model(defaults.MERGE_MODEL if model is None else model)
    if isinstance(loaded, FeatureModel):
        return loaded.using(features, device)
    if given_features(features, device):
        raise FeatureError(f"the merge model {loaded.name} uses no features: leave out the one or the other")
    return loaded


def merge_models_for(
    models: list[MergeModelLike], features: FeaturesLike | None, device: str | None
) -> list[MergeModel]:
    """For a comparison, in which only some may use features."""
    models = models or [defaults.MERGE_MODEL] * (features is not None or device is not None)
    is_default = [features is not None and model == defaults.MERGE_MODEL for model in models]
    takes = [
        own or isinstance(load_merge_model(model), FeatureModel) for model, own in zip(models, is_default, strict=True)
    ]
    return [
        merge_model_for(model, features, device) if own or not any(takes) else load_merge_model(model)
        for model, own in zip(models, takes, strict=True)
    ]
