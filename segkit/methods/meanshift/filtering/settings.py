"""What both implementations of the filter are told, and what they agree on."""

from dataclasses import dataclass

import numpy as np

from segkit import defaults
from segkit._support import checks, simd
from segkit._support.simd import LANES
from segkit.metrics.regional import RegionalForm

MAX_RADIUS = 100
PASSES = 10
CONVERGED = 0.001  # a pixel stops when its squared step, in radii and bandwidths, is under this
# A weight is exp(-2u), where u is a squared distance in radii and bandwidths. A *term* is a part of u multiplied by
# this, so that a rough weight takes only subtractions from `simd.BITS_OF_ONE` and a conversion.
UNIT = 2 * simd.BITS_PER_E_FOLD
_SPARSE_FROM_RADIUS = 5  # smaller windows have too few pixels to skip any


@dataclass(frozen=True)
class FilterSettings:
    bandwidth: float
    spatial_radius: float = defaults.SPATIAL_RADIUS
    kernel: str = defaults.KERNEL
    variant: str = defaults.VARIANT
    exact: bool = defaults.EXACT
    on_lattice: bool = (
        False  # never use stencils: early classifiers and "learned-v1" were trained on the windows' output
    )

    def __post_init__(self) -> None:
        checks.positive("bandwidth", self.bandwidth)
        checks.number("spatial_radius", self.spatial_radius, 1, MAX_RADIUS)
        checks.one_of("kernel", self.kernel, defaults.KERNELS)
        checks.one_of("variant", self.variant, defaults.VARIANTS)

    @property
    def is_sparse(self) -> bool:
        return not self.exact and self.spatial_radius >= _SPARSE_FROM_RADIUS

    @property
    def inverse_bandwidth(self) -> float:
        return float(np.clip(1 / float(self.bandwidth), 1e-15, 1e15))  # squares must fit float32


def shares_one_form(form: RegionalForm) -> bool:
    """Whether all pairs of two different regions have the same form, as in a local metric."""
    across = form.table[~np.eye(len(form.centres), dtype=bool)]
    return bool((across == across[:1]).all())


def term_table(form: RegionalForm, settings: FilterSettings) -> np.ndarray:
    """(K * K, 8): for each pair of colour regions, the six coefficients that give the colour term."""
    sharpness = min(settings.inverse_bandwidth**2, 1e20 / max(float(np.abs(form.table).max()), 1e-30))
    table = np.zeros((len(form.centres) ** 2, LANES), np.float32)
    table[:, :6] = form.table.reshape(-1, 6) * sharpness * UNIT
    return table
