"""What every colour distance is."""

from abc import ABC, abstractmethod
from functools import cache, cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from segkit._support.archive import ArchiveFormat, digest
from segkit._support.files import PathLike
from segkit.errors import MetricError
from segkit.metrics.forms import Form

METRIC_FORMAT = ArchiveFormat("segkit-metric", 1, MetricError)
CHUNK = 1 << 14  # colours at a time, so that temporaries stay small


@cache
def probe_pairs() -> tuple[np.ndarray, np.ndarray]:
    """Fixed pairs of nearby, photograph-like colours, which differ mostly in lightness."""
    random = np.random.RandomState(0)  # the one generator whose stream NumPy never changes
    first = random.uniform(25, 230, (2048, 1)) + random.normal(0, 20, (2048, 3))
    second = first + random.normal(0, 8, (2048, 1)) + random.normal(0, 3, (2048, 3))
    return first.clip(1, 255), second.clip(1, 255)


def as_colours(values: ArrayLike, bands: int = 3) -> np.ndarray:
    colours = np.asarray(values)
    if colours.dtype.kind == "u" and colours.dtype.itemsize == 2:
        raise MetricError("distances take colours in 0-255, not uint16: convert them with segkit.to_colours")
    if colours.dtype.kind not in "iuf":
        raise MetricError(f"colours must be numbers in 0-255, not {colours.dtype}")
    if colours.shape[-1:] != (bands,):
        raise MetricError(f"colours must have shape (..., {bands}), not {colours.shape}")
    if not np.isfinite(colours).all():
        raise MetricError("colours must be finite, but these hold NaN or infinity")
    return colours


class Metric(ABC):
    """A distance between sRGB colours on the 0-255 scale.

    Attributes
    ----------
    kind : which formula or model this is.
    name : the label used in tables and figures.
    info : provenance and scores, saved with the distance.

    Examples
    --------
    >>> metric = segkit.load_metric("rgb")
    >>> metric([0, 0, 0], [[3, 4, 0], [0, 0, 9]])
    array([5., 9.])
    """

    kind: ClassVar[str]
    bands = 3

    def __init__(self, *, info: dict[str, Any] | None = None) -> None:
        self.name = self.kind
        self.info = dict(info or {})

    def __call__(self, a: ArrayLike, b: ArrayLike) -> np.ndarray:
        """Distances between (..., 3) colours, broadcast against each other."""
        a, b = as_colours(a, self.bands), as_colours(b, self.bands)
        try:
            a, b = np.broadcast_arrays(a, b)
        except ValueError:
            raise MetricError(f"colours of shapes {a.shape} and {b.shape} do not broadcast") from None
        first, second = a.reshape(-1, self.bands), b.reshape(-1, self.bands)
        distances = np.empty(len(first))
        for start in range(0, len(first), CHUNK):
            part = slice(start, start + CHUNK)
            distances[part] = self._distances(first[part].astype(float), second[part].astype(float))
        return distances.reshape(a.shape[:-1])[()]

    @cached_property
    def scale(self) -> float:
        """The mean distance over fixed pairs of nearby colours. Defaults are multiples of it."""
        return float(self(*probe_pairs()).mean()) or 1.0

    def save(self, path: PathLike) -> None:
        """Write a versioned `.npz` that `segkit.load_metric` reads."""
        METRIC_FORMAT.write(path, {"kind": self.kind, **self._arrays()}, self.info)

    @abstractmethod
    def _distances(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Distances between two float64 (n, 3) arrays."""

    @abstractmethod
    def _make_form(self) -> Form: ...

    @cached_property
    def form(self) -> Form:
        return self._make_form()

    def _arrays(self) -> dict[str, np.ndarray]:
        """The constructor's arguments, by name."""
        return {}

    def fingerprint(self) -> str:
        return digest([self.kind, *self._arrays().values()])

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "form"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for array in self._arrays().values():
            array.flags.writeable = False  # pickle and deepcopy forget this, and the compiled form is made once

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"
