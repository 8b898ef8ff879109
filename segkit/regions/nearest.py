"""Filling the pixels that are left out from those that are not."""

import numpy as np


def filled_from_nearest(values: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Each pixel outside `valid` takes the value of the nearest one inside, so that what it held changes nothing."""
    from scipy import ndimage

    if valid.all() or not valid.any():
        return values
    rows, columns = ndimage.distance_transform_edt(~valid, return_distances=False, return_indices=True)
    return values[rows, columns]
