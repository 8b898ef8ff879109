"""An image whose pixels have classes, and the table and pictures made from it."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from segkit._support import checks
from segkit._support.files import PathLike, write_csv
from segkit.composites import Origin
from segkit.errors import SegkitError
from segkit.io.label_tiffs import TIFF_SUFFIXES, Layer, smallest_type, write_label_tiff
from segkit.io.notes import Note, class_note
from segkit.io.windows import Window
from segkit.io.writing import png_bytes, write_png
from segkit.results.class_pictures import class_colours, tinted, with_legend
from segkit.results.label_map import LabelMap

TABLE_FORMAT_VERSION = 1


def label_type(values: np.ndarray) -> type:
    """int32, as for segments, unless these labels need more."""
    return np.int32 if (values == values.astype(np.int32)).all() else np.int64


def no_class(names: Mapping[int, str]) -> int:
    """The label of pixels that are left out."""
    return 0 if 0 not in names else next(value for value in itertools.count(255) if value not in names)


def class_names(values: Iterable[Any], names: Mapping[int, str] | None) -> dict[int, str]:
    """A name for each value. Without a given one, it is the value as text."""
    names = {} if names is None else names
    if not isinstance(names, Mapping) or not all(
        isinstance(value, Integral) and isinstance(name, str) and name for value, name in names.items()
    ):
        raise SegkitError(f"names must map labels to text, as in {{1: 'plant'}}, not {names!r:.60}")
    return {int(value): names.get(int(value), str(value)) for value in values}


class ClassMap(LabelMap):
    """The outcome of `grow` or `classify`. Unlike a segment, a class may lie in many separate places.

    `np.asarray` gives its labels, and `polygons()` its outlines.

    Attributes
    ----------
    labels : (H, W) integers, in the strokes' or training masks' own values.
    names : each class's name, by its value.
    confidence : (H, W) float32 in 0-1, the share of the evidence that went to each pixel's class.
    probabilities : (H, W, classes) float32, the same for every class.
    valid : (H, W) bool, false where pixels are masked out or transparent, and so have no class.
    is_unfamiliar : whether the image is far from all that the classifier saw. It is None from `grow`, and from a
        classifier whose file is older than version 3.

    Examples
    --------
    >>> result = segkit.grow(np.uint8([[0, 0, 0, 250, 250]]), [[4, 0, 0, 0, 9]], names={9: "snow"})
    >>> result.labels.tolist(), result.names
    ([[4, 4, 4, 9, 9]], {4: '4', 9: 'snow'})
    """

    is_unfamiliar: bool | None = None
    _pixels: np.ndarray
    _of_all_classes: Callable[[], np.ndarray] | None = None

    def __init__(
        self,
        labels: np.ndarray,
        names: dict[int, str],
        confidence: np.ndarray,
        pixels: np.ndarray,
        valid: np.ndarray,
        origin: Origin | None = None,
        of_all_classes: Callable[[], np.ndarray] | None = None,
    ) -> None:
        self.names = dict(sorted(names.items()))
        self.confidence, self._of_all_classes = confidence, of_all_classes
        super().__init__(labels, valid=valid, names=self.names, pixels=pixels, origin=origin)

    @cached_property
    def probabilities(self) -> np.ndarray:
        """(H, W, classes) float32, in the order of `names`. They are made when first asked for.

        A pixel's add up to 1, and the highest is its `confidence`. Outside `valid` they are 0.
        """
        if self._of_all_classes is None:
            raise SegkitError("this class map does not hold the probabilities of all its classes")
        found = self._of_all_classes()
        found[~self.valid] = 0
        return found

    def note(self) -> Note:
        return class_note(self.names, self.nodata)

    def _layer(self) -> Layer:
        nodata = no_class(self.names) if (own := self.nodata) is None else own
        return Layer(
            self.shape, smallest_type([*self.names, nodata]), self.read, None if nodata in self.names else nodata
        )

    def _confidence_layer(self) -> Layer:
        return Layer.of_array(np.rint(self.confidence * 255).astype(np.uint8), 0)

    def save_confidence(self, path: Path, note: Note) -> None:
        """For segkit's own use."""
        if path.suffix.lower() in TIFF_SUFFIXES:
            write_label_tiff(path, self._confidence_layer(), self.placement, note, pyramid=False)
        else:
            write_png(path, self._confidence_layer().read(Window.whole(self.shape), 1), note)

    def _numbered(self, labels: np.ndarray, valid: np.ndarray | bool = True) -> np.ndarray:
        """The classes numbered from 1 in order of value, and 0 for none."""
        values = np.array(list(self.names))
        indices = np.searchsorted(values, labels).clip(max=len(values) - 1).astype(np.int32)
        return np.where(valid & (values[indices] == labels), indices + 1, 0)

    def _class_sums(self, min_size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each class's count of pixels and of objects, and its summed confidence."""
        from skimage.measure import label

        numbered, room = self._numbered(self.labels, self.valid), len(self.names) + 1
        areas = np.bincount(numbered.ravel(), minlength=room)[1:]
        confidence = np.bincount(numbered.ravel(), self.confidence.ravel(), room)[1:]
        objects, count = label(numbered, return_num=True, connectivity=2)
        class_of_object = np.zeros(count + 1, np.intp)
        class_of_object[objects] = numbered
        is_counted = np.bincount(objects.ravel()) >= min_size
        return areas, np.bincount(class_of_object[is_counted], minlength=room)[1:], confidence

    def table(self, *, min_size: int = 1) -> dict[str, np.ndarray]:
        """Measure each class, absent ones included.

        Parameters
        ----------
        min_size : the fewest pixels that count as an object. Areas always count every pixel.

        Returns
        -------
        One array per column: the class's `label` and `name`, its `area` in pixels, its `share` of all classes' area,
        how many `objects` it has (pixels that touch at a corner are one object), and its mean `confidence`.
        A georeferenced raster adds the `map_area`, and a classifier whether the whole image is `unfamiliar`.

        Examples
        --------
        >>> table = segkit.grow(np.uint8([[0, 0, 250, 250, 0]]), [[1, 0, 2, 0, 1]]).table()
        >>> table["area"].tolist(), table["objects"].tolist()
        ([3, 2], [2, 1])
        """
        areas, objects, confidence = self._class_sums(checks.whole_number("min_size", min_size, 1))
        return {
            "label": np.array(list(self.names)),
            "name": np.array(list(self.names.values())),
            "area": areas,
            "share": areas / max(areas.sum(), 1),
            "objects": objects,
            "confidence": np.where(areas > 0, confidence / areas.clip(1), np.nan),
            **({"map_area": areas * self.placement.pixel_area} if self.placement.is_on_map else {}),
            **({} if self.is_unfamiliar is None else {"unfamiliar": np.full(len(areas), self.is_unfamiliar)}),
        }

    def save_table(self, path: PathLike, *, min_size: int = 1) -> None:
        """Write `table()` as CSV."""
        table = self.table(min_size=min_size)
        table |= {name: table[name].round(6) for name in ("share", "confidence")}
        rows = zip(*(column.tolist() for column in table.values()), strict=True)
        write_csv(path, [*table, "format_version"], ((*row, TABLE_FORMAT_VERSION) for row in rows))

    def overlay(self, *, legend: bool = True) -> np.ndarray:
        """The image in grey, with each class tinted and outlined.

        Parameters
        ----------
        legend : add rows below the image that name the colours.

        Returns
        -------
        uint8 RGB, as wide as the image.

        Examples
        --------
        >>> result = segkit.grow(skimage.data.coffee(), points={1: [(150, 290)], 2: [(20, 20)]})
        >>> result.overlay(legend=False).shape
        (400, 600, 3)
        """
        colours = class_colours(list(self.names))
        picture = tinted(self._pixels, self._numbered(self.labels, self.valid), colours)
        return with_legend(picture, list(self.names.values()), colours) if legend else picture

    def __repr__(self) -> str:
        height, width = self.shape
        return f"<ClassMap of {width} x {height} pixels in {len(self.names)} classes>"

    def _repr_png_(self) -> bytes:
        step = math.ceil(max(self.labels.shape) / 1200)
        some = np.s_[::step, ::step]
        small = ClassMap(self.labels[some], self.names, self.confidence[some], self._pixels[some], self.valid[some])
        return png_bytes(small.overlay())
