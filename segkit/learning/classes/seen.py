"""Choosing the regions by which a classifier knows what it saw, and how far from them an image may be."""

import numpy as np

from segkit.learning.classes.examples import Example
from segkit.methods.classes.familiarity import SeenRegions, draw_looks
from segkit.methods.classes.features import N_LOOK_FEATURES

_KEPT = 600
_LEAST_SPREAD = 0.02  # of a feature, for flat and grey images
# The limits are these multiples of how far the training's images are from one another.
_REACH_MARGIN, _GAP_MARGIN = 1.6, 1.3
_MOST, _LEAST_LIMIT, _NO_LIMIT = 80, 3.0, 1e9  # the first is a percentile
_MOST_IMAGES = 20


def seen_regions(examples: list[Example], has_one_layout: bool, seed: int) -> SeenRegions:
    """Some are drawn by class, so that a rare class may fill an image and still be familiar.

    Only where all the images have one layout, as street scenes do, should a new one show most of what they show.
    """
    counts = np.concatenate([example.counts for example in examples])
    areas = np.concatenate([example.regions.areas for example in examples])
    by_class = counts @ (1 / counts.sum(axis=0).clip(1))
    chances = 0.75 * areas / areas.sum() + 0.25 * by_class / by_class.sum()
    drawn = np.random.default_rng(seed).choice(len(areas), _KEPT, p=chances)
    looks = np.concatenate([example.regions.features[:, :N_LOOK_FEATURES] for example in examples])[drawn]
    images = np.repeat(range(len(examples)), [len(example.counts) for example in examples])[drawn]
    seen = SeenRegions(looks, np.maximum(looks.std(axis=0), np.float32(_LEAST_SPREAD)), _LEAST_LIMIT, _NO_LIMIT)

    nearest, gaps = [], []
    for number, example in enumerate(examples[:_MOST_IMAGES]):
        others = images != number if (images != number).any() else slice(None)  # one image has only itself
        distances = seen.distances_to(draw_looks(example.regions))[others]
        nearest.append(distances.min(axis=0))
        gaps.append(np.median(distances.min(axis=1)))
    seen = seen._replace(reach=max(_REACH_MARGIN * float(np.percentile(nearest, _MOST)), _LEAST_LIMIT))
    return (
        seen._replace(widest_gap=max(_GAP_MARGIN * float(np.median(gaps)), *gaps, _LEAST_LIMIT))
        if has_one_layout
        else seen
    )
