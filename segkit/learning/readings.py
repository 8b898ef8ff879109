"""Reading all of a training's images alike, and recording how, so that the model reads later images that way too."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from segkit.datasets.samples import Sample
from segkit.errors import DataError, SegkitWarning
from segkit.io.arrays import on_colour_scale
from segkit.io.rasters.file_readers import open_by_window
from segkit.io.rasters.ranges import AUTO, percentile_range
from segkit.io.rasters.raster import Raster

_MOST_POOLED = 500_000  # pixels


def _one_for_each_source(samples: list[Sample]) -> list[Sample]:
    return list({sample.source_key: sample for sample in samples}.values())


def _may_be_unusual(sample: Sample) -> bool:
    """Of files, only those read by window hold floats, negative numbers or many bands. Photographs stay unopened."""
    is_plain_file = sample.window is None and sample.image is None
    return not is_plain_file or open_by_window(sample.image_path, sample.reading) is not None


def _pooled(drawn: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([each[:: len(each) * len(drawn) // _MOST_POOLED + 1] for each in drawn])


def count_bands(samples: list[Sample]) -> int:
    """How many the images have once they are read, which must be the same for all."""
    counts = {
        sample.raster().n_bands if sample.bands or _may_be_unusual(sample) else 3: sample
        for sample in _one_for_each_source(samples)
    }
    if len(counts) > 1:
        (one, first), (other, second) = list(counts.items())[:2]
        raise DataError(
            f"{first.image_path} has {one} bands, but {second.image_path} has {other}: give bands (--bands)"
        )
    return next(iter(counts))


def _shared_range(rasters: list[Raster], is_asked: bool, is_measurement: bool) -> tuple[float, float] | None:
    is_signed = any(
        raster.reader.header.values.dtype.kind in "fi" and raster.colouring.is_unusual for raster in rasters
    )
    if is_asked or is_signed:
        low, high, _ = percentile_range(_pooled([raster.colouring.sample for raster in rasters]))
        if not is_asked:
            message = f"the range {low:.6g} to {high:.6g} was assumed for all images, from their percentiles"
            warnings.warn(f"{message}: set it with value_range (--range)", SegkitWarning, stacklevel=4)
        return low, high
    is_deep = bool(rasters) and all(raster.reader.header.values.itemsize > 1 for raster in rasters)
    return max(raster.value_range for raster in rasters) if is_measurement and is_deep else None


def with_one_range(samples: list[Sample]) -> list[Sample]:
    """A range found for each image alone would give one stored value different colours."""
    if isinstance(samples[0].value_range, tuple):
        return samples
    is_asked, files = samples[0].value_range == AUTO, _one_for_each_source(samples)
    rasters = [sample.raster() for sample in files if is_asked or _may_be_unusual(sample)]
    rasters = [raster for raster in rasters if not raster.colouring.is_scaled_already]  # by `read_image`
    found = _shared_range(rasters, is_asked, is_measurement=samples[0].window is not None or count_bands(samples) != 3)
    return samples if found is None else [replace(sample, value_range=found, bit_depth=None) for sample in samples]


def typical_pixels(samples: list[Sample]) -> np.ndarray:
    """(n, bands) on the 0-255 scale."""
    return _pooled([on_colour_scale(sample.raster().sample()) for sample in _one_for_each_source(samples)])


def reading_info(samples: list[Sample]) -> dict[str, Any]:
    """For a model's `info`, from where `Raster.as_trained` takes it."""
    first, reading = samples[0], dict[str, Any]()
    if first.bands:
        reading |= {"bands": list(first.bands), "of": first.raster().reader.header.n_bands}
    if first.value_range:
        reading["range"] = list(first.value_range)
    return {"reading": reading} if reading else {}
