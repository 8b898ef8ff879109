"""Training examples for the merge model: varied views of segmented images, and what people made of them."""

from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from segkit.evaluation.contours import label_boundaries
from segkit.evaluation.datasets import Sample
from segkit.evaluation.displacement import distance_map
from segkit.evaluation.label_maps import overlaps
from segkit.io.arrays import valid_pixels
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
    piece_targets: np.ndarray


def separation(shares: list[np.ndarray], pairs: np.ndarray) -> np.ndarray:
    """The share of people who separate each pair of regions. A region that straddles a boundary counts in part."""
    units = (table / np.maximum(np.linalg.norm(table, axis=1, keepdims=True), 1) for table in shares)
    return np.mean([1 - (unit[pairs[:, 0]] * unit[pairs[:, 1]]).sum(axis=1) for unit in units], axis=0)


def _view(sample: Sample, view: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """View 0 is the image as it is segmented. Later ones are mirrored, resized and re-toned."""
    image, truth = sample.load()
    pixels, valid, maps = np.ascontiguousarray(image[..., :3]), valid_pixels(image, None), list(truth)
    height, width = (
        max(1, round(side * _SIZES[view % len(_SIZES)]))
        for side in rescaling.working_shape(valid.shape, WORKING_PIXELS)
    )
    if (height, width) != valid.shape:
        pixels, valid = rescaling.shrink(pixels, valid, (height, width))
        maps = [np.array(Image.fromarray(labels).resize((width, height), Image.Resampling.NEAREST)) for labels in maps]
    if view:
        tones = np.linspace(0, 1, np.iinfo(pixels.dtype).max + 1)[:, None] ** np.exp(
            random.normal(0, 0.15) + random.normal(0, 0.04, 3)
        )
        tones = np.rint(tones * 255 * random.uniform(0.85, 1)).astype(np.uint8)
        pixels = tones[pixels, np.arange(3)]
    step = -1 if view % 4 in (1, 2) else 1
    return pixels[:, ::step].copy(), valid[:, ::step].copy(), [labels[:, ::step].copy() for labels in maps]


def make_example(sample: Sample, view: int, metric: Metric, seed: list[int]) -> Example | None:
    pixels, valid, maps = _view(sample, view, np.random.default_rng(seed))
    regions = fine_regions(pixels, valid, metric, FilterSettings(FIRST_BANDWIDTH * metric.scale))
    scene = describe_scene(regions)
    if scene is None:
        return None
    shares = []
    for table in overlaps(regions.labels, maps):
        drawn = np.unique(table.region, return_inverse=True)[1]
        shares.append(np.zeros((len(scene.regions), drawn.max() + 1), np.float32))
        shares[-1][table.segment, drawn] = table.shared
    pieces = scene.borders.pieces
    at = pieces[:, borders.Y].astype(int) * valid.shape[1] + pieces[:, borders.X].astype(int)
    near = [distance_map(np.flatnonzero(label_boundaries(labels)), *valid.shape)[at] < _NEAR for labels in maps]
    separated = separation(shares, scene.borders.pairs)[scene.borders.edge_of_piece]
    scene = replace(scene, features=scene.features.astype(np.float16))
    return Example(scene, shares, np.column_stack([separated, np.mean(near, axis=0)]).astype(np.float32))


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
    kept = trace.kept
    return trace.features[kept].copy(), separation(shares, trace.nodes[kept])[:, None].astype(np.float32)
