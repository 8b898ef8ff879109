"""Writing pictures, each with the note that marks it as segkit's."""

import io
import json
import zlib
from pathlib import Path

import numpy as np

from segkit._support.files import PathLike, atomic_file
from segkit.errors import ImageError
from segkit.io.notes import make_note


def png_bytes(pixels: np.ndarray, note: dict[str, str] | None = None) -> bytes:
    """Encode 8-bit grey, RGB or RGBA, or 16-bit grey."""
    from PIL import Image, PngImagePlugin

    texts, file = PngImagePlugin.PngInfo(), io.BytesIO()
    for key, value in make_note(note).items():
        texts.add_text(key, value)
    Image.fromarray(pixels).save(file, "PNG", pnginfo=texts, compress_level=1, compress_type=zlib.Z_RLE)  # the quickest
    return file.getvalue()


def write_png(path: PathLike, pixels: np.ndarray, note: dict[str, str] | None = None) -> None:
    if Path(path).suffix.lower() != ".png":
        raise ImageError(f"cannot write {path}: this picture is a PNG, so its name must end in .png")
    with atomic_file(path) as file:
        file.write(png_bytes(pixels, note))


def write_grey_tiff(path: PathLike, values: np.ndarray, note: dict[str, str] | None = None) -> None:
    """Write an (H, W) array of any type without loss."""
    import tifffile

    text = json.dumps(make_note(note))
    with atomic_file(path) as file:
        tifffile.imwrite(file, values, photometric="minisblack", compression="zlib", description=text, metadata=None)
