"""How any number of bands reaches kernels that take three: as a false-colour picture of three coordinates.

The coordinates are those of a learned space, or the bands' principal components. They are turned, so that the one
which varies most becomes brightness, and scaled alike to fill 16-bit RGB. That keeps all their distances.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from segkit._support.threads import row_bands, thread_map
from segkit.errors import MetricError
from segkit.metrics.base import Metric
from segkit.metrics.euclidean import Luv
from segkit.metrics.forms import EuclideanForm, Form
from segkit.metrics.learned_space import LearnedSpace
from segkit.metrics.space_map import CompiledMap
from segkit.metrics.spaces import Space

COMPONENTS = "components"
# Unit vectors in RGB: brightness, red against blue, and green against both.
_OPPONENTS = np.array([[1, 1, 1], [1, 0, -1], [-1, 2, -1]]) / np.sqrt([[3], [2], [6]])
_HEADROOM = 1.1  # for pixels beyond the sample's extremes
# Scenes are often far duller than photographs, whose colours spread this widely in L*u*v*. The scale shrinks to suit.
_PHOTOGRAPH_SPREAD, _LEAST_SHARE = 30.0, 0.25
_MOST_GAIN = 25.0  # a nearly flat image stays nearly flat


class PictureDistance(Metric):
    """The distance between coordinates, measured on their picture."""

    kind = "picture"

    def __init__(self, gain: float, scale: float) -> None:
        super().__init__()
        self.gain, self.scale = gain, scale

    def _distances(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.linalg.norm(a - b, axis=1) / self.gain

    def _make_form(self) -> Form:
        return EuclideanForm(Space(partial(np.multiply, 1 / self.gain), partial(np.multiply, self.gain)))

    def _arrays(self) -> dict[str, np.ndarray]:
        return {"gain": np.array(self.gain), "scale": np.array(self.scale)}


class BandMap(NamedTuple):
    """picture = coordinates @ turn * gain + offset, on the 0-255 scale."""

    space: LearnedSpace
    turn: np.ndarray  # (3, 3), orthogonal
    gain: float
    offset: np.ndarray  # (3,)
    scale: float  # the picture's typical distance
    variance_kept: float | None  # the principal components' share; None for a learned space

    @property
    def kind(self) -> str:
        return LearnedSpace.kind if self.variance_kept is None else COMPONENTS

    @property
    def metric(self) -> Metric:
        return PictureDistance(self.gain, self.scale)

    def picture(self, pixels: np.ndarray) -> np.ndarray:
        """(H, W, bands) uint8 or uint16 to (H, W, 3) uint16."""
        direct, _, _, last = self.space.weights
        onward = self.turn * self.gain * 257
        convert = CompiledMap(self.space.weights._replace(direct=direct @ onward, last=last @ onward))
        unit, offset = np.float32(np.iinfo(pixels.dtype).max / 255), np.float32(self.offset * 257)
        picture = np.empty((*pixels.shape[:2], 3), np.uint16)

        def fill(band: tuple[int, int]) -> None:
            planes = np.moveaxis(pixels[slice(*band)], 2, 0).astype(np.float32, order="C") / unit
            picture[slice(*band)] = np.rint(np.moveaxis(convert(planes), 0, 2) + offset).clip(0, 65535)

        thread_map(fill, row_bands(pixels.shape, 200_000 // pixels.shape[2] + 1))
        return picture


def _main_axes(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The variances along the points' principal axes, largest first, and those axes as columns."""
    centred = points - points.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(points))
    return variances[::-1].clip(0), axes[:, ::-1]


def _components(colours: np.ndarray) -> tuple[LearnedSpace, float]:
    """As a space whose network adds nothing. Black and white in every band are 100 apart, as in L*u*v*."""
    bands = colours.shape[1]
    variances, axes = _main_axes(colours)
    matrix = np.pad(axes[:, :3], ((0, 0), (0, max(3 - bands, 0)))) * 100 / bands**0.5
    # A band is the brightness plus its lead over that, which are two of a space's features.
    direct = np.vstack([matrix.sum(axis=0), np.zeros(3), matrix, np.zeros((bands, 3))])
    space = LearnedSpace(direct, np.zeros((len(direct) + 1, 2)), np.zeros((3, 2)), np.zeros((2, 3)), Luv().scale)
    return space, float(variances[:3].sum() / variances.sum()) if variances.any() else 1.0


def _turn(coordinates: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Solvers give an axis either sign, so each is made to rise with the band that it follows most closely."""
    axes = _main_axes(coordinates)[1]
    following = (colours - colours.mean(axis=0)).T @ (coordinates @ axes)
    strongest = following[np.abs(following).argmax(axis=0), np.arange(3)]
    return (axes * np.where(strongest < 0, -1, 1)) @ _OPPONENTS


def needs_band_map(metric: Metric, bands: int) -> bool:
    """Refuses a distance that cannot take this many bands. "luv" takes any number, through their components."""
    if metric.bands == bands or metric.kind == Luv.kind:
        return bands != 3
    remedy = (
        "pick three with bands (--bands), or leave the distance out" if metric.bands == 3 else "check bands (--bands)"
    )
    raise MetricError(f"the distance {metric.name!r} takes {metric.bands} bands, but the image has {bands}: {remedy}")


def fit_band_map(metric: Metric, sample: np.ndarray) -> BandMap:
    """`sample` is (n, bands) typical pixels on the 0-255 scale."""
    colours = sample.astype(float) if len(sample) else np.zeros((1, sample.shape[1]))
    space, variance_kept = (metric, None) if isinstance(metric, LearnedSpace) else _components(colours)
    coordinates = space.transform(colours)
    turn = _turn(coordinates, colours)
    turned = coordinates @ turn
    low, high = turned.min(axis=0), turned.max(axis=0)
    # The means are lined up, so that a typical pixel is grey.
    mean = turned.mean(axis=0)
    darkest, brightest = (low - mean).min(), (high - mean).max()
    gain = 255 / max(_HEADROOM * (brightest - darkest), 255 / _MOST_GAIN * space.scale / Luv().scale)
    offset = 127.5 - gain * (mean + (darkest + brightest) / 2)
    spread = np.sqrt(coordinates.var(axis=0).sum()) * Luv().scale / space.scale
    scale = space.scale * np.clip(spread / _PHOTOGRAPH_SPREAD, _LEAST_SHARE, 1)
    return BandMap(space, turn, float(gain), offset, float(scale), variance_kept)
