"""Rasters larger than memory, labelled a tile at a time and written by window, without seams."""

import os
import tempfile
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NamedTuple

from segkit import defaults
from segkit._support import checks
from segkit._support.extras import require
from segkit._support.files import PathLike, protect_inputs, published_together
from segkit._support.progress import track
from segkit.errors import SegkitError
from segkit.features.loading import FeaturesLike
from segkit.io.label_tiffs import TIFF_SUFFIXES
from segkit.io.rasters.opening import open_raster
from segkit.io.rasters.raster import Raster
from segkit.methods.classes.classifier import Classifier
from segkit.methods.classes.method import Classify
from segkit.methods.counting.method import Count
from segkit.methods.method import Method
from segkit.methods.segment_method import Segment
from segkit.methods.superpixels.method import Superpixels
from segkit.metrics.loading import MetricLike
from segkit.results.label_map import LabelMap
from segkit.running.tiles import Tiling, labelled_in_tiles

__all__ = ["TiledOutput", "classify", "count", "segment", "superpixels"]


class TiledOutput(NamedTuple):
    """What a tiled run returns, once its labels are written.

    Attributes
    ----------
    n_labels : how many segments or objects there are, or how many of the classes occur.
    nodata : the label of the pixels that were left out.
    variance_kept : if the bands were reduced to three principal components, their share of the variance.
    """

    n_labels: int
    nodata: int
    variance_kept: float | None


def _check_outputs(raster: Raster, output: Any, polygons: PathLike | None, mask: Any) -> None:
    if isinstance(output, str | os.PathLike):
        if Path(output).suffix.lower() not in TIFF_SUFFIXES:
            raise SegkitError(f"cannot write {output}: labels made in tiles go to a TIFF, so the name must end in .tif")
    elif tuple(getattr(output, "shape", ())) != raster.shape or output.dtype.kind != "i" or output.dtype.itemsize < 4:
        raise SegkitError(f"the output is a .tif file's name, or an int32 array of shape {raster.shape}")
    elif output is mask or output is getattr(raster.reader, "array", None):
        raise SegkitError("the output array is an input, and would be overwritten")
    if polygons is not None and Path(polygons).suffix.lower() not in (".gpkg", ".geojson"):
        raise SegkitError(f"cannot write {polygons}: polygons go to a .gpkg or a .geojson file")
    if polygons is not None and Path(polygons).suffix.lower() == ".gpkg":
        require("pyogrio", "geo", "a GeoPackage")
    paths = [each if isinstance(each, str | os.PathLike) else None for each in (output, polygons, mask)]
    protect_inputs(paths[:2], [raster.path, paths[2]])


def _save_labels(result: LabelMap, output: Any, pyramid: bool) -> None:
    if isinstance(output, str | os.PathLike):
        result.save_noted_labels(output, result.note(), pyramid)
        return
    for window in track("Writing", result.windows()):
        output[window.slices] = result.read(window)


def _run(
    method: Method,
    source: Any,
    output: Any,
    *,
    mask: Any = None,
    polygons: PathLike | None = None,
    simplify: float = 0,
    pyramid: bool = False,
    tile: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    work_folder: PathLike | None = None,
    max_pixels: int = defaults.MAX_TILED_PIXELS,
) -> TiledOutput:
    raster = source if isinstance(source, Raster) else open_raster(source)
    limit = None if max_pixels == defaults.MAX_TILED_PIXELS else max_pixels  # a mask read whole keeps its own default
    raster = replace(raster, reading=replace(raster.reading, max_pixels=limit))
    _check_outputs(raster, output, polygons, mask)
    checks.number("simplify", simplify, 0)
    is_file = isinstance(output, str | os.PathLike)
    if not is_file and scheduler and work_folder is None:
        raise SegkitError("with a scheduler and an output array, give a work_folder that the workers can see")
    tiling = Tiling(tile, workers, scheduler)
    folders = [Path(each).parent for each in (output, polygons) if isinstance(each, str | os.PathLike)]
    with tempfile.TemporaryDirectory() as temporary, published_together(folders):
        beside = Path(output) if is_file else Path(temporary, "labels")
        beside = beside if work_folder is None else Path(work_folder, beside.name)
        with labelled_in_tiles(method, raster, mask, beside, tiling, int(polygons is not None)) as found:
            [result] = method.results(found, (), None).values()
            if polygons is not None:
                is_package = Path(polygons).suffix.lower() == ".gpkg"
                (result.save_geopackage if is_package else result.save_geojson)(polygons, simplify=simplify)
            _save_labels(result, output, pyramid)
            return TiledOutput(result.n_labels, result.nodata or 0, result.variance_kept)


def segment(
    source: Any,
    output: Any,
    metric: MetricLike = defaults.METRIC,
    *,
    mask: Any = None,
    polygons: PathLike | None = None,
    simplify: float = 0,
    pyramid: bool = False,
    tile: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    work_folder: PathLike | None = None,
    max_pixels: int = defaults.MAX_TILED_PIXELS,
    **options: Any,
) -> TiledOutput:
    """Segment a raster of any size. A run that was stopped resumes when it is called again.

    Parameters
    ----------
    source : a file; a NumPy, Dask or Zarr array; or a `Raster`, to choose bands, a range, a level or a window.
    output : a `.tif` file, which is a GeoTIFF if the source is georeferenced; or an int32 array to fill.
    metric, options : as for `segkit.segment`. Without `threshold`, the hierarchy is built from an overview.
    mask : an array, a label file on any grid, or a vector file. Where it is 0 or has nothing, pixels are left out.
    polygons : a `.gpkg` or `.geojson` file to write as well, with `simplify` as for `Segmentation.polygons`.
    pyramid : give the `.tif` smaller levels.
    tile : the tiles' side in pixels. The default is 2048, or 1024 for `classify`.
    workers : how many tiles to work on at once. The default is one per core. The result is the same for any number.
    scheduler : the address of a dask.distributed scheduler, whose workers see the same files.
    work_folder : where to keep the work. The default is beside the output file; for an array it is temporary.
    max_pixels : refuse larger rasters from their header.

    Returns
    -------
    A `TiledOutput`.

    Examples
    --------
    >>> image = skimage.data.coffee()
    >>> _ = segkit.tiled.segment(image, "labels.tif", threshold=4, grouping="pixels", tile=256)
    >>> np.array_equal(segkit.read_labels("labels.tif"), segkit.segment(image, threshold=4, grouping="pixels"))
    True
    """
    if unknown := sorted(options.keys() - {each.name for each in fields(Segment)}):
        raise SegkitError(f"{unknown[0]} is no option in tiles; bands and ranges are given to segkit.open_raster")
    method = Segment(metric=metric, **{name: value for name, value in options.items() if value is not None})
    return _run(
        method, source, output, mask=mask, polygons=polygons, simplify=simplify,
        pyramid=pyramid, tile=tile, workers=workers, scheduler=scheduler, work_folder=work_folder,
        max_pixels=max_pixels,
    )  # fmt: skip


def superpixels(
    source: Any,
    output: Any,
    metric: MetricLike = defaults.METRIC,
    *,
    n_segments: int,
    compactness: float = defaults.COMPACTNESS,
    max_size_ratio: float = defaults.MAX_SIZE_RATIO,
    start_label: int = 1,
    **tiling: Any,
) -> TiledOutput:
    """Divide a raster of any size into an exact number of superpixels, of at most 25,600 pixels on average.

    Parameters
    ----------
    source, output : as for `tiled.segment`.
    metric, n_segments, compactness, max_size_ratio, start_label : as for `segkit.superpixels`.
    tiling : the arguments of `tiled.segment` from `mask` to `max_pixels`.

    Returns
    -------
    A `TiledOutput`.

    Examples
    --------
    >>> segkit.tiled.superpixels(skimage.data.coffee(), "pieces.tif", n_segments=900, tile=256).n_labels
    900
    """
    method = Superpixels(
        metric=metric,
        n_segments=n_segments,
        compactness=compactness,
        max_size_ratio=max_size_ratio,
        start_label=start_label,
    )
    return _run(method, source, output, **tiling)


def classify(
    source: Any,
    output: Any,
    model: Classifier | PathLike,
    *,
    features: FeaturesLike | None = None,
    sieve: int = 1,
    **tiling: Any,
) -> TiledOutput:
    """Classify a raster of any size.

    Parameters
    ----------
    source, output : as for `tiled.segment`.
    model, features : as for `segkit.classify`.
    sieve : as for `ClassMap.sieve`.
    tiling : the arguments of `tiled.segment` from `mask` to `max_pixels`.

    Returns
    -------
    A `TiledOutput`.

    Examples
    --------
    >>> model = segkit.learning.train_classifier(segkit.evaluation.load_dataset("my-data", limit=2), metric="luv")
    >>> segkit.tiled.classify("my-data/images/cells1.png", "classes.tif", model, tile=64).n_labels
    5
    """
    return _run(Classify(model=model, features=features, sieve=sieve), source, output, **tiling)


def count(
    source: Any,
    output: Any,
    model: Any = defaults.COUNTER,
    *,
    diameter: float | str | None = None,
    min_size: int = 1,
    **tiling: Any,
) -> TiledOutput:
    """Number the objects of a raster of any size.

    Parameters
    ----------
    source, output : as for `tiled.segment`.
    model, diameter, min_size : as for `segkit.count`.
    tiling : the arguments of `tiled.segment` from `mask` to `max_pixels`.

    Returns
    -------
    A `TiledOutput`.

    Examples
    --------
    >>> y, x = np.mgrid[:80, :120]
    >>> segkit.tiled.count(np.hypot(y % 40 - 20, x % 40 - 20) < 11, "objects.tif", tile=64).n_labels
    6
    """
    return _run(Count(model=model, diameter=diameter, min_size=min_size), source, output, **tiling)
