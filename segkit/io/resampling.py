"""Bringing pixels to another size, or to eight bits. Saved models were trained on exactly these results."""

import numpy as np
from PIL import Image
from PIL.Image import Resampling

from segkit._support.threads import row_bands, thread_map

Box = tuple[float, float, float, float]  # top, left, bottom and right, which need not be whole numbers
_SLACK = 1.5  # images up to this many times the working size are analysed whole
_REDUCING_GAP = 4  # blocks of pixels are averaged first, as long as that leaves this many times the wanted size
_LEAST_ALPHA = 32  # of 255, for a pixel of a small copy to be valid


def eight_bit(pixels: np.ndarray) -> np.ndarray:
    """A copy as uint8."""
    return pixels.copy() if pixels.dtype == np.uint8 else (pixels // 257 + (pixels % 257 > 128)).astype(np.uint8)


def resampled(
    values: np.ndarray,
    shape: tuple[int, ...],
    method: Resampling,
    box: Box | None = None,
    reducing_gap: int | None = None,
) -> np.ndarray:
    """A uint8 picture or a float32 plane, or its part in the `box`, at this height and width."""
    top, left, bottom, right = box or (0, 0, *values.shape[:2])
    return np.array(
        Image.fromarray(values).resize((shape[1], shape[0]), method, (left, top, right, bottom), reducing_gap)
    )


def working_shape(shape: tuple[int, ...], pixels: float) -> tuple[int, int]:
    """The shape with about this many pixels, if the image has far more."""
    height, width = shape
    if height * width <= _SLACK * pixels:
        return height, width
    shrink = (pixels / (height * width)) ** 0.5
    return max(1, round(height * shrink)), max(1, round(width * shrink))


def shrunk(pixels: np.ndarray, shape: tuple[int, ...], box: Box) -> np.ndarray:
    return resampled(eight_bit(pixels), shape, Resampling.LANCZOS, box, _REDUCING_GAP)


def _shrunk_in_bands(pixels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """`shrunk`, taken apart so that bands of rows can be narrowed at once.

    Pillow 13 shortens a tall image before it narrows it, so there the two round differently.
    """
    height, width = pixels.shape[:2]
    down, across = (max(1, int(pixels.shape[axis] / shape[axis] / _REDUCING_GAP)) for axis in (0, 1))

    def narrowed(band: tuple[int, int]) -> np.ndarray:
        image = Image.fromarray(eight_bit(pixels[band[0] * down : band[1] * down])).reduce((across, down))
        part = 0, 0, width / across, image.height
        return np.asarray(image.resize((shape[1], image.height), Resampling.LANCZOS, part))

    narrow = np.concatenate(thread_map(narrowed, row_bands((-(-height // down), width * down), 400_000)))
    return resampled(narrow, shape, Resampling.LANCZOS, (0, 0, height / down, shape[1]))


def shrunk_with_mask(pixels: np.ndarray, valid: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The small pixels, and which are valid. An image that has this shape already stays as it is."""
    if shape == valid.shape:
        return pixels, valid
    if valid.all():
        return _shrunk_in_bands(pixels, shape), np.ones(shape, bool)
    # Pillow weights by alpha, so hidden colours stay out.
    small = resampled(np.dstack([eight_bit(pixels[..., :3]), valid * np.uint8(255)]), shape, Resampling.HAMMING)
    colours, alpha = small[..., :3], small[..., 3]
    return colours.copy(), alpha >= _LEAST_ALPHA
