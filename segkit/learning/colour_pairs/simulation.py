"""Simulated photographs of pairs of colour patches, standing in for the paper's real ones.

Patches come in families that differ in lightness, chroma and hue by ΔE*ab < 5. A capture gets errors of exposure,
white balance and colour matrix, uneven shading and noise; then saturation, a tone curve, clipping and rounding.
"""

from collections.abc import Sequence

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.files import PathLike
from segkit.learning.colour_pairs import spectra
from segkit.learning.colour_pairs.pairs import Pairs
from segkit.learning.colour_pairs.patches import make_patches
from segkit.metrics.spaces import RGB_TO_XYZ, encode_srgb

# Standard deviations at harshness 1. They and the cameras' looks were set once, so that ΔE00 on the rendered
# colours scores near the paper's baseline; no learned result was consulted.
_EXPOSURE_STOPS = 0.3
_WHITE_BALANCE = 0.12
_MATRIX_ERROR = 0.04
_SHADING = 0.088  # between the two patches of one picture
_SHOT_NOISE, _READ_NOISE = 0.004, 0.0004
# Ranges from which each camera draws its look.
_SATURATION = (1.1, 1.4)
_CONTRAST = (1.6, 1.9)
_CAPTURES_PER_FAMILY = 100


def _colour_matrix(sensitivities: np.ndarray, daylight: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """What a maker would calibrate: white-balanced responses to linear sRGB in daylight, keeping white."""
    responses, xyz = sensitivities * daylight, spectra.observer() * daylight
    raw = samples @ responses.T / responses.sum(axis=1)
    target = samples @ xyz.T / xyz[1].sum() @ np.linalg.inv(RGB_TO_XYZ).T
    matrix = np.linalg.lstsq(raw, target)[0].T
    return matrix / matrix.sum(axis=1, keepdims=True)


def _develop(raw: np.ndarray, matrix: np.ndarray, harshness: float, random: np.random.Generator) -> np.ndarray:
    """(n, 2, 3) white-balanced responses, through one camera's sensor and processing, to 8-bit RGB."""

    def wobble(deviation: float, *shape: int) -> np.ndarray:
        return random.normal(0, deviation * harshness, (len(raw), *shape))

    saturation, contrast = random.uniform(*_SATURATION), random.uniform(*_CONTRAST)
    raw = raw * 2 ** wobble(_EXPOSURE_STOPS, 1, 1) * np.exp(wobble(_SHADING / 2**0.5, 2, 1))
    # Makers denoise harder where a strong matrix would amplify the noise.
    noise = (np.sqrt(raw.clip(0)) * wobble(_SHOT_NOISE, 2, 3) + wobble(_READ_NOISE, 2, 3)) / np.linalg.norm(matrix, 2)
    raw = (raw + noise).clip(0, 1)
    error = wobble(_MATRIX_ERROR, 3, 3)
    linear = raw @ (matrix + error - error.mean(axis=2, keepdims=True)).swapaxes(1, 2)
    linear *= np.exp(wobble(_WHITE_BALANCE, 1, 3))
    encoded = encode_srgb(linear.clip(0, 1)).clip(0, 255) / 255
    luma = (encoded @ RGB_TO_XYZ[1])[..., None]
    encoded = (luma + saturation * (encoded - luma)).clip(0, 1)
    return np.rint(255 * encoded**contrast / (encoded**contrast + (1 - encoded) ** contrast))


def simulate(
    n_pairs: int = defaults.SIMULATED_PAIRS,
    *,
    cameras: Sequence[PathLike] = (),
    reflectances: Sequence[PathLike] = (),
    harshness: float = defaults.HARSHNESS,
    dullness: float = defaults.DULLNESS,
    seed: int = defaults.SEED,
) -> Pairs:
    """Simulated captures of patch pairs with ΔE*ab < 5. The reference is their ΔE00 under D65.

    Each capture has its own light, exposure, white-balance and colour-matrix error, shading and noise, then
    its camera's saturation and tone curve, clipping and 8-bit rounding.

    Parameters
    ----------
    n_pairs : how many captures.
    cameras : files or folders of spectral sensitivities, used besides colour-science's two cameras.
    reflectances : files of reflectances, used besides colour-science's samples.
    harshness : scales every random disturbance.
    dullness : draws the patches towards grey: each keeps a share u ** dullness of its colour, with u uniform in 0-1.
        At 0 they are as vivid as a colour chart. For a distance that is to segment photographs, use 1.5.

    Returns
    -------
    `Pairs`, with the names of their cameras and patches.

    Examples
    --------
    >>> len(segkit.learning.simulate(500, dullness=1.5))
    500
    """
    checks.whole_number("n_pairs", n_pairs, 1, 5_000_000)
    checks.number("harshness", harshness, 0, 10)
    checks.number("dullness", dullness, 0, 10)
    random = np.random.default_rng(checks.whole_number("seed", seed, 0))
    sensors, lights = spectra.builtin_cameras() | spectra.read_cameras(cameras), spectra.lights()
    builtin = spectra.builtin_reflectances()
    samples = np.vstack([builtin, *map(spectra.read_reflectances, reflectances)])
    patches = make_patches(samples, max(24, n_pairs // _CAPTURES_PER_FAMILY), random, dullness)

    chosen = random.permutation(np.resize(random.permutation(len(patches.pairs)), n_pairs))
    pairs, camera_of = patches.pairs[chosen], np.arange(n_pairs) % len(sensors)
    colours = np.empty((n_pairs, 2, 3))
    for camera, sensitivities in enumerate(sensors.values()):
        rows = np.flatnonzero(camera_of == camera)
        responses = sensitivities * np.array(list(lights.values()))[:, None]
        raw = patches.reflectances @ (responses / responses.sum(axis=2, keepdims=True)).swapaxes(1, 2)
        seen = raw[random.integers(len(lights), size=(len(rows), 1)), pairs[rows]]
        colours[rows] = _develop(seen, _colour_matrix(sensitivities, lights["D65"], builtin), harshness, random)
    names = np.array(list(sensors))[camera_of]
    return Pairs(colours[:, 0], colours[:, 1], patches.delta_e[chosen].round(6), names, pairs[:, 0], pairs[:, 1])
