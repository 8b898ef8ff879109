"""Writing pictures, each with the note that marks it as segkit's."""

import io
import json
from pathlib import Path

import numpy as np

from segkit._support.files import PathLike, atomic_file
from segkit.errors import ImageError
from segkit.io.notes import make_note


def png_bytes(pixels: np.ndarray, note: dict[str, str] | None = None) -> bytes:
    """Encode 8-bit grey, RGB or RGBA, or 16-bit grey."""
    from PIL import Image, PngImagePlugin

    file, texts = io.BytesIO(), PngImagePlugin.PngInfo()
    for key, value in make_note(note).items():
        texts.add_text(key, value)
    Image.fromarray(pixels).save(file, "PNG", pnginfo=texts, compress_level=1)
    return file.getvalue()


def write_png(path: PathLike, pixels: np.ndarray, note: dict[str, str] | None = None) -> None:
    if Path(path).suffix.lower() != ".png":
        raise ImageError(f"cannot write {path}: this picture is a PNG, so its name must end in .png")
    with atomic_file(path) as file:
        file.write(png_bytes(pixels, note))


def write_grey_tiff(path: PathLike, values: np.ndarray, note: dict[str, str] | None = None) -> None:
    """Write an (H, W) array of any type without loss."""
    import imageio.v3 as iio

    with atomic_file(path) as file:
        iio.imwrite(
            file,
            values,
            plugin="tifffile",
            extension=".tif",
            photometric="minisblack",
            compression="zlib",
            description=json.dumps(make_note(note)),
            metadata=None,
        )
