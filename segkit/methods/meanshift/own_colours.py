"""The filtered picture for a working space that has no way back to RGB.

Each pixel becomes the mean of the image's own colours in its window, weighted as the filter would weight them, but by
the filtered coordinates. So whatever the filter has drawn together is mixed, and the edges that it kept stay sharp.
"""

import math

import numpy as np

from segkit._support import simd
from segkit._support.jit import inlined, lean_kernel
from segkit._support.simd import LANES, Vector, load, padded, splat, store, where
from segkit._support.threads import row_bands, thread_map
from segkit.io.arrays import on_colour_scale
from segkit.methods.meanshift.filtering import FilterSettings
from segkit.metrics.native import load_colours

_ABSENT = 1e18  # a coordinate that is too far from all others to get any weight
_NEGLIGIBLE = 20.0  # in squared bandwidths


@inlined
def _weight(squared: Vector, is_normal: bool) -> Vector:
    if is_normal:
        return where(squared < _NEGLIGIBLE, simd.exp(-2.0 * squared), 0.0)
    return where(squared < 1.0, 1.0, 0.0)


@lean_kernel
def _mix(
    planes: np.ndarray, steps: np.ndarray, nearness: np.ndarray, is_normal: bool, margin: int, out: np.ndarray
) -> None:
    """`planes` are three of coordinates and three of colours, with a margin. `steps` index them as if flat."""
    plane, out_plane = planes[0].size, out[0].size
    for y in range(out.shape[1]):
        for x in range(0, out.shape[2], LANES):
            centre = (y + margin) * planes.shape[2] + x + margin
            own = load_colours(planes, centre, plane)
            red = green = blue = total = splat(0.0)
            for i in range(len(steps)):
                at = centre + steps[i]
                other = load_colours(planes, at, plane)
                d0, d1, d2 = own[0] - other[0], own[1] - other[1], own[2] - other[2]
                weight = _weight(d0 * d0 + d1 * d1 + d2 * d2, is_normal) * nearness[i]
                red += weight * load(planes, 3 * plane + at)
                green += weight * load(planes, 4 * plane + at)
                blue += weight * load(planes, 5 * plane + at)
                total += weight
            for channel, sums in enumerate((red, green, blue)):
                store(out, channel * out_plane + y * out.shape[2] + x, sums / total)


def mix_own_colours(
    pixels: np.ndarray, valid: np.ndarray, coordinates: np.ndarray, settings: FilterSettings
) -> np.ndarray:
    """An (H, W, 3) image in 0-1, given the (3, H, W) filtered `coordinates` of its `pixels`."""
    height, width = valid.shape
    margin, is_normal = math.ceil(settings.spatial_radius), settings.kernel == "normal"
    pitch = padded(width) + 2 * margin
    down, across = np.mgrid[-margin : margin + 1, -margin : margin + 1]
    spread = (down**2 + across**2) / settings.spatial_radius**2
    steps = (down * pitch + across)[spread < 1]
    nearness = np.where(is_normal, np.exp(-2 * spread), 1)[spread < 1].astype(np.float32)
    gain = np.float32(np.clip(1 / float(settings.bandwidth), 1e-15, 1e12))
    image = np.empty((height, width, 3), np.float32)

    def mix(band: tuple[int, int]) -> None:
        top, bottom = band
        read = slice(max(top - margin, 0), min(bottom + margin, height))
        planes = np.zeros((6, bottom - top + 2 * margin, pitch), np.float32)
        planes[0] = _ABSENT
        inside = planes[:, read.start - top + margin : read.stop - top + margin, margin : margin + width]
        inside[:3] = np.where(valid[read], coordinates[:, read] * gain, _ABSENT)
        inside[3:] = on_colour_scale(np.moveaxis(pixels[read], 2, 0))
        mixed = np.empty((3, bottom - top, padded(width)), np.float32)
        _mix(planes, steps, nearness, is_normal, margin, mixed)
        own = planes[3:, margin:-margin, margin : margin + width]
        image[top:bottom] = np.moveaxis(np.where(valid[top:bottom], mixed[..., :width], own), 0, 2).clip(0, 255) / 255

    thread_map(mix, row_bands(valid.shape, 40_000))
    return image
