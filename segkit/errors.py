"""The errors and the warning that segkit raises. Each message names its cause in one line."""

import inspect
import traceback
import warnings
from itertools import takewhile


class SegkitError(ValueError):
    """Bad input of any kind."""


class ImageError(SegkitError):
    """An image, mask or label map that cannot be used."""


class MetricError(SegkitError):
    """A distance, or a file holding one, that cannot be used."""


class DataError(SegkitError):
    """Training pairs, ground truth, results or a merge model that cannot be used."""


class FeatureError(SegkitError):
    """A feature source, or what it returns, that cannot be used."""


class SolverError(SegkitError):
    """A convex problem that no solver could finish."""


class Cancelled(BaseException):
    """The work was stopped through `monitor`. Like KeyboardInterrupt, it passes any `except Exception`."""


class SegkitWarning(UserWarning):
    """The work went on, but not quite as asked."""


def warn(message: str) -> None:
    """Give a `SegkitWarning`, as from the line that called segkit."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(inspect.currentframe()))
    own_frames = list(takewhile(lambda module: module.startswith("segkit."), modules))
    warnings.warn(message, SegkitWarning, stacklevel=len(own_frames) + 1)
