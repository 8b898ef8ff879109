"""Finding files in folders."""

from collections.abc import Collection
from pathlib import Path

from segkit._support.files import is_file_or_store
from segkit.io.readers.registry import IMAGE_FORMATS

JPEG_SUFFIXES = frozenset((".jpg", ".jpeg"))
IMAGE_SUFFIXES = IMAGE_FORMATS.keys()


def is_image_file(path: Path) -> bool:
    return is_file_or_store(path) and (path.suffix.lower() in IMAGE_SUFFIXES or path.is_dir())


def find_files(folder: Path, suffixes: Collection[str] | None, *, recursive: bool = True) -> list[Path]:
    """Files with these suffixes in any case (or with any, for None), sorted, leaving out hidden files and folders.

    Linked folders are followed, each only once. A Zarr store counts as a file.
    """
    found, waiting, seen = [], [folder], {folder.resolve()}
    while waiting:
        for path in sorted(waiting.pop().iterdir()):
            if path.name.startswith((".", "__MACOSX")):
                continue
            if not path.is_dir() or (path.suffix.lower() == ".zarr" and is_file_or_store(path)):
                found += [path] if suffixes is None or path.suffix.lower() in suffixes else []
            elif recursive and path.resolve() not in seen:
                seen.add(path.resolve())
                waiting.append(path)
    return sorted(found)
