"""Between an image's pixels and a distance's working colours."""

import numpy as np

from segkit._support.threads import row_bands, thread_map
from segkit.io.arrays import on_colour_scale
from segkit.metrics.spaces import Conversion, Space


def band_colours(pixels: np.ndarray, space: Space) -> np.ndarray:
    return space.from_rgb(on_colour_scale(np.moveaxis(pixels[..., :3], 2, 0)))


def working_colours(pixels: np.ndarray, space: Space, out: np.ndarray | None = None) -> np.ndarray:
    """(3, H, W) float32, converted in bands so that temporaries stay in the cache."""
    colours = np.empty((3, *pixels.shape[:2]), np.float32) if out is None else out

    def convert(band: tuple[int, int]) -> None:
        colours[:, slice(*band)] = band_colours(pixels[slice(*band)], space)

    thread_map(convert, row_bands(pixels.shape[:2], 40_000))
    return colours


def float_image(colours: np.ndarray, to_rgb: Conversion) -> np.ndarray:
    """Working colours as an (H, W, 3) sRGB image in 0-1."""
    image = np.empty((*colours.shape[1:], 3), np.float32)

    def convert(band: tuple[int, int]) -> None:
        image[slice(*band)] = np.moveaxis(to_rgb(colours[:, slice(*band)]), 0, 2).clip(0, 255) / 255

    thread_map(convert, row_bands(colours.shape[1:]))
    return image
