"""Colour mean-shift segmentation with any colour distance."""

from typing import TYPE_CHECKING

from segkit._support.lazy import lazy_names
from segkit._version import __version__
from segkit.errors import Cancelled, DataError, ImageError, MetricError, SegkitError, SegkitWarning, SolverError

if TYPE_CHECKING:
    from segkit import evaluation, learning, metrics, report, tiled
    from segkit._support.progress import monitor
    from segkit.explorer import explore
    from segkit.io.arrays import to_colours
    from segkit.io.images import read_image
    from segkit.io.labels import read_labels, write_labels
    from segkit.io.rasters.opening import open_raster
    from segkit.io.rasters.raster import Raster
    from segkit.methods.classes import Classifier, classify, load_classifier
    from segkit.methods.hierarchy.hierarchy import Hierarchy, RegionGraph, load_hierarchy
    from segkit.methods.hierarchy.merging.loading import load_merge_model
    from segkit.methods.hierarchy.merging.model import MergeModel
    from segkit.methods.segment import build_hierarchy, mean_shift_filter, segment
    from segkit.methods.strokes import grow
    from segkit.methods.superpixels import superpixels
    from segkit.metrics import load_metric
    from segkit.report.benchmark.api import benchmark
    from segkit.report.progress_bars import show_progress
    from segkit.results.class_map import ClassMap
    from segkit.results.segmentation import Segmentation
    from segkit.running.batch import BatchResult, run_batch

# Imported on first use, so that the command line starts without numba, cvxpy or matplotlib.
_HOMES = {
    "_support.progress": ["monitor"],
    "explorer": ["explore"],
    "io.arrays": ["to_colours"],
    "io.images": ["read_image"],
    "io.labels": ["read_labels", "write_labels"],
    "io.rasters.opening": ["open_raster"],
    "io.rasters.raster": ["Raster"],
    "methods.classes": ["Classifier", "classify", "load_classifier"],
    "methods.hierarchy.hierarchy": ["Hierarchy", "RegionGraph", "load_hierarchy"],
    "methods.hierarchy.merging.loading": ["load_merge_model"],
    "methods.hierarchy.merging.model": ["MergeModel"],
    "methods.segment": ["build_hierarchy", "mean_shift_filter", "segment"],
    "methods.strokes": ["grow"],
    "methods.superpixels": ["superpixels"],
    "metrics": ["load_metric"],
    "report.benchmark.api": ["benchmark"],
    "report.progress_bars": ["show_progress"],
    "results.class_map": ["ClassMap"],
    "results.segmentation": ["Segmentation"],
    "running.batch": ["BatchResult", "run_batch"],
}
__getattr__ = lazy_names(__name__, _HOMES, ["evaluation", "learning", "metrics", "report", "tiled"])

__all__ = [
    "BatchResult",
    "Cancelled",
    "ClassMap",
    "Classifier",
    "DataError",
    "Hierarchy",
    "ImageError",
    "MergeModel",
    "MetricError",
    "Raster",
    "RegionGraph",
    "SegkitError",
    "SegkitWarning",
    "Segmentation",
    "SolverError",
    "__version__",
    "benchmark",
    "build_hierarchy",
    "classify",
    "evaluation",
    "explore",
    "grow",
    "learning",
    "load_classifier",
    "load_hierarchy",
    "load_merge_model",
    "load_metric",
    "mean_shift_filter",
    "metrics",
    "monitor",
    "open_raster",
    "read_image",
    "read_labels",
    "report",
    "run_batch",
    "segment",
    "show_progress",
    "superpixels",
    "tiled",
    "to_colours",
    "write_labels",
]


def __dir__() -> list[str]:
    return __all__
