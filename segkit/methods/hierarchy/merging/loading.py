"""From a name or a file to a merge model."""

import copy
import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from segkit._support import checks
from segkit._support.files import PathLike
from segkit.errors import DataError
from segkit.methods.hierarchy.merging.learned_v2.model import LearnedV2
from segkit.methods.hierarchy.merging.model import MERGE_FORMAT, MergeModel, PlainModel

_SHIPPED = Path(__file__).parent.parent / "shipped"
_LATEST = {"learned": "learned-v2"}
_PLAIN_LEVEL = 0.42  # the best covering on BSDS val

MergeModelLike = MergeModel | PathLike


@cache
def _shipped_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_SHIPPED.glob("*.npz"))}


def merge_model_names() -> list[str]:
    return ["plain", *_LATEST, *_shipped_files()]


def _from_arrays(arrays: dict[str, np.ndarray], info: dict[str, Any]) -> MergeModel:
    """A version 1 file names no kind. It is "learned-v1" if it holds networks, and "plain" if not."""
    count, level = checks.whole_number("networks", arrays["networks"][()], 0, 66), arrays["level"].tolist()
    if count == 0 and "kind" not in arrays:
        return PlainModel(level, info)
    networks = [[arrays[f"network{number}_layer{depth}"] for depth in range(3)] for number in range(count)]
    if count <= (2 if "kind" in arrays else 1):
        raise DataError("it has no merge network")
    if "kind" not in arrays:
        from segkit.legacy.learned_v1.model import LearnedV1  # seldom used, and slow to import

        return LearnedV1(level, info, networks[0], networks[1:])
    checks.one_of("kind", str(arrays["kind"]), [LearnedV2.kind])
    return LearnedV2(level, info, networks[0], networks[1], networks[2:], arrays["detail"].tolist())


@cache
def _shipped_model(name: str) -> MergeModel:
    """Checked once, and never handed out itself. Its copies share its weights."""
    return _from_arrays(*MERGE_FORMAT.read(_shipped_files()[name]))


def load_merge_model(model: MergeModelLike) -> MergeModel:
    """Get a merge model by name, or read one.

    Parameters
    ----------
    model : "learned", a pinned name such as "learned-v2", "plain", or the path of a `.npz` file.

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
        loaded = copy.copy(_shipped_model(_LATEST.get(model, model)))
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
