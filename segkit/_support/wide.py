"""Vectors as wide as the CPU's: sixteen lanes with AVX-512, and otherwise eight. `simd` has their operations.

They suit kernels in which each lane is a pixel that needs no other lane, so that results do not depend on the width.
"""

from functools import partial

import llvmlite.binding
import numba
import numpy as np

from segkit._support import simd
from segkit._support.jit import inlined
from segkit._support.simd import Vector


def _cpu_features() -> str:
    """Of the CPU that numba compiles for, which the user may have set to share compiled code between machines."""
    chosen = numba.config.CPU_FEATURES
    return llvmlite.binding.get_host_cpu_features().flatten() if chosen is None else chosen


LANES = 16 if "+avx512f" in _cpu_features().split(",") else 8
load, splat, lane_numbers = simd.constructors(LANES)
padded = partial(simd.padded, lanes=LANES)


@inlined
def load_colours(planes: np.ndarray, at: int, plane_size: int) -> tuple[Vector, Vector, Vector]:
    """As `native.load_colours`, at this width."""
    return load(planes, at), load(planes, at + plane_size), load(planes, at + 2 * plane_size)
