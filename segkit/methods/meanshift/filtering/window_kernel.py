"""One pass of mean shift by windows. It reads a copy of the colours, so the pixels can be updated in place."""

from typing import NamedTuple

import numpy as np

from segkit._support import simd
from segkit._support.jit import inlined, lean_kernel, subroutine
from segkit._support.simd import LANES, Vector, load, splat, store, where
from segkit.methods.meanshift.filtering import window_sums
from segkit.methods.meanshift.filtering.settings import CONVERGED, UNIT
from segkit.methods.meanshift.filtering.window_sums import (
    COLOUR,
    MOVING,
    NORMAL,
    ROUGH_NORMAL,
    TAGS,
    Weighting,
    X,
    Y,
    sum_windows,
)
from segkit.metrics.native import DISTANCES, DistanceCallback, load_colours, measure
from segkit.metrics.regional import nearest_centres, quadratic

f32 = np.float32


class Lattice(NamedTuple):
    """The samples of one pass: pixels from (top, left) at the weighting's stride, inside an empty border."""

    top: int
    left: int
    border: int


def absent_sample(weighting: Weighting) -> np.ndarray:
    return np.array([1e30 if weighting.method == window_sums.EUCLIDEAN else 0, 0, 0, -1], np.float32)


@lean_kernel
def take_samples(
    colours: np.ndarray,
    valid: np.ndarray,
    lattice: Lattice,
    weighting: Weighting,
    absent: np.ndarray,
    samples: np.ndarray,
) -> None:
    top, left, border = lattice
    height, width = valid.shape
    stride, gain = weighting.stride, f32(weighting.gain)
    pitch, plane = samples.shape[2], samples.shape[1] * samples.shape[2]
    for row in range(border, min(samples.shape[1], height // weighting.row_stride + 2 * border + 1)):
        y = (row - border) * weighting.row_stride + top
        filled = (width - left + stride - 1) // stride if y < height else 0
        for channel in range(3):
            source, target = (
                colours[channel, min(y, height - 1), left::stride],
                samples[channel, row, border:],
            )
            for i in range(filled):
                target[i] = source[i] * gain
        for at in range(row * pitch + border, row * pitch + border + filled, LANES):
            c0, c1, c2 = load_colours(samples, at, plane)
            store(samples, at + TAGS * plane, nearest_centres(c0, c1, c2, weighting.centres))
        for i in range(pitch - border):
            if i >= filled or not valid[y, left + i * stride]:
                samples[0, row, border + i], samples[TAGS, row, border + i] = absent[0], absent[TAGS]


@inlined
def _copy(source: np.ndarray, target: np.ndarray, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


@inlined
def _window_start(pixel: Vector, offset: Vector, stride: int, radius: float) -> tuple[Vector, Vector, Vector]:
    """Along one axis: the window's first sample, where that lies from the window's centre, and the pixel's
    position between samples."""
    cell = simd.floor((pixel + 0.5) * (1 / stride))
    phase = pixel - cell * stride
    steps = simd.floor((phase + offset - radius) * (1 / stride)) + 1.0
    return cell + steps, steps * stride - phase - offset, phase


@subroutine
def _position_windows(run: np.ndarray, count: int, y: int, lattice: Lattice, weighting: Weighting) -> None:
    width = run.shape[1]
    for at in range(0, count, LANES):
        colour = load_colours(run, at, width)
        store(
            run,
            window_sums.REGION * width + at,
            nearest_centres(colour[0], colour[1], colour[2], weighting.centres),
        )
        for channel in range(3):
            store(run, (window_sums.SCALED + channel) * width + at, colour[channel] * weighting.gain)
        # Columns count from the run's start, which is even, to stay exact in float32.
        columns = simd.lane_numbers() + (at - lattice.left)
        first_column, left, x_phase = _window_start(
            columns, load(run, X * width + at), weighting.stride, weighting.radius
        )
        first_row, top, y_phase = _window_start(
            splat(y - lattice.top), load(run, Y * width + at), weighting.row_stride, weighting.radius
        )
        store(run, window_sums.FIRST_COLUMN * width + at, first_column + lattice.border)
        store(run, window_sums.FIRST_ROW * width + at, first_row + lattice.border)
        store(run, window_sums.LEFT * width + at, left)
        store(run, window_sums.TOP * width + at, top)
        store(run, window_sums.SKIPPED * width + at, simd.minimum(x_phase + y_phase, 1.0))


@subroutine
def _step(run: np.ndarray, count: int, weighting: Weighting, callback: DistanceCallback, batch: np.ndarray) -> None:
    """Move the run's pixels to their windows' means, and stop those that barely moved."""
    width, batch_width = run.shape[1], batch.shape[1]
    for at in range(0, count, LANES):
        sums = simd.gather_columns(run, window_sums.SUMS * width // LANES + at, simd.lane_numbers())
        # A pixel that the lattice skips still counts itself, or fine detail would dissolve.
        weight = sums[5] + load(run, window_sums.SKIPPED * width + at) * (1 / (weighting.stride * weighting.row_stride))
        share = where((splat(1e-30) < weight) & (load(run, MOVING * width + at) == 1.0), 1.0 / weight, 0.0)
        for channel in range(3):
            before = load(run, (COLOUR + channel) * width + at)
            after = before + sums[channel] * share * (1 / weighting.gain)
            store(run, (COLOUR + channel) * width + at, after)
            store(batch, channel * batch_width + at, before)
            store(batch, (3 + channel) * batch_width + at, after)
        dx, dy = sums[3] * share, sums[4] * share
        store(run, X * width + at, load(run, X * width + at) + dx)
        store(run, Y * width + at, load(run, Y * width + at) + dy)
        store(run, window_sums.STEP * width + at, (dx * dx + dy * dy) * (1 / weighting.radius**2))
    # A step is far too short to leave its region, except by chance.
    by_own_form = (
        weighting.method in (window_sums.OWN_OR_GLOBAL, window_sums.TABLE) and weighting.profile == ROUGH_NORMAL
    )
    if not by_own_form:
        measure(callback, batch, count)
    for at in range(0, count, LANES):
        step = load(run, window_sums.STEP * width + at)
        if by_own_form:
            a, b = (
                load_colours(batch, at, batch_width),
                load_colours(batch, 3 * batch_width + at, batch_width),
            )
            own = load(run, window_sums.REGION * width + at) * (weighting.centres.shape[0] + 1)
            form = simd.gather_columns(weighting.table, 0, own)
            step += quadratic(form, b[0] - a[0], b[1] - a[1], b[2] - a[2]) * (1 / UNIT)
        else:
            colour_step = load(batch, DISTANCES * batch_width + at) * weighting.inverse_bandwidth
            step += colour_step * colour_step
        store(run, MOVING * width + at, where(step < CONVERGED, 0.0, load(run, MOVING * width + at)))


@lean_kernel
def shift_rows(
    colours: np.ndarray,
    offsets: np.ndarray,
    moving: np.ndarray,
    samples: np.ndarray,
    lattice: Lattice,
    weighting: Weighting,
    callback: DistanceCallback,
    band: tuple[int, int],
    batch: np.ndarray,
    run: np.ndarray,
    indices: np.ndarray,
) -> None:
    """Move a band's pixels one step."""
    method, profile, span = weighting.method, weighting.profile, weighting.span
    euclidean = method == window_sums.EUCLIDEAN
    for y in range(*band):
        for x in range(0, moving.shape[1], len(indices)):
            count, n = min(len(indices), moving.shape[1] - x), 0
            flags = moving[y, x:]
            for i in range(count):
                indices[n] = i
                n += flags[i]
            if n == 0:
                continue
            _copy(flags, run[MOVING], count)
            for channel in range(3):
                _copy(colours[channel, y, x:], run[COLOUR + channel], count)
            for axis in range(2):
                _copy(offsets[axis, y, x:], run[X + axis], count)
            _position_windows(run, count, y, lattice, weighting)

            origin, active = x // weighting.stride, indices[:n]
            if method == window_sums.MEASURED:
                window_sums.measure_windows(weighting, samples, origin, run, active, callback, batch)
            elif not euclidean:
                window_sums.look_up_windows(weighting, samples, origin, run, active, batch)
            # Constant arguments give the common cases loops of their own, free of branches.
            # The casts keep numba from compiling a version for each literal first.
            rough, normal, lanes = np.intp(ROUGH_NORMAL), np.intp(NORMAL), np.intp(LANES)
            if profile == normal and euclidean:
                sum_windows(np.bool_(True), normal, span, weighting, samples, origin, run, active, batch)
            elif profile == normal:
                sum_windows(np.bool_(False), normal, span, weighting, samples, origin, run, active, batch)
            elif profile != rough or span > lanes:
                sum_windows(euclidean, profile, span, weighting, samples, origin, run, active, batch)
            elif euclidean:
                sum_windows(np.bool_(True), rough, lanes, weighting, samples, origin, run, active, batch)
            else:
                sum_windows(np.bool_(False), rough, lanes, weighting, samples, origin, run, active, batch)
            _step(run, count, weighting, callback, batch)

            _copy(run[MOVING], flags, count)
            for channel in range(3):
                _copy(run[COLOUR + channel], colours[channel, y, x:], count)
            for axis in range(2):
                _copy(run[X + axis], offsets[axis, y, x:], count)
