"""Straight-line distances in RGB and in the CIE 1976 spaces (sRGB primaries, D65)."""

from typing import ClassVar

import numpy as np

from segkit.metrics import spaces
from segkit.metrics.base import Metric
from segkit.metrics.forms import EuclideanForm, Form


class _Euclidean(Metric):
    _space: ClassVar[spaces.Space]

    def _distances(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.linalg.norm(self._space.from_rgb(a.T) - self._space.from_rgb(b.T), axis=0)

    def _make_form(self) -> Form:
        return EuclideanForm(self._space)


class RGB(_Euclidean):
    """Euclidean distance between the stored values.

    Examples
    --------
    >>> float(segkit.metrics.RGB()([0, 0, 0], [3, 4, 0]))
    5.0
    """

    kind = "rgb"
    _space = spaces.RGB


class Luv(_Euclidean):
    """ΔE*uv (CIE 1976).

    Examples
    --------
    >>> round(float(segkit.metrics.Luv()([0, 0, 0], [255, 255, 255])), 6)
    100.0
    """

    kind = "luv"
    _space = spaces.LUV


class Lab(_Euclidean):
    """ΔE*ab (CIE 1976).

    Examples
    --------
    >>> round(float(segkit.metrics.Lab()([0, 0, 0], [255, 0, 0])), 1)
    117.3
    """

    kind = "lab"
    _space = spaces.LAB
