"""The filter by windows: its arrays and its passes."""

import math
from functools import partial

import numpy as np

from segkit._support.progress import track
from segkit._support.simd import LANES, padded
from segkit._support.threads import row_bands, thread_map
from segkit.methods.meanshift.filtering import window_kernel, window_sums
from segkit.methods.meanshift.filtering.settings import UNIT, FilterSettings, shares_one_form, term_table
from segkit.methods.meanshift.filtering.window_kernel import Lattice
from segkit.methods.meanshift.filtering.window_sums import Weighting
from segkit.metrics.forms import EuclideanForm, Form
from segkit.metrics.native import DistanceCallback, new_batch
from segkit.metrics.regional import RegionalForm

# Each pass samples every second column, on a lattice that shifts so that all pixels are read. Early passes
# only need the rough direction, and take every fourth row. Entries are (row stride, top, left).
_SPARSE_PASSES = (
    (4, 0, 0), (4, 2, 1), (4, 1, 0), (4, 3, 1), (4, 2, 0), (4, 0, 1),
    (2, 1, 0), (2, 0, 1), (2, 0, 0), (2, 1, 1),
)  # fmt: skip
_RUN = 256
_BATCH = 4096


def _weighting(form: Form, settings: FilterSettings) -> Weighting:
    inverse_bandwidth = settings.inverse_bandwidth
    method, gain = window_sums.MEASURED, 1.0
    centres, table = np.zeros((1, 3), np.float32), np.zeros((1, LANES), np.float32)
    if isinstance(form, EuclideanForm):
        method, gain = window_sums.EUCLIDEAN, inverse_bandwidth * math.sqrt(UNIT)
    elif isinstance(form, RegionalForm) and (form.table_is_exact or not settings.exact):
        centres = form.centres
        method = window_sums.OWN_OR_GLOBAL if shares_one_form(form) else window_sums.TABLE
        table = term_table(form, settings)
    if settings.kernel == "epanechnikov":
        profile = window_sums.EPANECHNIKOV
    else:
        profile = window_sums.NORMAL if settings.exact else window_sums.ROUGH_NORMAL
    radius, stride = float(settings.spatial_radius), 2 if settings.is_sparse else 1
    span = math.ceil(2 * radius / stride)
    return Weighting(method, profile, radius, stride, stride, span, span, inverse_bandwidth, gain, centres, table)


def shift_by_windows(
    colours: np.ndarray,
    valid: np.ndarray,
    form: Form,
    callback: DistanceCallback,
    settings: FilterSettings,
    passes: int,
) -> np.ndarray:
    """Of working colours, in place."""
    height, width = valid.shape
    densest = _weighting(form, settings)
    border = math.ceil(settings.spatial_radius / densest.stride) + 2
    absent = window_kernel.absent_sample(densest)
    rows, columns = (-(-side // densest.stride) + 2 * border for side in valid.shape)
    samples = np.empty((4, rows, columns + LANES), np.float32)
    samples[:] = absent[:, None, None]
    source = colours if settings.variant == "colour" else colours.copy()
    offsets = np.zeros((2, height, width), np.float32)
    moving = valid.copy()
    window = densest.rows * padded(densest.span)
    pairs_per_pixel = 1 if densest.method == window_sums.EUCLIDEAN else window
    run_length = int(np.clip(_BATCH // pairs_per_pixel // LANES * LANES, LANES, _RUN))

    def shift(lattice: Lattice, weighting: Weighting, band: tuple[int, int]) -> int:
        run = np.zeros((window_sums.RUN_ROWS, run_length + LANES), np.float32)
        scratch = new_batch(run_length * pairs_per_pixel), run, np.empty(run_length, np.uintp)
        return window_kernel.shift_rows(colours, offsets, moving, samples, lattice, weighting, callback, band, *scratch)

    bands = row_bands(valid.shape, 560_000 // max(window, 56))
    schedule = _SPARSE_PASSES[:passes] if settings.is_sparse else ((1, 0, 0),) * passes
    for row_stride, top, left in track("Filtering", schedule):
        lattice = Lattice(top, left, border)
        weighting = densest._replace(row_stride=row_stride, rows=math.ceil(2 * densest.radius / row_stride))
        window_kernel.take_samples(source, valid, lattice, weighting, absent, samples)
        thread_map(partial(shift, lattice, weighting), bands)
    return colours
