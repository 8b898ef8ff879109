"""Superpixels: tiny `clusters` are merged in `rounds` to the exact count, and then `fitting` moves the borders."""

from segkit.methods.superpixels.api import superpixels

__all__ = ["superpixels"]
