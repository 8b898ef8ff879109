"""Finding files in folders."""

from collections.abc import Collection
from pathlib import Path

from segkit.io.readers.registry import IMAGE_FORMATS

JPEG_SUFFIXES = frozenset((".jpg", ".jpeg"))
IMAGE_SUFFIXES = IMAGE_FORMATS.keys()


def is_image_file(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES and path.is_file()


def find_files(folder: Path, suffixes: Collection[str] | None, *, recursive: bool = True) -> list[Path]:
    """Files with these suffixes in any case (or with any, for None), sorted, leaving out hidden files and folders.

    Linked folders are followed, each only once.
    """
    found, waiting, seen = [], [folder], {folder.resolve()}
    while waiting:
        for path in sorted(waiting.pop().iterdir()):
            if path.name.startswith((".", "__MACOSX")):
                continue
            if not path.is_dir():
                found += [path] if suffixes is None or path.suffix.lower() in suffixes else []
            elif recursive and path.resolve() not in seen:
                seen.add(path.resolve())
                waiting.append(path)
    return sorted(found)
