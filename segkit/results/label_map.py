"""What every result can do with its labels alone: become an array, polygons, or an annotation file."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from segkit._support import checks
from segkit._support.files import PathLike, protect_inputs, relative_path
from segkit.composites import Origin
from segkit.errors import SegkitError, warn
from segkit.io.label_tiffs import TIFF_SUFFIXES, Layer, write_label_tiff
from segkit.io.labels import label_suffix, write_noted_labels
from segkit.io.notes import Note
from segkit.io.pixel_size import PixelSize
from segkit.io.rasters.ground import Ruler
from segkit.io.rasters.opening import open_raster
from segkit.io.rasters.placement import HasPlacement, Placement
from segkit.io.rasters.raster import Raster
from segkit.io.rasters.stacks import PlaceInStack
from segkit.io.resampling import eight_bit
from segkit.io.windows import Window
from segkit.regions.components import split_into_components

if TYPE_CHECKING:
    from segkit.formats.shapes import Shapes
    from segkit.formats.vector_files import Features
    from segkit.formats.zones import Zones

FIRST_PIXEL = Window(0, 0, 1, 1)
_WINDOW_PIXELS = 1_000_000


def unfamiliar_column(is_unfamiliar: bool | None, rows: int) -> dict[str, np.ndarray]:
    """A model that cannot tell gives none."""
    return {} if is_unfamiliar is None else {"unfamiliar": np.full(rows, is_unfamiliar)}


class LabelMap(HasPlacement):
    """A label map whose values are classes: any integers, 0 included, each in any number of parts.

    `valid` is false where pixels are left out. A class without one of the `names` is called by its value. `pixels`
    are the image's, as uint8 or uint16, for the files that hold a copy of it.

    Whatever goes by `windows` and `read` works on a tiled run's result too, without holding all of it.
    """

    is_tiled = False
    checked: list[Window] | None = None  # the parts that a person has passed, if corrections were asked for
    zones: "Zones | None" = None  # those of a batch, which its tables and overlays go by
    _always_ome = False  # whether any TIFF carries the pixel size, and not only one that is OME already

    def __init__(
        self,
        labels: np.ndarray,
        *,
        valid: np.ndarray | None = None,
        names: Mapping[int, str] | None = None,
        pixels: np.ndarray | None = None,
        origin: Origin | None = None,
    ) -> None:
        self.labels = labels
        self._valid = valid
        self._names = names or {}
        self._pixels = pixels
        self._origin = origin

    @property
    def valid(self) -> np.ndarray:
        """(H, W) bool: false where pixels are masked out or transparent."""
        return np.ones(self.labels.shape, bool) if self._valid is None else self._valid

    @property
    def placement(self) -> Placement:  # type: ignore[override]
        """For segkit's own use."""
        return self._origin.raster.placement if self._origin else Placement()

    @property
    def variance_kept(self) -> float | None:
        """If the bands were reduced to three principal components, their share of the variance."""
        return self._origin.variance_kept if self._origin else None

    @property
    def pixel_size(self) -> PixelSize | None:
        """The image's, if it is known."""
        return self.ruler.pixel_size if self.ruler else None

    # These are for segkit's own use.

    @property
    def ruler(self) -> Ruler | None:
        return self._origin.raster.ruler if self._origin else None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.labels.shape

    @property
    def n_labels(self) -> int:
        """How many segments there are, or how many of the classes occur."""
        return len(np.unique(self.labels[self.valid]))

    @property
    def nodata(self) -> int | None:
        """The label of the pixels that are left out, if there are any."""
        hidden = self.labels[~self.valid]
        return int(hidden[0]) if len(hidden) else None

    def windows(self) -> list[Window]:
        """Parts that fill the image, each small enough to work on."""
        return Window.whole(self.shape).divided(max(1, _WINDOW_PIXELS // self.shape[1]), self.shape[1])

    def read(self, window: Window, step: int = 1) -> np.ndarray:
        """The labels in every `step`-th row and column of a window."""
        return self.labels[window.slices][::step, ::step]

    def chosen_zones(self, zones: Any, field: str | None) -> "Zones | None":
        if zones is None:
            checks.refuse("needs zones", zone_field=field)
            return self.zones
        from segkit.formats.zones import open_zones

        return open_zones(zones, self.measured_raster(), field)

    def with_zones(self, overlay: np.ndarray) -> np.ndarray:
        if self.zones is None:
            return overlay
        from segkit.results.zone_pictures import draw_zones

        return draw_zones(overlay, self.zones, self.shape)

    def checked_column(self, rows: int) -> dict[str, np.ndarray]:
        """For a table whose rows each speak of the whole image."""
        if self.checked is None:
            return {}
        return {"checked": np.full(rows, sum(each.size for each in self.checked) == Window.whole(self.shape).size)}

    def note(self) -> Note:
        """What a file of the labels should say of them."""
        return {}

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.labels, dtype=dtype, copy=copy)

    def save_labels(self, path: PathLike, *, pyramid: bool = False) -> None:
        """Write the labels as `write_labels` does, but a georeferenced raster's `.tif` as a tiled GeoTIFF.

        Parameters
        ----------
        path : a `.png`, `.tif` or `.npy` file.
        pyramid : add smaller levels to a `.tif`: overviews in a GeoTIFF, and otherwise as OME-TIFF.

        Examples
        --------
        >>> segkit.segment(skimage.data.coffee()).save_labels("coffee.ome.tif", pyramid=True)
        >>> segkit.read_image("coffee.ome.tif", pyramid_level=1, value_range="auto").shape
        (200, 300, 3)
        """
        self.save_noted_labels(path, {}, pyramid)

    def save_noted_labels(self, path: PathLike, note: Note, pyramid: bool = False) -> None:
        """For segkit's own use."""
        self._protect_source(path)
        note = note | self._place_in_stack().note()
        is_tiff = label_suffix(path) in TIFF_SUFFIXES
        size = self.pixel_size if pyramid or self._always_ome or ".ome." in str(path).lower() else None
        if is_tiff and (pyramid or size or self.is_tiled or self.placement.is_on_map):
            write_label_tiff(path, self._layer(), self.placement, note, pyramid, size)
            return
        if pyramid:
            raise SegkitError(f"cannot write {path}: a pyramid is a TIFF, so its name must end in .tif")
        write_noted_labels(path, self.labels, note)
        if self.placement.is_on_map:
            warn(f"{path} cannot hold the raster's place on the map, as a .tif would")

    def polygons(self, *, simplify: float = 0) -> dict[int, dict[str, Any]]:
        """The outline of each label, with its holes. Neighbours share their borders, with no gap or overlap.

        Parameters
        ----------
        simplify : let an outline move by up to this many pixels, to save points. At 0 it is exact.

        Returns
        -------
        A GeoJSON geometry for each label: a `Polygon`, or a `MultiPolygon` if the label has several parts. Points
        are `[x, y]`, and the top left pixel spans `[0, 0]` to `[1, 1]`. Pixels that are left out are in none.

        Examples
        --------
        >>> segkit.segment(np.uint8([[0, 0, 255]]), threshold=5).polygons()[1]
        {'type': 'Polygon', 'coordinates': [[[0, 0], [2, 0], [2, 1], [0, 1], [0, 0]]]}
        """
        from segkit.formats.geojson import geometry

        return {label: geometry(polygons) for label, polygons in self._shapes(simplify).polygons.items()}

    def save_geojson(self, path: PathLike, *, simplify: float = 0) -> None:
        """Write `polygons()` as GeoJSON in pixel coordinates, which QuPath reads too.

        A georeferenced raster gives the features of `save_geopackage`, in longitude and latitude. A slide's window
        or smaller level gives them in the whole slide's pixels. A frame of a stack has QuPath's `plane`.

        Parameters
        ----------
        path : the file to write.
        simplify : as for `polygons`.

        Examples
        --------
        >>> segkit.segment(skimage.data.coffee()[::4, ::4]).save_geojson("coffee.geojson", simplify=1)
        """
        from segkit.formats.geojson import write_geojson
        from segkit.formats.vector_files import write_geojson_features

        self._protect_source(path)
        if self.placement.is_plain and not self.is_tiled:
            write_geojson(path, self._shapes(simplify), self._place_in_stack())
        else:
            write_geojson_features(path, self._features(simplify), self.placement, self._place_in_stack())

    def save_geopackage(self, path: PathLike, *, simplify: float = 0) -> None:
        """Write a GeoPackage in the raster's CRS. It needs the `geo` extra.

        Each segment, or each connected component of a class, is a feature with its `label`, its count of `pixels`, its
        `area` in map units, its `area_m2` on the ground, and the mean of every band.

        Parameters
        ----------
        path : the file to write.
        simplify : as for `polygons`.
        """
        from segkit.formats.vector_files import write_geopackage

        self._protect_source(path)
        write_geopackage(path, self._features(simplify), self.placement)

    def save_coco(self, path: PathLike, *, image: PathLike | None = None, simplify: float = 0) -> None:
        """Write a COCO file of one image, with an annotation for each label. One with holes is run-length encoded.

        Parameters
        ----------
        path : the file to write.
        image : the image's `file_name` in it. The default is the name of `path`, ending in `.png`.
        simplify : as for `polygons`.

        Examples
        --------
        >>> segkit.segment(skimage.data.coffee()[::4, ::4]).save_coco("coffee_coco.json", image="coffee.jpg")
        """
        from segkit.formats.coco import write_coco

        _check_image_name(image, path)
        write_coco(path, self._shapes(simplify), Path(image or _default_image_name(path)).as_posix())

    def save_labelme(
        self, path: PathLike, *, image: PathLike | None = None, embed: bool = False, simplify: float = 0
    ) -> None:
        """Write a labelme file, with a polygon for each part of each label. A part with holes is a mask shape.

        Parameters
        ----------
        path : the file to write.
        image : the image's file, which labelme will open. Without it, the picture is embedded.
        embed : keep a copy of the picture in the file, even though `image` is given.
        simplify : as for `polygons`.

        Examples
        --------
        >>> segkit.segment(skimage.data.coffee()[::4, ::4]).save_labelme("coffee.json", simplify=1)
        """
        from segkit.formats.labelme import write_labelme

        _check_image_name(image, path)
        picture = eight_bit(self._pixels_in(Window.whole(self.shape))) if embed or image is None else None
        link = _default_image_name(path) if image is None else relative_path(image, path).as_posix()
        write_labelme(path, self._shapes(simplify), link, picture)

    def _place_in_stack(self) -> PlaceInStack:
        return self._origin.raster.place_in_stack if self._origin else PlaceInStack()

    def _protect_source(self, path: PathLike) -> None:
        protect_inputs([path], [self._origin.raster.path if self._origin else None])

    def _layer(self) -> Layer:
        return Layer(self.shape, self.read(FIRST_PIXEL).dtype, self.read, self.nodata)

    def _pixels_in(self, window: Window) -> np.ndarray:
        if self._pixels is None:
            raise SegkitError("this needs the picture, which the result does not hold: give labelme its file as image")
        return self._pixels[window.slices][..., :3]

    def measured_raster(self) -> Raster:
        """For segkit's own use: where the values come from that tables report."""
        return self._origin.raster if self._origin else open_raster(self._pixels_in(Window.whole(self.shape)))

    def _features(self, simplify: float) -> Iterable["Features"]:
        from segkit.results.outlines.features import feature_totals, gathered, make_features, trace_polygons

        objects, count = split_into_components(self.labels, np.ascontiguousarray(self.valid), 8)
        labels = np.zeros(count + 1, self.labels.dtype)
        labels[objects] = self.labels
        geometries = gathered(*trace_polygons(objects, checks.number("simplify", simplify, 0)))
        raster, names = self.measured_raster(), self._class_names(np.unique(labels[1:]).tolist())
        totals = feature_totals(Window.whole(self.shape), objects, count, raster)
        return [make_features(geometries, labels[1:], totals, raster, names)]

    def _class_names(self, present: list[int]) -> dict[int, str] | None:
        """The name of every class, or None where the labels are not classes."""
        return {int(label): str(self._names.get(label, label)) for label in sorted({*present, *self._names})}

    def _shapes(self, simplify: float) -> "Shapes":
        from segkit.formats.shapes import Shapes
        from segkit.results.outlines.polygons import label_polygons

        tolerance = checks.number("simplify", simplify, 0)
        polygons = label_polygons(self.labels, np.ascontiguousarray(self.valid), tolerance)
        height, width = self.labels.shape
        return Shapes(height, width, polygons, self._class_names(list(polygons)), is_exact=tolerance == 0)


def _default_image_name(annotation: PathLike) -> str:
    return f"{Path(annotation).stem}.png"


def _check_image_name(image: Any, annotation: PathLike) -> None:
    if image is not None and not isinstance(image, str) and not hasattr(image, "__fspath__"):
        raise SegkitError(f"image is the name of the image's file, not a {type(image).__name__}")
    protect_inputs([annotation], [image])
