"""A decoded file's stored values, before they are read as colours or as labels."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from segkit.errors import ImageError, SegkitError

_ORIENTATION_TAG = 274
_PLAIN_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I", "F", "I;16", "I;16L", "I;16B", "I;16N")


@dataclass
class Raster:
    values: np.ndarray  # (H, W) or (H, W, channels)
    palette: np.ndarray | None = None
    white: int | None = None  # the value of full intensity, where that is not the dtype's largest
    orientation: Any = 1
    profile: bytes | None = None
    is_cmyk: bool = False
    is_lossy: bool = False

    def upright(self) -> np.ndarray:
        values = self.values.swapaxes(0, 1) if self.orientation in (5, 6, 7, 8) else self.values
        down = -1 if self.orientation in (3, 4, 7, 8) else 1
        across = -1 if self.orientation in (2, 3, 6, 7) else 1
        return values[::down, ::across]

    def scaled(self, values: np.ndarray) -> np.ndarray:
        if self.white is None:
            return values
        dtype = np.uint8 if 255 % self.white == 0 else np.uint16
        if self.white > 65535:
            return np.rint(values * (65535 / self.white)).astype(dtype)
        levels = np.rint(np.arange(self.white + 1) * (np.iinfo(dtype).max / self.white)).astype(dtype)
        return levels[np.minimum(values, self.white)]


@contextmanager
def explaining(source: object) -> Iterator[None]:
    """Name the source in our own errors, and turn a decoder's many exceptions into one."""
    try:
        yield
    except SegkitError as error:
        raise ImageError(f"{source}: {error}") from None
    except MemoryError:
        raise
    except Exception as error:
        raise ImageError(f"{source} is damaged, truncated or of an unsupported kind ({error})") from error


def pillow_orientation(image: Any) -> Any:
    try:
        return image.getexif().get(_ORIENTATION_TAG, 1)
    except Exception:  # broken EXIF is common, and no reason to refuse the pixels
        return 1


def with_colour_key(values: np.ndarray, key: Any) -> np.ndarray:
    """Add an alpha channel in which one colour is transparent."""
    values = np.atleast_3d(values)
    return np.dstack([values, (values != key).any(axis=2).astype(values.dtype) * np.iinfo(values.dtype).max])


def raster_from_pillow(image: Any) -> Raster:
    image.load()
    details = {"orientation": pillow_orientation(image), "profile": image.info.get("icc_profile")}
    if image.mode == "LAB":
        raise ImageError("it is stored as L*a*b*: convert it to RGB")
    if image.mode not in _PLAIN_MODES:
        image = image.convert("LA" if image.mode == "La" else "RGBA" if image.has_transparency_data else "RGB")
    values, palette = np.array(image), None
    if image.mode == "1":
        values = values.view(np.uint8) != 0  # Pillow's true is the byte 255
    if image.mode == "P":
        swatch = image.crop((0, 0, 256, 1))
        swatch.frombytes(bytes(range(256)))
        palette = np.array(swatch.convert("RGBA" if image.has_transparency_data else "RGB"))[0]
    elif "transparency" in image.info and image.mode in ("L", "RGB", "I;16"):
        values = with_colour_key(values, image.info["transparency"])
    return Raster(values, palette, is_cmyk=image.mode == "CMYK", is_lossy=image.format in ("JPEG", "MPO"), **details)
