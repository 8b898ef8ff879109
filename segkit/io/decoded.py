"""A decoded file's stored values, before they are read as colours or as labels."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from segkit._support import checks
from segkit.errors import ImageError, SegkitError, SegkitWarning

ORIENTATION_TAG = 274  # in EXIF and in TIFF


@dataclass
class Decoded:
    values: np.ndarray  # (H, W) or (H, W, channels)
    palette: np.ndarray | None = None
    white: int | None = None  # the value of full intensity, where the file declares it
    orientation: Any = 1
    profile: bytes | None = None
    is_cmyk: bool = False
    is_lossy: bool = False
    is_negative: bool = False  # 0 is shown as white
    is_centred: bool = False  # signed, with 0 shown as middle grey

    def upright(self) -> np.ndarray:
        return turned(self.values, self.orientation)


def turned(values: np.ndarray, orientation: Any) -> np.ndarray:
    """Stored pixels as a viewer shows them under this EXIF orientation."""
    values = values.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else values
    down = -1 if orientation in (3, 4, 7, 8) else 1
    across = -1 if orientation in (2, 3, 6, 7) else 1
    return values[::down, ::across]


def chosen_frame(count: int, frame: int | None) -> int:
    if frame is None and count > 1:
        raise ImageError(f"it holds {count} frames: choose one with frame (--frame), from 0 to {count - 1}")
    return checks.whole_number("frame", frame or 0, 0, count - 1)


@contextmanager
def explaining(source: object) -> Iterator[None]:
    """Name the source in our own errors, and turn a decoder's many exceptions into one."""
    try:
        yield
    except SegkitError as error:
        raise ImageError(f"{source}: {error}") from None
    except (MemoryError, SegkitWarning):  # a caller may have made warnings into errors
        raise
    except Exception as error:
        raise ImageError(f"{source} is damaged, truncated or of an unsupported kind ({error})") from error
