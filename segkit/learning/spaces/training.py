"""Training a learned space, from labelled images or from colour pairs."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.jobs import map_jobs
from segkit._version import __version__
from segkit.datasets.loading import Dataset, suggesting_unlabelled
from segkit.datasets.samples import Sample
from segkit.errors import DataError
from segkit.features.loading import FeaturesLike, given_features
from segkit.io.folders import is_image_file
from segkit.learning.blas import one_blas_thread
from segkit.learning.checking import training_samples
from segkit.learning.colour_pairs.files import as_pairs
from segkit.learning.colour_pairs.pairs import Pairs
from segkit.learning.distances.criteria import errors
from segkit.learning.held_out import train_and_judge
from segkit.learning.labelled_images import load_labelled
from segkit.learning.readings import count_bands, is_light_fixed
from segkit.learning.spaces.from_differences import fit_space_to_differences
from segkit.learning.spaces.from_labels import fit_space_to_labels
from segkit.learning.spaces.image_pairs import ImagePairs
from segkit.learning.spaces.mistakes import Mistakes, find_mistakes
from segkit.learning.teaching import Images, teach
from segkit.measures.truth import Ignore, ignored_labels
from segkit.methods.meanshift.first_regions import WORKING_PIXELS
from segkit.metrics import LearnedSpace, Luv


def _from_images(
    samples: list[Sample], scale: float, search: int, light: str | None, seed: int, verdict: bool
) -> LearnedSpace:
    if count_bands(samples) != 3 and search:
        raise DataError("search needs images of three bands: pick three with bands (--bands), or leave it out")
    fit = partial(fit_space_to_labels, is_light_fixed=is_light_fixed(samples, light))
    pairs = ImagePairs(samples, seed)

    def mistakes_of(space: LearnedSpace, index: int) -> Mistakes:
        image = load_labelled(samples[index]).at_most(WORKING_PIXELS)
        return find_mistakes(image, space, np.random.default_rng([seed, index, 1]))

    def train(indices: Sequence[int]) -> LearnedSpace:
        own_pairs, mistakes = pairs.of(indices), list[Mistakes]()
        space = fit(own_pairs, scale, seed)
        for _ in range(search):
            mistakes += map_jobs("Finding mistakes", partial(mistakes_of, space), indices)
            space = fit(own_pairs, scale, seed, mistakes)
        return space

    space = train_and_judge(samples, train, seed, verdict)
    space.info |= {"segkit": __version__, "ignore": list(samples[0].ignore), "search": search, "seed": seed}
    return space


def _from_pairs(pairs: Pairs, seed: int) -> LearnedSpace:
    space = fit_space_to_differences(pairs, seed)
    space.info = {"segkit": __version__, "pairs": len(pairs), "pairs_hash": pairs.fingerprint(), "seed": seed}
    space.info["training_scores"] = errors(space, pairs)
    return space


@one_blas_thread()
def train_space(
    data: Dataset | Images | Pairs,
    *,
    unlabelled: bool = False,
    features: FeaturesLike | None = None,
    ignore: Ignore = None,
    scale: float | None = None,
    search: int = 0,
    light: str | None = None,
    seed: int = defaults.SEED,
    verdict: bool = True,
) -> LearnedSpace:
    """Learn which colour differences matter, as a map into three coordinates.

    Parameters
    ----------
    data : images with segment masks, class masks or strokes, as a data set's folder, its samples, or a list of
        `(image, labels)`. Or colour pairs with known differences, as `Pairs` or a pair file.
        Images may have any number of bands, and the space then takes that many.
    unlabelled : learn from segkit's own segmentation. `data` is then a folder, a list of images, or one scene or slide.
    features : with `unlabelled`, segment with these, as `load_features` takes them. The space itself needs none.
    ignore : with images, a label or several to leave out. For strokes, this is the value of unmarked pixels.
    scale : with images, the distance's `scale`. The default is that of "luv", so thresholds mean about the same.
    search : with images, this many rounds of segmenting them in threshold mode and learning from the mistakes too.
        One round helps that mode on large, varied data sets, and doubles the time.
    light : with images, "varies" teaches it to bear other exposures and white balances, and "fixed" does not. The
        default is "fixed" for scenes, slides and chosen or other bands than three.
    seed : the same seed and data give the same space.
    verdict : with images, also train without some of them, compare with "luv" on those, and keep the outcome in
        `info["verdict"]`. It takes most of the time.

    Returns
    -------
    A `metrics.LearnedSpace`, which works wherever a distance does.

    Examples
    --------
    >>> space = segkit.learning.train_space("my-data", verdict=False)
    >>> segkit.segment(segkit.read_image("my-data/images/cells0.png"), space, n_segments=5).n_segments
    5
    """
    checks.whole_number("seed", seed, 0)
    checks.whole_number("search", search, 0, 10)
    if not unlabelled:
        checks.refuse("can only be used with unlabelled", features=features)
    is_table = isinstance(data, str | os.PathLike) and Path(data).is_file() and not is_image_file(Path(data))
    if isinstance(data, Pairs) or is_table:
        if ignored_labels(ignore) or scale is not None or search:
            raise DataError(
                "ignore, scale and search need labelled images; pairs have no labels, and set their own units"
            )
        checks.refuse("can only be used with images, and not pairs", unlabelled=unlabelled or None, light=light)
        return _from_pairs(as_pairs(cast(Pairs, data)), seed)
    scale = Luv().scale if scale is None else checks.number("scale", scale, 1e-6, 1e6)
    if unlabelled:
        checks.refuse("needs labels, so it cannot be used with unlabelled", ignore=ignore)
        data = teach(data, given_features(features))
    with suggesting_unlabelled():
        samples = training_samples(data, ignore)
    return _from_images(samples, scale, search, light, seed, verdict)
