"""The steps from an image to its hierarchy: first regions, then edge strengths, then the tree."""

import numpy as np

from segkit._support.progress import report
from segkit.metrics import Metric
from segkit.segmentation import rescaling
from segkit.segmentation.filtering import FilterSettings
from segkit.segmentation.first_regions import WORKING_PIXELS, FirstRegions, fine_regions
from segkit.segmentation.merging.model import MergeModel
from segkit.segmentation.tree import Edges, Tree, spanning_tree


def tree_of_regions(regions: FirstRegions, model: MergeModel, min_size: int = 0) -> Tree:
    report("Merging", 0, 1)
    judged = model.edge_strengths(regions)
    report("Merging", 1, 1)
    edges = Edges(*regions.adjacency, judged.strengths)
    order = np.argsort(judged.steps, kind="stable")
    labels = regions.labels.copy()  # the tree renumbers its own
    return spanning_tree(labels, regions.areas, edges.pairs[order], judged.levels[order], edges, min_size)


def tree_of_image(
    pixels: np.ndarray,
    valid: np.ndarray,
    metric: Metric,
    model: MergeModel,
    filtering: FilterSettings,
    min_size: int | None,
    detail: float,
) -> Tree:
    """A large image is analysed on a small copy, and the copy's tree is then fitted to the image."""
    shape = rescaling.working_shape(valid.shape, WORKING_PIXELS * detail**2)
    if shape == valid.shape:
        return tree_of_regions(fine_regions(pixels, valid, metric, filtering, min_size), model, min_size or 0)
    small_pixels, small_valid = rescaling.shrink(pixels, valid, shape)
    small = fine_regions(small_pixels, small_valid, metric, filtering, min_size)
    return rescaling.enlarge(tree_of_regions(small, model), small, pixels, valid, min_size or 0)
