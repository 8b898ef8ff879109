"""Defaults and choices that the command line shows without importing the code behind them."""

METRIC = "luv"
MERGE_MODEL = "learned"
SPATIAL_RADIUS = 7
BANDWIDTH_RATIO = 1.0  # bandwidth over threshold
KERNELS = ("normal", "epanechnikov")
VARIANTS = ("colour", "classic")
GROUPINGS = ("regions", "pixels")
MAX_PIXELS = 200_000_000
