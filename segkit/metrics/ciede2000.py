"""CIEDE2000, after Sharma, Wu and Dalal (Color Research and Application 30, 2005)."""

import math
from typing import Any

import numpy as np
from numba import carray
from numpy.typing import ArrayLike

from segkit._support.jit import inlined
from segkit._support.simd import LANES, Vector, exp, maximum, splat, sqrt, store, where
from segkit.metrics import spaces
from segkit.metrics.base import Metric
from segkit.metrics.forms import Form, SmoothForm
from segkit.metrics.native import BATCH_ROWS, DISTANCES, load_colours


def delta_e_2000(lab1: ArrayLike, lab2: ArrayLike) -> np.ndarray:
    """The CIEDE2000 colour difference (Luo, Cui and Rigg, 2001), with kL = kC = kH = 1.

    Parameters
    ----------
    lab1, lab2 : (..., 3) L*a*b* colours, broadcast against each other.

    Returns
    -------
    (...) values of ΔE00.

    Examples
    --------
    >>> round(float(segkit.metrics.delta_e_2000([50, 2.6772, -79.7751], [50, 0, -82.7485])), 4)
    2.0425
    """
    l1, a1, b1 = np.moveaxis(np.asarray(lab1, float), -1, 0)
    l2, a2, b2 = np.moveaxis(np.asarray(lab2, float), -1, 0)

    def vividness(chroma: np.ndarray) -> np.ndarray:
        return np.sqrt(chroma**7 / (chroma**7 + 25.0**7))

    def cos(degrees: np.ndarray) -> np.ndarray:
        return np.cos(np.radians(degrees))

    stretch = 1.5 - 0.5 * vividness((np.hypot(a1, b1) + np.hypot(a2, b2)) / 2)
    c1, c2 = np.hypot(stretch * a1, b1), np.hypot(stretch * a2, b2)
    h1, h2 = (np.degrees(np.arctan2(b, stretch * a)) % 360 for a, b in ((a1, b1), (a2, b2)))
    # Exactly opposite hues must not wrap on a rounding error.
    turn = np.where(np.abs(h2 - h1) > 180 + 1e-10, h2 - h1 - np.copysign(360, h2 - h1), h2 - h1)
    hue, chroma, dark = (h1 + turn / 2) % 360, (c1 + c2) / 2, ((l1 + l2) / 2 - 50) ** 2
    t = 1 - 0.17 * cos(hue - 30) + 0.24 * cos(2 * hue) + 0.32 * cos(3 * hue + 6) - 0.20 * cos(4 * hue - 63)
    dl = (l2 - l1) / (1 + 0.015 * dark / np.sqrt(20 + dark))
    dc = (c2 - c1) / (1 + 0.045 * chroma)
    dh = 2 * np.sqrt(c1 * c2) * np.sin(np.radians(turn / 2)) / (1 + 0.015 * chroma * t)
    rotation = -2 * vividness(chroma) * np.sin(np.radians(60 * np.exp(-(((hue - 275) / 25) ** 2))))
    return np.sqrt(dl**2 + dc**2 + dh**2 + rotation * dc * dh)


_COS_30, _COS_6, _COS_63, _COS_275 = (math.cos(math.radians(angle)) for angle in (30, 6, 63, 275))
_SIN_30, _SIN_6, _SIN_63, _SIN_275 = (math.sin(math.radians(angle)) for angle in (30, 6, 63, 275))
_BLUE_RATE = -1 / math.radians(25) ** 2
_TINY = 1e-12


@inlined
def _vividness(chroma: Vector) -> Vector:
    ratio = maximum(chroma * (1 / 25), 1e-4)
    squared = ratio * ratio
    seventh = squared * squared * squared * ratio
    return sqrt(seventh / (seventh + 1.0))


@inlined
def _hue_weight(x: Vector, y: Vector) -> Vector:
    """T, from the cosine and sine of the mean hue by the multiple-angle formulas."""
    x2, y2 = x * x - y * y, 2.0 * x * y
    x3, y3 = x2 * x - y2 * y, x2 * y + y2 * x
    x4, y4 = x2 * x2 - y2 * y2, 2.0 * x2 * y2
    first, third, fourth = x * _COS_30 + y * _SIN_30, x3 * _COS_6 - y3 * _SIN_6, x4 * _COS_63 + y4 * _SIN_63
    return 1.0 - 0.17 * first + 0.24 * x2 + 0.32 * third - 0.20 * fourth


@inlined
def _blue_rotation(x: Vector, y: Vector) -> Vector:
    """sin(2Δθ), with series for the squared angle from 275° and for the sine."""
    v = 1.0 - (x * _COS_275 + y * _SIN_275)
    squared_angle = v * (2.0 + v * (1 / 3 + v * (4 / 45 + v * (1 / 35 + v * (16 / 1575 + v * 0.006)))))
    angle = (math.pi / 3) * exp(squared_angle * _BLUE_RATE)
    angle = where(angle < 1e-7, 0.0, angle)
    s = angle * angle
    return angle * (1.0 - s * (1 / 6 - s * (1 / 120 - s * (1 / 5040))))


def _ciede2000_batch(parameters: Any, data: Any, width: int, count: int) -> None:
    """The same formula with hues as vectors, since there are no vector instructions for trigonometry."""
    batch = carray(data, (BATCH_ROWS, width))
    for at in range(0, count, LANES):
        l1, a1, b1 = load_colours(batch, at, width)
        l2, a2, b2 = load_colours(batch, at + 3 * width, width)
        stretch = 1.5 - 0.5 * _vividness(0.5 * (sqrt(a1 * a1 + b1 * b1) + sqrt(a2 * a2 + b2 * b2)))
        a1, a2 = a1 * stretch, a2 * stretch
        c1, c2 = sqrt(a1 * a1 + b1 * b1), sqrt(a2 * a2 + b2 * b2)
        # With both hues scaled to one length, their sum and the normal of their difference both point
        # along the mean hue. The first fails for opposite hues and the second for equal ones.
        x1, y1, x2, y2 = a1 * c2, b1 * c2, a2 * c1, b2 * c1
        dx, dy = x2 - x1, y2 - y1
        sign = where(a1 * b2 < a2 * b1, -1.0, 1.0)
        x, y = x1 + x2 + sign * dy, y1 + y2 - sign * dx
        inverse = 1.0 / sqrt(x * x + y * y + _TINY)
        x, y = x * inverse, y * inverse
        chroma, dark = 0.5 * (c1 + c2), 0.5 * (l1 + l2) - 50.0
        root = sqrt(20.0 + dark * dark)
        dl = (l2 - l1) * root / (root + 0.015 * dark * dark)
        dc = (c2 - c1) / (1.0 + 0.045 * chroma)
        sh = 1.0 + 0.015 * chroma * _hue_weight(x, y)
        dh = sign * sqrt((dx * dx + dy * dy) / (c1 * c2 * sh * sh + _TINY))
        dh = where((a1 == a2) & (b1 == b2), 0.0, dh)
        rotation = -2.0 * _vividness(chroma) * _blue_rotation(x, y)
        squared = dl * dl + dc * dc + dh * dh + rotation * dc * dh
        store(batch, at + DISTANCES * width, sqrt(maximum(squared, 0.0)))


def _near_forms(parameters: Any, data: Any, width: int, count: int) -> None:
    """The coefficients of a `SmoothForm`: exact as the second colour nears the first."""
    batch = carray(data, (BATCH_ROWS, width))
    for at in range(0, count, LANES):
        lightness, a, b = load_colours(batch, at, width)
        stretch = 1.5 - 0.5 * _vividness(sqrt(a * a + b * b))
        a = a * stretch + 1e-9  # so that grey has a hue; any will do
        chroma = sqrt(a * a + b * b)
        x, y = a / chroma, b / chroma
        dark = (lightness - 50.0) * (lightness - 50.0)
        per_lightness = 1.0 / (1.0 + 0.015 * dark / sqrt(20.0 + dark))
        per_chroma, per_hue = 1.0 / (1.0 + 0.045 * chroma), 1.0 / (1.0 + 0.015 * chroma * _hue_weight(x, y))
        # What a step of 1 in a* or in b* adds to the weighted differences of chroma and hue.
        ca, cb = x * stretch * per_chroma, y * per_chroma
        ha, hb = -1.0 * y * stretch * per_hue, x * per_hue
        rotation = -2.0 * _vividness(chroma) * _blue_rotation(x, y)
        aa, bb = ca * ca + ha * ha + rotation * ca * ha, cb * cb + hb * hb + rotation * cb * hb
        ab = 2.0 * (ca * cb + ha * hb) + rotation * (ca * hb + cb * ha)
        # Chroma is weighted at the pair's midpoint. Leaving that out would draw filtered colours towards grey.
        growth = 0.045 / 2 * chroma / (chroma + 1.0)
        rows = per_lightness * per_lightness, aa, bb, ab, growth * ca, growth * cb, splat(0.0)
        for row, values in enumerate(rows):
            store(batch, at + row * width, values)


class CIEDE2000(Metric):
    """ΔE00 between sRGB colours, with kL = kC = kH = 1. Colours are averaged in L*a*b*.

    Examples
    --------
    >>> round(float(segkit.metrics.CIEDE2000()([0, 0, 0], [255, 255, 255])), 3)
    100.0
    """

    kind = "ciede2000"

    def _distances(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return delta_e_2000(spaces.rgb_to_lab(a.T).T, spaces.rgb_to_lab(b.T).T)

    def _make_form(self) -> Form:
        return SmoothForm(spaces.LAB, _ciede2000_batch, near_function=_near_forms)
