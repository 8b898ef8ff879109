"""The steps from an image to its hierarchy: first regions, then edge strengths, then the tree."""

import numpy as np

from segkit._support.progress import report
from segkit.io.resampling import shrunk_with_mask, working_shape
from segkit.methods.hierarchy import rescaling
from segkit.methods.hierarchy.merging.model import MergeModel
from segkit.methods.hierarchy.tree import Edges, Tree, spanning_tree
from segkit.methods.meanshift.filtering import FilterSettings
from segkit.methods.meanshift.first_regions import WORKING_PIXELS, FirstRegions
from segkit.metrics import Metric

MOST_REGIONS = 100_000  # that can be asked for; each takes about 10 kB while the tree is built
_PIXELS_PER_REGION = 25  # a small copy grows to hold the regions asked for
_MARGINS = (1.1, 2.0)  # over the number asked for, since `min_size` and fitting to the full size each absorb some


def tree_of_regions(regions: FirstRegions, model: MergeModel, min_size: int = 0) -> Tree:
    report("Merging", 0, 1)
    judged = model.edge_strengths(regions)
    report("Merging", 1, 1)
    edges = Edges(*regions.adjacency, judged.strengths)
    order = np.argsort(judged.steps, kind="stable")
    labels = regions.labels.copy()  # the tree renumbers its own
    return spanning_tree(labels, regions.areas, edges.pairs.take(order, axis=0), judged.levels[order], edges, min_size)


def tree_of_image(
    pixels: np.ndarray,
    valid: np.ndarray,
    metric: Metric,
    model: MergeModel,
    filtering: FilterSettings,
    min_size: int | None,
    detail: float,
    min_regions: int = 0,
) -> Tree:
    """A large image is analysed on a small copy, and the copy's tree is then fitted to the image.

    A tree with under `min_regions` is built again from finer regions, if the model can do that.
    """

    def build(at_least: int) -> Tree:
        shape = working_shape(valid.shape, max(WORKING_PIXELS * detail**2, at_least * _PIXELS_PER_REGION))
        is_whole = shape == valid.shape
        copy = shrunk_with_mask(pixels, valid, shape)
        regions = model.first_regions(*copy, metric, filtering, min_size, at_least)
        if is_whole:
            return tree_of_regions(regions, model, min_size or 0)
        return rescaling.enlarge(tree_of_regions(regions, model), regions, pixels, valid, min_size or 0)

    tree, wanted = build(0), min(min_regions, MOST_REGIONS) if model.starts_finer else 0
    for margin in _MARGINS:
        if tree.n_regions >= wanted:
            break
        finer = build(round(wanted * margin))
        if finer.n_regions <= tree.n_regions:
            break
        tree = finer
    return tree
