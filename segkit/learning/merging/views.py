"""Views of a labelled image for merge training: other sizes, framings, tones and cameras' faults."""

import io

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from segkit.io.resampling import working_shape
from segkit.learning.labelled_images import LabelledImage

# Each view's sides, over those of the copy that the model will analyse. Turning or mirroring would add nothing,
# since the features do not change with them.
_SIZES = (1.0, 0.7, 1.4, 0.9, 0.5, 1.1, 0.8, 1.0)
_LEAST_CROP = 0.75  # of each side
_DIM_SHARE, _GREY_SHARE = 0.2, 0.05  # of the views


def degraded(
    pixels: np.ndarray, random: np.random.Generator, *, blur: float, noise: float, is_compressed: bool
) -> np.ndarray:
    """(H, W, 3) colours in 0-255 as a poorer camera would store them, in 8 bits. Both amounts are sigmas."""
    if blur:
        pixels = gaussian_filter(pixels, (blur, blur, 0))
    if noise:
        is_grey = random.random() < 0.3 or not np.ptp(pixels[::8, ::8], axis=2).any()
        pixels = pixels + noise * random.standard_normal((*pixels.shape[:2], 1 if is_grey else 3), np.float32)
    stored = np.rint(pixels).clip(0, 255).astype(np.uint8, order="C")
    if not is_compressed:
        return stored
    file = io.BytesIO()
    Image.fromarray(stored).save(file, "JPEG", quality=int(random.integers(70, 96)))
    return np.array(Image.open(file))


def _retoned(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    gammas = np.exp(random.normal(0, 0.15) + random.normal(0, 0.04, 3) * np.ptp(pixels[::8, ::8], axis=2).any())
    exposure = random.uniform(0.4, 0.85) if random.random() < _DIM_SHARE else random.uniform(0.85, 1)
    saturation = 0 if random.random() < _GREY_SHARE else random.lognormal(0, 0.2)
    tones = np.linspace(0, 1, np.iinfo(pixels.dtype).max + 1)[:, None] ** gammas * 255 * exposure
    colours = tones.astype(np.float32)[pixels, np.arange(3)]
    greys = colours @ np.full((3, 1), 1 / 3, np.float32)
    return greys + (colours - greys) * np.float32(saturation)


def _window(random: np.random.Generator, side: int) -> slice:
    length = max(1, round(side * random.uniform(_LEAST_CROP, 1)))
    start = int(random.integers(side - length + 1))
    return slice(start, start + length)


def view_of(image: LabelledImage, view: int, working_pixels: float, random: np.random.Generator) -> LabelledImage:
    """View 0 is the image as it is segmented."""
    height, width = working_shape(image.valid.shape, working_pixels)
    size = _SIZES[view % len(_SIZES)]
    image = image.resized((max(1, round(height * size)), max(1, round(width * size))))
    if not view:
        return image
    image = image.cropped(*(_window(random, side) for side in image.valid.shape))
    blur = random.choice([0, random.uniform(0.3, 0.7)], p=[0.75, 0.25])
    noise = random.choice([0, random.uniform(0, 4)], p=[0.75, 0.25])
    pixels = degraded(
        _retoned(image.pixels, random), random, blur=blur, noise=noise, is_compressed=random.random() < 0.5
    )
    return image._replace(pixels=pixels)
