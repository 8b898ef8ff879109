"""Colour distances: formulas, learned models and users' functions."""

from segkit.metrics.base import Metric
from segkit.metrics.ciede2000 import CIEDE2000, delta_e_2000
from segkit.metrics.euclidean import RGB, Lab, Luv
from segkit.metrics.function import FunctionMetric
from segkit.metrics.learned import C2LM, LocalMetric, Mahalanobis
from segkit.metrics.learned_space import LearnedSpace
from segkit.metrics.loading import load_metric, metric_names

__all__ = [
    "C2LM",
    "CIEDE2000",
    "RGB",
    "FunctionMetric",
    "Lab",
    "LearnedSpace",
    "LocalMetric",
    "Luv",
    "Mahalanobis",
    "Metric",
    "delta_e_2000",
    "load_metric",
    "metric_names",
]
