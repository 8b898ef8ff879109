"""Colour mean-shift segmentation with any colour distance."""

from typing import TYPE_CHECKING

from segkit._support.lazy import lazy_names
from segkit._version import __version__
from segkit.errors import DataError, ImageError, MetricError, SegkitError, SegkitWarning, SolverError

if TYPE_CHECKING:
    from segkit import evaluation, learning, metrics, report, tiled
    from segkit.classes import Classifier, classify, load_classifier
    from segkit.io.arrays import to_colours
    from segkit.io.images import read_image
    from segkit.io.labels import read_labels, write_labels
    from segkit.io.rasters.opening import open_raster
    from segkit.io.rasters.raster import Raster
    from segkit.metrics import load_metric
    from segkit.report.benchmarking import benchmark
    from segkit.report.explorer import explore
    from segkit.report.progress_bars import show_progress
    from segkit.segmentation.api import build_hierarchy, mean_shift_filter, segment
    from segkit.segmentation.class_map import ClassMap
    from segkit.segmentation.growing import grow
    from segkit.segmentation.hierarchy import Hierarchy, RegionGraph, load_hierarchy
    from segkit.segmentation.merging.loading import load_merge_model
    from segkit.segmentation.merging.model import MergeModel
    from segkit.segmentation.result import Segmentation
    from segkit.segmentation.superpixels import superpixels

# Imported on first use, so that the command line starts without numba, cvxpy or matplotlib.
_HOMES = {
    "classes": ["Classifier", "classify", "load_classifier"],
    "io.arrays": ["to_colours"],
    "io.images": ["read_image"],
    "io.labels": ["read_labels", "write_labels"],
    "io.rasters.opening": ["open_raster"],
    "io.rasters.raster": ["Raster"],
    "metrics": ["load_metric"],
    "report.benchmarking": ["benchmark"],
    "report.explorer": ["explore"],
    "report.progress_bars": ["show_progress"],
    "segmentation.api": ["build_hierarchy", "mean_shift_filter", "segment"],
    "segmentation.class_map": ["ClassMap"],
    "segmentation.growing": ["grow"],
    "segmentation.hierarchy": ["Hierarchy", "RegionGraph", "load_hierarchy"],
    "segmentation.merging.loading": ["load_merge_model"],
    "segmentation.merging.model": ["MergeModel"],
    "segmentation.result": ["Segmentation"],
    "segmentation.superpixels": ["superpixels"],
}
__getattr__ = lazy_names(__name__, _HOMES, ["evaluation", "learning", "metrics", "report", "tiled"])

__all__ = [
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
    "open_raster",
    "read_image",
    "read_labels",
    "report",
    "segment",
    "show_progress",
    "superpixels",
    "tiled",
    "to_colours",
    "write_labels",
]


def __dir__() -> list[str]:
    return __all__
