"""Compiles the hierarchy's later stages into numba's cache, in a second process.

numba compiles on one core. While the command compiles the filter, this gets ahead of it.
"""

import subprocess
import sys
from contextlib import ExitStack, suppress

import numpy as np

from segkit import defaults
from segkit._support.threads import thread_count


def start_precompiling(cleanup: ExitStack) -> None:
    if thread_count() > 1:
        with suppress(OSError):
            silent = subprocess.DEVNULL
            # -P keeps files in the user's current folder from being imported.
            helper = cleanup.enter_context(
                subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=silent, stdout=silent, stderr=silent)
            )
            cleanup.callback(helper.kill)


def _precompile() -> None:
    from segkit.metrics import RGB
    from segkit.segmentation import rescaling
    from segkit.segmentation.building import tree_of_regions
    from segkit.segmentation.first_regions import FirstRegions
    from segkit.segmentation.hierarchy import Hierarchy
    from segkit.segmentation.merging.loading import load_merge_model

    labels = np.array([[1, 1], [2, 2]], np.int32)
    pixels, colours = np.zeros((2, 2, 3), np.uint8), np.zeros((3, 2, 2), np.float32)
    regions = FirstRegions(pixels, labels > 0, RGB(), colours, labels, 2)
    tree = tree_of_regions(regions, load_merge_model(defaults.MERGE_MODEL))
    Hierarchy(tree, pixels, 0.5).cut()
    rescaling.enlarge(tree, regions, pixels, regions.valid, 0)


if __name__ == "__main__":
    _precompile()
