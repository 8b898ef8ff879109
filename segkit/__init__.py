"""Colour mean-shift segmentation with any colour distance."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from segkit._version import __version__
from segkit.errors import DataError, ImageError, MetricError, SegkitError, SegkitWarning, SolverError

if TYPE_CHECKING:
    from segkit import evaluation, learning, metrics, report
    from segkit.io.arrays import to_colours
    from segkit.io.images import read_image
    from segkit.io.labels import read_labels, write_labels
    from segkit.metrics import load_metric
    from segkit.report.benchmarking import benchmark
    from segkit.report.explorer import explore
    from segkit.report.progress_bars import show_progress
    from segkit.segmentation.api import build_hierarchy, mean_shift_filter, segment
    from segkit.segmentation.hierarchy import Hierarchy
    from segkit.segmentation.merge_model import MergeModel, load_merge_model
    from segkit.segmentation.result import Segmentation

# Imported on first use, so that the command line starts without numba, cvxpy or matplotlib.
_HOMES = {
    "Hierarchy": "segmentation.hierarchy",
    "MergeModel": "segmentation.merge_model",
    "Segmentation": "segmentation.result",
    "benchmark": "report.benchmarking",
    "build_hierarchy": "segmentation.api",
    "explore": "report.explorer",
    "load_merge_model": "segmentation.merge_model",
    "load_metric": "metrics",
    "mean_shift_filter": "segmentation.api",
    "read_image": "io.images",
    "read_labels": "io.labels",
    "segment": "segmentation.api",
    "show_progress": "report.progress_bars",
    "to_colours": "io.arrays",
    "write_labels": "io.labels",
}

__all__ = [
    "DataError",
    "Hierarchy",
    "ImageError",
    "MergeModel",
    "MetricError",
    "SegkitError",
    "SegkitWarning",
    "Segmentation",
    "SolverError",
    "__version__",
    "benchmark",
    "build_hierarchy",
    "evaluation",
    "explore",
    "learning",
    "load_merge_model",
    "load_metric",
    "mean_shift_filter",
    "metrics",
    "read_image",
    "read_labels",
    "report",
    "segment",
    "show_progress",
    "to_colours",
    "write_labels",
]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"segkit.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"segkit.{name}")
    raise AttributeError(f"module 'segkit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
