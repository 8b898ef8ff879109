"""Objects, numbered and measured."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from segkit._support.files import PathLike, write_csv
from segkit._support.progress import track
from segkit.io.label_tiffs import Layer
from segkit.io.pixel_size import PixelSize
from segkit.io.rasters.ground import Ruler
from segkit.io.windows import Window
from segkit.io.writing import png_bytes
from segkit.results.cells import CellIntensities, cells_in, checked_distance, reach_and_spacing, size_columns
from segkit.results.channel_columns import with_channel_names, with_position
from segkit.results.intensities import Intensities, Statistics, band_planes
from segkit.results.label_map import LabelMap, unfamiliar_column
from segkit.results.object_pictures import draw_objects
from segkit.results.object_table import shape_columns, survey, unit_columns
from segkit.results.region_table import Columns
from segkit.results.segmentation import Segmentation
from segkit.results.zone_tables import count_table, write_zone_table, zone_columns

if TYPE_CHECKING:
    from segkit.formats.shapes import Shapes
    from segkit.formats.vector_files import Features

TABLE_FORMAT_VERSION = 1


class Classes(NamedTuple):
    """What objects know of their classes."""

    names: dict[int, str]  # of all but the background
    indices: Callable[[Window], np.ndarray]  # each pixel's class, from 1 in the order of `names`
    confidence: Callable[[Window], np.ndarray]
    is_unfamiliar: bool | None
    valid: Callable[[Window], np.ndarray] | None = None  # false on the pixels that were left out


class Objects(LabelMap):
    """The outcome of `count` or `ClassMap.objects`. `np.asarray` gives its labels, and `len` their count.

    Attributes
    ----------
    labels : (H, W) int32. Objects are numbered from 1 in reading order, and 0 is none.
    n_objects : how many there are.
    is_unfamiliar : whether the model cannot judge this kind of image, if it can tell.
    cells : after `with_cells`, the grown objects, with the same numbers. Otherwise None.

    Examples
    --------
    >>> classes = segkit.grow(np.uint8([[0, 250, 0, 250, 250]]), [[1, 2, 1, 2, 0]])
    >>> objects = classes.objects(background=1)
    >>> objects.labels.tolist(), objects.table()["area"].tolist()
    ([[0, 1, 0, 2, 2]], [1, 2])
    """

    _always_ome = True
    cells: "Objects | None" = None

    def __init__(self, numbers: Segmentation, classes: Classes | None, pixel_size: PixelSize | None) -> None:
        """`numbers` holds the labels, in memory or in tiles."""
        self._numbers, self._classes, self._given_size = numbers, classes, pixel_size
        self._origin, self.is_tiled, self.n_objects = numbers._origin, numbers.is_tiled, numbers.n_segments

    @property
    def labels(self) -> np.ndarray:  # type: ignore[override]
        return self._numbers.labels

    @property
    def valid(self) -> np.ndarray:
        """(H, W) bool: true on the objects."""
        return self.labels > 0

    @property
    def ruler(self) -> Ruler | None:
        return Ruler.of_size(self._given_size) if self._given_size else self._numbers.ruler

    @property
    def shape(self) -> tuple[int, ...]:
        return self._numbers.shape

    @property
    def n_labels(self) -> int:
        return self.n_objects

    @property
    def nodata(self) -> int:
        return 0

    @property
    def is_unfamiliar(self) -> bool | None:
        return self._classes.is_unfamiliar if self._classes else None

    def __len__(self) -> int:
        return self.n_objects

    def windows(self) -> list[Window]:
        return self._numbers.windows()

    def read(self, window: Window, step: int = 1) -> np.ndarray:
        return self._numbers.read(window, step)

    def class_indices(self, window: Window) -> np.ndarray:
        """For segkit's own use, as are the next three."""
        return self._classes.indices(window) if self._classes else self.read(window) > 0

    def confidence_in(self, window: Window) -> np.ndarray:
        return self._classes.confidence(window) if self._classes else np.ones(window.shape, np.float32)

    def has_data(self, window: Window) -> np.ndarray:
        return self._classes.valid(window) if self._classes and self._classes.valid else np.ones(window.shape, bool)

    def renumbered(self, stage: str, find: Callable[[Window], tuple[np.ndarray, int]]) -> "Objects":
        return Objects(self._numbers.numbered_by(stage, find), self._classes, self._given_size)

    def _pixels_in(self, window: Window) -> np.ndarray:
        return self._numbers._pixels_in(window)

    def _layer(self) -> Layer:
        """ImageJ shows 16 bits best."""
        return Layer(self.shape, np.dtype(np.uint16 if self.n_objects < 2**16 else np.int32), self.read, 0)

    def with_cells(self, expand: float | str) -> "Objects":
        """Grow each object into a cell, as scikit-image's `expand_labels` does. Pixels that were left out stay out.

        Parameters
        ----------
        expand : how far, in pixels or with a unit as in "3um". Where cells meet, each pixel goes to the nearer object.

        Returns
        -------
        The same objects, with their `cells`. Their table also measures each cell, and its ring round the object.

        Examples
        --------
        >>> classes = segkit.grow(np.uint8([[0, 9, 250, 5, 0]]), [[1, 1, 2, 1, 1]])
        >>> objects = classes.objects(background=1).with_cells(1)
        >>> objects.cells.labels.tolist(), objects.table()["ring_band_1_mean"].tolist()
        ([[0, 1, 1, 1, 0]], [7.0])
        """
        result = Objects(self._numbers, self._classes, self._given_size)
        result.checked = self.checked
        if distance := checked_distance(expand):
            valid = self._classes.valid if self._classes else None
            grow = partial(cells_in, self._numbers, *reach_and_spacing(distance, self.pixel_size), valid)
            result.cells = Objects(self._numbers.redrawn("cells", "Expanding", grow), None, self._given_size)
        return result

    @cached_property
    def _geometry(self) -> tuple[Columns, Columns, np.ndarray]:
        """The columns in pixels, those in units, and the last window of each object."""
        shapes = survey(self, self.n_objects)
        in_units = unit_columns(self._numbers, shapes, self.ruler) if self.ruler and self.ruler.unit else {}
        return shape_columns(shapes, self.shape, self.ruler), in_units, shapes.last_windows

    @property
    def class_names(self) -> dict[int, str]:
        """For segkit's own use, as is the next."""
        return self._classes.names if self._classes else {}

    def class_columns(self) -> Columns:
        if (classes := self._classes) is None:
            return {}
        indices, confidence = np.zeros(self.n_objects, np.intp), Statistics(self.n_objects)
        for window in self.windows():
            numbers = self.read(window)
            objects = numbers[numbers > 0].astype(np.int64) - 1
            # An object that a person added takes the class of what it covers, or else the first.
            np.maximum.at(indices, objects, classes.indices(window)[numbers > 0] - np.intp(1))
            confidence.add(objects, classes.confidence(window)[numbers > 0])
        return {
            "class": np.array(list(classes.names), np.int64)[indices],
            "name": np.array(list(classes.names.values()), str)[indices],
            "confidence": confidence.means,
        }

    def _band_columns(self) -> Columns:
        raster, last_windows = self._numbers.measured_raster(), self._geometry[2]
        own = Intensities(last_windows)
        of_cells = CellIntensities(last_windows if self.cells is None else self.cells._geometry[2])
        for index, window in enumerate(track("Measuring bands", self.windows())):
            numbers, planes = self.read(window), list(band_planes(raster, window))
            own.add(index, numbers, planes)
            if self.cells is not None:
                of_cells.add(index, numbers, self.cells.read(window), planes)
        return with_channel_names(own.columns() | of_cells.columns(), raster)

    @cached_property
    def _columns(self) -> Columns:
        classes, (in_pixels, in_units, _) = self._classes, self._geometry
        table = {"label": np.arange(1, self.n_objects + 1)} | self.class_columns()
        table |= in_pixels
        if classes:
            table["confidence"] = table.pop("confidence")  # it follows the shapes
        table |= in_units
        if not self.placement.is_plain:
            table["x"], table["y"] = self.placement.apply(np.column_stack([table["column"], table["row"]]) + 0.5).T
        if self.cells is not None:
            table |= size_columns(table, self.cells._geometry[0] | self.cells._geometry[1])
        table |= self._band_columns()
        table |= unfamiliar_column(self.is_unfamiliar, self.n_objects)
        if self.checked is not None:
            rows, columns = table["row"].round(), table["column"].round()
            table["checked"] = np.zeros(self.n_objects, bool)
            for top, left, bottom, right in self.checked:
                table["checked"] |= (top <= rows) & (rows < bottom) & (left <= columns) & (columns < right)
        return with_position(table, self._origin.raster.position if self._origin else {})

    def table(self, *, zones: Any = None, zone_field: str | None = None) -> dict[str, np.ndarray]:
        """Measure each object.

        Parameters
        ----------
        zones, zone_field : as for `ClassMap.table`.

        Returns
        -------
        One array per column:

        - its `label`, and its `class` with that class's `name`
        - `area`, the centroid's `row` and `column`, and the box: `top`, `left`, and the exclusive `bottom` and `right`
        - `perimeter` in pixel sides, and `smooth_perimeter` by Crofton's formula, which suits round things
        - `major_axis`, `minor_axis`, `eccentricity` and `orientation`, as in `Segmentation.regions`
        - `solidity`, its share of its convex hull; whether it `touches_edge`; and its mean `confidence`
        - with a pixel size: `area_um2`, `perimeter_um` and so on, in its unit. On a map, metres on the ground.
        - on a map, or in a part of a slide: the centroid's `x` and `y` there
        - `band_1_mean`, `band_1_std`, `band_1_min`, `band_1_max`, `band_1_median`, `band_1_sum` and so on, of the
          values as they are stored
        - after `with_cells`: the areas and the bands' columns again, starting with `ring_` and `cell_`
        - with zones: the `zone` that holds its centroid. If several do, that is the smallest of `all_zones`.

        Examples
        --------
        >>> classes = segkit.grow(np.uint8([[0, 250, 0, 250, 250]]), [[1, 2, 1, 2, 0]])
        >>> classes.objects(background=1, pixel_size="0.5um").table()["area_um2"].tolist()
        [0.25, 0.5]
        """
        table, chosen = (
            {name: column.copy() for name, column in self._columns.items()},
            self.chosen_zones(zones, zone_field),
        )
        return (zone_columns(chosen, self, table) if chosen else {}) | table

    def count_table(self, *, zones: Any = None, zone_field: str | None = None) -> dict[str, np.ndarray]:
        """Count each class, in the whole image or in each zone. One with no objects has its row too.

        Parameters
        ----------
        zones, zone_field : as for `ClassMap.table`.

        Returns
        -------
        One array per column: any `zone`; the `class` and its `name`; the `area` that its objects cover there, and that
        area's `share`; how many `objects` have their centroid there; the `total_area` that was searched; and their
        `density` in it. All are in pixels, and a pixel size adds `area_um2`, `density_per_mm2` and the like.

        Examples
        --------
        >>> objects = segkit.grow(np.uint8([[0, 250, 0, 0, 0]]), [[1, 2, 1, 1, 1]]).objects(background=1)
        >>> table = objects.count_table(zones=[[7, 7, 8, 8, 8]])
        >>> table["zone"].tolist(), table["objects"].tolist(), table["density"].tolist()
        (['7', '8'], [1, 0], [0.5, 0.0])
        """
        names, valid = (self._classes.names, self._classes.valid) if self._classes else ({1: "object"}, None)
        table = count_table(self.chosen_zones(zones, zone_field), self, self._columns, names, valid)
        rows = len(table["objects"])
        return table | unfamiliar_column(self.is_unfamiliar, rows) | self.checked_column(rows)

    def counts(self) -> dict[int, int]:
        """How many objects each class has, by its value."""
        return {value: int((self._columns["class"] == value).sum()) for value in self.class_names}

    def save_table(
        self, path: PathLike, *, image: PathLike | None = None, zones: Any = None, zone_field: str | None = None
    ) -> None:
        """Write `table()` as CSV, after a column that names the `image`. The default is the file that was read."""
        self._protect_source(path)
        table = self.table(zones=zones, zone_field=zone_field)
        write_object_table(path, table, image or (self._origin and self._origin.raster.path))

    def save_counts(self, path: Path) -> None:
        """For segkit's own use."""
        write_zone_table(path, self.count_table())

    def overlay(self) -> np.ndarray:
        """uint8 RGB: the image, with each object outlined in a colour, and numbered if there is room."""
        if self.is_tiled:
            return self._numbers.reduced_picture("objects", draw_objects, self.cells)
        cells = None if self.cells is None else self.cells.labels
        return draw_objects(self._pixels_in(Window.whole(self.shape)), self.labels, cells, self._columns)

    def save_rois(self, path: PathLike, *, simplify: float = 0) -> None:
        """Write a set of ROIs for ImageJ's ROI Manager, which fills each to the object's own pixels.

        Parameters
        ----------
        path : the `.zip` file to write.
        simplify : as for `polygons`.
        """
        from segkit.formats.imagej_writing import rois_of, write_rois

        self._protect_source(path)
        write_rois(path, rois_of(self._shapes(simplify), self.measured_raster()))

    def save_yolo(self, path: PathLike, *, simplify: float = 0) -> None:
        """Write YOLO's polygons: a line for each object. The classes but the background count from 0.

        Parameters
        ----------
        path : the `.txt` file to write.
        simplify : as for `polygons`.
        """
        from segkit.formats.yolo import write_yolo

        write_yolo(path, self._shapes(simplify))

    def _class_names(self, present: list[int]) -> dict[int, str] | None:
        return self._classes.names if self._classes else None

    def _shapes(self, simplify: float) -> "Shapes":
        classes = self._columns["class"].tolist() if self._classes else []
        return super()._shapes(simplify)._replace(class_of=dict(enumerate(classes, 1)))

    def _features(self, simplify: float) -> Iterable["Features"]:
        """As in other files, `area` is in the map's units. The table's is `pixels` here."""
        table = self.table()
        for features in self._numbers._features(simplify):
            rows = features.columns["label"] - 1
            measured = {name: column[rows] for name, column in table.items() if name != "area"}
            # A size that was given to the objects may be in another unit than the image's.
            own = {name: column for name, column in features.columns.items() if not name.startswith("area_")}
            yield features._replace(columns=own | measured)

    def __repr__(self) -> str:
        height, width = self.shape
        return f"<Objects: {self.n_objects} in {width} x {height} pixels>"

    def _repr_png_(self) -> bytes:
        return png_bytes(self.overlay())


def table_rows(table: Mapping[str, Any]) -> Iterator[tuple[Any, ...]]:
    # Float32 confidences and sums of many values end in noise. Whole numbers keep every digit.
    columns = (
        [x if x.is_integer() else float(f"{x:.10g}") for x in each.tolist()]
        if each.dtype.kind == "f"
        else each.tolist()
        for each in map(np.asarray, table.values())
    )
    return zip(*columns, strict=True)


def write_object_table(path: PathLike, table: Columns, image: Any) -> None:
    name = Path(image).name if image else ""
    rows = ((name, *row, TABLE_FORMAT_VERSION) for row in table_rows(table))
    write_csv(path, ["image", *table, "format_version"], rows)
