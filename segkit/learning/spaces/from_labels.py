"""A space in which pixels that belong together are close, and those on two sides of a boundary are far apart.

The map starts as the linear one nearest L*u*v*. A different pair is drawn in proportion to the product of its two
labels' areas, since that is what a wrong join costs.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from segkit.errors import DataError
from segkit.learning.spaces.fitting import Schedule, Slopes, fit_map
from segkit.learning.spaces.mistakes import Mistakes
from segkit.learning.spaces.pixel_pairs import PixelPairs
from segkit.metrics import LearnedSpace, Luv
from segkit.metrics.space_map import DARK, Weights, coordinates_of
from segkit.metrics.spaces import rgb_to_luv

# The odds that a pair is different are (d² + _FLOOR) ** _STEEPNESS. The floor lets the fit give up on pairs that no
# colour can part, rather than magnify their noise.
_STEEPNESS, _FLOOR = 2.5, 0.25
# Random gains keep the map from learning single images. Their spreads are these shares of the spreads between images.
_EXPOSURE_SHARE, _TINT_SHARE = 1 / 3, 1 / 7
# Unless the light is fixed, they are at least these: about half a stop, and 4% of a channel's light.
_LEAST_SPREADS = 0.15, 0.015
_START_UNIT = 20.0  # the distance that starts out as 1, about where a pair is as likely same as different
_MISTAKE_WEIGHT = 1 / 3  # against the pairs that come from the labels alone
_TYPICAL_COLOURS = 20_000


class Recipe(NamedTuple):
    schedule: Schedule
    half_batch: int
    same_weight: float  # of all the same pairs, against all the different ones


# A few images usually come from one setting, and call for a close fit. Many vary more, and call for a smooth one.
_FEW_IMAGES = 20
_FOR_FEW = Recipe(Schedule(steps=1000, rate=0.01, weight_decay=0.0), half_batch=384, same_weight=4.0)
_FOR_MANY = Recipe(Schedule(steps=3000, rate=0.005, weight_decay=0.1), half_batch=1024, same_weight=2.0)
QUICK = Recipe(Schedule(steps=300, rate=0.02, weight_decay=0.0), half_batch=192, same_weight=4.0)


def _logistic_slopes(distances: np.ndarray, same_weight: float) -> np.ndarray:
    """Of the cross-entropy, for a batch whose first half is same pairs and whose second half is different ones."""
    lifted = distances**2 + _FLOOR
    same, different = np.split(expit(_STEEPNESS * np.log(lifted)), 2)
    errors = np.concatenate([same_weight * same, different - 1]) / len(same)
    return errors * _STEEPNESS * 2 * distances / lifted


def _plain_coordinates(colours: np.ndarray) -> np.ndarray:
    """L*u*v* for RGB. For other bands, their three principal components in about the same units."""
    if colours.shape[1] == 3:
        return rgb_to_luv(colours.T.astype(float)).T
    centred = (colours - colours.mean(axis=0)) * (100 / 255 / colours.shape[1] ** 0.5)
    components = centred @ np.linalg.svd(centred, full_matrices=False)[2][:3].T
    return np.pad(components, ((0, 0), (0, 3 - components.shape[1])))


def _gain_spreads(images: Sequence[PixelPairs]) -> tuple[float, float]:
    """For the logarithms of a gain on all bands, and of one on each."""
    means = np.log([image.nearby.mean(axis=(0, 1)) + DARK for image in images if len(image.nearby)] or [[1]])
    exposures = means.mean(axis=1, keepdims=True)
    return _EXPOSURE_SHARE * exposures.std(), _TINT_SHARE * (means - exposures).std(axis=0).mean()


def _typical_step(coordinates: np.ndarray) -> float:
    """The mean distance within (2n, 3) rows that come in pairs."""
    return float(np.linalg.norm(coordinates[::2] - coordinates[1::2], axis=1).mean())


def _with_scale(weights: Weights, nearby: np.ndarray, scale: float) -> LearnedSpace:
    """Size the space so that, in units of its `scale`, a typical step in these images is as long as in L*u*v*."""
    own, plain = _typical_step(coordinates_of(weights, nearby)), _typical_step(_plain_coordinates(nearby))
    gain = (plain / own if min(own, plain) > 0 else _START_UNIT) * scale / Luv().scale
    return LearnedSpace(weights.direct * gain, weights.first, weights.second, weights.last * gain, scale)


def _with_mistakes(pairs: PixelPairs, mistakes: Sequence[Mistakes], random: np.random.Generator) -> PixelPairs:
    specks, leaks, stakes = map(np.concatenate, zip(*mistakes, strict=True))
    if len(specks):
        specks = random.choice(specks, int(_MISTAKE_WEIGHT * len(pairs.same)))
        pairs = pairs._replace(same=np.concatenate([pairs.same, specks]))
    if stakes.any():
        stakes = stakes * (_MISTAKE_WEIGHT * pairs.stakes.sum() / stakes.sum())
        pairs = pairs._replace(
            different=np.concatenate([pairs.different, leaks]), stakes=np.append(pairs.stakes, stakes)
        )
    return pairs


def fit_space_to_labels(
    images: Sequence[PixelPairs],
    scale: float,
    seed: int,
    mistakes: Sequence[Mistakes] = (),
    *,
    recipe: Recipe | None = None,
    is_light_fixed: bool = True,
) -> LearnedSpace:
    """The pairs may have any number of bands. `mistakes` are those of earlier spaces on these images."""
    random = np.random.default_rng(seed)
    pooled = PixelPairs(*map(np.concatenate, zip(*images, strict=True)))
    same, different, stakes, nearby = _with_mistakes(pooled, mistakes, random) if mistakes else pooled
    if not len(different):
        raise DataError("no image has two different labels, so there is nothing to tell apart")
    if not len(same):
        raise DataError("no two pixels share a label, so nothing is known to belong together")
    if (different[:, 0] == different[:, 1]).all():
        raise DataError("pixels with different labels have the same colours, so no distance can tell them apart")
    bands, cumulative_stakes = same.shape[2], np.cumsum(stakes)
    exposure_spread, tint_spread = np.maximum(_gain_spreads(images), 0 if is_light_fixed else _LEAST_SPREADS)
    schedule, half_batch, same_weight = recipe or (_FOR_FEW if len(images) < _FEW_IMAGES else _FOR_MANY)
    slopes = partial(_logistic_slopes, same_weight=same_weight)

    def draw_batch(random: np.random.Generator) -> tuple[np.ndarray, Slopes]:
        by_stake = np.searchsorted(cumulative_stakes, random.uniform(0, cumulative_stakes[-1], half_batch))
        pairs = np.concatenate([same[random.integers(len(same), size=half_batch)], different[by_stake]])
        exposure = random.normal(0, exposure_spread, (len(pairs), 1))
        tint = random.normal(0, tint_spread, (len(pairs), bands))
        return np.minimum(pairs.swapaxes(0, 1) * np.exp(exposure + tint, dtype=np.float32), 255), slopes

    seen = np.concatenate(
        [random.choice(pairs.reshape(-1, bands), _TYPICAL_COLOURS // 2) for pairs in (same, different)]
    )
    weights = fit_map(seen, _plain_coordinates(seen) / _START_UNIT, draw_batch, schedule, random)
    nearby = random.choice(nearby if len(nearby) else same, _TYPICAL_COLOURS)
    return _with_scale(weights, nearby.reshape(-1, bands).astype(float), scale)
