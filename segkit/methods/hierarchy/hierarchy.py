"""A hierarchy of segmentations: its tree, its cuts and its contour maps."""

from typing import NamedTuple

import numpy as np

from segkit._support import checks
from segkit._support.arrays import read_only
from segkit._support.files import PathLike, atomic_file
from segkit.composites import Origin
from segkit.errors import SegkitError, warn
from segkit.features.source import FeatureSource
from segkit.io.notes import FORMAT_VERSION
from segkit.io.writing import write_png
from segkit.methods.hierarchy.files import read_hierarchy, write_hierarchy
from segkit.methods.hierarchy.tree import Tree, parent_array, segment_numbers
from segkit.regions.components import renumber_in_bands
from segkit.results.segmentation import Segmentation


class RegionGraph(NamedTuple):
    """Every pair of a hierarchy's finest regions that share a border. Each attribute has one entry per pair.

    Attributes
    ----------
    pairs : (n, 2) labels of `Hierarchy.labels`, the lower first, in ascending order.
    lengths : how many pixel sides the two share.
    strengths : 0-1, how strongly the merge model holds this border to keep them apart.
    levels : 0-1, where they come to share a segment, perhaps by way of other regions.

    Examples
    --------
    >>> graph = segkit.build_hierarchy(np.zeros((2, 2)), regions=[[1, 1], [2, 3]]).graph
    >>> graph.pairs.tolist(), graph.lengths.tolist()
    ([[1, 2], [1, 3], [2, 3]], [1, 1, 1])
    """

    pairs: np.ndarray
    lengths: np.ndarray
    strengths: np.ndarray
    levels: np.ndarray


def check_cut(level: float | None, n_segments: int | None) -> None:
    if level is not None and n_segments is not None:
        raise SegkitError("level and n_segments exclude each other: give only one")
    if level is not None:
        checks.number("level", level, 0, 1)
    if n_segments is not None:
        checks.whole_number("n_segments", n_segments, 1)


class Hierarchy:
    """Nested segmentations of one image, from `build_hierarchy` or `load_hierarchy`.

    Attributes
    ----------
    n_regions : the number of segments at level 0.
    default_level : where `cut()` cuts.

    Examples
    --------
    >>> stripes = np.uint8([[[0, 0, 0], [30, 30, 30], [250, 250, 250]]])
    >>> tree = segkit.build_hierarchy(stripes, regions=[[1, 2, 3]], merge_model="plain")
    >>> tree.parents  # the dark stripes join first, in node 3
    array([3, 3, 4, 4, 4])
    >>> tree.graph.pairs.tolist()
    [[1, 2], [2, 3]]
    """

    def __init__(
        self,
        tree: Tree,
        pixels: np.ndarray,
        default_level: float,
        origin: Origin | None = None,
        source: FeatureSource | None = None,
        detail: float = 1.0,
    ) -> None:
        self._tree, self._pixels = tree, pixels
        self.origin, self.source, self.detail = origin, source, detail  # for segkit's own use
        self.n_regions = int(tree.n_regions)
        self.default_level = default_level

    @property
    def image(self) -> np.ndarray:
        """(H, W, 3) uint8 or uint16: the pixels that were segmented. Read-only."""
        return read_only(self._pixels)

    @property
    def labels(self) -> np.ndarray:
        """(H, W) int32: the finest regions, 1 to `n_regions` in reading order, and 0 where masked out. Read-only."""
        return read_only(self._tree.labels)

    @property
    def levels(self) -> np.ndarray:
        """The level of each merge, ascending."""
        return self._tree.heights.copy()

    @property
    def joins(self) -> np.ndarray:
        """(merges, 2): for each merge, the labels of two touching regions, one from each segment that it joins."""
        return self._tree.joins.copy()

    @property
    def parents(self) -> np.ndarray:
        """The tree as each node's parent, as Higra takes it. The root comes last, and is its own parent.

        Node r - 1 is the region labelled r, and node `n_regions + i` is the segment that merge i makes. If a mask
        leaves islands that never merge, one more node holds them all.
        """
        return parent_array(self.n_regions, self._tree.joins)

    @property
    def altitudes(self) -> np.ndarray:
        """The level of each node in `parents`: 0 for the regions, and infinity for a node that holds islands."""
        has_islands = len(self._tree.joins) < self.n_regions - 1
        return np.concatenate([np.zeros(self.n_regions), self._tree.heights, [np.inf] * has_islands])

    @property
    def graph(self) -> RegionGraph:
        """All borders between the finest regions, not only those along which the tree merges."""
        edges = self._tree.edges
        levels = self._tree.joining_levels(edges.pairs[:, 0].copy(), edges.pairs[:, 1].copy())
        return RegionGraph(edges.pairs.copy(), edges.lengths.copy(), edges.strengths.copy(), levels)

    def cut(self, *, level: float | None = None, n_segments: int | None = None) -> Segmentation:
        """One segmentation from the hierarchy. With no argument, the one at `default_level`.

        Parameters
        ----------
        level : make every merge up to this level, from 0 (none) to 1 (all).
        n_segments : merge until exactly this many are left. A count that the hierarchy does not have, above
            `n_regions` or below the number of islands, gives the nearest that it has, with a warning.

        Returns
        -------
        A `Segmentation`.

        Examples
        --------
        >>> tree = segkit.build_hierarchy(skimage.data.coffee())
        >>> [tree.cut(n_segments=count).n_segments for count in (5, 50)]
        [5, 50]
        """
        check_cut(level, n_segments)
        tree = self._tree
        if n_segments is None:
            steps = int(np.searchsorted(tree.heights, self.default_level if level is None else level, "right"))
        else:
            steps = tree.n_regions - self._nearest_count(int(n_segments))
        labels = np.empty_like(tree.labels)
        renumber_in_bands(tree.labels, segment_numbers(tree.n_regions, tree.joins[:steps]), labels)
        return Segmentation(labels, tree.n_regions - steps, self._pixels, origin=self.origin)

    def _nearest_count(self, wanted: int) -> int:
        islands = self.n_regions - len(self._tree.joins)
        if islands <= wanted <= self.n_regions:
            return wanted
        if wanted < islands:
            nearest, reason = islands, f"the mask leaves {islands:,} islands, and a segment is always connected"
        else:
            nearest = self.n_regions
            reason = (
                f"the hierarchy starts from only {nearest:,}; for more, lower the bandwidth or the minimum size, "
                "raise the detail of a large image, or give build_hierarchy a min_regions"
            )
        warn(f"asked for {wanted:,} segments, but {reason}")
        return nearest

    def _levels_between(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        differ = first != second
        levels = np.zeros(first.shape)
        levels[differ] = self._tree.joining_levels(first[differ], second[differ])
        return levels

    def contour_map(self) -> np.ndarray:
        """(H, W) in 0-1: the level at which the 2 x 2 block starting at each pixel becomes one segment."""
        labels = self._tree.labels
        around = np.pad(labels, ((0, 1), (0, 1)), mode="edge")
        contours = self._levels_between(labels, around[1:, 1:])
        for neighbours in (around[1:, :-1], around[:-1, 1:]):
            np.maximum(contours, self._levels_between(labels, neighbours), out=contours)
        return contours

    def ucm2(self) -> np.ndarray:
        """(2H + 1, 2W + 1): the ultrametric contour map as BSDS lays it out, with pixels at odd indices."""
        around = np.pad(self._tree.labels, 1, mode="edge")
        across = self._levels_between(around[:, :-1], around[:, 1:])
        down = self._levels_between(around[:-1], around[1:])
        ucm2 = np.zeros((2 * len(around) - 3, 2 * around.shape[1] - 3))
        ucm2[1::2, ::2], ucm2[::2, 1::2] = across[1:-1], down[:, 1:-1]
        ucm2[::2, ::2] = np.maximum(np.maximum(across[:-1], across[1:]), np.maximum(down[:, :-1], down[:, 1:]))
        return ucm2

    def save(self, path: PathLike) -> None:
        """Write the whole hierarchy, its image included, as a `.npz` that `load_hierarchy` reads."""
        write_hierarchy(path, self._tree, self._pixels, self.default_level)

    def save_contour_map(self, path: PathLike) -> None:
        """Write `contour_map()` as an 8-bit PNG."""
        write_png(path, np.rint(self.contour_map() * 255).astype(np.uint8))

    def save_ucm2(self, path: PathLike) -> None:
        """Write `ucm2()` as a MATLAB file that the BSDS benchmark reads."""
        from scipy.io import savemat

        with atomic_file(path) as file:
            savemat(file, {"ucm2": self.ucm2(), "segkit_format_version": FORMAT_VERSION}, do_compression=True)

    def __repr__(self) -> str:
        height, width = self._tree.labels.shape
        return f"<Hierarchy of {width} x {height} pixels over {self.n_regions} regions>"

    def _repr_png_(self) -> bytes:
        return self.cut()._repr_png_()


def load_hierarchy(path: PathLike) -> Hierarchy:
    """Read a hierarchy that `Hierarchy.save` wrote.

    Parameters
    ----------
    path : the `.npz` file. It may unpack to 4 GB at most, which is over 400 megapixels.

    Returns
    -------
    A `Hierarchy` with the same cuts, graph and image.

    Examples
    --------
    >>> segkit.build_hierarchy(skimage.data.coffee()).save("tree.npz")
    >>> segkit.load_hierarchy("tree.npz").cut(n_segments=8)
    <Segmentation of 600 x 400 pixels into 8 segments>
    """
    return Hierarchy(*read_hierarchy(path))
