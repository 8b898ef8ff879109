"""From a name, a folder or a function to a feature source, and from a trained model to the source that it needs."""

import os
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from segkit._support.extras import require
from segkit._support.files import PathLike
from segkit.errors import DataError, FeatureError
from segkit.features.network import NetworkSource
from segkit.features.sam import Sam
from segkit.features.source import FeatureSource, FunctionSource

SHORT_NAMES = {"dinov2": "facebook/dinov2-small", "sam": "facebook/sam2.1-hiera-tiny"}
FeaturesLike = FeatureSource | PathLike | Callable[[np.ndarray], Any]
_LOADING = Lock()


@lru_cache(maxsize=3)
def _network(kind: type, name: str, changed: tuple[int, ...], *options: str | None) -> Any:
    """`changed` holds when a folder's files were, so that new weights are not taken for the old."""
    for library in ("torch", "transformers"):
        require(library, "networks", "a pretrained network")
    return kind(name, SHORT_NAMES.get(name, name), *options)


def _loaded(kind: type, given: PathLike, *options: str | None) -> Any:
    name, folder, changed = os.fspath(given), Path(given), []
    if given not in SHORT_NAMES and name and folder.is_dir():
        name, changed = str(folder.resolve()), [path.stat().st_mtime_ns for path in sorted(folder.iterdir())]
    elif folder.is_absolute():
        raise FeatureError(f"no network {name!r}: it is not a folder")
    with _LOADING:
        return _network(kind, name, tuple(changed), *options)


def load_network(features: PathLike, device: str, wanted: str | None = None) -> FeatureSource:
    return _loaded(NetworkSource, features, device, wanted)


def load_sam(model: PathLike, device: str) -> Sam:
    return _loaded(Sam, model, device)


def load_features(features: FeaturesLike, device: str | None = None) -> FeatureSource:
    """Get a source of features, for the `features` argument of `segment`, `grow` and the trainers.

    Parameters
    ----------
    features : "dinov2"; the Hugging Face id or the folder of any vision backbone with safetensors weights; or a
        function from an (H, W, 3) uint8 image to (rows, columns, channels) numbers on a grid that spans it.
        A network needs the `networks` extra, and is downloaded on its first use.
    device : where torch runs a network, such as "cuda" or "mps". The default is "cpu".

    Returns
    -------
    A `FeatureSource`.

    Examples
    --------
    >>> def coarse_colours(image):
    ...     return image[4::8, 4::8]
    >>> segkit.load_features(coarse_colours)
    <FeatureSource 'coarse_colours'>
    """
    if callable(features):
        if device is not None:
            raise FeatureError("device is for a network that is given by its name or folder")
        return features if isinstance(features, FeatureSource) else FunctionSource(features)
    if not isinstance(features, str | os.PathLike):
        raise FeatureError(f"features are a name, a folder or a function, not {type(features).__name__}")
    return load_network(features, device or "cpu")


def given_features(features: FeaturesLike | None, device: str | None = None) -> FeatureSource | None:
    if features is None and device is not None:
        raise FeatureError("device (--device) is where a network runs, so it needs features (--features)")
    return None if features is None else load_features(features, device)


class TrainedWith(NamedTuple):
    """What a model's file says of its feature source."""

    name: str
    weights: str  # empty for a function
    channels: int

    @classmethod
    def of(cls, source: FeatureSource, channels: int) -> "TrainedWith":
        return cls(source.name, source.weights, channels)

    @classmethod
    def stored_in(cls, arrays: dict[str, np.ndarray], channels: int) -> "TrainedWith":
        name, weights = arrays["features_name"], arrays["features_weights"]
        if any(text.shape or text.dtype.kind != "U" for text in (name, weights)):
            raise DataError("its features' name and weights are not text")
        return cls(str(name), str(weights), channels)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"features_name": np.array(self.name), "features_weights": np.array(self.weights)}

    def source(self, features: FeaturesLike | None, device: str | None = None) -> FeatureSource:
        """The given features if they are those of the training, or else the ones that the file names."""
        if features is None and not self.weights:
            raise FeatureError(f"the model was trained with the function {self.name}: give it as features, in Python")
        source = load_features(self.name if features is None else features, device)
        if isinstance(source, NetworkSource) and self.weights not in ("", source.weights):
            source = load_network(source.name, str(source.device), self.weights)
        if source.weights != self.weights:
            raise FeatureError(
                f"the model was trained with other weights: {self.name} ({self.weights or 'a function'}), "
                f"not {source.name} ({source.weights or 'a function'})"
            )
        return source

    def check_channels(self, channels: int) -> None:
        if channels != self.channels:
            raise FeatureError(f"the model was trained on {self.channels} channels of features, but got {channels}")
