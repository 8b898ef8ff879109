"""Arrays as kernels take them."""

import numpy as np


def read_only(array: np.ndarray) -> np.ndarray:
    """A view. Kernels index by some arrays without checks, so callers may not change those."""
    view = array.view()
    view.flags.writeable = False
    return view
