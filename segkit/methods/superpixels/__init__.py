"""Superpixels: tiny `clusters` are merged in `rounds` to the exact count, and then `fitting` moves the borders.

A merge costs more when the clusters are large, differ in colour, lie far apart, or meet at a sharp or short border.
"""

from segkit.methods.superpixels.api import superpixels

__all__ = ["superpixels"]
