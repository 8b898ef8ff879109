"""Growing nuclei into cells in three dimensions, with only the slices within reach in memory."""

from collections.abc import Iterator

import numpy as np
import scipy

from segkit.errors import ImageError
from segkit.io.pixel_size import PixelSize
from segkit.io.slices import Slices, Spacing
from segkit.results.cells import Distance, reach_and_spacing


def _nearest(numbers: np.ndarray, spacing: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    if not numbers.any():
        return numbers, np.full(numbers.shape, np.inf)
    distances, places = scipy.ndimage.distance_transform_edt(numbers == 0, spacing, return_indices=True)
    return numbers[*places], distances


def cell_slices(
    numbers: Slices[np.ndarray], distance: Distance, spacing: Spacing, valid: Slices[np.ndarray] | None = None
) -> Iterator[np.ndarray]:
    """As `cells_in`. A distance in pixels goes equally far in depth, or as many slices if their spacing is unknown."""
    reach, (height, width) = reach_and_spacing(distance, spacing.pixel_size)
    steps = spacing.micrometres
    if steps is None and isinstance(distance, PixelSize):
        raise ImageError("expanding a volume by a length needs z_spacing (--z-spacing): give it, or pixels")
    depth = 1 if steps is None else width * steps[0] / steps[2]
    most_slices = int(reach / depth)
    nearby: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # by slice: each pixel's nearest object there, and how far
    for z, own in enumerate(numbers.tracked("Expanding")):
        within_reach = range(max(z - most_slices, 0), min(z + most_slices + 1, len(numbers)))
        nearby = {other: nearby.get(other) or _nearest(numbers[other], (height, width)) for other in within_reach}
        cells, least = np.zeros_like(own), np.full(own.shape, np.inf)
        for other, (objects, distances) in nearby.items():
            distances = np.hypot(distances, (other - z) * depth)
            is_nearer = (distances < least) & (distances <= reach)
            cells[is_nearer], least[is_nearer] = objects[is_nearer], distances[is_nearer]
        yield np.where(valid[z], cells, own) if valid else cells
