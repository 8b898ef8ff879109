"""One image's human segmentations, with what scoring can reuse."""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress, zip_longest
from numbers import Integral
from typing import Any

import numpy as np

from segkit._support.threads import thread_map
from segkit.errors import DataError, ImageError
from segkit.io.rasters.named_axes import rows_first
from segkit.measures.contingency import Parcels, as_label_map, find_parcels
from segkit.measures.contours import counted_blocks, label_boundaries, positions, thin_places
from segkit.measures.displacement import DrawnBoundaries, pool_boundaries

Ignore = int | Sequence[int] | None
_TURNED = (
    ", so one is transposed or turned. If the labels were drawn without the image's EXIF orientation, "
    "give upright=False (--no-upright)"
)


class NothingLabelled(DataError):
    """Ground truth in which every pixel is ignored."""


def _is_one_map(truths: Any) -> bool:
    if isinstance(truths, np.ndarray):
        return truths.ndim != 3 and truths.dtype != object
    if not isinstance(truths, Sequence):
        return True
    return len(truths) > 0 and not hasattr(truths[0], "labels") and np.ndim(truths[0]) < 2


def ignored_labels(ignore: Ignore) -> tuple[int, ...]:
    values = np.ravel(np.array([] if ignore is None else ignore, object))
    if not all(isinstance(value, Integral) and not isinstance(value, bool) for value in values):
        raise DataError(f"ignore must be a whole number or a list of them, not {ignore!r}")
    return tuple(sorted({*map(int, values)}))


class GroundTruth(Sequence[np.ndarray]):
    """A sequence of label maps, one per person. Make one to score many results without repeating work.

    Parameters
    ----------
    segmentations : one (H, W) map of whole numbers, or a list of them.
    boundaries : each person's boundary pixels. By default they are derived from the labels.
    ignore : a label, or several, whose pixels no score counts. A person who labelled nothing else is left out.

    Attributes
    ----------
    counted : with `ignore`, an (H, W) mask for each person that is false on ignored pixels. Otherwise None.

    Examples
    --------
    >>> truth = segkit.evaluation.GroundTruth([[1, 1, 9, 2]], ignore=9)
    >>> segkit.evaluation.covering([[5, 5, 5, 6]], truth)
    1.0
    """

    def __init__(
        self, segmentations: Any, boundaries: Sequence[np.ndarray] | None = None, *, ignore: Ignore = None
    ) -> None:
        maps = [segmentations] if _is_one_map(segmentations) else list(segmentations)
        if not maps:
            raise DataError("the ground truth holds no segmentation")
        self._maps = [as_label_map(labels, "the ground truth") for labels in maps]
        # For segkit's own use. The maps above may have been renumbered.
        self.as_given = [np.asarray(getattr(labels, "labels", rows_first(labels))) for labels in maps]
        self.boundaries, self.ignored = boundaries, ignored_labels(ignore)
        self.shape = self._maps[0].shape
        if len(shapes := {np.shape(each) for each in (*self._maps, *(boundaries or ()))}) > 1:
            raise ImageError(f"the ground truth's maps differ in shape: {sorted(shapes)}")
        self.counted: list[np.ndarray] | None = None
        if self.ignored:
            self._leave_out()

    def _leave_out(self) -> None:
        counted = [~np.isin(labels, self.ignored) for labels in self.as_given]
        has_labels = [mask.any() for mask in counted]
        if not any(has_labels):
            raise NothingLabelled(f"every pixel has an ignored label ({', '.join(map(str, self.ignored))})")
        if not all(mask.all() for mask in counted):
            self._maps, self.counted = list(compress(self._maps, has_labels)), list(compress(counted, has_labels))
            self.as_given = list(compress(self.as_given, has_labels))
            self.boundaries = self.boundaries and list(compress(self.boundaries, has_labels))

    @property
    def people(self) -> list[tuple[np.ndarray, np.ndarray | None]]:
        """Each person's labels, and the mask of their counted pixels if some are ignored."""
        return list(zip_longest(self._maps, self.counted or ()))

    def __len__(self) -> int:
        return len(self._maps)

    def __getitem__(self, index: Any) -> Any:
        return self._maps[index]

    def check_shape(self, shape: tuple[int, ...], what: str = "the segmentation") -> None:
        if shape != self.shape:
            turned = _TURNED if shape == self.shape[::-1] else ""
            raise ImageError(f"{what} has shape {shape} but the ground truth has shape {self.shape}{turned}")

    @cached_property
    def parcels(self) -> Parcels:
        return find_parcels(self._maps, self.counted)

    @cached_property
    def drawn_boundaries(self) -> list[DrawnBoundaries]:
        """One for everybody, or one each if pixels are ignored, since a result's boundary then differs by person."""
        if self.counted is None:
            return [pool_boundaries(self._maps, None)]
        return [pool_boundaries([labels], counted) for labels, counted in self.people]

    @cached_property
    def drawn_pixels(self) -> list[np.ndarray]:
        """Each person's thin boundaries, as (n, 2) positions. The edge of an ignored area is no boundary."""
        return thread_map(self._drawn_by, range(len(self)))

    def _drawn_by(self, person: int) -> np.ndarray:
        labels, counted = self.people[person]
        boundary = np.asarray(self.boundaries[person], bool) if self.boundaries else label_boundaries(labels)
        if counted is not None:
            boundary = boundary & counted_blocks(counted)
        return positions(boundary) if self.boundaries else thin_places(boundary)

    @cached_property
    def judged_contours(self) -> np.ndarray | bool:
        """Where a result's contour can be right or wrong."""
        return True if self.counted is None else np.any([counted_blocks(mask) for mask in self.counted], axis=0)


def as_ground_truth(truths: Any, ignore: Ignore = None) -> GroundTruth:
    if not isinstance(truths, GroundTruth):
        return GroundTruth(truths, ignore=ignore)
    if ignored_labels(ignore):
        raise DataError("give ignore where the GroundTruth is made or read, not with a finished one")
    return truths


def checked_against(labels: Any, truths: Any, ignore: Ignore) -> tuple[np.ndarray, GroundTruth]:
    """A result and its ground truth, as the measures take them."""
    labels, truths = as_label_map(labels), as_ground_truth(truths, ignore)
    truths.check_shape(labels.shape)
    return labels, truths
