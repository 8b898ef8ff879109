"""Large images: analysed on a small copy, whose regions are then fitted to the full-size edges."""

import numpy as np

from segkit._support.progress import report
from segkit.methods.hierarchy.fitting import fitted_labels
from segkit.methods.hierarchy.tree import Edges, Tree, joining_steps, spanning_tree
from segkit.methods.meanshift.first_regions import FirstRegions
from segkit.regions.runs import find_components, painted

_CRUMB, _SLIVER = 60, 2  # areas, in small pixels


def _crumbs(areas: np.ndarray, origins: np.ndarray, tree: Tree, size: int) -> np.ndarray:
    """Which components broke off their region, or are all that is left of one worn down to a sliver."""
    by_size = np.argsort(areas[1:], kind="stable") + 1
    largest = np.zeros(tree.n_regions + 1, np.intp)
    largest[origins[by_size]] = by_size
    least = np.full(len(areas), _CRUMB)
    least[largest[1:]] = _SLIVER
    return areas < least * size / tree.labels.size


def enlarge(tree: Tree, small: FirstRegions, pixels: np.ndarray, valid: np.ndarray, min_size: int) -> Tree:
    """The tree of a `small` copy, carried over to the full-size `pixels`."""
    report("Refining boundaries", 0, 2)
    fitted = fitted_labels(tree.labels, small, pixels, valid)
    report("Refining boundaries", 1, 2)
    components = find_components(fitted, valid.shape[1])
    is_crumb = _crumbs(components.areas, components.origins, tree, valid.size)
    areas = np.where(is_crumb, 0, components.areas)  # so they join others
    regions = components.origins[components.pairs]
    steps = joining_steps(tree.n_regions, tree.joins, regions[:, 0].copy(), regions[:, 1].copy())
    levels = np.concatenate([[0], tree.heights, [1]])[steps + 1]
    # Components whose regions did not touch in the small copy take the level at which those join as their strength.
    edges = Edges(components.pairs, components.sides, tree.edges.strengths_between(regions, levels))
    order = np.argsort(steps << 32 | components.first_met)
    run_labels = components.runs.labels[None]  # as one row, which is renumbered in place
    tree = spanning_tree(run_labels, areas, components.pairs[order], levels[order], edges, max(min_size, 1))
    labels = painted(components.runs, valid.shape)
    report("Refining boundaries", 2, 2)
    return tree._replace(labels=labels)
