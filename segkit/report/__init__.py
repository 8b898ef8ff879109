"""Figures. Each `draw_` function writes a PNG, SVG or PDF file, by the path's suffix."""

import lazy_loader

# `__init__.pyi` lists the names. Each is imported on first use, so that commands start without what they do not need.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
