"""Merge models: the networks that price a merge, and their files."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from segkit._support import checks
from segkit._support.archive import ArchiveFormat, digest
from segkit._support.files import PathLike
from segkit.errors import DataError, SegkitError
from segkit.segmentation.merging.network import BLOCK, Network
from segkit.segmentation.merging.pair_features import PAIR_FEATURES
from segkit.segmentation.merging.piece_features import PIECE_FEATURES

MERGE_FORMAT = ArchiveFormat("segkit-merge-model", 1, DataError)
_SHIPPED = Path(__file__).parent / "shipped"
_LATEST = {"learned": "learned-v1"}
_PLAIN_LEVEL = 0.42  # the best covering on BSDS val


def _checked_network(name: str, layers: Sequence[np.ndarray], inputs: int, outputs: int) -> Network:
    """Kernels do not check indices, so every shape is checked here."""
    checked = []
    for depth, layer in enumerate(layers):
        fits = layer.ndim == 2 and layer.shape[0] == inputs + 1 and layer.dtype.kind == "f"
        if not fits or not (layer.shape[1] == outputs if depth == 2 else layer.shape[1] > 0 == layer.shape[1] % BLOCK):
            raise DataError(f"layer {depth + 1} of the {name} network has the wrong shape or type")
        if not (np.abs(layer) < 1e15).all():
            raise DataError(f"the {name} network holds non-finite or huge values")
        checked.append(np.array(layer, np.float32, order="C"))
        inputs = layer.shape[1]
    return Network(*checked)


class MergeModel:
    """How regions are merged. Get one from `load_merge_model` or `segkit.learning.train_merge_model`.

    Attributes
    ----------
    level : where the hierarchy is cut by default.
    info : provenance and scores, saved with the model.
    """

    def __init__(self, level: float, info: dict[str, Any], _networks: Sequence[Sequence[np.ndarray]] = ()) -> None:
        self.name = "trained" if _networks else "plain"
        self.level, self.info = checks.number("level", level, 0, 1), info
        self._boundary = _checked_network("boundary", _networks[0], PIECE_FEATURES, 2) if _networks else None
        self._mergers = [_checked_network("merge", layers, PAIR_FEATURES, 1) for layers in _networks[1:]]

    def _arrays(self) -> dict[str, np.ndarray]:
        networks = [self._boundary, *self._mergers] if self._boundary else []
        return {f"network{i}_layer{j}": layer for i, network in enumerate(networks) for j, layer in enumerate(network)}

    def fingerprint(self) -> str:
        return digest(self._arrays().values())

    def save(self, path: PathLike) -> None:
        """Write a versioned `.npz` that `load_merge_model` reads."""
        count = len(self._mergers) + bool(self._boundary)
        MERGE_FORMAT.write(path, {"level": self.level, "networks": count, **self._arrays()}, self.info)

    def __repr__(self) -> str:
        return f"<MergeModel {self.name!r}>"


MergeModelLike = MergeModel | PathLike


@cache
def _shipped_files() -> dict[str, tuple[dict[str, np.ndarray], dict[str, Any]]]:
    return {path.stem: MERGE_FORMAT.read(path) for path in sorted(_SHIPPED.glob("*.npz"))}


def merge_model_names() -> list[str]:
    return ["plain", *_LATEST, *_shipped_files()]


def load_merge_model(model: MergeModelLike) -> MergeModel:
    """The merge model for "learned", a pinned name such as "learned-v1", "plain", or a path."""
    if isinstance(model, MergeModel):
        return model
    if not isinstance(model, str | os.PathLike):
        raise DataError(f"a merge model is a name, a path or a MergeModel, not {type(model).__name__}")
    if model == "plain":
        return MergeModel(_PLAIN_LEVEL, {})
    if isinstance(model, str) and model in merge_model_names():
        (arrays, info), name = _shipped_files()[_LATEST.get(model, model)], model
    elif Path(model).exists():
        (arrays, info), name = MERGE_FORMAT.read(model), Path(model).stem
    else:
        raise DataError(
            f"no merge model {os.fspath(model)!r}: it is no file, and none of {', '.join(merge_model_names())}"
        )
    try:
        count = checks.whole_number("networks", arrays["networks"][()], 0, 65)
        if count == 1:
            raise DataError("it has no merge network")
        networks = [[arrays[f"network{i}_layer{j}"] for j in range(3)] for i in range(count)]
        loaded = MergeModel(arrays["level"].tolist(), dict(info), networks)
    except KeyError as error:
        raise DataError(f"{model} is damaged: it lacks {error.args[0]}") from None
    except SegkitError as error:
        raise DataError(f"{model} is damaged: {error}") from None
    loaded.name = name
    return loaded
