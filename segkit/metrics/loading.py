"""From a name, a file or a function to a distance."""

import inspect
import os
from functools import cache, lru_cache
from pathlib import Path

from numba.extending import is_jitted

from segkit._support.files import PathLike
from segkit.errors import MetricError
from segkit.metrics.base import METRIC_FORMAT, Metric
from segkit.metrics.ciede2000 import CIEDE2000
from segkit.metrics.euclidean import RGB, Lab, Luv
from segkit.metrics.function import FunctionMetric, PairFunction
from segkit.metrics.learned import C2LM, LocalMetric, Mahalanobis
from segkit.metrics.learned_space import LearnedSpace

MetricLike = Metric | PathLike | PairFunction

_FORMULAS: dict[str, type[Metric]] = {formula.kind: formula for formula in (RGB, Luv, Lab, CIEDE2000)}
_KINDS: dict[str, type[Metric]] = _FORMULAS | {
    model.kind: model for model in (Mahalanobis, LocalMetric, C2LM, LearnedSpace)
}
# A bare name may move to a better model. The files behind pinned names never change.
LATEST = {"local": "local-v2", "c2lm": "c2lm-v2", "bsds": "bsds-v2", "perceptual": "perceptual-v1"}
_SHIPPED = Path(__file__).parent / "shipped"


def metric_names() -> list[str]:
    """List the built-in distances.

    Returns
    -------
    Every name that `load_metric` knows.

    Examples
    --------
    >>> segkit.metrics.metric_names()[:4]
    ['rgb', 'luv', 'lab', 'ciede2000']
    """
    return [*_FORMULAS, *LATEST, *sorted(path.stem for path in _SHIPPED.glob("*.npz"))]


@cache
def _formula_scale(name: str) -> float:
    """Measuring it on each call would take a few percent of a small image's time."""
    return _FORMULAS[name]().scale


def load_metric(metric: MetricLike) -> Metric:
    """Get a colour distance.

    Parameters
    ----------
    metric : a built-in name, a `.npz` path, a function `f(a, b)`, or a distance, which is returned as it is.
        A built-in name wins over a file of that name; write `./luv` for the file.

    Returns
    -------
    A `metrics.Metric`.

    Examples
    --------
    >>> float(segkit.load_metric("lab")([0, 0, 0], [255, 255, 255]).round(3))
    100.0
    """
    if isinstance(metric, Metric):
        return metric
    if callable(metric):
        return _numba_metric(metric) if is_jitted(metric) else FunctionMetric(metric)
    if not isinstance(metric, str | os.PathLike):
        raise MetricError(f"a metric is a name, a path, a distance or a function, not {type(metric).__name__}")
    if isinstance(metric, str) and metric in _FORMULAS:
        formula = _FORMULAS[metric]()
        formula.scale = _formula_scale(metric)
        return formula
    if isinstance(metric, str) and metric in metric_names():
        return _read(_SHIPPED / f"{LATEST.get(metric, metric)}.npz", metric)
    if not Path(metric).exists():
        raise MetricError(f"no metric {os.fspath(metric)!r}: it is no file, and none of {', '.join(metric_names())}")
    return _read(metric, Path(metric).stem)


@lru_cache(maxsize=32)
def _numba_metric(function: PairFunction) -> Metric:
    """Remembered, because its entry point takes a second to compile."""
    return FunctionMetric(function)


def _read(path: PathLike, name: str) -> Metric:
    arrays, info = METRIC_FORMAT.read(path)
    kind = str(arrays.get("kind"))
    if kind not in _KINDS:
        raise MetricError(f"{path} holds an unknown kind of distance, {kind[:40]!r}: it is damaged or newer")
    needed = [argument for argument in inspect.signature(_KINDS[kind]).parameters if argument != "info"]
    if missing := [key for key in needed if key not in arrays]:
        raise MetricError(f"{path} is damaged: it lacks {', '.join(missing)}")
    try:
        metric = _KINDS[kind](**{key: arrays[key] for key in needed}, info=info)
    except MetricError as error:
        raise MetricError(f"{path}: {error}") from None
    metric.name = name
    return metric
