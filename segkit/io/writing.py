"""Writing pictures, each with the note that marks it as segkit's."""

import json
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from PIL import PngImagePlugin

from segkit._support.files import PathLike, atomic_file
from segkit.errors import ImageError
from segkit.io.notes import make_note


def png_bytes(pixels: np.ndarray, note: dict[str, str] | None = None) -> bytes:
    """Encode 8-bit grey, RGB or RGBA, or 16-bit grey."""
    text = PngImagePlugin.PngInfo()
    for key, value in make_note(note).items():
        text.add_text(key, value)
    return iio.imwrite("<bytes>", pixels, plugin="pillow", extension=".png", pnginfo=text, compress_level=2)


def write_png(path: PathLike, pixels: np.ndarray, note: dict[str, str] | None = None) -> None:
    if Path(path).suffix.lower() != ".png":
        raise ImageError(f"cannot write {path}: this picture is a PNG, so its name must end in .png")
    encoded = png_bytes(pixels, note)
    with atomic_file(path) as file:
        file.write(encoded)


def write_grey_tiff(path: PathLike, values: np.ndarray, note: dict[str, str] | None = None) -> None:
    """Write an (H, W) array of any type without loss."""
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
