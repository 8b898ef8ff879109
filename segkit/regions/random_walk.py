"""A random walk over a graph of regions, solved exactly (Grady, CVPR 2005).

At each step a walker crosses one of its region's borders, or stops there with some label, in proportion to their
weights. A label's *probability* in a region is how often walkers from there end with it.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

_LABELS_AT_A_TIME = 16  # which stay in the cache


def walk(pairs: np.ndarray, crossing: np.ndarray, stopping: np.ndarray) -> np.ndarray:
    """(regions, labels) probabilities.

    `pairs` are the borders, between regions numbered from 0, and `crossing` their weights. `stopping` is
    (regions, labels). A walker that cannot reach anywhere to stop has no probabilities.
    """
    first, second = pairs.T
    each = np.arange(len(stopping))
    leaving = stopping.sum(axis=1) + np.bincount(first, crossing, len(each)) + np.bincount(second, crossing, len(each))
    entries = np.concatenate([-crossing, -crossing, leaving * (1 + 1e-12) + 1e-30])  # never singular
    system = sparse.csc_array((entries, (np.concatenate([first, second, each]), np.concatenate([second, first, each]))))
    # The system is symmetric and diagonally dominant, so it needs no pivoting.
    # Its columns are short, so narrow panels save a quarter of the time.
    factors = splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, relax=1, panel_size=1, options={"SymmetricMode": True})
    firsts = range(0, stopping.shape[1], _LABELS_AT_A_TIME)
    return np.hstack([factors.solve(stopping[:, first : first + _LABELS_AT_A_TIME]) for first in firsts])
