"""HEIC, which phones save. Its decoder is an extra, because its licence is not segkit's."""

from importlib.util import find_spec
from typing import Any

import numpy as np
from PIL import Image

from segkit._support.extras import needs_extra, require
from segkit.io import nclx
from segkit.io.decoded import ORIENTATION_TAG, Decoded, chosen_frame, turned
from segkit.io.depth import white_at
from segkit.io.readers.image_file import ImageFile
from segkit.io.readers.reader import MemoryReader, Reader
from segkit.io.reading import Reading

SUFFIXES = frozenset((".heic", ".heif", ".hif"))

_BRANDS = {b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"hevm", b"hevs"}
_OPPOSITE_ORIENTATION = {6: 8, 8: 6}  # each of the others undoes itself


def _orientation(picture: Any) -> Any:
    exif = Image.Exif()
    try:
        exif.load(picture.info.get("exif") or b"")
        return exif.get(ORIENTATION_TAG, 1)
    except Exception:  # broken EXIF is no reason to refuse the pixels
        return 1


def _nclx_profile(picture: Any) -> bytes | None:
    codes = picture.info.get("nclx_profile")
    return nclx.icc_profile(codes["color_primaries"], codes["transfer_characteristics"]) if codes else None


class HeicFile(ImageFile):
    @staticmethod
    def recognises(start: bytes) -> bool:
        """AVIF shares the container, so the brands that its first box lists decide."""
        box = start[: int.from_bytes(start[:4], "big")]
        return box[4:8] == b"ftyp" and any(box[at : at + 4] in _BRANDS for at in range(8, len(box), 4))

    @classmethod
    def missing_extra(cls) -> str | None:
        return None if find_spec("pillow_heif") else needs_extra("HEIC", "heic")

    def open_frame(self, reading: Reading) -> Reader:
        pillow_heif = require("pillow_heif", "heic", "HEIC")
        pictures = pillow_heif.open_heif(self.path, convert_hdr_to_8bit=False, hdr_to_16bit=False)
        index = pictures.primary_index if reading.frame is None else chosen_frame(len(pictures), reading.frame)
        picture = pictures[index]
        width, height = picture.size
        reading.check_size("it", height, width)
        # The decoder has already turned the picture, as the container says and EXIF repeats.
        orientation = _orientation(picture)
        stored = turned(np.array(picture), _OPPOSITE_ORIENTATION.get(orientation, orientation))
        white, profile = white_at(picture.info["bit_depth"]), picture.info.get("icc_profile") or _nclx_profile(picture)
        return MemoryReader(Decoded(stored, white=white, orientation=orientation, profile=profile, is_lossy=True))
