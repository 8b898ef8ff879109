"""Telling the parts of a slide in which the network could find nothing, so that it need not look."""

import numpy as np
from scipy import ndimage

from segkit.io.arrays import on_colour_scale
from segkit.methods.counting.view import View

# Contrasts are shares of the stretch. The shipped networks find large objects from 0.03, and small ones from 0.08.
# So no mean over a square may stand out by more than two thirds of that. The squares' sides are in zoomed pixels.
_FAINTEST = {16: 0.02, 6: 0.05}
_PLAINLY_MORE = 0.25


def is_blank(view: View, pixels: np.ndarray, valid: np.ndarray) -> bool:
    """Of a window of the image."""
    if not valid.any():
        return True
    some = view.stretch.applied(on_colour_scale(pixels[::8, ::8]))
    if np.abs(some).max() > _PLAINLY_MORE:  # this settles most tissue at once
        return False
    for channel, ground in enumerate(np.median(some, axis=(0, 1))):
        contrast = view.stretch.applied(on_colour_scale(pixels[..., channel])) - ground
        for side, faintest in _FAINTEST.items():
            if np.abs(ndimage.uniform_filter(contrast, max(1, round(side / view.zoom)))).max() > faintest:
                return False
    return True
