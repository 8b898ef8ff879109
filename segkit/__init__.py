"""Colour mean-shift segmentation with any colour distance."""

import lazy_loader

from segkit import errors  # noqa: F401

# `__init__.pyi` lists the names. Each is imported on first use, so that commands start without what they do not need.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
