"""Figures. Each `draw_` function writes a PNG, SVG or PDF file, by the path's suffix."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from segkit.report.comparison_figure import draw_comparison
    from segkit.report.curves import draw_curves
    from segkit.report.metric_figures import draw_contours, draw_ellipsoids
    from segkit.report.validation_figure import draw_validation

# Imported on first use, since progress bars and the explorer need no matplotlib.
_HOMES = {
    "draw_comparison": "comparison_figure",
    "draw_contours": "metric_figures",
    "draw_curves": "curves",
    "draw_ellipsoids": "metric_figures",
    "draw_validation": "validation_figure",
}
__all__ = ["draw_comparison", "draw_contours", "draw_curves", "draw_ellipsoids", "draw_validation"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'segkit.report' has no attribute {name!r}")
    return getattr(import_module(f"segkit.report.{_HOMES[name]}"), name)
