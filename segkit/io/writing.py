"""Writing pictures."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin

from segkit._support.files import PathLike, atomic_file
from segkit.errors import ImageError

FORMAT_VERSION = 1


def png_bytes(pixels: np.ndarray, compression: int = 2) -> bytes:
    """Encode 8-bit grey, RGB or RGBA, or 16-bit grey."""
    note = PngImagePlugin.PngInfo()
    note.add_text("segkit_format_version", str(FORMAT_VERSION))
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG", pnginfo=note, compress_level=compression)
    return buffer.getvalue()


def write_png(path: PathLike, pixels: np.ndarray) -> None:
    if Path(path).suffix.lower() != ".png":
        raise ImageError(f"cannot write {path}: this picture is a PNG, so its name must end in .png")
    encoded = png_bytes(pixels)
    with atomic_file(path) as file:
        file.write(encoded)
