"""A space whose distances match measured or judged colour differences.

Measured pairs cluster around a few colours, and a network left to itself does anything in between. So a simple formula
is fitted to the pairs first, and the network is also asked, more weakly, to follow that formula all over the RGB cube.
"""

import numpy as np
from scipy.optimize import least_squares

from segkit.errors import DataError
from segkit.learning.colour_pairs.pairs import Pairs
from segkit.learning.spaces.fitting import Schedule, Slopes, fit_map
from segkit.metrics import LearnedSpace
from segkit.metrics.base import probe_pairs
from segkit.metrics.space_map import coordinates_of
from segkit.metrics.spaces import rgb_to_lab

_UNIT = 0.5  # the mean reference difference, in the network's own units
_MEASURED, _FILLERS = 256, 128  # pairs in a batch
_FILLER_WEIGHT = 0.5
_FILLER_POOL = 30_000
_FILLER_STEP = 6.0  # the spread of a filler pair's difference in each channel
_JITTER = 2.0  # both colours of a measured pair are shifted alike by about this much, which smooths the map
_LARGEST_PULL = 0.5  # errors above this share of the mean difference count linearly (Huber's loss)
_FORMULA_PAIRS = 5000


def _compressed_lab(colours: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """The simple formula: L*a*b*, with a gain on lightness and one on chroma, and high chroma drawn in."""
    lightness_gain, chroma_gain, compression = gains
    lightness, a, b = rgb_to_lab(colours.T)
    chroma = compression * np.hypot(a, b) + 1e-9
    shrink = chroma_gain * np.log1p(chroma) / chroma
    return np.column_stack([lightness_gain * lightness, shrink * a, shrink * b])


def _formula_distances(pairs: np.ndarray, gains: np.ndarray) -> np.ndarray:
    return np.linalg.norm(_compressed_lab(pairs[0], gains) - _compressed_lab(pairs[1], gains), axis=1)


def _fit_formula(pairs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    some = slice(None, None, 1 + len(targets) // _FORMULA_PAIRS)
    fit = least_squares(
        lambda logs: _formula_distances(pairs[:, some], np.exp(logs)) - targets[some],
        np.log([0.5, 0.5, 0.05]),
        bounds=(-12, 6),
    )
    return np.exp(fit.x)


def _filler_pairs(random: np.random.Generator) -> np.ndarray:
    """(2, n, 3) close colours: half from anywhere in the cube, and half near the greys, as in photographs."""
    half = _FILLER_POOL // 2
    dull = random.uniform(0, 255, (half, 1)) + random.normal(0, 25, (half, 3))
    first = np.vstack([dull, random.uniform(0, 255, (half, 3))]).clip(0, 255)
    return np.stack([first, (first + random.normal(0, _FILLER_STEP, first.shape)).clip(0, 255)])


def fit_space_to_differences(pairs: Pairs, seed: int) -> LearnedSpace:
    """Its distances are in the units of `pairs.delta_e`."""
    if not pairs.delta_e[(pairs.a != pairs.b).any(axis=1)].any():
        raise DataError("there is nothing to learn: every pair has identical colours or a delta_e of 0")
    random, mean = np.random.default_rng(seed), pairs.delta_e.mean()
    measured, targets = np.stack([pairs.a, pairs.b]), pairs.delta_e / mean
    gains, fillers = _fit_formula(measured, targets), _filler_pairs(random)
    filler_targets = _formula_distances(fillers, gains)
    weights_in_batch = np.repeat([1, _FILLER_WEIGHT], [_MEASURED, _FILLERS]) / _MEASURED

    def draw_batch(random: np.random.Generator) -> tuple[np.ndarray, Slopes]:
        real, filler = random.integers(len(targets), size=_MEASURED), random.integers(_FILLER_POOL, size=_FILLERS)
        shifted = measured[:, real] + random.normal(0, _JITTER, (_MEASURED, 3))
        wanted = np.concatenate([targets[real], filler_targets[filler]])

        def slopes(distances: np.ndarray) -> np.ndarray:
            errors = (distances / _UNIT - wanted).clip(-_LARGEST_PULL, _LARGEST_PULL)
            return (errors * weights_in_batch).astype(np.float32)

        return np.concatenate([shifted, fillers[:, filler]], axis=1), slopes

    seen = np.vstack([random.choice(measured.reshape(-1, 3), 6000), random.choice(fillers[0], 2000)])
    schedule = Schedule(steps=int(np.clip(len(pairs), 300, 2000)), rate=0.01, weight_decay=0.0)
    weights = fit_map(seen, _compressed_lab(seen, gains) * _UNIT, draw_batch, schedule, random)
    weights = weights._replace(direct=weights.direct * (mean / _UNIT), last=weights.last * (mean / _UNIT))
    first, second = (coordinates_of(weights, colours) for colours in probe_pairs())
    return LearnedSpace(*weights, scale=np.linalg.norm(first - second, axis=1).mean())
