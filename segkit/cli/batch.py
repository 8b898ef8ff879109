"""Planning a batch: which files are inputs, and what each one's outputs are called."""

import glob
import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from segkit.errors import SegkitError
from segkit.io.folders import IMAGE_SUFFIXES, find_files
from segkit.io.naming import OUTPUT_ENDINGS
from segkit.io.notes import read_note


def _is_earlier_output(path: Path) -> bool:
    note = read_note(path) if path.suffix.lower() in (".png", ".tif", ".tiff") else {}
    return "job" in note or bool(note and path.stem.endswith(tuple(OUTPUT_ENDINGS.values())))


def _expand(argument: str) -> list[Path]:
    path = Path(argument)
    if path.is_dir():
        return find_files(path, IMAGE_SUFFIXES)
    if os.path.lexists(path) or not any(letter in argument for letter in "*?["):
        return [path]
    matches = [Path(match) for match in sorted(glob.glob(argument, recursive=True))]  # noqa: PTH207 (it may be absolute)
    return [match for match in matches if match.is_file() and match.suffix.lower() in IMAGE_SUFFIXES] or [path]


def find_inputs(arguments: Sequence[str], masks: Path | None) -> list[Path]:
    """Each image once. Masks and earlier outputs count only when named alone, since a shell expands `*.png`."""
    if len(arguments) == 1 and Path(arguments[0]).is_file():
        return [Path(arguments[0])]
    found = {os.path.realpath(path): path for argument in reversed(arguments) for path in reversed(_expand(argument))}
    inputs = [
        path
        for real, path in reversed(found.items())
        if not _is_earlier_output(path) and not (masks and Path(real).is_relative_to(masks.resolve()))
    ]
    if not inputs:
        raise SegkitError(f"no images in {', '.join(arguments)}" + (", only earlier outputs or masks" if found else ""))
    return inputs


def _as_stored(name: str) -> str:
    """Some file systems ignore case and Unicode form."""
    return unicodedata.normalize("NFC", name).casefold()


def output_stems(paths: Sequence[Path]) -> list[str]:
    """A distinct stem for each path. Equal stems gain their folders and suffix: `a_png`, `a_jpg`, `x_a_png`."""
    uses = Counter(_as_stored(path.stem) for path in paths)
    absolute = [Path(os.path.normpath(path.absolute())) for path in paths]
    clashing = sorted((path, i) for i, path in enumerate(absolute) if uses[_as_stored(path.stem)] > 1)
    stems, taken = [path.stem for path in paths], {name for name, count in uses.items() if count == 1}
    root = os.path.commonpath([path.parent for path, _ in clashing]) if clashing else ""
    for path, index in clashing:
        stem = base = "_".join([*path.parent.relative_to(root).parts, path.stem, path.suffix[1:]])[-180:]
        copy = 1
        while _as_stored(stem) in taken:
            copy += 1
            stem = f"{base}_{copy}"
        taken.add(_as_stored(stem))
        stems[index] = stem
    return stems
