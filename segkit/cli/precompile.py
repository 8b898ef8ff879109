"""Compiles the hierarchy's later stages into numba's cache, in a second process.

numba compiles on one core. While the command compiles the filter, this gets ahead of it.
"""

import subprocess
import sys
from contextlib import ExitStack, suppress

import numpy as np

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
    from segkit.segmentation.building import tree_from
    from segkit.segmentation.hierarchy import Hierarchy
    from segkit.segmentation.merging.agglomeration import WARD, Cost, agglomerate
    from segkit.segmentation.merging.statistics import AREA, basic_rows

    labels, pairs = np.array([[1, 1], [2, 2]], np.int32), np.array([[1, 2]], np.int32)
    pixels, colours, regions = (
        np.zeros((2, 2, 3), np.uint8),
        np.zeros((3, 2, 2), np.float32),
        basic_rows(np.ones((3, 4))),
    )
    form = RGB().form
    with form.ruler() as ruler:
        tree = tree_from(
            labels, regions[:, AREA], pairs, agglomerate(regions, pairs, np.zeros((1, 2)), Cost(WARD, ruler, 1.0, 1.0))
        )
        Hierarchy(tree, pixels, 0.5).cut()
        rescaling.enlarge(tree, colours, pixels, labels > 0, form.space, ruler, 1.0, 0)


if __name__ == "__main__":
    _precompile()
