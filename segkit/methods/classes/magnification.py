"""Showing a classifier things at the size at which it learned them, where files say how large their pixels are."""

import numpy as np

from segkit.errors import warn
from segkit.io.pixel_size import PixelSize

Magnification = tuple[float, float]  # how many times an image is enlarged, down and across
UNCHANGED = (1.0, 1.0)
_NEARLY_ONE = 1.1  # resizing blurs, which would cost more than so small a difference
_LEAST, _MOST = 1 / 32, 8  # beyond these, one of the two sizes is likely to be wrong


def magnification_for(size: PixelSize | None, trained: PixelSize | None, source: object) -> Magnification:
    """What makes pixels of this size like those of the training."""
    if size is None or trained is None:
        return UNCHANGED
    size, trained = size.in_micrometres(), trained.in_micrometres()
    factors = size.height / trained.height, size.width / trained.width
    if not _LEAST <= min(factors) <= max(factors) <= _MOST:
        warn(
            f"{source} has a pixel size of {size.width:.4g} um, and the training had {trained.width:.4g} um. They are "
            "too far apart to rescale, so its result may be wrong: check the pixel size (--pixel-size)"
        )
        return UNCHANGED
    return UNCHANGED if np.abs(np.log(factors)).max() < np.log(_NEARLY_ONE) else factors


def magnified(shape: tuple[int, ...], magnification: Magnification) -> tuple[int, int]:
    (height, width), (down, across) = shape, magnification
    return max(1, round(height * down)), max(1, round(width * across))


def usual_size(sizes: list[PixelSize | None]) -> PixelSize | None:
    """The median of the training images', if all of them have one."""
    known = sorted((size.in_micrometres() for size in sizes if size), key=lambda size: size.area)
    return known[len(known) // 2] if len(known) == len(sizes) else None
