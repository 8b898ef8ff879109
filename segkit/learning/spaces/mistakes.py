"""The mistakes that a space makes in threshold mode, as pairs of colours to learn from."""

from typing import NamedTuple

import numpy as np

from segkit.io.arrays import on_colour_scale
from segkit.learning.labelled_images import LabelledImage
from segkit.learning.spaces.pixel_pairs import draw_leaks
from segkit.methods.meanshift.filtering import FilterSettings
from segkit.methods.meanshift.first_regions import FirstRegions, filter_and_group
from segkit.methods.meanshift.grouping import GroupSettings, group
from segkit.metrics import Metric
from segkit.regions.adjacency import AREA, region_means

_THRESHOLD = 3.0  # in units of the scale; in photographs this gives segments of about 200 pixels
_SPECK_THRESHOLD = 0.4  # as a share of that, so that specks on both sides of the real threshold are found
_SPECK_AREA = 30


class Mistakes(NamedTuple):
    """Each array of pairs is (n, 2, 3) colours on the 0-255 scale."""

    specks: np.ndarray  # a tiny region, and the neighbour that is most like it
    leaks: np.ndarray  # pixels that share a segment, but not a label
    stakes: np.ndarray  # what each leak costs


def _specks(regions: FirstRegions) -> np.ndarray:
    pairs = np.vstack([regions.adjacency.pairs, regions.adjacency.pairs[:, ::-1]])
    pairs = pairs[regions.areas[pairs[:, 0]] < _SPECK_AREA]
    own, other = regions.means[pairs.T, :AREA]
    closest_first = pairs[np.argsort(np.linalg.norm(own - other, axis=1), kind="stable")]
    chosen = closest_first[np.unique(closest_first[:, 0], return_index=True)[1]]
    colours = region_means(regions.labels, regions.count, on_colour_scale(np.moveaxis(regions.pixels, 2, 0)))
    return colours[chosen, :AREA].astype(np.float32)


def find_mistakes(image: LabelledImage, space: Metric, random: np.random.Generator) -> Mistakes:
    threshold = _THRESHOLD * space.scale
    fine_grouping = GroupSettings(_SPECK_THRESHOLD * threshold)
    fine = filter_and_group(image.pixels, image.valid, space, FilterSettings(threshold), fine_grouping)
    with space.form.callback() as callback:
        segments, _ = group(fine.colours, image.valid, callback, GroupSettings(threshold))
    return Mistakes(_specks(fine), *draw_leaks(*image, segments, random))
