"""The explorer: one HTML page for browsing an image's hierarchies and painting its classes."""

from segkit.explorer.api import explore

__all__ = ["explore"]
