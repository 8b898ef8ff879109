from .comparison_figure import draw_comparison
from .curves import draw_curves
from .effect_figure import draw_effect
from .metric_figures import draw_contours, draw_ellipsoids
from .validation_figure import draw_validation

__all__ = [
    "draw_comparison", "draw_contours", "draw_curves", "draw_effect", "draw_ellipsoids", "draw_validation",
]  # fmt: skip
