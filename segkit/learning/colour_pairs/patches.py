"""Simulated colour patches: families of reflectances a few ΔE apart in lightness, chroma and hue."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from segkit.learning.colour_pairs.spectra import WAVELENGTHS, lights, observer
from segkit.metrics import delta_e_2000
from segkit.metrics.spaces import relative_xyz_to_lab

MAX_DELTA_E_AB = 5.0
_FAMILY = 4  # a base patch, and one neighbour each in lightness, chroma and hue
_BUMPS = np.exp(-0.5 * ((WAVELENGTHS - np.array([[450], [540], [620]])) / 45) ** 2)


class Patches(NamedTuple):
    reflectances: np.ndarray
    lab: np.ndarray  # under D65
    pairs: np.ndarray
    delta_e: np.ndarray


def _steps(lab: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(n, 3, 3) L*a*b* steps, each mostly along one of lightness, chroma and hue."""
    hue = np.arctan2(lab[:, 2], lab[:, 1])
    cos, sin, zero = np.cos(hue), np.sin(hue), np.zeros(len(lab))
    axes = np.array([[zero + 1, zero, zero], [zero, cos, sin], [zero, -sin, cos]]).transpose(2, 0, 1)
    directions = axes * random.choice([-1, 1], (len(lab), 3, 1)) + random.normal(0, 0.25, axes.shape)
    return directions / np.linalg.norm(directions, axis=2, keepdims=True) * random.uniform(1, 4.9, (len(lab), 3, 1))


def make_patches(samples: np.ndarray, families: int, random: np.random.Generator, dullness: float = 0) -> Patches:
    """Mix measured `samples` into base patches, and bend each smoothly to reach its neighbours."""
    weights = observer() * lights()["D65"]
    weights /= weights.sum(axis=1, keepdims=True)

    def lab_of(logits: np.ndarray) -> np.ndarray:
        return relative_xyz_to_lab(weights @ expit(logits).T).T

    measured = logit(samples.clip(0.005, 0.98))
    first, second = measured[random.integers(len(samples), size=(2, families))]
    share = random.uniform(0, 0.3, (families, 1))
    bases = (1 - share) * first + share * second
    if dullness:
        greys = bases.mean(axis=1, keepdims=True)
        bases = greys + (bases - greys) * random.uniform(0, 1, greys.shape) ** dullness
    base_lab = lab_of(bases)
    targets = (base_lab[:, None] + np.pad(_steps(base_lab, random), ((0, 0), (1, 0), (0, 0)))).reshape(-1, 3)
    logits = bases.repeat(_FAMILY, axis=0)
    for _ in range(6):  # Newton's method on the heights of three bumps
        lab = lab_of(logits)
        slopes = np.stack([(lab_of(logits + 1e-4 * bump) - lab) / 1e-4 for bump in _BUMPS], axis=2)
        logits += (np.linalg.pinv(slopes) @ (targets - lab)[..., None])[..., 0].clip(-1, 1) @ _BUMPS

    lab = lab_of(logits)
    pairs = (_FAMILY * np.arange(families)[:, None, None] + np.array(list(combinations(range(_FAMILY), 2)))).reshape(
        -1, 2
    )
    pairs = pairs[np.linalg.norm(lab[pairs[:, 0]] - lab[pairs[:, 1]], axis=1) < MAX_DELTA_E_AB]
    return Patches(expit(logits), lab, pairs, delta_e_2000(lab[pairs[:, 0]], lab[pairs[:, 1]]))
