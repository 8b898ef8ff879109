"""From logits on a coarse grid of *cells* to logits at full size.

Near the border, each pixel's colour adds its own evidence: a linear discriminant says whether it is more like the
object's nearby cells or the background's. The constants were chosen on BSDS train, cwfid train and simulated scenes.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from segkit._support.jit import inlined, kernel
from segkit.io.windows import Window
from segkit.regions.runs import find_components, runs_of

_CLEAR = 1.0  # cells with a logit beyond this show their side's colours
_SPREAD = 2.5  # in cells: how far off those may be
_LEAST_SHARE = 0.02  # of the nearby cells, for a side's colours to be known
_NOISE = 30.0  # a variance that is added to the colours', on the 0-255 scale
_COLOUR_WEIGHT, _MOST_EVIDENCE = 0.5, 4.0
_SPECK = 2  # in cells: smaller pieces and holes come from noise
_MARGIN = 6  # cells round the object, beyond which all is background


class Outline(NamedTuple):
    """One object. The logits are positive on it, and cover a window that holds it."""

    window: Window
    logits: np.ndarray

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.logits > 0))

    def moved(self, down: int, across: int) -> "Outline":
        return Outline(self.window.moved(down, across), self.logits)

    def within(self, box: Window) -> "Outline":
        shared = self.window.overlap(box)
        return Outline(shared, self.logits[shared.inside(self.window)] if shared.size else np.zeros(shared.shape))

    def iou(self, other: "Outline") -> float:
        shared = self.window.overlap(other.window)
        both = ((self.within(shared).logits > 0) & (other.within(shared).logits > 0)).sum()
        return both / max(self.area + other.area - int(both), 1)

    def mask(self, shape: tuple[int, ...]) -> np.ndarray:
        mask = np.zeros(shape, bool)
        mask[self.window.slices] = self.logits > 0
        return mask


def bounds(mask: np.ndarray) -> Window:
    """The smallest window that holds all its true pixels, of which there must be one."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return Window(int(rows[0]), int(columns[0]), int(rows[-1]) + 1, int(columns[-1]) + 1)


def _nearby(values: np.ndarray) -> np.ndarray:
    return ndimage.gaussian_filter(values.astype(np.float32), _SPREAD, axes=(0, 1), truncate=3)


def _discriminants(logits: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """For each cell, three weights and an offset that turn a colour into its log odds of being the object's."""
    on, off = logits[..., None] > _CLEAR, logits[..., None] < -_CLEAR
    share_on, share_off = _nearby(on) + 1e-4, _nearby(off) + 1e-4
    mean_on, mean_off = _nearby(colours * on) / share_on, _nearby(colours * off) / share_off
    deviations = (colours - mean_on) * on + (colours - mean_off) * off
    covariances = _nearby(deviations[..., None] * deviations[..., None, :]) / (share_on + share_off)[..., None]
    known = np.minimum(share_on, share_off)[..., 0] > _LEAST_SHARE
    weights = np.zeros(colours.shape, np.float32)
    steps = (mean_on - mean_off)[known, :, None]
    weights[known] = np.linalg.solve(covariances[known] + _NOISE * np.eye(3), steps)[..., 0]
    return _COLOUR_WEIGHT * np.dstack([weights, -(weights * (mean_on + mean_off)).sum(axis=2) / 2])


@inlined
def _between(values: np.ndarray, place: float) -> float:
    before = np.uint32(place)
    return values[before] + (place - before) * (values[before + np.uint32(1)] - values[before])


@kernel
def _enlarged(planes: np.ndarray, rows: np.ndarray, columns: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """`planes` are the cells' discriminants and then their logits. `rows` and `columns` place the pixels among them."""
    logits = np.empty((len(rows), len(columns)), np.float32)
    for y, row in enumerate(rows):
        top = int(row)
        red, green, blue, offset, coarse = planes[:, top] + (row - top) * (planes[:, top + 1] - planes[:, top])
        for x, column in enumerate(columns):
            logit = _between(coarse, column)
            if abs(logit) <= _MOST_EVIDENCE:
                evidence = _between(offset, column) + _between(red, column) * pixels[y, x, 0]
                evidence += _between(green, column) * pixels[y, x, 1] + _between(blue, column) * pixels[y, x, 2]
                logit += min(max(evidence, -_MOST_EVIDENCE), _MOST_EVIDENCE)
            logits[y, x] = logit
    return logits


def _remove_specks(logits: np.ndarray, least_size: float) -> None:
    """In place. The object's largest piece stays, however small it is."""
    runs, is_object, areas, *_ = find_components(runs_of(logits > 0), logits.shape[1])
    is_speck = areas < min(least_size, areas[is_object > 0].max(initial=0))
    np.negative(logits, out=logits, where=is_speck[runs.labels].repeat(runs.lengths).reshape(logits.shape))


def fitted(logits: np.ndarray, pixels: np.ndarray) -> Outline:
    """The grid of `logits` spans the uint8 picture."""
    shape, grid = pixels.shape[:2], logits.shape
    if logits.max() <= 0:
        return Outline(Window(0, 0, 0, 0), np.zeros((0, 0), np.float32))
    near = bounds(logits > 0).grown(_MARGIN, grid)
    # One pixel stands for each cell. A mean would hide how noisy the pixels are.
    colours = pixels[np.ix_(*near.nearest_in(grid, shape))].astype(np.float32)
    cells = np.dstack([_discriminants(logits[near.slices], colours), logits[near.slices]])
    planes = np.pad(cells, ((0, 1), (0, 1), (0, 0)), mode="edge").transpose(2, 0, 1).astype(np.float32, order="C")

    cell = np.divide(shape, grid)
    window = Window(*np.floor(near[:2] * cell).astype(int).tolist(), *np.ceil(near[2:] * cell).astype(int).tolist())
    rows, columns = (
        ((np.arange(window[axis], window[axis + 2]) + 0.5) / cell[axis] - 0.5 - near[axis]).clip(0, length - 1)
        for axis, length in enumerate(near.shape)
    )
    enlarged = _enlarged(planes, rows, columns, pixels[window.slices].copy())
    _remove_specks(enlarged, _SPECK * cell.prod())
    return Outline(window, enlarged)
