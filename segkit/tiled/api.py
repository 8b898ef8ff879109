"""The public calls. They check their arguments, and hand the work on."""

import os
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from segkit import defaults
from segkit._support import checks
from segkit._support.extras import require
from segkit._support.files import PathLike, protect_inputs
from segkit._support.progress import track
from segkit.errors import SegkitError
from segkit.io.class_notes import with_class_names, with_left_out
from segkit.io.label_tiffs import TIFF_SUFFIXES
from segkit.io.rasters.opening import open_raster
from segkit.io.rasters.raster import Raster
from segkit.methods.classes.classifier import Classifier, load_classifier
from segkit.methods.classes.tiles import Classes
from segkit.methods.hierarchy.merging.loading import load_merge_model
from segkit.methods.hierarchy.tiles import FromOverview
from segkit.methods.meanshift.tiles import Threshold
from segkit.methods.method import Method
from segkit.methods.segment import check_options, threshold_settings
from segkit.methods.superpixels.settings import Settings
from segkit.methods.superpixels.tiles import Superpixels
from segkit.metrics.loading import MetricLike, load_metric
from segkit.running.tiles import labelled_in_tiles
from segkit.tiling.label_maps import TiledResult
from segkit.tiling.options import Tiling

_SEGMENT_OPTIONS = (
    "threshold", "n_segments", "level", "bandwidth", "spatial_radius", "min_size", "merge_model", "detail",
    "grouping", "connectivity", "kernel", "variant", "exact",
)  # fmt: skip


class TiledOutput(NamedTuple):
    """What a tiled run returns, once its labels are written.

    Attributes
    ----------
    n_labels : how many segments there are, or how many of the classes occur.
    nodata : the label of the pixels that were left out.
    variance_kept : if the bands were reduced to three principal components, their share of the variance.
    """

    n_labels: int
    nodata: int
    variance_kept: float | None


def segmenting_method(metric: MetricLike, **options: Any) -> Method:
    """For the options of `segkit.segment`."""
    if unknown := sorted(set(options) - set(_SEGMENT_OPTIONS)):
        raise SegkitError(f"{unknown[0]} is no option in tiles; bands and ranges are given to segkit.open_raster")
    options = {name: value for name, value in options.items() if value is not None}
    check_options(**options)
    if "threshold" in options:
        return Threshold(load_metric(metric), *threshold_settings(**options))
    model = load_merge_model(options.get("merge_model", defaults.MERGE_MODEL))
    return FromOverview(load_metric(metric), {**options, "merge_model": model})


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


def _save_labels(result: TiledResult, output: Any, pyramid: bool) -> None:
    if isinstance(output, str | os.PathLike):
        note = None if result.names is None else with_class_names(with_left_out({}, result.nodata), result.names)
        result.save_labels(output, pyramid=pyramid, note=note)
        return
    for tile in track("Writing", result.found.grid.tiles()):
        output[tile.window.slices] = result.read(tile.window)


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
    _check_outputs(raster, output, polygons, mask)
    checks.number("simplify", simplify, 0)
    is_file = isinstance(output, str | os.PathLike)
    if not is_file and scheduler and work_folder is None:
        raise SegkitError("with a scheduler and an output array, give a work_folder that the workers can see")
    tiling = Tiling(tile, workers, scheduler, max_pixels)
    with tempfile.TemporaryDirectory() as temporary:
        beside = Path(output) if is_file else Path(temporary, "labels")
        beside = beside if work_folder is None else Path(work_folder, beside.name)
        with labelled_in_tiles(method, raster, mask, beside, tiling, polygon_files=int(polygons is not None)) as result:
            if polygons is not None:
                is_package = Path(polygons).suffix.lower() == ".gpkg"
                (result.save_geopackage if is_package else result.save_geojson)(polygons, simplify=simplify)
            _save_labels(result, output, pyramid)
            return TiledOutput(result.count, result.nodata, result.variance_kept)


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
    return _run(
        segmenting_method(metric, **options), source, output, mask=mask, polygons=polygons, simplify=simplify,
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
    method = Superpixels(load_metric(metric), Settings(n_segments, compactness, max_size_ratio, start_label))
    return _run(method, source, output, **tiling)


def classify(source: Any, output: Any, model: Classifier | PathLike, **tiling: Any) -> TiledOutput:
    """Classify a raster of any size.

    Parameters
    ----------
    source, output : as for `tiled.segment`.
    model : a `Classifier`, or the path of one.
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
    return _run(Classes(load_classifier(model)), source, output, **tiling)
