"""From images with class masks or strokes to the rows that a classifier's forests learn from."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from segkit._support.jobs import map_jobs
from segkit.datasets.masks import OBJECT
from segkit.datasets.samples import Sample
from segkit.errors import DataError
from segkit.learning.classes.forests import Rows, some_of_each
from segkit.learning.classes.images import ClassImage, TrainingImages
from segkit.learning.classes.values import (
    is_one_piece_each,
    warn_of_like_names,
    warn_of_numbered_objects,
    warn_of_shifting_values,
)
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
    classes: tuple[dict[int, int], ...]  # the values that each image has, with their pixels

    def table(self) -> list[dict[str, Any]]:
        areas = {value: [own[value] for own in self.classes if value in own] for value in self.names}
        return [
            {"label": value, "name": name, "images": len(areas[value]), "pixels": sum(areas[value])}
            for value, name in self.names.items()
        ]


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


def survey_classes(
    samples: list[Sample], names: Mapping[int, str] | None, earlier: Mapping[int, str] | None = None
) -> Survey:
    """The `earlier` model's names serve for classes that have no other."""

    def look(sample: Sample) -> tuple[dict[int, int], int, dict[int, str], bool]:
        mask = sample.read_class_mask()
        values, areas = np.unique(mask.labels[mask.counted], return_counts=True)
        by_value = dict(zip(values.tolist(), areas.tolist(), strict=True))
        return by_value, mask.labels.size, mask.names, is_one_piece_each(mask)

    areas, sizes, own_names, are_pieces = zip(*map_jobs("Reading classes", look, samples), strict=True)
    values, used = sorted({value for own in areas for value in own}), tuple(map(list, areas))
    if len(values) > MOST_CLASSES:
        raise DataError(
            f"the masks hold {len(values):,} values, and the limit is {MOST_CLASSES} classes: "
            "do they number objects (give --objects), or are they photographs?"
        )
    in_files = {value: name for own in own_names for value, name in own.items()}
    warn_of_shifting_values(samples, used)
    warn_of_like_names([in_files[value] for value in values if value in in_files])
    if all(are_pieces) and not in_files and not names and not earlier:
        warn_of_numbered_objects(used)
    class_names(values, names)  # only to check them
    if unknown := sorted(set(names or ()) - set(values)):
        raise DataError(f"a name is given for {unknown[0]}, but the classes are {', '.join(map(str, values))}")
    kept = {value: name for value, name in (earlier or {}).items() if in_files.get(value, OBJECT) == OBJECT}
    kept = {value: name for value, name in kept.items() if name not in (*in_files.values(), *(names or {}).values())}
    return Survey(class_names(values, {**in_files, **kept, **(names or {})}), sizes, areas)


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
        cutout = settings.whole_cutout(image.valid.shape, images.magnifications[number])
        regions = find_regions(image.pixels, image.valid, metric, cutout, shift=settings.filter)
        labels = regions.cutout.enlarged(regions.labels)
        is_labelled = (image.indices >= 0) & (labels > 0)
        cells = (labels[is_labelled] - np.int64(1)) * n_classes + image.indices[is_labelled]
        counts = np.bincount(cells, minlength=len(regions.areas) * n_classes).reshape(-1, n_classes)
        pixel_rows = _pixel_rows(image, regions.cutout, metric, np.random.default_rng([seed, number]))
        return Example(number, regions, counts.astype(np.int32), pixel_rows)

    return map_jobs("Describing regions", make, range(len(images.samples)))
