"""The image formats, and the one way in which a file is opened."""

import os
from functools import lru_cache
from pathlib import Path

from segkit._support.files import PathLike, file_start, zarr_description
from segkit.errors import ImageError
from segkit.io.decoded import explaining
from segkit.io.readers import heic
from segkit.io.readers.gdal import GdalFile
from segkit.io.readers.image_file import ImageFile
from segkit.io.readers.jpeg2000 import Jp2File
from segkit.io.readers.microscopes.czi import CziFile
from segkit.io.readers.microscopes.lif import LifFile
from segkit.io.readers.microscopes.nd2 import Nd2File
from segkit.io.readers.microscopes.ome_zarr import OmeZarrFile
from segkit.io.readers.netpbm import NetpbmFile
from segkit.io.readers.ome_files import OmeFiles
from segkit.io.readers.pillow import PillowFile
from segkit.io.readers.tiff import TiffFile
from segkit.io.readers.video import VideoFile

_END_BYTES = 16_384

# Suffixes only tell a folder's images from its other files. Content chooses the reader, and later ones are asked first.
IMAGE_FORMATS: dict[str, type[ImageFile]] = {
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".avif", ".bmp", ".gif", ".tga"), PillowFile),
    **dict.fromkeys((".tif", ".tiff", ".btf", ".tf8", ".svs", ".ndpi", ".scn", ".bif", ".qptiff"), TiffFile),
    **dict.fromkeys((".ppm", ".pgm", ".pbm", ".pnm"), NetpbmFile),
    **dict.fromkeys((".jp2", ".j2k", ".jpf", ".jpx"), Jp2File),
    **dict.fromkeys(heic.SUFFIXES, heic.HeicFile),
    ".vrt": GdalFile,
    ".czi": CziFile,
    ".nd2": Nd2File,
    ".lif": LifFile,
    ".zarr": OmeZarrFile,
}


@lru_cache(maxsize=12)  # room for the files of an image's channels
def _opened(path: Path, start: bytes, version: object, suffixes: tuple[str, ...]) -> ImageFile:
    named = OmeZarrFile if path.is_dir() else IMAGE_FORMATS.get(path.suffix.lower(), ImageFile)
    # Video has no line above, since one among a folder's photographs is not one of its images.
    kinds: list[type[ImageFile]] = [VideoFile, *(IMAGE_FORMATS[suffix] for suffix in reversed(suffixes))]
    file = (named if named.goes_by_suffix else next(kind for kind in kinds if kind.recognises(start)))(path, start)
    return OmeFiles(file) if isinstance(file, TiffFile) and file.ome.is_spread else file


def open_file(path: PathLike) -> ImageFile:
    """The last few files are remembered while they stay unchanged, so that a stack's frames share one parsing."""
    described_in = zarr_description(path) if Path(path).is_dir() else Path(path)
    if described_in is None:
        raise ImageError(f"{path} is a folder, not an image")
    with described_in.open("rb") as file:
        start, status = file.read(_END_BYTES), os.fstat(file.fileno())
        file.seek(max(status.st_size - _END_BYTES, 0))
        # Clocks are coarse, so the file's ends, where headers lie, count too.
        version: tuple[object, ...] = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, file.read()
    with explaining(path):
        opened = _opened(Path(path).absolute(), start, version, tuple(IMAGE_FORMATS))
        if opened.described_in and opened.described_in.is_file():  # which may have changed meanwhile
            version = *version, opened.described_in.stat().st_mtime_ns, file_start(opened.described_in, _END_BYTES)
            return _opened(Path(path).absolute(), start, version, tuple(IMAGE_FORMATS))
        return opened


def count_frames(path: Path) -> int:
    file = open_file(path)
    with explaining(path):
        return file.n_frames


def forget_files() -> None:
    """A Zarr store's pixels can change while its description stays as it was."""
    _opened.cache_clear()
