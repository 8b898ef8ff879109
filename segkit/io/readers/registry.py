"""The image formats, and the one way in which a file is opened."""

import os
from functools import lru_cache
from pathlib import Path

from segkit._support.files import PathLike
from segkit.errors import ImageError
from segkit.io.decoded import explaining
from segkit.io.readers import heic
from segkit.io.readers.gdal import GdalFile
from segkit.io.readers.image_file import ImageFile
from segkit.io.readers.jpeg2000 import Jp2File
from segkit.io.readers.netpbm import NetpbmFile
from segkit.io.readers.pillow import PillowFile
from segkit.io.readers.tiff import TiffFile

_END_BYTES = 16_384

# Suffixes only tell a folder's images from its other files. Content chooses the reader, and later ones are asked first.
IMAGE_FORMATS: dict[str, type[ImageFile]] = {
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".avif", ".bmp", ".gif", ".tga"), PillowFile),
    **dict.fromkeys((".tif", ".tiff", ".btf", ".tf8", ".svs", ".ndpi", ".scn", ".bif", ".qptiff"), TiffFile),
    **dict.fromkeys((".ppm", ".pgm", ".pbm", ".pnm"), NetpbmFile),
    **dict.fromkeys((".jp2", ".j2k", ".jpf", ".jpx"), Jp2File),
    **dict.fromkeys(heic.SUFFIXES, heic.HeicFile),
    ".vrt": GdalFile,
}


@lru_cache(maxsize=4)
def _opened(path: Path, start: bytes, version: object, suffixes: tuple[str, ...]) -> ImageFile:
    kinds = (IMAGE_FORMATS[suffix] for suffix in reversed(suffixes))
    return next(kind for kind in kinds if kind.recognises(start))(path, start)


def open_file(path: PathLike) -> ImageFile:
    """The last few files are remembered while they stay unchanged, so that a stack's frames share one parsing."""
    if Path(path).is_dir():
        raise ImageError(f"{path} is a folder, not an image. If it is a Zarr store, pass its array, from zarr.open")
    with Path(path).open("rb") as file:
        start, status = file.read(_END_BYTES), os.fstat(file.fileno())
        file.seek(max(status.st_size - _END_BYTES, 0))
        # Clocks are coarse, so the file's ends, where headers lie, count too.
        version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, file.read()
    with explaining(path):
        return _opened(Path(path).absolute(), start, version, tuple(IMAGE_FORMATS))


def count_frames(path: Path) -> int:
    file = open_file(path)
    with explaining(path):
        return file.n_frames
