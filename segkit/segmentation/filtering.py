"""The mean-shift filter: its settings and its passes."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.progress import track
from segkit._support.simd import LANES, padded
from segkit._support.threads import row_bands, thread_map
from segkit.metrics.forms import EuclideanForm, Form
from segkit.metrics.native import Ruler, new_batch
from segkit.metrics.regional import RegionalForm
from segkit.segmentation import shift_kernel, windows
from segkit.segmentation.shift_kernel import Lattice
from segkit.segmentation.windows import Weighting
from segkit.segmentation.working import working_colours

MAX_RADIUS = 100
PASSES = 10
_SPARSE_FROM_RADIUS = 5  # smaller windows have too few pixels to skip any
# Each pass samples every second column, on a lattice that shifts so that all pixels are read. Early passes
# only need the rough direction, and take every fourth row. Entries are (row stride, top, left).
_SPARSE_PASSES = (
    (4, 0, 0), (4, 2, 1), (4, 1, 0), (4, 3, 1), (4, 2, 0), (4, 0, 1),
    (2, 1, 0), (2, 0, 1), (2, 0, 0), (2, 1, 1),
)  # fmt: skip
_RUN = 256
_BATCH = 4096


@dataclass(frozen=True)
class FilterSettings:
    bandwidth: float
    spatial_radius: float = defaults.SPATIAL_RADIUS
    kernel: str = defaults.KERNEL
    variant: str = defaults.VARIANT
    exact: bool = defaults.EXACT

    def __post_init__(self) -> None:
        checks.positive("bandwidth", self.bandwidth)
        checks.number("spatial_radius", self.spatial_radius, 1, MAX_RADIUS)
        checks.one_of("kernel", self.kernel, defaults.KERNELS)
        checks.one_of("variant", self.variant, defaults.VARIANTS)

    @property
    def is_sparse(self) -> bool:
        return not self.exact and self.spatial_radius >= _SPARSE_FROM_RADIUS


def _weighting(form: Form, settings: FilterSettings) -> Weighting:
    inverse_bandwidth = float(np.clip(1 / float(settings.bandwidth), 1e-15, 1e15))  # squares must fit float32
    method, gain = windows.MEASURED, 1.0
    centres, table = np.zeros((1, 3), np.float32), np.zeros((1, LANES), np.float32)
    if isinstance(form, EuclideanForm):
        method, gain = windows.EUCLIDEAN, inverse_bandwidth * math.sqrt(windows.UNIT)
    elif isinstance(form, RegionalForm) and (form.table_is_exact or not settings.exact):
        centres = form.centres
        across = form.table[~np.eye(len(centres), dtype=bool)]
        method = windows.OWN_OR_GLOBAL if (across == across[:1]).all() else windows.TABLE
        sharpness = min(inverse_bandwidth**2, 1e20 / max(float(np.abs(form.table).max()), 1e-30))
        table = np.zeros((len(centres) ** 2, LANES), np.float32)
        table[:, :6] = form.table.reshape(-1, 6) * sharpness * windows.UNIT
    if settings.kernel == "epanechnikov":
        profile = windows.EPANECHNIKOV
    else:
        profile = windows.NORMAL if settings.exact else windows.ROUGH_NORMAL
    radius, stride = float(settings.spatial_radius), 2 if settings.is_sparse else 1
    span = math.ceil(2 * radius / stride)
    return Weighting(method, profile, radius, stride, stride, span, span, inverse_bandwidth, gain, centres, table)


def _filter_in_place(
    colours: np.ndarray,
    valid: np.ndarray,
    form: Form,
    ruler: Ruler,
    settings: FilterSettings,
    passes: int,
) -> None:
    """Mean-shift (3, H, W) float32 working colours. Pixels outside `valid` neither move nor count."""
    height, width = valid.shape
    densest = _weighting(form, settings)
    border = math.ceil(settings.spatial_radius / densest.stride) + 2
    absent = shift_kernel.absent_sample(densest)
    rows, columns = (-(-side // densest.stride) + 2 * border for side in valid.shape)
    samples = np.empty((4, rows, columns + LANES), np.float32)
    samples[:] = absent[:, None, None]
    source = colours if settings.variant == "colour" else colours.copy()
    offsets = np.zeros((2, height, width), np.float32)
    moving = valid.copy()
    window = densest.rows * padded(densest.span)
    pairs_per_pixel = 1 if densest.method == windows.EUCLIDEAN else window
    run_length = int(np.clip(_BATCH // pairs_per_pixel // LANES * LANES, LANES, _RUN))

    def shift(lattice: Lattice, weighting: Weighting, band: tuple[int, int]) -> int:
        run = np.zeros((windows.RUN_ROWS, run_length + LANES), np.float32)
        scratch = new_batch(run_length * pairs_per_pixel), run, np.empty(run_length, np.uintp)
        return shift_kernel.shift_rows(colours, offsets, moving, samples, lattice, weighting, ruler, band, *scratch)

    bands = row_bands(valid.shape, 560_000 // max(window, 56))
    schedule = _SPARSE_PASSES[:passes] if settings.is_sparse else ((1, 0, 0),) * passes
    for row_stride, top, left in track("Filtering", schedule):
        lattice = Lattice(top, left, border)
        weighting = densest._replace(row_stride=row_stride, rows=math.ceil(2 * densest.radius / row_stride))
        shift_kernel.take_samples(source, valid, lattice, weighting, absent, samples)
        thread_map(partial(shift, lattice, weighting), bands)


def filtered_colours(
    pixels: np.ndarray, valid: np.ndarray, form: Form, settings: FilterSettings, passes: int = PASSES
) -> np.ndarray:
    """An image's (3, H, W) working colours after mean shift."""
    colours = working_colours(pixels, form.space)
    with form.ruler() as ruler:
        _filter_in_place(colours, valid, form, ruler, settings, passes)
    return colours
