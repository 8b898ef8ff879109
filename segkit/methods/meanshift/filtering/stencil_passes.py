"""The filter by stencils: its passes."""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np

from segkit._support.progress import track
from segkit._support.threads import row_bands, thread_count, thread_map
from segkit._support.wide import LANES
from segkit.methods.meanshift.filtering import stencil_terms
from segkit.methods.meanshift.filtering.settings import UNIT, FilterSettings, shares_one_form, term_table
from segkit.methods.meanshift.filtering.stencil_kernel import Pass, shift_rows
from segkit.methods.meanshift.filtering.stencil_terms import ABSENT, REGIONS, Measuring, centre_scores
from segkit.methods.meanshift.filtering.stencils import Stencil, spiral, whole_window
from segkit.methods.meanshift.filtering.strip import Strip
from segkit.metrics.forms import EuclideanForm, Form, SmoothForm
from segkit.metrics.native import DistanceCallback, new_batch
from segkit.metrics.regional import RegionalForm

# Writes the working colours of some of the image's rows into an array.
RowWriter = Callable[[slice, np.ndarray], None]

_RUN = 2304 // LANES  # positions, which span a tile and its margins
_TERMS = 8192  # at a time, which keeps them in the cache, and is enough to call a Python function with
_SAMPLES_PER_BAND = 1_600_000  # for one thread. More threads share smaller bands, which gives the same result.
_LEAST_BAND = 16  # rows


def _measuring(form: Form, callback: DistanceCallback, settings: FilterSettings) -> Measuring | None:
    if isinstance(form, EuclideanForm):
        return None
    unused = np.zeros((1, LANES), np.float32)
    if isinstance(form, RegionalForm):
        method = stencil_terms.OWN_OR_GLOBAL if shares_one_form(form) else stencil_terms.TABLE
        return Measuring(method, callback, centre_scores(form.centres), term_table(form, settings), unused)
    if isinstance(form, SmoothForm) and settings.is_sparse:
        return Measuring(stencil_terms.NEAR_FORMS, form.near_callback(), unused, unused, unused)
    return Measuring(stencil_terms.MEASURED, callback, unused, unused, unused)


def _bands(rows: slice, pitch: int, samples: int) -> list[tuple[int, int]]:
    """Even in a wide image, they are tall enough to share the rows that they read."""
    height = max(_SAMPLES_PER_BAND // min(thread_count(), 4) // (samples * pitch), _LEAST_BAND)
    return [(top, min(top + height, rows.stop)) for top in range(rows.start, rows.stop, height)]


def _run_pass(
    strip: Strip, number: int, stencil: Stencil, measuring: Measuring | None, settings: FilterSettings
) -> None:
    planes, pitch = strip.planes, strip.planes.shape[3]
    steps = stencil.down.astype(np.intp) * pitch + stencil.across.astype(np.intp)
    source, target = (turn % 2 * planes[0].size for turn in (number, number + 1))
    this = Pass(
        source=source,
        to_target=np.array([target - source]),
        steps=np.column_stack([steps, -steps]).ravel(),
        per_area=UNIT / float(settings.spatial_radius) ** 2,
        sharpness=UNIT * settings.inverse_bandwidth**2,
        border=strip.border,
        to_unread=(stencil.reach[0] + 1) * pitch,
        is_last=number == strip.passes - 1,
    )
    samples = max(len(this.steps), 1)
    run = min(max(_TERMS // (samples * LANES), 1), _RUN) if measuring else _RUN

    def shift(band: tuple[int, int]) -> None:
        own = measuring and measuring._replace(batch=new_batch(run * samples * LANES))
        room, moves = np.empty(run, np.intp), np.empty(run * LANES, np.float32)
        shift_rows(planes, strip.offsets, this, stencil, own, band, room, moves)

    thread_map(shift, _bands(strip.own(strip.rows_after(number + 1)), pitch, samples))


def _load(strip: Strip, write_rows: RowWriter, valid: np.ndarray, form: Form, colours: np.ndarray) -> None:
    """Fill in the strip's new rows. Hidden pixels are made absent, so `colours` keeps what they were."""
    rows, new = strip.rows_after(0), strip.colours_after(0)
    write_rows(rows, new)
    if not valid[rows].all():
        colours[0, rows] = new[0]
        new[0][~valid[rows]] = ABSENT
    if isinstance(form, RegionalForm):
        bands = _bands(strip.own(rows), strip.planes.shape[3], len(form.centres))
        thread_map(partial(stencil_terms.mark_regions, strip.planes[0], centre_scores(form.centres)), bands)


def _unload(strip: Strip, valid: np.ndarray, colours: np.ndarray) -> None:
    rows, finished = strip.rows_after(strip.passes), strip.colours_after(strip.passes)

    def copy(band: tuple[int, int]) -> None:
        part, target, visible = slice(*band), colours[:, rows], valid[rows][slice(*band)]
        np.copyto(target[0, part], finished[0, part], where=bool(visible.all()) or visible)
        target[1:, part] = finished[1:, part]

    thread_map(copy, row_bands(finished.shape[1:], 250_000))


def shift_by_stencils(
    write_rows: RowWriter,
    valid: np.ndarray,
    form: Form,
    callback: DistanceCallback,
    settings: FilterSettings,
    passes: int,
) -> np.ndarray:
    radius, measuring = float(settings.spatial_radius), _measuring(form, callback, settings)
    stencils = [spiral(radius, number) if settings.is_sparse else whole_window(radius) for number in range(passes)]
    schedule = [stencil.within(len(valid)) for stencil in stencils]
    down, across = zip(*(stencil.reach for stencil in schedule), strict=True)
    strip = Strip(valid.shape, (max(down), max(across)), passes, REGIONS + isinstance(form, RegionalForm))
    colours = np.empty((3, *valid.shape), np.float32)
    for top, number in track("Filtering", list(product(strip.tops, range(passes)))):
        if number == 0:
            strip.move_to(top)
            _load(strip, write_rows, valid, form, colours)
        _run_pass(strip, number, schedule[number], measuring, settings)
        if number == passes - 1:
            _unload(strip, valid, colours)
    return colours
