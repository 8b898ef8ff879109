"""Reading all of a training's images alike, and recording how, so that the model reads later images that way too."""

from dataclasses import replace
from typing import Any

import numpy as np

from segkit._support import checks
from segkit._support.jobs import map_jobs
from segkit.datasets.samples import Sample
from segkit.errors import DataError, warn
from segkit.io.arrays import on_colour_scale
from segkit.io.marks import stored_range_of
from segkit.io.pixel_size import PixelSize
from segkit.io.rasters.ranges import AUTO, has_stray_peaks, percentile_range
from segkit.io.rasters.raster import Raster
from segkit.io.readers.channel_files import open_image

_MOST_POOLED = 500_000  # pixels
_SLIDE_SUFFIXES = (".svs", ".ndpi", ".scn", ".bif", ".qptiff")


def _one_for_each_source(samples: list[Sample]) -> list[Sample]:
    return list({sample.source_key: sample for sample in samples}.values())


def _may_be_unusual(sample: Sample) -> bool:
    """Of files, only those read by window hold floats, negative numbers or many bands. Photographs stay unopened."""
    is_plain_file = sample.window is None and sample.image is None
    return not is_plain_file or open_image(sample.image_path, sample.reading).reads_windows


def _pooled(drawn: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([each[:: len(each) * len(drawn) // _MOST_POOLED + 1] for each in drawn])


def count_bands(samples: list[Sample]) -> int:
    """How many the images have once they are read, which must be the same for all."""
    counts = {
        sample.raster().n_bands if sample.reading.bands or _may_be_unusual(sample) else 3: sample
        for sample in _one_for_each_source(samples)
    }
    if len(counts) > 1:
        (one, first), (other, second) = list(counts.items())[:2]
        raise DataError(
            f"{first.image_path} has {one} bands, but {second.image_path} has {other}: give bands (--bands)"
        )
    return next(iter(counts))


def pixel_sizes(samples: list[Sample]) -> list[PixelSize | None]:
    """All None if the first has none, so that a folder of photographs is not read an extra time."""
    if samples[0].raster().pixel_size is None:
        return [None] * len(samples)
    return map_jobs("Pixel sizes", lambda sample: sample.raster().pixel_size, samples)


def _shared_range(rasters: list[Raster], is_asked: bool, is_measurement: bool) -> tuple[float, float] | None:
    is_signed = any(
        raster.reader.header.values.dtype.kind in "fi" and raster.colouring.is_unusual for raster in rasters
    )
    if is_asked or is_signed:
        low, high, _ = percentile_range(_pooled([raster.colouring.sample for raster in rasters]))
        if not is_asked:
            message = f"the range {low:.6g} to {high:.6g} was assumed for all images, from their percentiles"
            warn(f"{message}: set it with value_range (--range)")
        return low, high
    is_deep = bool(rasters) and all(raster.reader.header.values.itemsize > 1 for raster in rasters)
    return max(raster.value_range for raster in rasters) if is_measurement and is_deep else None


def _shared_white(samples: list[Sample]) -> int | None:
    """The highest that any image is read by. A few hot pixels do not raise it, unless every image has them."""

    def look(sample: Sample) -> tuple[bool, float] | None:
        colouring = sample.raster().colouring
        if not colouring.is_deep:
            return None
        stored = stored_range_of(sample.image) if colouring.is_scaled_already else colouring.range[:2]
        if stored is None or stored[0] != 0:
            return None
        is_guess = colouring.reader.header.white is None and sample.reading.bit_depth is None
        return not (is_guess and has_stray_peaks(colouring.extent, colouring.sample)), stored[1]

    if samples[0].image is None and not samples[0].raster().colouring.is_deep:
        return None  # so that a folder of ordinary photographs is not read an extra time
    found = [each for each in map_jobs("Bit depths", look, _one_for_each_source(samples)) if each]
    return round(max(found)[1]) if found else None


def with_one_range(samples: list[Sample]) -> list[Sample]:
    """A range found for each image alone would give one stored value different colours."""
    if isinstance(samples[0].reading.value_range, tuple) or samples[0].white:
        return samples
    is_asked, files = samples[0].reading.value_range == AUTO, _one_for_each_source(samples)
    rasters = [sample.raster() for sample in files if is_asked or _may_be_unusual(sample)]
    rasters = [raster for raster in rasters if not raster.colouring.is_scaled_already]  # by `read_image`
    found = _shared_range(rasters, is_asked, is_measurement=samples[0].window is not None or count_bands(samples) != 3)
    if found:
        return [sample.with_reading(value_range=found, bit_depth=None) for sample in samples]
    white = _shared_white(samples)
    return [replace(sample, white=white) for sample in samples] if white else samples


def is_light_fixed(samples: list[Sample], light: str | None) -> bool:
    """Unless the user says, it is wherever values are measurements: in scenes, slides and chosen or other bands."""
    bands, first = count_bands(samples), samples[0].as_given()
    if light is None:
        is_scene = first.window is not None or (_may_be_unusual(first) and first.raster().placement.is_on_map)
        is_slide = first.image_path.suffix.lower() in _SLIDE_SUFFIXES
        return bands != 3 or bool(first.reading.bands) or is_scene or is_slide
    checks.one_of("light", light, ("varies", "fixed"))
    if light == "varies" and bands != 3:
        raise DataError(f"light can vary only in grey or three bands, not {bands}: choose three with bands (--bands)")
    return light == "fixed"


def typical_pixels(samples: list[Sample]) -> np.ndarray:
    """(n, bands) on the 0-255 scale."""
    return _pooled([on_colour_scale(sample.raster().sample()) for sample in _one_for_each_source(samples)])


def reading_info(samples: list[Sample]) -> dict[str, Any]:
    """For a model's `info`, from where `Raster.as_trained` takes it."""
    first, reading = samples[0].as_given(), dict[str, Any]()
    if first.reading.bands:
        reading |= {"bands": list(first.reading.bands), "of": first.raster().reader.header.n_bands}
    if first.reading.value_range:
        reading["range"] = list(first.reading.value_range)
    elif first.white:
        reading["white"] = first.white
    return {"reading": reading} if reading else {}
