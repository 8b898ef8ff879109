"""One image's human segmentations, with what scoring can reuse."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from segkit.errors import DataError, ImageError
from segkit.evaluation.contours import label_boundaries, thin
from segkit.evaluation.displacement import distance_map, gradient_boundary
from segkit.evaluation.label_maps import as_label_map


def _is_one_map(truths: Any) -> bool:
    if isinstance(truths, np.ndarray):
        return truths.ndim != 3 and truths.dtype != object
    if not isinstance(truths, Sequence):
        return True
    return len(truths) > 0 and not hasattr(truths[0], "labels") and np.ndim(truths[0]) < 2


class GroundTruth(Sequence[np.ndarray]):
    """A sequence of label maps, one per person. Make one to score many results without repeating work.

    `boundaries` are each person's boundary pixels; by default they are derived from the labels.
    """

    def __init__(self, segmentations: Any, boundaries: Sequence[np.ndarray] | None = None) -> None:
        maps = [segmentations] if _is_one_map(segmentations) else list(segmentations)
        if not maps:
            raise DataError("the ground truth holds no segmentation")
        self._maps = [as_label_map(labels, "the ground truth") for labels in maps]
        self._boundaries = boundaries
        self.shape = self._maps[0].shape
        if len(shapes := {np.shape(each) for each in (*self._maps, *(boundaries or ()))}) > 1:
            raise ImageError(f"the ground truth's maps differ in shape: {sorted(shapes)}")

    def __len__(self) -> int:
        return len(self._maps)

    def __getitem__(self, index: Any) -> Any:
        return self._maps[index]

    def check_shape(self, shape: tuple[int, ...], what: str = "the segmentation") -> None:
        if shape != self.shape:
            turned = ", so one is transposed or turned" if shape == self.shape[::-1] else ""
            raise ImageError(f"{what} has shape {shape} but the ground truth has shape {self.shape}{turned}")

    @cached_property
    def displacement_maps(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each person's boundary pixels, and every pixel's distance to them."""
        return [(points, distance_map(points, *self.shape)) for points in map(gradient_boundary, self._maps)]

    @cached_property
    def drawn_pixels(self) -> list[np.ndarray]:
        boundaries = self._boundaries or [thin(label_boundaries(labels)) for labels in self._maps]
        return [np.ascontiguousarray(np.argwhere(boundary)) for boundary in boundaries]


def as_ground_truth(truths: Any) -> GroundTruth:
    return truths if isinstance(truths, GroundTruth) else GroundTruth(truths)
