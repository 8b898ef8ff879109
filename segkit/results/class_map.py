"""An image whose pixels have classes, and the table and pictures made from it."""

import copy
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from segkit._support import checks
from segkit._support.files import PathLike, write_csv
from segkit.composites import Origin
from segkit.errors import SegkitError
from segkit.formats.names import is_background, makes_no_objects
from segkit.formats.zones import Zones
from segkit.io.label_tiffs import TIFF_SUFFIXES, Layer, smallest_type, write_label_tiff
from segkit.io.notes import Note, class_note
from segkit.io.pixel_size import checked_pixel_size
from segkit.io.resampling import eight_bit
from segkit.io.windows import Window
from segkit.io.writing import png_bytes, write_png
from segkit.regions.components import split_into_components
from segkit.regions.nearest import filled_from_nearest
from segkit.regions.sieving import sieved, without_small
from segkit.regions.splitting import UNTRAINED, depth_from_edges, split_objects
from segkit.results.class_pictures import class_colours, tinted, with_legend
from segkit.results.label_map import LabelMap, unfamiliar_column
from segkit.results.objects import Classes, Objects
from segkit.results.region_table import with_rim
from segkit.results.segmentation import Segmentation
from segkit.results.zone_tables import Centroids, centroids_of, write_zone_table, zone_table

TABLE_FORMAT_VERSION = 1
_SIEVE_MARGIN, _WIDEST_MARGIN = 32, 1024  # round a tile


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


def background_of(names: Mapping[int, str]) -> list[int]:
    """The classes that are called so, or else 0 if it is one."""
    named = [value for value, name in names.items() if is_background(name)]
    return named or [value for value in names if value == 0]


def classes_without_objects(names: Mapping[int, str]) -> list[int]:
    return [value for value, name in names.items() if value in background_of(names) or makes_no_objects(name)]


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
    found: Segmentation | None = None  # for segkit's own use: the objects, if the classes were made from them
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

    @property
    def colours(self) -> np.ndarray:
        """(classes, 3) uint8: the overlay's colours, in the order of `names`."""
        return class_colours(list(self.names))

    def note(self) -> Note:
        return class_note(self.names, self.nodata)

    def _layer(self) -> Layer:
        nodata = no_class(self.names) if (own := self.nodata) is None else own
        dtype, colours = smallest_type([*self.names, nodata]), self.colours.tolist()
        for_gis = dict(zip(self.names, colours, strict=True)) if self.placement.is_on_map else None
        return Layer(self.shape, dtype, self.read, None if nodata in self.names else nodata, for_gis)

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

    def class_indices(self, window: Window, step: int = 1) -> np.ndarray:
        """For segkit's own use: as `read`, with the classes numbered from 1 in order of value, and 0 for none."""
        return self._numbered(self.read(window, step), self.is_tiled or self.valid[window.slices][::step, ::step])

    def confidence_in(self, window: Window) -> np.ndarray:
        """For segkit's own use."""
        return self.confidence[window.slices]

    def revised(
        self, stage: str, title: str, revise: Callable[[Window], tuple[np.ndarray, np.ndarray]], margin: int = 0
    ) -> "ClassMap":
        """For segkit's own use: a copy. `revise` gives a window's class indices and confidence, but for a margin."""
        result = copy.copy(self)
        indices, result.confidence = revise(Window.whole(self.shape))
        result.labels = np.where(self.valid, np.array(list(self.names), self.labels.dtype)[indices - 1], self.labels)
        return result

    def _sieved_in(self, least_size: int, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """The class indices, and the confidence. A pixel's new class has at most what its old one left."""
        before = self.class_indices(window)
        goes_on = with_rim(lambda part: np.ones(part.shape, bool), window, self.shape)
        goes_on[1:-1, 1:-1] = False
        after = sieved(before, least_size, scipy.ndimage.binary_dilation(goes_on)[1:-1, 1:-1])
        confidence = self.confidence_in(window)
        return after, np.where(after == before, confidence, 1 - confidence)

    def sieve(self, least_size: int) -> "ClassMap":
        """Remove specks and holes: the classes around them grow over all components of fewer pixels.

        Parameters
        ----------
        least_size : the fewest pixels that stay. Those that touch only at a corner count apart.

        Returns
        -------
        A new `ClassMap`. Its `probabilities` are still those before sieving.

        Examples
        --------
        >>> segkit.grow(np.uint8([[0, 0, 250, 0, 0]]), [[1, 0, 2, 0, 1]]).sieve(2).labels.tolist()
        [[1, 1, 1, 1, 1]]
        """
        margin = min(checks.whole_number("sieve", least_size, 1) + _SIEVE_MARGIN, _WIDEST_MARGIN)
        return self.revised("sieved", "Sieving", partial(self._sieved_in, least_size), margin)

    def numbered_by(self, stage: str, find: Callable[[Window], tuple[np.ndarray, int]]) -> Segmentation:
        """For segkit's own use: `find` numbers the objects of any window."""
        return Segmentation(*find(Window.whole(self.shape)), self._pixels, origin=self._origin)

    def _object_indices(self, kept: np.ndarray, window: Window) -> np.ndarray:
        return kept[self.class_indices(window)]

    def _valid_in(self, window: Window) -> np.ndarray:
        return self.class_indices(window) > 0

    def _find_objects(self, kept: np.ndarray, split: bool, min_size: int, window: Window) -> tuple[np.ndarray, int]:
        classes = self._object_indices(kept, window)
        if not split:
            numbers, _ = split_into_components(classes, classes > 0, 8)
        elif self.found:
            numbers = self.found.read(window)
            if classes[numbers == 0].any():  # the sieve has filled holes
                numbers = filled_from_nearest(numbers, numbers > 0)
            numbers, _ = split_into_components(numbers * np.int64(len(kept)) + classes, classes > 0, 8)
        else:
            numbers, _ = split_objects(classes, depth_from_edges(self._pixels_in(window), classes), UNTRAINED)
        return without_small(numbers, min_size)

    def _checked_background(self, background: int | Sequence[int]) -> list[int]:
        values = np.ravel(background).tolist()
        if unknown := sorted(set(values) - set(self.names)):
            raise SegkitError(f"the background is {unknown[0]}, but the classes are {', '.join(map(str, self.names))}")
        return values

    def objects(
        self,
        *,
        split: bool | None = None,
        min_size: int = 1,
        background: int | Sequence[int] | None = None,
        pixel_size: str | None = None,
    ) -> Objects:
        """Number the objects of all classes but the background.

        Parameters
        ----------
        split : part objects that touch, by their shape and the image's edges. Otherwise each component is one object.
            A classifier that was trained on objects gives those that it found, unless this is false.
        min_size : the fewest pixels that count as an object.
        background : a class, or several, that has no objects. The default is the one called so, or else 0.
        pixel_size : such as "0.5um", in place of the image's own.

        Returns
        -------
        `Objects`.

        Examples
        --------
        >>> classes = segkit.grow(np.uint8([[0, 250, 0, 250, 250]]), [[1, 2, 1, 2, 0]], names={1: "background"})
        >>> classes.objects()
        <Objects: 2 in 5 x 1 pixels>
        """
        left_out = classes_without_objects(self.names) if background is None else self._checked_background(background)
        names = {value: name for value, name in self.names.items() if value not in left_out}
        is_kept = np.isin(list(self.names), list(names))
        kept = np.append(0, np.cumsum(is_kept) * is_kept).astype(np.int32)  # from all classes' indices to theirs
        split = self.found is not None if split is None else split
        numbers = self.numbered_by(
            "numbers", partial(self._find_objects, kept, split, checks.whole_number("min_size", min_size, 1))
        )
        indices = partial(self._object_indices, kept)
        classes = Classes(names, indices, self.confidence_in, self.is_unfamiliar, self._valid_in)
        return Objects(numbers, classes, checked_pixel_size(pixel_size))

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

    def _components(self, window: Window) -> tuple[np.ndarray, int]:
        indices = self.class_indices(window)
        return split_into_components(indices, indices > 0, 8)

    def _table_by_zone(self, zones: Zones, min_size: int, objects: Objects | None) -> dict[str, np.ndarray]:
        found = centroids_of(self.numbered_by("components", self._components), self.class_indices, min_size)
        if objects is not None:  # they stand for the components of their classes
            is_kept = ~np.isin(np.array(list(self.names))[found.classes], list(objects.counts()))
            own = Centroids.of_table(objects.table(), self.names)
            found = Centroids(*(np.append(old[is_kept], new) for old, new in zip(found, own, strict=True)))
        table = zone_table(zones, self, self.names, self.class_indices, found, self.confidence_in)
        return table | self._flags(len(table["zone"]))

    def _flags(self, rows: int) -> dict[str, np.ndarray]:
        return unfamiliar_column(self.is_unfamiliar, rows) | self.checked_column(rows)

    def table(
        self, *, min_size: int = 1, objects: Objects | None = None, zones: Any = None, zone_field: str | None = None
    ) -> dict[str, np.ndarray]:
        """Measure each class, absent ones included.

        Parameters
        ----------
        min_size : the fewest pixels that count as an object. Areas always count every pixel.
        objects : count these, as after splitting. A classifier of objects counts its own by default.
        zones : plots, wells or regions: a file of polygons, a label image, or an array of labels. They may overlap.
        zone_field : the field of a vector file that names them.

        Returns
        -------
        One array per column: the class's `label` and `name`, its `area` in pixels, its `share` of all classes' area,
        how many `objects` it has (pixels that touch at a corner are one object), and its mean `confidence`.
        A georeferenced raster adds the `map_area` and the `area_m2` on the ground, a pixel size `area_um2` or the like,
        and a classifier whether the whole image is `unfamiliar`.

        With zones there is a row for each `zone` and class, with the zone's `total_area` and the objects' `density`.
        An object counts in every zone that holds its centroid.

        Examples
        --------
        >>> table = segkit.grow(np.uint8([[0, 0, 250, 250, 0]]), [[1, 0, 2, 0, 1]]).table()
        >>> table["area"].tolist(), table["objects"].tolist()
        ([3, 2], [2, 1])
        """
        checks.whole_number("min_size", min_size, 1)
        objects = self.objects(min_size=min_size) if objects is None and self.found else objects
        if chosen := self.chosen_zones(zones, zone_field):
            return self._table_by_zone(chosen, min_size, objects)
        areas, counts, confidence = self._class_sums(min_size)
        if objects is not None:
            found = objects.counts()
            counts = np.array([found.get(value, count) for value, count in zip(self.names, counts, strict=True)])
        parts = ((window, self.class_indices(window)) for window in self.windows())
        return {
            "label": np.array(list(self.names)),
            "name": np.array(list(self.names.values())),
            "area": areas,
            "share": areas / max(areas.sum(), 1),
            "objects": counts,
            "confidence": np.where(areas > 0, confidence / areas.clip(1), np.nan),
            **({"map_area": areas * self.placement.pixel_area} if self.placement.is_on_map else {}),
            **(self.ruler.area_column(self.ruler.areas(areas, parts)) if self.ruler else {}),
            **self._flags(len(areas)),
        }

    def save_table(
        self,
        path: PathLike,
        *,
        min_size: int = 1,
        objects: Objects | None = None,
        zones: Any = None,
        zone_field: str | None = None,
    ) -> None:
        """Write `table()` as CSV."""
        table = self.table(min_size=min_size, objects=objects, zones=zones, zone_field=zone_field)
        if "zone" in table:
            write_zone_table(path, table)
            return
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
        colours = self.colours
        picture = tinted(self._pixels, self._numbered(self.labels, self.valid), colours)
        return with_legend(picture, list(self.names.values()), colours) if legend else picture

    def cutout(self, *, background: int | Sequence[int] | None = None) -> np.ndarray:
        """The image with its background transparent. Borders are soft, and lose the background's colour.

        Parameters
        ----------
        background : a class, or several. The default is the one called so, or else 0, or else the commonest along
            the image's edge.

        Returns
        -------
        (H, W, 4) uint8: red, green, blue and alpha. Transparent pixels are black.

        Examples
        --------
        >>> picture = segkit.grow(skimage.data.coffee(), box=(90, 195, 200, 385)).cutout()
        >>> picture[[150, 20], 290, 3].tolist()
        [255, 0]
        """
        from segkit.regions.matting import cut_out

        whole = Window.whole(self.shape)
        indices = self.class_indices(whole)
        left_out = background_of(self.names) if background is None else self._checked_background(background)
        is_kept = np.append(False, ~np.isin(list(self.names), left_out))
        if background is None and not left_out:
            along_edge = np.bincount(np.hstack([*indices[[0, -1]], *indices.T[[0, -1]]]), minlength=len(is_kept))
            is_kept[1 + along_edge[1:].argmax()] = False
        return cut_out(eight_bit(self._pixels_in(whole)), is_kept[indices], indices > 0)

    def __repr__(self) -> str:
        height, width = self.shape
        return f"<ClassMap of {width} x {height} pixels in {len(self.names)} classes>"

    def _repr_png_(self) -> bytes:
        step = math.ceil(max(self.labels.shape) / 1200)
        some = np.s_[::step, ::step]
        small = ClassMap(self.labels[some], self.names, self.confidence[some], self._pixels[some], self.valid[some])
        return png_bytes(small.overlay())
