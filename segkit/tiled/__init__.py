"""Rasters larger than memory, labelled a tile at a time and written by window, without seams."""

from typing import TYPE_CHECKING

from segkit._support.lazy import lazy_names

if TYPE_CHECKING:
    from segkit.tiled.api import TiledOutput, classify, segment, superpixels

__all__ = ["TiledOutput", "classify", "segment", "superpixels"]
__getattr__ = lazy_names(__name__, {"api": __all__})
