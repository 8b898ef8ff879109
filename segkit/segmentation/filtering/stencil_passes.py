"""The filter by stencils: its arrays and its passes."""

from functools import partial

import numpy as np

from segkit._support.progress import track
from segkit._support.simd import LANES, padded
from segkit._support.threads import row_bands, thread_map
from segkit.metrics.forms import EuclideanForm, Form, SmoothForm
from segkit.metrics.native import Ruler, new_batch
from segkit.metrics.regional import RegionalForm
from segkit.segmentation.filtering import stencil_terms, stencils
from segkit.segmentation.filtering.settings import UNIT, FilterSettings, shares_one_form, term_table
from segkit.segmentation.filtering.stencil_kernel import Pass, shift_rows
from segkit.segmentation.filtering.stencil_terms import ABSENT, REGIONS, Measuring
from segkit.segmentation.filtering.stencils import Stencil
from segkit.segmentation.working import working_colours

_RUN = 64  # places
_TERMS = 8192  # at a time, which keeps them in the cache, and is enough to call a Python function with
_SAMPLES_PER_BAND = 400_000


def _measuring(form: Form, ruler: Ruler, settings: FilterSettings) -> Measuring | None:
    if isinstance(form, EuclideanForm):
        return None
    unused = np.zeros((1, LANES), np.float32)
    if isinstance(form, RegionalForm):
        method = stencil_terms.OWN_OR_GLOBAL if shares_one_form(form) else stencil_terms.TABLE
        return Measuring(method, ruler, form.centres, term_table(form, settings), unused)
    if isinstance(form, SmoothForm) and settings.is_sparse:
        return Measuring(stencil_terms.NEAR_FORMS, form.near_ruler(), unused, unused, unused)
    return Measuring(stencil_terms.MEASURED, ruler, unused, unused, unused)


def _empty_planes(shape: tuple[int, ...], border: int, count: int) -> np.ndarray:
    """Two sets of planes, which passes read and write by turns. Only their borders are filled in."""
    height, width = shape
    planes = np.empty((2, count, height + 2 * border, padded(width) + 2 * border), np.float32)
    for edge in (np.s_[:border, :], np.s_[border + height :, :], np.s_[:, :border], np.s_[:, border + width :]):
        planes[:, 0, *edge], planes[:, 1:, *edge] = ABSENT, 0
    return planes


def _run_passes(
    planes: np.ndarray, border: int, schedule: list[Stencil], measuring: Measuring | None, settings: FilterSettings
) -> None:
    _, _, height, pitch = planes.shape
    offsets = np.zeros((2, height, pitch), np.float32)
    per_area, sharpness = UNIT / float(settings.spatial_radius) ** 2, UNIT * settings.inverse_bandwidth**2

    def shift(this: Pass, stencil: Stencil, band: tuple[int, int]) -> None:
        run, own = _RUN, None
        if measuring:
            terms_per_place = LANES * max(len(this.steps), 1)
            run = min(max(_TERMS // terms_per_place, 1), _RUN)
            own = measuring._replace(batch=new_batch(run * terms_per_place))
        shift_rows(planes, offsets, this, stencil, own, band, np.empty(run, np.intp), np.empty(run * LANES, np.float32))

    for number, stencil in enumerate(track("Filtering", schedule)):
        steps = stencil.down.astype(np.intp) * pitch + stencil.across.astype(np.intp)
        source, target = (turn % 2 * planes[0].size for turn in (number, number + 1))
        both_ways = np.column_stack([steps, -steps]).ravel()
        this = Pass(source, np.array([target - source]), both_ways, per_area, sharpness, border)
        bands = row_bands((height - 2 * border, pitch), _SAMPLES_PER_BAND // max(len(both_ways), 20))
        thread_map(partial(shift, this, stencil), [(top + border, bottom + border) for top, bottom in bands])


def filter_by_stencils(
    pixels: np.ndarray, valid: np.ndarray, form: Form, ruler: Ruler, settings: FilterSettings, passes: int
) -> np.ndarray:
    radius, measuring = float(settings.spatial_radius), _measuring(form, ruler, settings)
    schedule = [
        stencils.spiral(radius, n) if settings.is_sparse else stencils.whole_window(radius) for n in range(passes)
    ]
    border = padded(max(stencil.reach for stencil in schedule))
    planes = _empty_planes(valid.shape, border, REGIONS + isinstance(form, RegionalForm))
    image = planes[:, :REGIONS, border : border + valid.shape[0], border : border + valid.shape[1]]

    working_colours(pixels, form.space, image[0])
    hidden = np.s_[:0, :0] if valid.all() else (~valid,)
    hidden_colours = image[0, 0][hidden].copy()
    image[0, 0][hidden] = ABSENT
    if isinstance(form, RegionalForm):
        thread_map(partial(stencil_terms.mark_regions, planes[0], form.centres), row_bands(planes.shape[2:]))

    _run_passes(planes, border, schedule, measuring, settings)
    image[passes % 2, 0][hidden] = hidden_colours
    return image[passes % 2].copy()
