"""Writing pictures."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin

from segkit._support.files import PathLike, atomic_file
from segkit.errors import ImageError
from segkit.io.notes import make_note


def png_bytes(pixels: np.ndarray, note: dict[str, str] | None = None) -> bytes:
    """Encode 8-bit grey, RGB or RGBA, or 16-bit grey."""
    text = PngImagePlugin.PngInfo()
    for key, value in make_note(note).items():
        text.add_text(key, value)
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG", pnginfo=text, compress_level=2)
    return buffer.getvalue()


def write_png(path: PathLike, pixels: np.ndarray, note: dict[str, str] | None = None) -> None:
    if Path(path).suffix.lower() != ".png":
        raise ImageError(f"cannot write {path}: this picture is a PNG, so its name must end in .png")
    encoded = png_bytes(pixels, note)
    with atomic_file(path) as file:
        file.write(encoded)
