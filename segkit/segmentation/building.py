"""The steps from an image to its hierarchy."""

import numpy as np

from segkit._support.progress import report
from segkit._support.threads import thread_map
from segkit.metrics import Metric
from segkit.metrics.forms import Form
from segkit.metrics.native import Ruler
from segkit.segmentation import rescaling
from segkit.segmentation.filtering import FilterSettings, filter_in_place
from segkit.segmentation.grouping import GroupSettings, group
from segkit.segmentation.hierarchy import Hierarchy
from segkit.segmentation.merge_model import MergeModel
from segkit.segmentation.merging.agglomeration import LEARNED, MEAN_STRENGTH, WARD, Cost, Merges, agglomerate
from segkit.segmentation.merging.borders import find_borders
from segkit.segmentation.merging.network import Network
from segkit.segmentation.merging.scene import TRAINED_PIXELS, Scene, describe_scene, zoom_for
from segkit.segmentation.merging.statistics import AREA, BASIC_COLUMNS, LENGTH, basic_rows
from segkit.segmentation.region_graph import region_means
from segkit.segmentation.tree import Tree, spanning_tree
from segkit.segmentation.working import working_colours

FIRST_BANDWIDTH = 1.0  # in units of the distance's scale
_FIRST_THRESHOLD = 0.4  # as a share of the bandwidth
_FIRST_PASSES = 4  # merging mends the extra pieces that an unfinished filter leaves
_FIRST_MIN_SIZE = 22


def first_regions(
    pixels: np.ndarray,
    valid: np.ndarray,
    form: Form,
    ruler: Ruler,
    settings: FilterSettings,
    min_size: int | None = None,
) -> tuple[np.ndarray, np.ndarray, int]:
    """The filtered colours, and the labels and number of the regions that merging starts from."""
    colours = working_colours(pixels, form.space)
    filter_in_place(colours, valid, form, ruler, settings, _FIRST_PASSES)
    smallest = min(_FIRST_MIN_SIZE, valid.size // 1000, _FIRST_MIN_SIZE if min_size is None else min_size)
    return colours, *group(
        colours, valid, ruler, GroupSettings(settings.bandwidth * _FIRST_THRESHOLD, min_size=smallest)
    )


def learned_merges(scene: Scene, edges: np.ndarray, networks: list[Network], cost: Cost) -> Merges:
    """Each network builds a hierarchy, and the edges then merge by their mean height in those.

    One wrong merge can join two objects in a single hierarchy, but seldom in most.
    """
    pairs, lengths = scene.borders.pairs, edges[:, LENGTH]

    def heights(network: Network) -> np.ndarray:
        merges = agglomerate(scene.regions, pairs, edges, cost._replace(kind=LEARNED, network=network))
        return merges.heights[merges.step_of_edge]

    strengths = np.mean(thread_map(heights, networks), axis=0)
    strengths = np.maximum(strengths, scene.clean_steps(cost.ruler, cost.scale)) * lengths
    return agglomerate(
        scene.regions[:, :BASIC_COLUMNS],
        pairs,
        np.column_stack([lengths, strengths]),
        cost._replace(kind=MEAN_STRENGTH),
    )


def tree_from(labels: np.ndarray, areas: np.ndarray, pairs: np.ndarray, merges: Merges, min_size: int = 0) -> Tree:
    order = np.argsort(merges.step_of_edge, kind="stable")
    return spanning_tree(labels, areas, pairs[order], merges.heights[merges.step_of_edge[order]], min_size)


def _merge_regions(
    pixels: np.ndarray,
    valid: np.ndarray,
    first: tuple[np.ndarray, np.ndarray, int],
    model: MergeModel,
    cost: Cost,
    min_size: int,
) -> Tree:
    colours, labels, count = first
    if model._boundary and (scene := describe_scene(pixels, valid, *first, cost.ruler, cost.scale)):
        regions, pairs = scene.regions, scene.borders.pairs
        merges = learned_merges(scene, scene.judge_edges(model._boundary), model._mergers, cost)
    else:
        regions, pairs = basic_rows(region_means(labels, count, colours)), find_borders(labels, colours).pairs
        merges = agglomerate(regions, pairs, np.zeros((len(pairs), 2)), cost)
    return tree_from(labels, regions[:, AREA], pairs, merges, min_size)


def hierarchy_of(
    pixels: np.ndarray,
    valid: np.ndarray,
    metric: Metric,
    model: MergeModel,
    settings: FilterSettings,
    min_size: int | None,
    detail: float,
) -> Hierarchy:
    shape, form = rescaling.working_shape(valid.shape, TRAINED_PIXELS * detail**2), metric.form
    is_whole = shape == valid.shape
    small, small_valid = (pixels, valid) if is_whole else rescaling.shrink(pixels, valid, shape)
    with form.ruler() as ruler:
        first = first_regions(small, small_valid, form, ruler, settings, min_size)
        report("Merging", 0, 1)
        cost = Cost(WARD, ruler, metric.scale, zoom_for(small_valid.size))
        tree = _merge_regions(small, small_valid, first, model, cost, (min_size or 0) if is_whole else 0)
        report("Merging", 1, 1)
        if not is_whole:
            tree = rescaling.enlarge(tree, first[0], pixels, valid, form.space, ruler, metric.scale, min_size or 0)
    return Hierarchy(tree, pixels, model.level)
