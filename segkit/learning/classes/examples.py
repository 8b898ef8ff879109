"""From images with class masks or strokes to the rows that a classifier's forests learn from."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from segkit._support.jobs import map_jobs
from segkit.datasets.samples import Sample
from segkit.errors import DataError
from segkit.io.notes import read_class_names
from segkit.learning.classes.forests import Rows, some_of_each
from segkit.learning.classes.images import ClassImage, TrainingImages
from segkit.learning.classes.values import warn_of_shifting_values
from segkit.methods.classes.borders import near_borders
from segkit.methods.classes.classifier import MOST_CLASSES, Settings
from segkit.methods.classes.cutout import Cutout
from segkit.methods.classes.features import describe_pixels
from segkit.methods.classes.regions import Regions, find_regions
from segkit.metrics import Metric
from segkit.metrics.band_map import BandMap
from segkit.results.class_map import class_names

_BORDER_PIXELS, _OTHER_PIXELS = 8000, 2000  # drawn from each image


class Survey(NamedTuple):
    names: dict[int, str]  # of the classes that some mask has, ascending
    sizes: tuple[int, ...]  # each image's pixels
    classes: tuple[list[int], ...]  # the values that each image has


class Example(NamedTuple):
    """All that training keeps of one image under one distance."""

    number: int  # of the image
    regions: Regions
    counts: np.ndarray  # (regions, classes): how many labelled pixels of each class a region has
    pixel_rows: Rows

    def region_rows(self) -> Rows:
        """A region that holds several classes teaches each, by its share."""
        regions, indices = np.nonzero(self.counts)
        weights = np.sqrt(self.counts[regions, indices])  # by area, the few largest regions would decide
        return Rows(self.regions.features[regions], indices, weights)


def _names_in_files(sample: Sample) -> dict[int, str]:
    """From annotations, or from a class map that segkit saved."""
    if sample.has_objects:
        return sample.class_names
    saved = (each for path in sample.truth_paths for each in read_class_names(Path(path)).items())
    return dict(saved) | sample.class_names


def survey_classes(samples: list[Sample], names: Mapping[int, str] | None) -> Survey:
    def look(sample: Sample) -> tuple[list[int], int]:
        mask = sample.read_class_mask()
        return np.unique(mask.labels[mask.counted]).tolist(), mask.labels.size

    used, sizes = zip(*map_jobs("Reading classes", look, samples), strict=True)
    values = sorted({value for own in used for value in own})
    if len(values) > MOST_CLASSES:
        raise DataError(
            f"the masks hold {len(values):,} values, and the limit is {MOST_CLASSES} classes: "
            "do they number objects (give --objects), or were they saved with smoothed edges or as JPEG?"
        )
    warn_of_shifting_values(samples, used)
    class_names(values, names)  # only to check them
    if unknown := sorted(set(names or ()) - set(values)):
        raise DataError(f"a name is given for {unknown[0]}, but the classes are {', '.join(map(str, values))}")
    in_files: dict[int, str] = {}
    for sample in samples:
        for value, name in _names_in_files(sample).items():
            if in_files.setdefault(value, name) != name:
                raise DataError(f"class {value} is {name!r} in {sample.name}, but {in_files[value]!r} in another image")
    return Survey(class_names(values, {**in_files, **(names or {})}), sizes, used)


def _pixel_rows(image: ClassImage, cutout: Cutout, metric: Metric, random: np.random.Generator) -> Rows:
    """Mostly from near borders, where they will be needed. The edges of strokes count as borders."""
    shrinking = Cutout.whole(cutout.small_shape, cutout.shape)  # the same sampling shrinks too
    small_indices = shrinking.enlarged(image.indices)
    is_near = cutout.enlarged(near_borders(small_indices))
    drawn = []
    for area, most in ((is_near, _BORDER_PIXELS), (~is_near, _OTHER_PIXELS)):
        pixels = np.flatnonzero(area & (image.indices >= 0))
        if len(pixels):
            drawn.append(pixels[some_of_each(image.indices.ravel()[pixels], most, random)[0]])
    rows, columns = np.divmod(np.concatenate(drawn), image.indices.shape[1])
    return Rows(describe_pixels(image.pixels, rows, columns, metric), image.indices[rows, columns], np.ones(len(rows)))


def make_examples(
    images: TrainingImages, metric: Metric, band_map: BandMap | None, settings: Settings, seed: int
) -> list[Example]:
    n_classes = len(images.values)

    def make(number: int) -> Example:
        image = images.under_one_light(number).in_three_channels(band_map)
        regions = find_regions(image.pixels, image.valid, metric, settings.whole_cutout(image.valid.shape))
        labels = regions.cutout.enlarged(regions.labels)
        is_labelled = (image.indices >= 0) & (labels > 0)
        cells = (labels[is_labelled] - np.int64(1)) * n_classes + image.indices[is_labelled]
        counts = np.bincount(cells, minlength=len(regions.areas) * n_classes).reshape(-1, n_classes)
        pixel_rows = _pixel_rows(image, regions.cutout, metric, np.random.default_rng([seed, number]))
        return Example(number, regions, counts.astype(np.int32), pixel_rows)

    return map_jobs("Describing regions", make, range(len(images.samples)))
