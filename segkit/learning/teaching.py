"""Labels for images that have none. The *teacher* is segkit's own hierarchy, with or without a network's features."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from segkit import defaults
from segkit._support.files import PathLike
from segkit._support.jobs import map_jobs
from segkit.datasets.loading import load_images, spread
from segkit.datasets.samples import Sample
from segkit.datasets.truths import StoredLabels
from segkit.errors import DataError
from segkit.features.source import FeatureSource
from segkit.io.arrays import pixels_of
from segkit.io.rasters.raster import Raster
from segkit.io.windows import Window
from segkit.learning.readings import count_bands, with_one_range
from segkit.methods.hierarchy.merging.loading import MergeModelLike, merge_model_for
from segkit.methods.segment import build_hierarchy

# A folder, one file, or a list of images, files or samples.
Images = PathLike | Iterable[Any]

_CUTS = (0.375, 0.75, 1.25)  # times the default level. They stand for three people, who see more or less detail.
_MOST_IMAGES = 200
_SIDE = 500  # of a window, and about that of a photograph's copy
_LARGEST_PHOTOGRAPH = 64_000_000  # pixels
_MOST_WINDOWS, _FEWEST_WINDOWS = 16, 4  # of a single scene, and of each among several
_LEAST_CONTRAST = 0.25  # of the busiest windows'. A slide's bare glass teaches nothing.


@dataclass(frozen=True, kw_only=True)
class TaughtSample(Sample):
    """Its image is a window or a smaller copy of the `original`'s."""

    original: Sample
    teacher: str

    def as_given(self) -> Sample:
        return self.original


def teacher_cuts(
    image: Any, mask: np.ndarray | None = None, model: MergeModelLike = defaults.MERGE_MODEL
) -> list[np.ndarray]:
    tree = build_hierarchy(image, mask=mask, merge_model=model)
    return [tree.cut(level=min(share * tree.default_level, 1)).labels for share in _CUTS]


def _as_samples(images: Images) -> list[Sample]:
    if isinstance(images, str | os.PathLike):
        return load_images(images)
    samples = []
    for number, item in enumerate([images] if isinstance(images, Raster | np.ndarray) else images):
        image = item[0] if isinstance(item, tuple) else item  # any labels are left aside
        if isinstance(image, str | os.PathLike):
            image = Sample(Path(image).stem, Path(image), ())
        elif not isinstance(image, Sample):
            image = Sample(f"image {number}", Path(f"image {number}"), (), image=image)
        samples.append(image)
    if not samples:
        raise DataError("there are no images to learn from")
    return samples


def _busy_windows(raster: Raster, most: int) -> list[Window]:
    """Evenly spread among those that show something."""
    height, width = (math.ceil(side / max(1, round(side / _SIDE))) for side in raster.shape)
    windows = Window.whole(raster.shape).divided(height, width)
    small = pixels_of(raster.overview(max(500_000, 64 * len(windows))))
    contrasts = []
    for window in windows:
        ends = zip(window, 2 * small.valid.shape, 2 * raster.shape, strict=True)
        part = Window(*(end * few // many for end, few, many in ends)).slices
        values = small.values[part][small.valid[part]]
        contrasts.append(values.std(axis=0).mean() * small.valid[part].mean() if len(values) else 0)
    least = _LEAST_CONTRAST * np.percentile(contrasts, 95)
    return spread([window for window, own in zip(windows, contrasts, strict=True) if own >= least], most)


def teach(images: Images, features: FeatureSource | None = None) -> list[Sample]:
    """Photographs are shrunk, as the hierarchy shrinks them. A lone image, a map or a slide gives windows."""
    originals = with_one_range(spread(_as_samples(images), _MOST_IMAGES))
    count_bands(originals)
    teacher = merge_model_for(None, features)

    def taught(original: Sample) -> list[Sample]:
        raster, found = original.raster(), list[Sample]()
        is_scene = raster.placement.is_on_map or raster.window.size > _LARGEST_PHOTOGRAPH
        if len(originals) == 1 or is_scene:
            windows = _busy_windows(raster, max(_MOST_WINDOWS // len(originals), _FEWEST_WINDOWS))
            parts = {f"{original.name}_{each.top}_{each.left}": raster.part(each) for each in windows}
        else:
            parts = {original.name: raster.overview(_SIDE**2) if raster.window.size > 2 * _SIDE**2 else raster}
        for name, part in parts.items():
            cuts = teacher_cuts(image := part.read(), model=teacher)
            if cuts[-1].any():
                labels = StoredLabels(name, [(cut.astype(np.min_scalar_type(cut.max())), None) for cut in cuts], (0,))
                found.append(
                    TaughtSample(
                        name, original.image_path, (labels,), image=image, original=original, teacher=teacher.name
                    )
                )
        return found

    samples = [sample for own in map_jobs("Segmenting", taught, originals) for sample in own]
    if not any(sample.read_truth().as_given[1].max() > 1 for sample in samples):
        raise DataError("segkit finds a single segment in every image, so there are no borders to learn from")
    return samples
