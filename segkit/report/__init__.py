"""Figures. Each `draw_` function writes a PNG, SVG or PDF file, by the path's suffix."""

from typing import TYPE_CHECKING

from segkit._support.lazy import lazy_names

if TYPE_CHECKING:
    from segkit.report.comparison_figure import draw_comparison
    from segkit.report.curves import draw_curves
    from segkit.report.effect_figure import draw_effect
    from segkit.report.metric_figures import draw_contours, draw_ellipsoids
    from segkit.report.validation_figure import draw_validation

# Imported on first use, since progress bars and the explorer need no matplotlib.
_HOMES = {
    "comparison_figure": ["draw_comparison"],
    "curves": ["draw_curves"],
    "effect_figure": ["draw_effect"],
    "metric_figures": ["draw_contours", "draw_ellipsoids"],
    "validation_figure": ["draw_validation"],
}
__getattr__ = lazy_names(__name__, _HOMES)

__all__ = ["draw_comparison", "draw_contours", "draw_curves", "draw_effect", "draw_ellipsoids", "draw_validation"]
