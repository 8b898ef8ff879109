"""A first look at an image: how to stretch it, how large its objects are, and whether the network can judge it."""

import math
from typing import NamedTuple

import numpy as np

from segkit.io.windows import Read, Window
from segkit.methods.counting.blank import is_blank
from segkit.methods.counting.finding import Found
from segkit.methods.counting.model import Counter
from segkit.methods.counting.view import Stretch, View
from segkit.tiling.lattice import Lattice

WHOLE_PIXELS = 2_500_000  # the network takes a zoomed image of this size at once
MARGIN = 112  # in zoomed pixels: as far as the network looks, and then some
_SIDE, _MOST_PARTS = 512, 4  # of the parts that stand for a larger one
_UNIT_DIAMETER = 24  # of the network's estimate of size
_LEAST_ZOOM, _MOST_ZOOM = 1 / 16, 3
_MOST_TRIES = 3
# Of objects that are far too large, the network sees nothing, or only their grain. A small copy is then tried.
_CONVINCING, _FAR_OUT = 0.8, 0.28
_LEAST_EVIDENCE = 3  # the summed depth of the pixels that say how large objects are


class Survey(NamedTuple):
    view: View
    why_unfamiliar: str | None
    found: Found | None  # if it has looked at the whole image, which need not be done again
    conviction: float = 0


def _parts(view: View, lattice: Lattice) -> list[Window]:
    """The whole, or else a few squares among those that show something. Most of a slide is blank."""
    whole = Window.whole(view.zoomed_shape)
    if whole.size <= WHOLE_PIXELS:
        return [whole]
    squares, n_columns = whole.divided(_SIDE, _SIDE), math.ceil(whole.right / _SIDE)
    rows, columns = (lattice.places * view.zoomed_shape // view.shape // _SIDE).T
    brightness = view.stretch.applied(lattice.colours).mean(axis=1, dtype=float)
    counts, sums = (np.bincount(rows * n_columns + columns, each, len(squares)) for each in (None, brightness))
    means = sums / counts.clip(1)
    busy = np.flatnonzero(means >= min(means.max(), means.max() / 2))
    chosen = np.unique(((np.arange(_MOST_PARTS) + 0.5) * len(busy) / _MOST_PARTS).astype(int))
    return [squares[index] for index in busy[chosen]]


def _typical_diameter(parts: list[Found]) -> float | None:
    """In the zoomed image: the geometric mean over the objects' pixels. None if it shows no object."""
    inside = [(each.basins > 0) & each.is_confident[each.basins] for each in parts]
    depths, sizes = (
        np.concatenate([getattr(each.estimates, name)[own] for each, own in zip(parts, inside, strict=True)])
        for name in ("depth", "size")
    )
    return _UNIT_DIAMETER * 2 ** float(np.average(sizes, weights=depths)) if depths.sum() >= _LEAST_EVIDENCE else None


def _conviction(parts: list[Found], fewest: int = 2) -> float:
    """The share of the basins' area that is kept. One blob alone may be the uneven light of an empty frame."""
    if sum(each.is_kept.sum() for each in parts) < fewest:
        return 0
    return sum(each.areas[each.is_kept].sum() for each in parts) / sum(each.areas.sum() for each in parts)


def _why_unfamiliar(parts: list[Found], counter: Counter) -> str | None:
    shares = [np.mean(each.estimates.unfamiliar[::4, ::4] > 0) for each in parts]
    if np.mean(shares) > counter.settings.most_unfamiliar:
        return "it looks more like a photograph or a drawing"
    doubtful, total = np.sum([(each.areas[~each.is_confident].sum(), each.areas.sum()) for each in parts], axis=0)
    if doubtful > counter.settings.most_doubtful * total + counter.settings.diameter**2:
        return "many of the things in it are doubtful"
    return None


def look_at(counter: Counter, read: Read, view: View, part: Window) -> Found:
    planes, valid = view.planes(read, part)
    return Found.of(part, counter.graph.estimates(planes), valid, counter.settings)


def objects_around(
    counter: Counter, read: Read, view: View, core: Window, window: Window, min_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """The numbers and the confidence in a `window`, which holds the `core` and at most half a margin."""
    pixels, valid = read(window)
    if is_blank(view, pixels, valid):
        return np.zeros(window.shape, np.int32), np.zeros(window.shape, np.float32)
    found = look_at(counter, read, view, view.part_around(core, MARGIN))
    return found.objects(view, window, valid, counter.settings, min_size)


def survey(
    counter: Counter,
    read: Read,
    shape: tuple[int, int],
    lattice: Lattice,
    diameter: float | None,
    aspect: float = 1,
    is_packed: bool = False,
) -> Survey:
    """`diameter` is the objects' in pixels, if it is known. `aspect` is a pixel's height over its width."""
    settings, stretch = counter.settings, Stretch.of(lattice.colours, is_packed)

    def look(zoom: float) -> tuple[View, list[Found]]:
        height, width = (
            max(1, round(side * zoom * aspect**power)) for side, power in zip(shape, (0.5, -0.5), strict=True)
        )
        view = View(shape, (height, width), stretch)
        return view, [look_at(counter, read, view, part) for part in _parts(view, lattice)]

    def is_usual(seen: float) -> bool:
        return settings.least_diameter <= seen <= settings.most_diameter

    def look_from(zoom: float) -> tuple[View, list[Found]]:
        """Zoom on until the objects have the usual size."""
        view, parts = look(zoom)
        for _ in range(_MOST_TRIES):
            seen = _typical_diameter(parts)
            if seen is None or is_usual(seen) or not _LEAST_ZOOM < zoom < _MOST_ZOOM:
                break
            zoom = float(np.clip(zoom * settings.diameter / seen, _LEAST_ZOOM, _MOST_ZOOM))
            view, parts = look(zoom)
        return view, parts

    if diameter is not None:
        view, parts = look(1 if is_usual(diameter) else settings.diameter / diameter)
    else:
        view, parts = look_from(1)
        if _conviction(parts) < _CONVINCING:
            far_view, far_parts = look_from(_FAR_OUT)
            saw_only_grain = any(each.basins.any() for each in parts) and not any(each.is_kept.any() for each in parts)
            if _conviction(far_parts, fewest=1 if saw_only_grain else 2) > _conviction(parts):
                view, parts = far_view, far_parts
    is_whole = parts[0].part == Window.whole(view.zoomed_shape)
    return Survey(view, _why_unfamiliar(parts, counter), parts[0] if is_whole else None, _conviction(parts))
