"""Raising Pillow's limits: segkit has its own on pixels, and editors leave megabytes of text in a PNG."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from PIL import Image, PngImagePlugin

_LONGEST_TEXT = 256 * 2**20
_RAISED: dict[tuple[Any, str], int | None] = {
    (Image, "MAX_IMAGE_PIXELS"): None,
    (PngImagePlugin, "MAX_TEXT_CHUNK"): _LONGEST_TEXT,
    (PngImagePlugin, "MAX_TEXT_MEMORY"): _LONGEST_TEXT,
}
_lock = threading.Lock()
_found: list[dict[tuple[Any, str], int | None]] = []  # by each block that is running, so the first are the caller's


@contextmanager
def raised_limits() -> Iterator[None]:
    """They are globals, so the last thread to finish puts them back for the caller's own use of Pillow."""
    with _lock:
        _found.append({limit: getattr(*limit) for limit in _RAISED})
        for limit, value in _RAISED.items():
            setattr(*limit, value)
    try:
        yield
    finally:
        with _lock:
            for limit, value in _found.pop().items():
                setattr(*limit, value)
