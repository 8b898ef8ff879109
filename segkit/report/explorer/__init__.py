"""The explorer: one HTML page for browsing an image's hierarchies and painting its classes."""

from segkit.report.explorer.api import explore

__all__ = ["explore"]
