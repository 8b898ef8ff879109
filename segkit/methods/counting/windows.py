"""Counting in any window of a large image, stretched and zoomed as the whole of it is."""

from collections.abc import Callable
from functools import partial

from segkit.io.rasters.raster import Raster
from segkit.io.windows import Window
from segkit.methods.classes.api import classified, surveyed
from segkit.methods.counting.diameter import in_pixels, pixel_aspect
from segkit.methods.counting.method import Count
from segkit.methods.counting.model import Counter
from segkit.methods.counting.survey import Survey, objects_around, survey
from segkit.results.objects import Classes, Objects
from segkit.results.segmentation import Segmentation
from segkit.tiling.lattice import Lattice
from segkit.tiling.source import Source


def _count_in(counter: Counter, source: Source, seen: Survey, window: Window) -> Objects:
    pixels, valid = source.read(window)
    numbers, confidence = objects_around(counter, source.read, seen.view, window, window, 1)
    classes = Classes(
        {1: counter.name},
        lambda inner: numbers[inner.slices] > 0,
        lambda inner: confidence[inner.slices],
        bool(seen.why_unfamiliar),
        lambda inner: valid[inner.slices],
    )
    return Objects(Segmentation(numbers, numbers.max(), pixels), classes, None)


def counter_of_windows(method: Count, raster: Raster) -> Callable[[Window], Objects]:
    """It reads all of the raster once."""
    model, source = method.model, Source(method.composite(raster), None)
    lattice = Lattice.by_window(source)
    if isinstance(model, Counter):
        diameter, aspect = in_pixels(method.diameter, raster), pixel_aspect(raster)
        return partial(_count_in, model, source, survey(model, source.read, source.shape, lattice, diameter, aspect))
    framing = surveyed(model, source.composite.raster, source.read, lambda: lattice).framing
    return lambda window: classified(model, raster.part(window), framing=framing).objects()
