"""Training examples for the merge model: an image's RAG, and what people made of its regions and borders."""

from dataclasses import dataclass, replace

import numpy as np

from segkit._support.jit import kernel
from segkit.learning.labelled_images import LabelledImage
from segkit.measures.contingency import overlaps
from segkit.measures.contours import counted_blocks, label_boundaries
from segkit.measures.displacement import distance_map
from segkit.measures.truth import GroundTruth
from segkit.methods.hierarchy.merging.learned_v2 import cracks
from segkit.methods.hierarchy.merging.learned_v2.merging import first_rows, merge_all, new_record
from segkit.methods.hierarchy.merging.learned_v2.rag import Rag, describe_rag
from segkit.methods.hierarchy.merging.learned_v2.regions import basin_regions
from segkit.methods.hierarchy.merging.network import Network
from segkit.methods.meanshift.filtering import FilterSettings
from segkit.methods.meanshift.first_regions import FIRST_BANDWIDTH, FirstRegions
from segkit.metrics import Metric

_NEAR = 2.5  # pixels from a drawn boundary


@dataclass
class Example:
    rag: Rag
    shares: list[np.ndarray]  # from `shares_of`
    fragment_targets: np.ndarray  # NaN where ignored labels leave it open


def _mean_of_known(values: list[np.ndarray], known: list[np.ndarray]) -> np.ndarray:
    """The mean over the people who know, or NaN where no one does."""
    with np.errstate(invalid="ignore"):
        return np.sum(values, axis=0, where=known) / np.sum(known, axis=0, dtype=np.float32)


@kernel
def _separated(shares: np.ndarray, merged: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """For one person: 1 less the cosine between each pair's rows of `shares`, or NaN if either is unlabelled."""
    counts = np.zeros((len(shares) + len(merged), shares.shape[1]), np.float32)
    counts[: len(shares)] = shares
    for step in range(len(merged)):
        counts[len(shares) + step] = counts[merged[step, 0]] + counts[merged[step, 1]]
    separated = np.empty(len(pairs), np.float32)
    for i in range(len(pairs)):
        first, second, both, firsts, seconds = counts[pairs[i, 0]], counts[pairs[i, 1]], 0.0, 0.0, 0.0
        for drawn in range(len(first)):
            both += first[drawn] * second[drawn]
            firsts, seconds = firsts + first[drawn] ** 2, seconds + second[drawn] ** 2
        separated[i] = 1 - both / np.sqrt(firsts * seconds)
    return separated


def separation(shares: list[np.ndarray], pairs: np.ndarray, merged: np.ndarray | None = None) -> np.ndarray:
    """The share of people who separate each pair of regions. A region that straddles a boundary counts in part.

    With `merged`, the nodes of some `Merges`, the pairs may also hold the segments that those make.
    """
    steps = np.empty((0, 2), np.intp) if merged is None else merged
    separated = [_separated(table, steps, pairs.astype(np.intp)) for table in shares]
    return _mean_of_known(separated, [~np.isnan(values) for values in separated]).astype(np.float32)


def nearness_map(truth: GroundTruth) -> np.ndarray:
    """The share of people who drew a boundary close to each pixel, or NaN where ignored labels leave it open."""
    near, known = [], []
    for labels, counted in truth.people:
        judged = np.ones(truth.shape, bool) if counted is None else counted_blocks(counted)
        near.append(distance_map(label_boundaries(labels) & judged).reshape(truth.shape) < _NEAR)
        known.append(judged)
    return _mean_of_known(near, known).astype(np.float32)


def _nearness(truth: GroundTruth, fragments: np.ndarray) -> np.ndarray:
    height, width = truth.shape
    rows, columns = fragments[:, cracks.Y] + (height - 1) / 2, fragments[:, cracks.X] + (width - 1) / 2
    return nearness_map(truth)[rows.astype(int), columns.astype(int)]


def shares_of(regions: FirstRegions, truth: GroundTruth) -> list[np.ndarray]:
    """For each person, (labels, drawn regions) pixel counts."""
    shares = []
    for table in overlaps(regions.labels, truth.parcels):
        drawn = np.unique(table.region, return_inverse=True)[1]
        shares.append(np.zeros((regions.count + 1, drawn.max() + 1), np.float32))
        shares[-1][table.segment, drawn] = table.shared
    return shares


def make_example(image: LabelledImage, metric: Metric) -> Example | None:
    pixels, valid, truth = image
    regions = basin_regions(pixels, valid, metric, FilterSettings(FIRST_BANDWIDTH * metric.scale))
    rag = describe_rag(regions)
    if rag is None:
        return None
    shares = shares_of(regions, truth)
    separated = separation(shares, rag.pairs)[rag.borders.edge_of_fragment]
    near = _nearness(truth, rag.borders.fragments)
    targets = np.column_stack([separated, np.where(np.isnan(near), separated, near)]).astype(np.float32)
    # Hundreds of examples may be held at once, so each keeps only what is still needed.
    lean_borders = rag.borders._replace(cracks=np.empty((0, 4), np.float32))
    return Example(replace(rag, borders=lean_borders, features=rag.features.astype(np.float16)), shares, targets)


def merge_pairs(
    example: Example, edges: np.ndarray, network: Network | None, seed: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Features and targets of the pairs met while `network` merges; without one, the weakest border merges first."""
    record = new_record(4 * len(edges) + 16, np.random.default_rng(seed).random(8191))
    merges = merge_all(example.rag, first_rows(example.rag, edges), network, record)
    [count] = record.n_kept
    return record.features[:count], separation(example.shares, record.nodes[:count], merges.nodes)[:, None]
