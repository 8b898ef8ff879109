"""Writing pictures, each with the note that marks it as segkit's."""

import io
import json
from pathlib import Path

import numpy as np

from segkit._support.files import PathLike, atomic_file
from segkit.errors import ImageError
from segkit.io.notes import make_note

_PNG_HEADER_BYTES = 33  # the signature, and the chunk that has to come first


def png_bytes(pixels: np.ndarray, note: dict[str, str] | None = None) -> bytes:
    """Encode 8-bit grey, RGB or RGBA, or 16-bit grey."""
    import imagecodecs  # three times as fast as Pillow, but it writes no text
    from PIL.PngImagePlugin import PngInfo, putchunk

    quickest = {"level": 1, "filter": imagecodecs.PNG.FILTER.UP, "strategy": imagecodecs.PNG.STRATEGY.RLE}
    encoded, texts, file = imagecodecs.png_encode(np.ascontiguousarray(pixels), **quickest), PngInfo(), io.BytesIO()
    for key, value in make_note(note).items():
        texts.add_text(key, value)
    file.write(encoded[:_PNG_HEADER_BYTES])
    for name, body, _ in texts.chunks:
        putchunk(file, name, body)
    file.write(encoded[_PNG_HEADER_BYTES:])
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
