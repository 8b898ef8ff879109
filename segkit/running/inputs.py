"""Which files a batch takes from the folders and patterns that it is given, and which it passes over."""

import glob
import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path

from segkit.errors import SegkitError
from segkit.formats.outputs import OUTPUT_ENDINGS
from segkit.formats.ownership import written_by_segkit
from segkit.io.companions import cellpose_pictures, masks_among
from segkit.io.folders import IMAGE_SUFFIXES, find_files
from segkit.io.notes import NOTE_SUFFIXES, read_note
from segkit.io.pairing import CELLPOSE_MASKS
from segkit.io.readers import heic

_NAMES_SHOWN = 5
OTHERS_MASKS = "masks of other images"  # a reason to pass files over


@dataclass(frozen=True)
class Inputs:
    images: list[Path]
    passed_over: dict[str, list[Path]]  # by reason

    def without_own_files(self) -> "Inputs":
        """For where it is no news that segkit's own files are passed over."""
        others = {reason: list(filterfalse(written_by_segkit, paths)) for reason, paths in self.passed_over.items()}
        return Inputs(self.images, {reason: paths for reason, paths in others.items() if paths})

    def remarks(self) -> list[str]:
        """One line for each reason to pass files over."""
        lines = []
        for reason, paths in self.passed_over.items():
            shown = ", ".join(map(str, paths[:_NAMES_SHOWN]))
            more = f" and {len(paths) - _NAMES_SHOWN:,} more" if len(paths) > _NAMES_SHOWN else ""
            lines.append(f"passed over {shown}{more} ({reason})")
        return lines


def _is_earlier_output(path: Path) -> bool:
    note = read_note(path) if path.suffix.lower() in NOTE_SUFFIXES else {}
    return "job" in note or bool(note and path.stem.endswith(tuple(OUTPUT_ENDINGS.values())))


def _search(argument: str) -> list[Path] | None:
    """The files in a folder or matching a pattern, or None for the name of one file."""
    if Path(argument).is_dir():
        return find_files(Path(argument), None)
    if os.path.lexists(argument) or not any(letter in argument for letter in "*?["):
        return None
    matches = map(Path, sorted(glob.glob(argument, recursive=True)))  # noqa: PTH207 (it may be absolute)
    return [match for match in matches if match.is_file()] or None


def _reason_to_pass_over(path: Path, is_named: bool, label_images: Mapping[str, Path]) -> str | None:
    suffix = path.suffix.lower()
    if not is_named and suffix not in IMAGE_SUFFIXES:
        return "no image suffix"
    if not is_named and suffix in heic.SUFFIXES and not heic.is_installed():
        return heic.MISSING_EXTRA
    for role, label_image in label_images.items():
        if Path(os.path.realpath(path)).is_relative_to(label_image.resolve()):
            return f"the {role}"
    return "earlier outputs" if _is_earlier_output(path) else None


def _companions(pictures: Sequence[Path], all_files: Collection[Path]) -> dict[Path, str]:
    """The reason to pass over each picture that only goes with another."""
    of_cellpose = cellpose_pictures(all_files) | {path for path in pictures if path.stem.endswith(CELLPOSE_MASKS)}
    masks = masks_among([path for path in pictures if path not in of_cellpose])
    return dict.fromkeys(of_cellpose, "Cellpose's outputs") | dict.fromkeys(masks, OTHERS_MASKS)


def find_inputs(arguments: Sequence[str], label_images: Mapping[str, Path]) -> Inputs:
    """Each image once. `label_images` are the files that go with the images, such as the mask, by their role.

    They, other masks and earlier outputs count as images only when named alone, since a shell expands `*.png`.
    """
    if len(arguments) == 1 and Path(arguments[0]).is_file():
        return Inputs([Path(arguments[0])], {})
    found: dict[str, Path] = {}  # by real path
    named = set()
    for argument in arguments:
        paths = _search(argument)
        if paths is None:
            paths = [Path(argument)]
            named.add(os.path.realpath(argument))
        for path in paths:
            found.setdefault(os.path.realpath(path), path)
    reasons = {path: _reason_to_pass_over(path, real in named, label_images) for real, path in found.items()}
    companions = _companions([path for path, reason in reasons.items() if not reason], reasons)
    images, passed_over = [], defaultdict(list)
    for path in reasons:
        if reason := reasons[path] or companions.get(path):
            passed_over[reason].append(path)
        else:
            images.append(path)
    inputs = Inputs(images, dict(passed_over))
    if not images:
        raise SegkitError("; ".join([f"no images in {', '.join(arguments)}", *inputs.remarks()]))
    return inputs
