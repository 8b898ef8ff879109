"""Removing specks and holes from a class map."""

import numpy as np
import scipy

from segkit.regions.components import split_into_components


def sieved(classes: np.ndarray, least_size: int, goes_on: np.ndarray | None = None) -> np.ndarray:
    """The larger components grow over those of fewer pixels. 0 is no class, and stays.

    In a part of an image, `goes_on` marks the pixels on its cut sides, whose components may be of any size.
    """
    from skimage.segmentation import watershed

    components, _ = split_into_components(classes, classes > 0)
    is_small = np.bincount(components.ravel()) < least_size
    is_small[0] = False
    if goes_on is not None:
        is_small[components[goes_on]] = False
    specks = is_small[components]
    around = scipy.ndimage.binary_dilation(specks) & (classes > 0)
    grown = watershed(np.zeros(classes.shape, np.uint8), np.where(around & ~specks, classes, 0), mask=around)
    return np.where(grown > 0, grown, classes).astype(np.int32)


def without_small(numbers: np.ndarray, least_size: int) -> tuple[np.ndarray, int]:
    """The objects that have this many pixels, numbered again from 1 in their order, and how many they are."""
    is_kept = np.append(False, np.bincount(numbers.ravel())[1:] >= least_size)
    return (np.cumsum(is_kept) * is_kept).astype(np.int32)[numbers], int(is_kept.sum())
