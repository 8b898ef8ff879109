"""Images with their labels in memory."""

from typing import NamedTuple

import numpy as np

from segkit.datasets.samples import Sample
from segkit.io.arrays import pixels_of
from segkit.io.marks import as_bands, as_full_range
from segkit.io.resampling import shrunk_with_mask, working_shape
from segkit.measures.truth import GroundTruth
from segkit.metrics.band_map import BandMap
from segkit.regions.resizing import nearest_resized

_IGNORED = -1  # `GroundTruth` has no negative labels of its own
UNMARKED_SHARE = 0.7  # at least, where labels are strokes


class LabelledImage(NamedTuple):
    pixels: np.ndarray  # (H, W, 3), or other bands
    valid: np.ndarray  # false where transparent
    truth: GroundTruth

    def marked_labels(self) -> list[np.ndarray]:
        """Each person's labels, with the ignored ones made alike."""
        return [labels if mask is None else np.where(mask, labels, _IGNORED) for labels, mask in self.truth.people]

    def resized(self, shape: tuple[int, int]) -> "LabelledImage":
        if shape == self.valid.shape:
            return self
        maps = [_resized_labels(labels, shape) for labels in self.marked_labels()]
        return LabelledImage(*_shrunk(self.pixels, self.valid, shape), GroundTruth(maps, ignore=_IGNORED))

    def at_most(self, pixels: float) -> "LabelledImage":
        """A copy of about this many pixels, if the image has far more."""
        return self.resized(working_shape(self.valid.shape, pixels))

    def in_three_channels(self, band_map: BandMap | None) -> "LabelledImage":
        return self._replace(pixels=band_map.picture(self.pixels)) if band_map else self

    def without_hidden_labels(self) -> "LabelledImage":
        """For scoring: a transparent pixel is in no segment, so its label must not count."""
        maps = [np.where(self.valid, labels, _IGNORED) for labels in self.marked_labels()]
        return self._replace(truth=GroundTruth(maps, ignore=_IGNORED))

    def cropped(self, rows: slice, columns: slice) -> "LabelledImage":
        """The whole image, if the window would hold no label."""
        maps = [labels[rows, columns] for labels in self.marked_labels()]
        if any((labels == _IGNORED).all() for labels in maps):
            return self
        pixels, valid = self.pixels[rows, columns].copy(), self.valid[rows, columns].copy()
        return LabelledImage(pixels, valid, GroundTruth(maps, ignore=_IGNORED))


def _shrunk(pixels: np.ndarray, valid: np.ndarray, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    bands = pixels.shape[2]
    if bands == 3:
        return shrunk_with_mask(pixels, valid, shape)
    threes = (pixels.take(range(first, first + 3), axis=2, mode="clip") for first in range(0, bands, 3))
    copies, valids = zip(*(shrunk_with_mask(three, valid, shape) for three in threes), strict=True)
    return as_bands(np.dstack(copies)[..., :bands]), valids[0]


def _resized_labels(labels: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    small = nearest_resized(labels, shape)
    if (labels == _IGNORED).mean() > UNMARKED_SHARE:  # thin strokes would fall between the samples
        rows, columns = np.nonzero(labels != _IGNORED)
        small[rows * shape[0] // len(labels), columns * shape[1] // labels.shape[1]] = labels[rows, columns]
    return small


def load_labelled(sample: Sample) -> LabelledImage:
    """The one way in which every training reads an image."""
    pixels, truth = pixels_of(sample.raster()), sample.read_truth()
    truth.check_shape(pixels.values.shape[:2], str(sample.image_path))
    marked = as_full_range if pixels.values.shape[2] == 3 else as_bands
    return LabelledImage(marked(pixels.values), pixels.valid, truth)
