"""Which value of anybody's label image is its background.

It is usually 0. But painting programs leave it white, some libraries write -1, and ilastik numbers it like any class.
"""

import numpy as np
import scipy

from segkit.regions.components import split_into_components
from segkit.regions.nearest import filled_from_nearest

_WHITES = (255, 2**16 - 1, 2**24 - 1)  # in 8 bits, in 16, and as a colour
_NEARLY_ALL = 0.93  # of the image's edge
_CONVEX, _MOST_JUDGED = 0.85, 100  # a solidity, and a count of components


def edge_of(values: np.ndarray) -> np.ndarray:
    """The pixels along the image's edge."""
    return np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])


def _surrounds_the_rest(value: int, labels: np.ndarray, counted: np.ndarray) -> bool:
    """Whether it touches most other components, encloses one, and does so better than 0."""
    components, _ = split_into_components(labels, np.ascontiguousarray(counted), 8)

    def neighbours_of(own: int) -> np.ndarray:
        return np.unique(components[scipy.ndimage.binary_dilation(labels == own) & (labels != own) & counted])

    neighbours, others = neighbours_of(value), np.unique(components[(labels != value) & counted])
    encloses_one = not np.isin(neighbours, edge_of(components)).all()
    outdoes_zero = 0 not in edge_of(labels) or len(neighbours) > len(neighbours_of(0))
    return 2 * len(neighbours) > len(others) and encloses_one and outdoes_zero


def _zeros_are_gaps(labels: np.ndarray) -> bool:
    """Packed objects can join up and surround the background. Its components are then far from convex."""
    from skimage.measure import label, regionprops

    parts = regionprops(label(labels == 0))[:_MOST_JUDGED]
    return np.average([part.solidity for part in parts], weights=[part.area**0.5 for part in parts]) < _CONVEX


def find_background(labels: np.ndarray, counted: np.ndarray) -> int:
    """0, unless another value surrounds the rest. Only `counted` pixels are looked at."""
    is_negative = labels < 0
    if is_negative.any() and not scipy.ndimage.binary_erosion(is_negative, np.ones((3, 3))).any():
        labels = filled_from_nearest(labels, ~is_negative)  # these are outlines, as from OpenCV's watershed
    values, lengths = np.unique(edge_of(labels)[edge_of(counted)], return_counts=True)
    if not len(values) or (commonest := int(values[lengths.argmax()])) == 0:
        return 0
    has_zero = bool((labels[counted] == 0).any())
    if commonest in _WHITES and (labels[counted] == commonest).all():
        return commonest
    is_usual = commonest < 0 or (commonest in _WHITES and not has_zero)
    share = lengths.max() / lengths.sum()
    if not is_usual and (share <= 0.5 or (has_zero and share < _NEARLY_ALL and _zeros_are_gaps(labels))):
        return 0
    if not _surrounds_the_rest(commonest, labels, counted):
        return 0
    return commonest
