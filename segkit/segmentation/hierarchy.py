"""A hierarchy of segmentations, its cuts and its contour maps."""

import numpy as np

from segkit._support import checks
from segkit._support.files import PathLike, atomic_file
from segkit.errors import SegkitError
from segkit.io.notes import FORMAT_VERSION
from segkit.io.writing import write_png
from segkit.segmentation.components import renumber
from segkit.segmentation.result import Segmentation
from segkit.segmentation.tree import Tree, joining_steps, segment_numbers


def check_cut(level: float | None, n_segments: int | None) -> None:
    if level is not None and n_segments is not None:
        raise SegkitError("level and n_segments exclude each other: give only one")
    if level is not None:
        checks.number("level", level, 0, 1)
    if n_segments is not None:
        checks.whole_number("n_segments", n_segments, 1)


class Hierarchy:
    """Nested segmentations of one image, from `build_hierarchy`.

    Attributes
    ----------
    n_regions : the number of segments at level 0.
    default_level : where `cut()` cuts.
    """

    def __init__(self, tree: Tree, pixels: np.ndarray, default_level: float) -> None:
        self._tree, self._pixels = tree, pixels
        self.n_regions = int(tree.n_regions)
        self.default_level = default_level

    @property
    def levels(self) -> np.ndarray:
        """The level of each merge, ascending."""
        return self._tree.heights.copy()

    def cut(self, *, level: float | None = None, n_segments: int | None = None) -> Segmentation:
        """The segmentation after every merge up to `level`, or with exactly `n_segments`.

        A count outside what the image has (from its islands to `n_regions`) gives the nearest that it has.
        """
        check_cut(level, n_segments)
        tree = self._tree
        if n_segments is None:
            steps = int(np.searchsorted(tree.heights, self.default_level if level is None else level, "right"))
        else:
            steps = min(max(tree.n_regions - int(n_segments), 0), len(tree.joins))
        labels = np.empty_like(tree.labels)
        renumber(tree.labels, segment_numbers(tree.n_regions, tree.joins[:steps]), labels)
        return Segmentation(labels, tree.n_regions - steps, self._pixels)

    def _levels_between(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        tree, differ = self._tree, first != second
        levels = np.zeros(first.shape)
        levels[differ] = np.append(tree.heights, 1.0)[
            joining_steps(tree.n_regions, tree.joins, first[differ], second[differ])
        ]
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
