"""Giving each pixel of a large image to one of the regions that were found on its small copy.

A *corner* is a point where four small pixels meet. The large pixels between those four's centres choose among the
same few *candidates*: the regions near that corner.
"""

from typing import NamedTuple

import numpy as np

from segkit._support.jit import lean_kernel
from segkit._support.simd import LANES, load, splat, store, where
from segkit._support.threads import row_bands, thread_map
from segkit.methods.meanshift.first_regions import FirstRegions
from segkit.metrics.native import DISTANCES, DistanceCallback, measure, new_batch
from segkit.regions.runs import HIDDEN, Runs, runs_of, stacked
from segkit.regions.working import band_colours

_CANDIDATES = 4
_REACH = 0.6  # the spread of a region's claim on nearby pixels, in small pixels
_FALLOFF = np.exp(-(np.arange(3.0) ** 2) / (2 * _REACH**2))  # by distance
_LEAST_NOISE = 0.5  # in units of the distance's scale
_BAND_PIXELS = 120_000


class _Candidates(NamedTuple):
    """Each array is indexed by a corner's row and column, and then by slot. Unused slots come last, with label 0."""

    labels: np.ndarray
    areas: np.ndarray  # within the 4 x 4 small pixels round the corner
    colour_sums: np.ndarray  # over those
    claims: np.ndarray  # on the four small pixels at the corner, in reading order


@lean_kernel
def _gather(labels: np.ndarray, colours: np.ndarray, first_row: int, end_row: int, found: _Candidates) -> None:
    height, width = labels.shape
    for top in range(first_row, end_row):
        for left in range(width + 1):
            slots = found.labels[top, left]
            for ring in range(2):  # the inner four first, so that they are never crowded out
                for y in range(max(top - 1 - ring, 0), min(top + 1 + ring, height)):
                    for x in range(max(left - 1 - ring, 0), min(left + 1 + ring, width)):
                        if labels[y, x] == 0 or (ring and top - 1 <= y <= top and left - 1 <= x <= left):
                            continue
                        slot = 0
                        while slot < _CANDIDATES and slots[slot] != 0 and slots[slot] != labels[y, x]:
                            slot += 1
                        if slot == _CANDIDATES:
                            continue
                        slots[slot] = labels[y, x]
                        found.areas[top, left, slot] += 1
                        for channel in range(3):
                            found.colour_sums[top, left, slot, channel] += colours[channel, y, x]
                        for i in range(4):
                            claim = _FALLOFF[abs(y - top + 1 - i // 2)] * _FALLOFF[abs(x - left + 1 - i % 2)]
                            found.claims[top, left, slot, i] += claim


def _find_candidates(labels: np.ndarray, colours: np.ndarray) -> _Candidates:
    shape = (labels.shape[0] + 1, labels.shape[1] + 1, _CANDIDATES)
    found = _Candidates(
        labels=np.zeros(shape, np.int32),
        areas=np.zeros(shape, np.float32),
        colour_sums=np.zeros((*shape, 3), np.float32),
        claims=np.zeros((*shape, 4), np.float32),
    )
    thread_map(lambda band: _gather(labels, colours, *band, found), row_bands(shape))
    return found


class _Grid(NamedTuple):
    """Where the large pixels lie among the corners."""

    corner_rows: np.ndarray  # of each row
    downs: np.ndarray  # of each row, from 0 at the upper two small pixels to 1 at the lower two
    first_columns: np.ndarray  # of each column of corners, and then the width
    acrosses: np.ndarray  # of each column, as `downs`; padded


def _grid(large: tuple[int, ...], small: tuple[int, ...]) -> _Grid:
    ys, xs = ((np.arange(large[axis]) + 0.5) * small[axis] / large[axis] + 0.5 for axis in (0, 1))
    first_columns = np.searchsorted(xs, np.arange(small[1] + 2))
    downs, acrosses = (ys % 1).astype(np.float32), (xs % 1).astype(np.float32)
    return _Grid(ys.astype(np.intp), downs, first_columns, np.pad(acrosses, (0, LANES)))


@lean_kernel
def _assign(
    found: _Candidates, grid: _Grid, top: int, bottom: int, colours: np.ndarray, noise: float,
    callback: DistanceCallback,
    batch: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """Give each pixel of a band to the candidate that best combines nearness in place and in colour.

    `colours` and `out` are flat and padded. A vector may run past a corner's pixels, but later stores mend that.
    """
    width, stride = grid.first_columns[-1], batch.shape[1]
    for y in range(top, bottom):
        row, down, row_start = grid.corner_rows[y], grid.downs[y], (y - top) * width
        labels, count = found.labels[row], 0
        for corner in range(len(labels)):
            left, right = grid.first_columns[corner], grid.first_columns[corner + 1]
            for slot in range(_CANDIDATES):
                if labels[corner, 1] == 0 or labels[corner, slot] == 0:
                    break
                for channel in range(3):
                    mean = splat(found.colour_sums[row, corner, slot, channel] / found.areas[row, corner, slot])
                    source = channel * (bottom - top) * width + row_start + left
                    for step in range(0, right - left, LANES):
                        store(batch, channel * stride + count + step, load(colours, source + step))
                        store(batch, (3 + channel) * stride + count + step, mean)
                count += right - left
        measure(callback, batch, count)
        measured = DISTANCES * stride
        for corner in range(len(labels)):
            left, right = grid.first_columns[corner], grid.first_columns[corner + 1]
            slot = 0
            for x in range(left, right, LANES):
                winner, best, slot = splat(labels[corner, 0]), splat(-1), 0
                while slot < _CANDIDATES and labels[corner, 1] != 0 and labels[corner, slot] != 0:
                    claims = found.claims[row, corner, slot]
                    at_left = claims[0] + down * (claims[2] - claims[0])
                    at_right = claims[1] + down * (claims[3] - claims[1])
                    misfit = load(batch, measured + slot * (right - left) + x - left) * (1 / noise)
                    score = (load(grid.acrosses, x) * (at_right - at_left) + at_left) / (misfit * misfit + 1)
                    winner, best = where(best < score, labels[corner, slot], winner), where(best < score, score, best)
                    slot += 1
                store(out, row_start + x, winner)
            measured += slot * (right - left)


def fitted_labels(labels: np.ndarray, small: FirstRegions, pixels: np.ndarray, valid: np.ndarray) -> Runs:
    """Which of the `small` copy's `labels` each full-size pixel belongs to."""
    found, grid, width = _find_candidates(labels, small.colours), _grid(valid.shape, labels.shape), valid.shape[1]
    form, noise = small.metric.form, float(_LEAST_NOISE * small.metric.scale)

    def assign(band: tuple[int, int]) -> Runs:
        shown = valid[slice(*band)]
        colours = np.append(band_colours(pixels[slice(*band)], form.space), np.zeros(LANES, np.float32))
        out = np.empty(shown.size + LANES, np.float32)  # which holds any label under 16 million exactly
        _assign(found, grid, *band, colours, noise, callback, new_batch(_CANDIDATES * width), out)
        assigned = out[: shown.size].reshape(shown.shape)
        return runs_of(assigned if shown.all() else np.where(shown, assigned, HIDDEN))

    with form.callback() as callback:
        return stacked(thread_map(assign, row_bands(valid.shape, _BAND_PIXELS)))
