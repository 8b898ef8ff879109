from . import evaluation, learning, metrics, report, tiled
from ._support.progress import monitor
from ._version import __version__
from .datasets.measuring import measure
from .errors import Cancelled, DataError, FeatureError, ImageError, MetricError, SegkitError, SegkitWarning, SolverError
from .explorer import explore
from .features.loading import load_features
from .features.source import FeatureSource
from .io.arrays import to_colours
from .io.images import read_image
from .io.labels import read_labels, write_labels
from .io.rasters.opening import open_raster
from .io.rasters.raster import Raster
from .methods.classes import Classifier, classify, load_classifier
from .methods.clicks.model import ClickModel, SeenImage, load_click_model
from .methods.counting.method import count, count_volume
from .methods.hierarchy.hierarchy import Hierarchy, RegionGraph, load_hierarchy
from .methods.hierarchy.merging.loading import load_merge_model
from .methods.hierarchy.merging.model import MergeModel
from .methods.segment import build_hierarchy, mean_shift_filter, segment
from .methods.strokes import grow
from .methods.superpixels import superpixels
from .metrics import load_metric
from .regions.volumes.linking import link_slices
from .report.benchmark.api import benchmark
from .report.progress_bars import show_progress
from .results.class_map import ClassMap
from .results.objects import Objects
from .results.segmentation import Segmentation
from .running.batch import BatchResult, run_batch

__all__ = [
    "BatchResult", "Cancelled", "ClassMap", "Classifier", "ClickModel", "DataError", "FeatureError", "FeatureSource",
    "Hierarchy", "ImageError", "MergeModel", "MetricError", "Objects", "Raster", "RegionGraph", "SeenImage",
    "SegkitError", "SegkitWarning", "Segmentation", "SolverError", "__version__", "benchmark", "build_hierarchy",
    "classify", "count", "count_volume", "evaluation", "explore", "grow", "learning", "link_slices", "load_classifier",
    "load_click_model", "load_features", "load_hierarchy", "load_merge_model", "load_metric", "mean_shift_filter",
    "measure", "metrics", "monitor", "open_raster", "read_image", "read_labels", "report", "run_batch", "segment",
    "show_progress", "superpixels", "tiled", "to_colours", "write_labels",
]  # fmt: skip
