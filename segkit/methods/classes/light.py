"""Correcting an image to the light of the training images.

A *log colour* is the logarithm of an sRGB value plus an offset. Exposure and white balance only shift log colours, and
a camera's contrast, saturation and colour matrix nearly scale and mix them. So a *correction* is a (3, 4) affine map.

The training's log colours are kept as a mixture of Gaussians. An image gets the correction under which it fits them
best, in any proportions, unless there is reason to doubt it.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from segkit._support import checks
from segkit._support.threads import row_bands, thread_map
from segkit.errors import DataError
from segkit.io.arrays import on_colour_scale
from segkit.metrics.parameters import checked_numbers

_OFFSET = 14.0  # above its darkest values, sRGB is a power of the light minus this
_MID_GREY = 118.0
_FEWEST_UNCLIPPED = 100
_FITTED_PIXELS = 1200  # with more, BLAS starts threads, which go on spinning beside ours
_NOISE = 0.02  # added to log colours, so that flat and grey images have a density too
_STRAY_DENSITY = 0.15  # colours that fit no Gaussian better than this do not pull on the correction
_WORTH_CORRECTING = 0.1  # the gain in log probability, for each pixel
COST_OF_CHANGE = 2.5  # the further gain that is needed to change every pixel's class
_EXTREME = 8  # standard deviations of the prior. More than that is no change of light.
_ALIKE = 0.02  # two corrections that differ by less are one
_STEPS, _OVERSHOOT, _SETTLED = 15, 1.5, 1e-3

_KEY_SHIFTS = np.array([0, 16, 32])  # a colour as one number sorts ten times as fast
_UNCHANGED = np.eye(3, 4)
_SHIFT = np.array([0, 0, 0, 1])
_CHROMA = np.pad(np.eye(3) - 1 / 3, ((0, 0), (0, 1)))
# The prior: a correction adds a normally distributed multiple of each of these to no change.
_USUAL_CHANGES = np.reshape(
    [
        0.3 * np.outer(np.ones(3), _SHIFT),  # exposure, by about a stop
        *(0.07 * np.outer(channel, _SHIFT) for channel in np.eye(3)),  # white balance
        0.12 * _UNCHANGED,  # contrast
        0.2 * _CHROMA,  # saturation
        *(0.06 * np.outer(channel, source) for channel in np.eye(3) for source in _CHROMA),  # the colour matrix
    ],
    (-1, 12),
)


def typical_colours(colours: np.ndarray) -> np.ndarray:
    """A few of the (n, 3) colours of an image's `Lattice`."""
    ranks = np.linspace(0, len(colours), min(len(colours), _FITTED_PIXELS), endpoint=False).astype(int)
    keys = np.sort(np.rint(colours * 257).astype(np.int64) @ (1 << _KEY_SHIFTS))[ranks]
    return ((keys[:, None] >> _KEY_SHIFTS & 0xFFFF) / 257).astype(np.float32)


def _log_colours(colours: np.ndarray) -> np.ndarray:
    return np.log((colours + np.float32(_OFFSET)) / np.float32(_MID_GREY + _OFFSET))


def noisy_log_colours(colours: np.ndarray) -> np.ndarray:
    return _log_colours(colours) + np.random.RandomState(0).normal(0, _NOISE, colours.shape)


def corrected(pixels: np.ndarray, correction: np.ndarray | None) -> np.ndarray:
    """Of (H, W, 3) uint8 or uint16 pixels. A clipped value stays clipped, since its light is unknown."""
    if correction is None:
        return pixels
    result, white = np.empty_like(pixels), np.iinfo(pixels.dtype).max
    matrix, shift = correction[:, :3].T.astype(np.float32), correction[:, 3].astype(np.float32)

    def correct(rows: slice) -> None:
        logs = _log_colours(on_colour_scale(pixels[rows])).reshape(-1, 3) @ matrix + shift
        colours = np.exp(logs).reshape(-1, *pixels.shape[1:]) * (_MID_GREY + _OFFSET) - _OFFSET
        result[rows] = np.where(pixels[rows] == white, white, np.rint(colours * (white / 255)).clip(0, white))

    thread_map(correct, [slice(*band) for band in row_bands(pixels.shape[:2], 20_000)])
    return result


def corrected_colours(colours: np.ndarray, correction: np.ndarray | None) -> np.ndarray:
    """Of (n, 3) on the 0-255 scale."""
    if correction is None or not len(colours):
        return colours
    return corrected(np.rint(colours[None] * 257).astype(np.uint16), correction)[0] / np.float32(257)


def _amounts_of(change: np.ndarray) -> np.ndarray:
    """Of each of the usual changes, in this difference from no correction."""
    return np.linalg.lstsq(_USUAL_CHANGES.T, change.ravel())[0]


def _grey_only(correction: np.ndarray) -> np.ndarray:
    """The same change of contrast and exposure in all three channels."""
    return np.column_stack([np.eye(3) * correction[:, :3].sum() / 3, np.full(3, correction[:, 3].mean())])


def random_correction(random: np.random.Generator, strength: float) -> np.ndarray:
    """At a strength of 1, a draw from the prior."""
    return _UNCHANGED + (random.normal(0, strength, len(_USUAL_CHANGES)) @ _USUAL_CHANGES).reshape(3, 4)


def _is_extreme(correction: np.ndarray) -> bool:
    return bool(np.linalg.norm(_amounts_of(correction - _UNCHANGED)) > _EXTREME)


class TrainingLight(NamedTuple):
    """The mixture of Gaussians."""

    shares: np.ndarray
    means: np.ndarray  # (Gaussians, 3)
    precisions: np.ndarray  # (Gaussians, 3, 3) inverse covariances
    evidence: float  # an image counts as this many independent pixels against the prior

    def _fitted(self, logs: np.ndarray, shift: np.ndarray, pace: float = _OVERSHOOT) -> tuple[float, np.ndarray]:
        """The log posterior and the correction, by expectation-maximisation from this shift. At no pace, it stays."""
        inputs = np.column_stack([logs, np.ones(len(logs))])
        products = (inputs[:, :, None] * inputs[:, None]).reshape(len(logs), -1)
        heights, shares = np.sqrt(np.linalg.det(self.precisions)), self.shares
        amounts = _amounts_of(np.outer(shift, _SHIFT))
        prior = len(logs) / min(self.evidence, len(logs))
        for _ in range(_STEPS):
            correction = _UNCHANGED + (amounts @ _USUAL_CHANGES).reshape(3, 4)
            # A pixel's offset from each mean is linear in its inputs, so all that follows needs only their products.
            to_offsets = correction - self.means[:, :, None] * _SHIFT
            to_pulls = self.precisions @ to_offsets
            exponents = (to_offsets.swapaxes(1, 2) @ to_pulls / -2).reshape(len(shares), -1) @ products.T
            densities = ((shares + 1e-4) * heights)[:, None] * np.exp(exponents.clip(-80), dtype=np.float32)
            totals = densities.sum(axis=0) + _STRAY_DENSITY
            moments = (densities / totals @ products).reshape(-1, 4, 4)
            explained = moments[:, 3, 3].sum() + 1e-9
            earlier_shares, shares = shares, moments[:, 3, 3] / explained

            # Without the change of volume, the best fit would squeeze all colours into one.
            matrix = correction[:, :3]
            posterior = np.log(totals).sum() + explained * np.linalg.slogdet(matrix)[1] - prior * amounts @ amounts / 2
            if not pace:
                if np.abs(shares - earlier_shares).max() < _SETTLED:
                    break
                continue
            slope = -(to_pulls @ moments).sum(axis=0)
            slope[:, :3] += explained * np.linalg.inv(matrix).T
            curvature = np.einsum("gab,gij->aibj", self.precisions, moments).reshape(12, 12)
            curvature += explained * np.diag(np.tile(1 - _SHIFT, 3))

            # A Newton step, lengthened because expectation-maximisation creeps.
            curvature = _USUAL_CHANGES @ curvature @ _USUAL_CHANGES.T + prior * np.eye(len(amounts))
            step = pace * np.linalg.solve(curvature, _USUAL_CHANGES @ slope.ravel() - prior * amounts)
            amounts += step
            if np.abs(step @ _USUAL_CHANGES).max() < _SETTLED:
                break
        return posterior, correction

    def correction_for(
        self, colours: np.ndarray, doubt: Callable[[np.ndarray], float] = lambda correction: 0
    ) -> np.ndarray | None:
        """From an image's `typical_colours`. None if it fits about as well with no correction.

        `doubt` says how much better a correction must fit, in log probability for each pixel, to be believed.
        """
        if not len(colours):
            return None
        unclipped = colours[colours.max(axis=1) < 255]
        logs = noisy_log_colours(unclipped if len(unclipped) >= _FEWEST_UNCLIPPED else colours)
        unchanged, _ = self._fitted(logs, np.zeros(3), pace=0)
        best, best_gain = None, _WORTH_CORRECTING
        for shift in (np.zeros(3), self.shares @ self.means - logs.mean(axis=0)):
            posterior, correction = self._fitted(logs, shift)
            if (colours == colours[:, :1]).all():  # a model of grey images takes any tint for a new thing
                correction = _grey_only(correction)
            gain = (posterior - unchanged) / len(logs)
            is_new = best is None or np.abs(correction - best).max() > _ALIKE
            if gain > best_gain and is_new and not _is_extreme(correction):
                gain -= doubt(correction)
                best, best_gain = (correction, gain) if gain > best_gain else (best, best_gain)
        return best

    def checked(self) -> "TrainingLight":
        count = self.shares.size
        shapes = (count,), (count, 3), (count, 3, 3)
        shares, means, precisions = map(checked_numbers, self._fields, self[:3], shapes)
        evidence = checks.number("light_evidence", np.asarray(self.evidence).tolist(), 1, 1e6)
        spectra = np.linalg.eigvalsh(precisions + precisions.swapaxes(1, 2))
        is_mixture = 0 < count <= 100 and shares.min() >= 0 and math.isclose(shares.sum(), 1, abs_tol=1e-3)
        if not is_mixture or np.abs(means).max() > 10 or not 0 < spectra.min() <= spectra.max() < 1e8:
            raise DataError("its light is not a mixture of Gaussians")
        return TrainingLight(shares, means, precisions, evidence)
