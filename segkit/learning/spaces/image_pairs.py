"""The pairs of pixels that a whole data set gives."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from segkit._support.jobs import map_jobs
from segkit.datasets.samples import Sample
from segkit.errors import DataError
from segkit.learning.labelled_images import load_labelled
from segkit.learning.spaces.from_labels import QUICK, fit_space_to_labels
from segkit.learning.spaces.hidden_borders import taught_share, with_taught_borders
from segkit.learning.spaces.pixel_pairs import (
    PixelPairs,
    are_strokes,
    draw_pixel_pairs,
    only_label,
    pairs_per_image,
    with_pairs_across,
)
from segkit.learning.teaching import teacher_cuts
from segkit.measures.truth import GroundTruth
from segkit.methods.meanshift.first_regions import WORKING_PIXELS


class ImagePairs:
    """The pixel pairs of a data set's images. Each image's are drawn once, however many trainings use them."""

    def __init__(self, samples: list[Sample], seed: int) -> None:
        self._samples, self._seed, self._count = samples, seed, pairs_per_image(len(samples))
        self._own = map_jobs("Sampling pairs", self._draw, range(len(samples)))
        self._taught = cache(self._draw_taught)

    def _draw(self, index: int) -> tuple[PixelPairs, bool, int | None]:
        """And whether its labels are masks, and not strokes; and its label, if it has only one."""
        image = load_labelled(self._samples[index])
        labelled = image.valid & np.any(image.truth.counted or [image.valid], axis=0)
        if not labelled.any():
            raise DataError(f"every labelled pixel of {self._samples[index].image_path} is transparent")
        pairs = draw_pixel_pairs(*image, self._count, np.random.default_rng([self._seed, index]))
        return pairs, not are_strokes(labelled, image.valid), only_label(image.truth)

    def _draw_taught(self, index: int) -> PixelPairs:
        pixels, valid, _ = load_labelled(self._samples[index]).at_most(WORKING_PIXELS)
        truth = GroundTruth(teacher_cuts(pixels, valid))
        return draw_pixel_pairs(pixels, valid, truth, self._count, np.random.default_rng([self._seed, index, 2]))

    def of(self, indices: Sequence[int]) -> list[PixelPairs]:
        """With the teacher's borders too, as far as these images' masks need them."""
        pairs, are_masks, labels = zip(*(self._own[index] for index in indices), strict=True)
        if None not in labels:  # they can then only be classes, and no segments' numbers
            return with_pairs_across(pairs, labels, self._seed)
        if not all(are_masks):
            return list(pairs)
        share = taught_share(pairs, fit_space_to_labels(pairs, 1, self._seed, recipe=QUICK))
        if not share:
            return list(pairs)
        return [*map(partial(with_taught_borders, share=share), pairs, map_jobs("Segmenting", self._taught, indices))]
