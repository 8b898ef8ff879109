"""Masks and labels brought onto a raster's own pixels, from label images on any grid and from vectors in any CRS."""

import threading
import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segkit._support.extras import require
from segkit.errors import ImageError, warn
from segkit.formats.names import is_background
from segkit.formats.vector_labels import is_geojson, is_vector_file, read_vector_labels
from segkit.io.decoded import Decoded, explaining
from segkit.io.labels import packed_colours, read_labels_with, whole_labels
from segkit.io.notes import read_class_names, read_left_out
from segkit.io.rasters.bands import is_nodata
from segkit.io.rasters.gdal_files import gdal_dataset
from segkit.io.rasters.named_axes import rows_first
from segkit.io.rasters.placement import Placement
from segkit.io.rasters.raster import Raster
from segkit.io.readers.frames import open_frame
from segkit.io.readers.reader import ArrayReader, MemoryReader, Reader
from segkit.io.readers.registry import open_file
from segkit.io.windows import Window

_WARP_TOLERANCE = 1e-4  # pixels; GDAL's usual 0.125 would make labels depend on the window
_rasterising = threading.Lock()  # rasterio hides all warnings meanwhile, and two threads would leave them hidden


class Aligned(NamedTuple):
    labels: np.ndarray  # 0 where there is none
    is_labelled: np.ndarray  # false on the labels' nodata, and outside them
    shapes: np.ndarray | None = None  # of vectors: each pixel's feature, from 1


class LabelSource:
    """Labels that can be read for any window of one raster."""

    names: dict[int, str] = {}  # noqa: RUF012 (never changed in place)
    nodata: float | None = None

    def read(self, window: Window) -> Aligned:
        raise NotImplementedError


class _SameGrid(LabelSource):
    """A label image of the raster's size, or of the full-size image that the raster is a window or a level of."""

    def __init__(self, reader: Reader, raster: Raster, source: object) -> None:
        self._reader, self._source, self.nodata = reader, source, reader.header.nodata
        if reader.shape == raster.shape:
            self._corner, self._zoom = (0, 0), np.ones(2)
        elif reader.shape in (raster.full_shape, raster.colouring.reader.shape):
            self._corner, self._zoom = raster.window[:2], np.divide(reader.shape, raster.colouring.reader.shape)
        else:
            is_turned = reader.shape == raster.full_shape[::-1]
            raise ImageError(
                f"{source}'s shape {reader.shape} is not the image's {raster.full_shape}"
                + (" (one of them may have been turned by its EXIF tag)" if is_turned else "")
                + (", and it is not georeferenced, so it cannot be aligned" if raster.placement.is_on_map else "")
            )

    def read(self, window: Window) -> Aligned:
        rows, columns = (
            ((np.arange(span.start, span.stop) + corner + 0.5) * zoom).astype(int)
            for span, corner, zoom in zip(window.slices, self._corner, self._zoom, strict=True)
        )
        with explaining(self._source):
            block = self._reader.read(Window(int(rows[0]), int(columns[0]), int(rows[-1]) + 1, int(columns[-1]) + 1))
            is_labelled = np.ones(block.values.shape[:2], bool) if block.mask is None else block.mask
            is_labelled = is_labelled & ~is_nodata(block.values[..., 0], block.nodata)
            labels = whole_labels(np.where(is_labelled, block.values[..., 0], block.values.dtype.type(0)))
        if labels.shape == window.shape:
            return Aligned(labels, is_labelled)
        chosen = np.ix_(rows - rows[0], columns - columns[0])
        return Aligned(labels[chosen], is_labelled[chosen])


class _Foreground(LabelSource):
    """A class map as a mask: all its classes but the one that is called background, whatever their values."""

    def __init__(self, source: LabelSource, outside: list[int]) -> None:
        self._source, self._outside = source, outside

    def read(self, window: Window) -> Aligned:
        labels, is_labelled, _ = self._source.read(window)
        return Aligned((is_labelled & ~np.isin(labels, self._outside)).view(np.uint8), is_labelled)


class _Warped(LabelSource):
    """Each pixel takes the label under its centre."""

    def __init__(self, path: Path, own: Placement, raster: Raster) -> None:
        self._path, self._placement = path.absolute(), raster.placement
        if not own.crs or not raster.crs:
            lacking = "the image" if own.crs else path
            raise ImageError(f"{path} is on another grid than the image, and cannot be aligned: {lacking} names no CRS")
        with explaining(path), gdal_dataset(path) as dataset:
            self.nodata, shape = dataset.nodata, dataset.shape
            # Colours become labels by a rule that looks at the whole file.
            blocks = (dataset.read([1, 2, 3], window=block) for _, block in dataset.block_windows(1))
            self._bands = [1, 2, 3] if dataset.count >= 3 and any((each != each[0]).any() for each in blocks) else [1]
        outline = _in_crs(np.array([_outline(own, shape)]), own.crs, raster.crs, path)
        _check_overlap(path, _round_the_globe(outline, raster)[0], raster)

    def read(self, window: Window) -> Aligned:
        from rasterio import Affine
        from rasterio.vrt import WarpedVRT

        transform = Affine(*self._placement.from_corner(window.top, window.left).transform)
        grid = {"crs": self._placement.crs, "transform": transform, "height": window.shape[0], "width": window.shape[1]}
        with explaining(self._path), gdal_dataset(self._path) as dataset:
            with WarpedVRT(dataset, **grid, dtype="float64", nodata=np.nan, tolerance=_WARP_TOLERANCE) as warped:
                values = np.moveaxis(warped.read(self._bands), 0, 2)
            stored = np.nan_to_num(values).astype(dataset.dtypes[0])
            labels = stored[..., 0] if len(self._bands) == 1 else packed_colours(stored)
            return Aligned(whole_labels(labels), ~np.isnan(values).all(axis=2))


class _Vectors(LabelSource):
    """A polygon labels the pixels whose centres it holds. Later ones cover earlier ones, and inner ones outer."""

    def __init__(self, path: Path, raster: Raster, field: str | None, is_mask: bool, known: Mapping[int, str]) -> None:
        require("pyogrio", "geo", f"reading {path}")
        with explaining(path):
            geometries, self._values, self.names, crs = read_vector_labels(
                path, field, is_mask, known, raster.place_in_stack
            )
        self._geometries, self._numbers = placed_shapes(path, geometries, crs, raster)
        self._placement = raster.placement

    def read(self, window: Window) -> Aligned:
        import shapely
        from rasterio import Affine, features

        placement = self._placement.from_corner(window.top, window.left)
        near = np.flatnonzero(shapely.intersects(shapely.envelope(self._geometries), _outline(placement, window.shape)))
        numbers = np.zeros(window.shape, np.int32)
        if len(near):
            shapes = zip(self._geometries[near], self._numbers[near].tolist(), strict=True)
            warnings.filterwarnings("ignore", "Dataset has no geotransform|The given matrix is equal to")
            with _rasterising:
                features.rasterize(shapes, out=numbers, transform=Affine(*placement.transform))
        return Aligned(np.append(0, self._values)[numbers], numbers > 0, numbers)


def placed_shapes(path: Path, geometries: np.ndarray, crs: str | None, raster: Raster) -> tuple[np.ndarray, np.ndarray]:
    """A file's shapes in the coordinates of the raster's placement, and which of them each is, from 1."""
    if not raster.placement.is_on_map and is_geojson(path) and not _looks_like_degrees(geometries):
        crs = None  # GeoJSON is always said to be in degrees, but slide viewers write pixels
    if bool(crs) != bool(raster.crs):
        lack = "names no CRS" if raster.placement.is_on_map else "is not georeferenced"
        raise ImageError(f"the vectors of {path} cannot be aligned: {'the image' if crs else 'the file'} {lack}")
    placed, numbers = _round_the_globe(_in_crs(geometries, crs, raster.crs, path), raster)
    _check_overlap(path, placed, raster)
    return placed, numbers


def _looks_like_degrees(geometries: np.ndarray) -> bool:
    """As pixels, they would hardly cover one."""
    import shapely

    west, south, east, north = shapely.total_bounds(geometries)
    return bool(max(-west, east) <= 180 and max(-south, north) <= 90 and max(east - west, north - south) < 2)


def _outline(placement: Placement, shape: tuple[int, ...]) -> Any:
    import shapely

    return shapely.transform(shapely.segmentize(shapely.box(0, 0, *shape[::-1]), max(shape) / 16), placement.apply)


def _in_crs(geometries: Any, old: str | None, new: str | None, path: Path) -> Any:
    import shapely
    from rasterio import warp

    try:
        return (
            geometries
            if old == new
            else shapely.transform(geometries, lambda xy: np.transpose(warp.transform(old, new, *xy.T)))
        )
    except Exception as error:  # PROJ's errors have no public class
        raise ImageError(f"{path} cannot be brought into the image's CRS ({error}): is its own CRS right?") from None


def _round_the_globe(geometries: np.ndarray, raster: Raster) -> tuple[np.ndarray, np.ndarray]:
    """Longitudes 360 degrees apart are one place, so shapes get copies there if need be. Also each one's number."""
    import shapely
    from rasterio.crs import CRS

    west, _, east, _ = shapely.total_bounds([_outline(raster.placement, raster.shape), *geometries])
    wraps = raster.crs and CRS.from_user_input(raster.crs).is_geographic and (west < -180 or east > 180)
    turns = (0, -360, 360) if wraps else (0,)
    copies = [shapely.transform(geometries, partial(np.add, (turn, 0))) if turn else geometries for turn in turns]
    return np.column_stack(copies).ravel(), np.arange(1, len(geometries) + 1).repeat(len(turns))


class NoOverlap(ImageError):
    """Labels of another place."""


def _check_overlap(path: Path, geometries: Any, raster: Raster) -> None:
    import shapely

    image = _outline(raster.placement, raster.shape)
    if not np.any(shapely.intersects(shapely.envelope(geometries), image)):
        theirs, ours = (", ".join(f"{side:.7g}" for side in shapely.total_bounds(each)) for each in (geometries, image))
        raise NoOverlap(
            f"{path} does not overlap the image: in the image's CRS it spans ({theirs}), and the image ({ours})"
        )


def is_on_a_map(path: Path) -> bool:
    """Whether these labels may need more than reading."""
    with explaining(path):
        return is_vector_file(path) or open_file(path).may_be_on_map


def open_labels(
    path: Path,
    raster: Raster,
    *,
    role: str | None = None,
    field: str | None = None,
    known: Mapping[int, str] | None = None,
) -> LabelSource:
    """`role`, such as "mask", names the file in messages. A mask's vectors need no `field`.

    Where vectors name their classes, the `known` names keep their values.
    """
    if is_vector_file(path):
        return _Vectors(path, raster, field, role == "mask", known or {})
    source, names = _open_label_image(path, raster, role), read_class_names(path)
    if role == "mask" and (background := [value for value, name in names.items() if is_background(name)]):
        return _Foreground(source, [*background, *read_left_out(path), *({0} - names.keys())])
    return source


def read_aligned(path: Path, raster: Raster, role: str) -> np.ndarray:
    """All of the labels that `open_labels` gives."""
    labels = open_labels(path, raster, role=role).read(Window.whole(raster.shape)).labels
    if role == "mask" and labels.all() and labels.min() != labels.max():
        warn(f"the mask {path} leaves nothing out: it has neither a 0 nor a class that is called background")
    return labels


def _open_label_image(path: Path, raster: Raster, role: str | None) -> LabelSource:
    file, theirs = open_file(path), raster.placement
    with explaining(path):
        own = file.placement() if theirs.is_on_map else Placement()
    upright = raster.reading.upright and not own.is_on_map  # GDAL ignores the orientation
    reading = replace(raster.reading.for_labels(), upright=upright, georeference=False)
    # Colours become labels by a rule that looks at the whole file, so only a single band is read by window.
    reader = open_frame(path, reading).reader if file.reads_windows else None
    reader = reader if reader and reader.header.n_bands == 1 else None
    lacks_crs = not own.crs or not theirs.crs
    is_same_grid = np.allclose(own.transform, theirs.transform, rtol=1e-12, atol=1e-6 * theirs.pixel_area**0.5)
    is_plain = own.crs == theirs.crs and reader and reader.shape == raster.shape
    if own.is_on_map and not (is_same_grid and (lacks_crs or is_plain)):
        return _Warped(path, own, raster)
    if reader is None or reader.header.is_lossy:
        reader = MemoryReader(Decoded(read_labels_with(path, reading)))
    return _SameGrid(reader, raster, f"the {role}" if role else path)


def labels_of_array(labels: Any, raster: Raster, source: object = "the mask") -> LabelSource:
    """Of an (H, W) array, which may be Dask's or Zarr's."""
    if np.ndim(labels) != 2:
        raise ImageError(f"{source}'s shape {np.shape(labels)} is not the image's {raster.shape}")
    return _SameGrid(ArrayReader(rows_first(labels), None), raster, source)
