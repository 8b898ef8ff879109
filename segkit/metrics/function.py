"""A user's own function as a distance."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted

from segkit._support.archive import digest
from segkit._support.files import PathLike
from segkit._support.progress import checkpoint
from segkit.errors import MetricError
from segkit.metrics import spaces
from segkit.metrics.base import Metric, probe_pairs
from segkit.metrics.forms import Form
from segkit.metrics.native import BATCH_ROWS, DISTANCES, SIGNATURE, DistanceCallback

PairFunction = Callable[[np.ndarray, np.ndarray], Any]
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.c_ssize_t)


@dataclass(frozen=True, eq=False)
class ArrayForm(Form):
    """A Python function, which kernels call back with thousands of pairs at a time."""

    distances: PairFunction

    @contextmanager
    def callback(self) -> Iterator[DistanceCallback]:
        errors: list[BaseException] = []

        def measure(_: int, address: int, width: int, count: int) -> None:
            memory = (ctypes.c_float * (BATCH_ROWS * width)).from_address(address)
            batch = np.ctypeslib.as_array(memory).reshape(BATCH_ROWS, width)[:, :count]
            try:
                if not errors:
                    checkpoint()
                    a, b = (np.array(batch[row : row + 3].T, float, order="C") for row in (0, 3))
                    batch[DISTANCES] = self.distances(a, b)
                    return
            except BaseException as error:  # it cannot cross the C frames above
                errors.append(error)
            batch[DISTANCES] = 0

        callback = _Callback(measure)
        yield DistanceCallback(ctypes.cast(callback, ctypes.c_void_p).value or 0, np.zeros(1, np.float32))
        if errors:
            raise errors[0]


@dataclass(frozen=True, eq=False)
class NumbaForm(Form):
    """A numba function, which kernels call without the interpreter."""

    entry_point: Any
    distances: PairFunction

    @contextmanager
    def callback(self) -> Iterator[DistanceCallback]:
        failure = np.zeros(7, np.float32)  # a flag, then the pair at fault
        yield DistanceCallback(self.entry_point.address, failure)
        if failure[0]:
            self.distances(failure[None, 1:4].astype(float), failure[None, 4:].astype(float))
            raise MetricError("the numba distance raised an error while the image was being segmented")


def _entry_point(function: Any) -> Any:
    def measure(failure: Any, data: Any, width: int, count: int) -> None:
        batch = numba.carray(data, (BATCH_ROWS, width))
        a, b = np.empty((count, 3)), np.empty((count, 3))
        for i in range(count):
            batch[DISTANCES, i] = 0
            for channel in range(3):
                a[i, channel], b[i, channel] = batch[channel, i], batch[3 + channel, i]
        try:
            distances = function(a, b)
        except Exception:
            failure[0] = 1
            return
        for i in range(count):
            if 0 <= distances[i] < np.inf:
                batch[DISTANCES, i] = distances[i]
            else:
                failure[0] = 1
                for row in range(6):
                    failure[1 + row] = batch[row, i]

    return numba.cfunc(SIGNATURE, error_model="numpy")(measure)


def _takes_single_colours(function: Any) -> bool:
    a, b = (colours[:4].copy() for colours in probe_pairs())
    try:
        if np.shape(function(a, b)) == (4,):
            return False
    except Exception:  # typing errors, mostly; a real fault shows when the function is used
        pass
    try:
        return np.shape(function(a[0], b[0])) == ()
    except Exception:
        return False


def _over_rows(function: Any) -> Any:
    @numba.njit
    def each_pair(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        distances = np.empty(len(a))
        for i in range(len(a)):
            distances[i] = function(a[i], b[i])
        return distances

    return each_pair


class FunctionMetric(Metric):
    """Any `function(a, b)` that maps two float (n, 3) RGB arrays in 0-255 to n distances.

    A numba function runs compiled, and may instead take two single colours. The function is called from
    several threads, and should be symmetric and give 0 for equal colours.

    Examples
    --------
    >>> metric = segkit.metrics.FunctionMetric(lambda a, b: np.abs(a - b).sum(axis=1), name="city block")
    >>> float(metric([0, 0, 0], [3, 4, 0]))
    7.0
    """

    kind = "function"

    def __init__(self, function: PairFunction, *, name: str | None = None) -> None:
        super().__init__()
        self.name = name or str(getattr(function, "__name__", "function"))
        single = is_jitted(function) and _takes_single_colours(function)
        self._function = _over_rows(function) if single else function

    def _distances(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        distances = np.asarray(self._function(np.ascontiguousarray(a), np.ascontiguousarray(b)))
        if distances.shape != (len(a),) or distances.dtype.kind not in "biuf":
            raise MetricError(
                f"the distance {self.name} must return one number per pair, shape ({len(a)},), "
                f"but returned {distances.dtype} of shape {distances.shape}"
            )
        if not (distances.min() >= 0 and distances.max() < np.inf):
            at = np.argmin((distances >= 0) & np.isfinite(distances))
            raise MetricError(
                f"the distance {self.name} gave {distances[at]} for colours {a[at].round(2).tolist()} and "
                f"{b[at].round(2).tolist()}: distances must be finite and not negative"
            )
        return distances

    def _make_form(self) -> Form:
        self(*probe_pairs())  # a plainly wrong function fails here, outside the kernels
        if is_jitted(self._function):
            return NumbaForm(spaces.RGB, _entry_point(self._function), self._distances)
        return ArrayForm(spaces.RGB, self._distances)

    def fingerprint(self) -> str:
        near, other = probe_pairs()
        far = np.random.RandomState(1).uniform(1, 255, near.shape)
        return digest([self.kind, self(near, other), self(near, far), self(far, far.clip(6, 250))])

    def save(self, path: PathLike) -> None:
        raise MetricError(f"the distance {self.name} is a function, and metric files hold no code")
