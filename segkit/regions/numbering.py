"""What a label image's objects are."""

import numpy as np

from segkit.regions.components import split_into_components


def numbered_objects(labels: np.ndarray, *, may_be_mask: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """The objects numbered from 1, and each one's label. 0 is none.

    An object is all the pixels of one label. Only in a mask of a single label is it each 8-connected component.
    """
    is_object = np.ascontiguousarray(labels != 0)
    values, indices = np.unique(labels[is_object], return_inverse=True)
    numbers = np.zeros(labels.shape, np.int32)
    numbers[is_object] = indices + 1
    if may_be_mask and len(values) == 1:
        components, count = split_into_components(numbers, is_object, 8)
        return components, values if count == 1 else np.arange(1, count + 1)
    return numbers, values
