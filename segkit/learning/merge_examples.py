"""Training examples for the merge model: varied views of segmented images, and what people made of them."""

from dataclasses import dataclass, replace

import numpy as np

from segkit.evaluation.contours import counted_blocks, label_boundaries
from segkit.evaluation.datasets import Sample
from segkit.evaluation.displacement import distance_map
from segkit.evaluation.label_maps import overlaps
from segkit.evaluation.truth import GroundTruth
from segkit.learning.labelled_images import LabelledImage, load_labelled
from segkit.metrics import Metric
from segkit.segmentation import rescaling
from segkit.segmentation.filtering import FilterSettings
from segkit.segmentation.first_regions import FIRST_BANDWIDTH, WORKING_PIXELS, fine_regions
from segkit.segmentation.merging.learned_v1 import borders
from segkit.segmentation.merging.learned_v1.merging import merge_by_network, new_trace
from segkit.segmentation.merging.learned_v1.scene import Scene, describe_scene
from segkit.segmentation.merging.network import Network

_SIZES = (1.0, 0.8, 1.0, 0.65, 0.9, 1.15)
_NEAR = 2.5  # pixels from a drawn boundary


@dataclass
class Example:
    scene: Scene
    shares: list[np.ndarray]  # per person, (first regions, drawn regions) pixel counts
    piece_targets: np.ndarray  # NaN where ignored labels leave it open


def _mean_of_known(values: list[np.ndarray], known: list[np.ndarray]) -> np.ndarray:
    """The mean over the people who know, or NaN where no one does."""
    with np.errstate(invalid="ignore"):
        return np.sum(values, axis=0, where=known) / np.sum(known, axis=0, dtype=np.float32)


def separation(shares: list[np.ndarray], pairs: np.ndarray) -> np.ndarray:
    """The share of people who separate each pair of regions. A region that straddles a boundary counts in part."""
    units = [table / np.maximum(np.linalg.norm(table, axis=1, keepdims=True), 1) for table in shares]
    separated = [1 - (unit[pairs[:, 0]] * unit[pairs[:, 1]]).sum(axis=1) for unit in units]
    return _mean_of_known(separated, [table.sum(axis=1)[pairs].min(axis=1) > 0 for table in shares])


def _view(sample: Sample, view: int, random: np.random.Generator) -> LabelledImage:
    """View 0 is the image as it is segmented. Later ones are mirrored, resized and re-toned."""
    image = load_labelled(sample)
    height, width = (
        max(1, round(side * _SIZES[view % len(_SIZES)]))
        for side in rescaling.working_shape(image.valid.shape, WORKING_PIXELS)
    )
    image = image.resized((height, width))
    if view:
        gammas = np.exp(random.normal(0, 0.15) + random.normal(0, 0.04, 3))
        tones = np.linspace(0, 1, np.iinfo(image.pixels.dtype).max + 1)[:, None] ** gammas
        tones = np.rint(tones * 255 * random.uniform(0.85, 1)).astype(np.uint8)
        image = image._replace(pixels=np.ascontiguousarray(tones[image.pixels, np.arange(3)]))
    return image.mirrored() if view % 4 in (1, 2) else image


def _nearness(truth: GroundTruth, pieces: np.ndarray) -> np.ndarray:
    """The share of people who drew a boundary close to each piece of border."""
    at = pieces[:, borders.Y].astype(int) * truth.shape[1] + pieces[:, borders.X].astype(int)
    near, known = [], []
    for labels, counted in truth.people:
        judged = np.ones(truth.shape, bool) if counted is None else counted_blocks(counted)
        near.append(distance_map(np.flatnonzero(label_boundaries(labels) & judged), *truth.shape)[at] < _NEAR)
        known.append(judged.ravel()[at])
    return _mean_of_known(near, known)


def make_example(sample: Sample, view: int, metric: Metric, seed: list[int]) -> Example | None:
    pixels, valid, truth = _view(sample, view, np.random.default_rng(seed))
    regions = fine_regions(pixels, valid, metric, FilterSettings(FIRST_BANDWIDTH * metric.scale))
    scene = describe_scene(regions)
    if scene is None:
        return None
    shares = []
    for table in overlaps(regions.labels, list(truth), truth.counted):
        drawn = np.unique(table.region, return_inverse=True)[1]
        shares.append(np.zeros((len(scene.regions), drawn.max() + 1), np.float32))
        shares[-1][table.segment, drawn] = table.shared
    separated = separation(shares, scene.borders.pairs)[scene.borders.edge_of_piece]
    near = _nearness(truth, scene.borders.pieces)
    targets = np.column_stack([separated, np.where(np.isnan(near), separated, near)]).astype(np.float32)
    return Example(replace(scene, features=scene.features.astype(np.float16)), shares, targets)


def merge_pairs(
    example: Example, edges: np.ndarray, network: Network | None, seed: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Features and targets of the pairs met while `network` merges; without one, the weakest border merges first."""
    scene, trace = example.scene, new_trace(4 * len(edges) + 16, np.random.default_rng(seed))
    merges = merge_by_network(scene, edges, network, trace)
    first = len(scene.regions)
    counts = np.pad(np.hstack(example.shares), ((0, len(merges.nodes)), (0, 0)))
    for node, (a, b) in enumerate(merges.nodes.tolist(), first):
        np.add(counts[a], counts[b], out=counts[node])
    shares = np.hsplit(counts, np.cumsum([table.shape[1] for table in example.shares])[:-1])
    targets = separation(shares, trace.nodes[trace.kept]).astype(np.float32)
    is_known = ~np.isnan(targets)
    return trace.features[trace.kept][is_known], targets[is_known, None]
