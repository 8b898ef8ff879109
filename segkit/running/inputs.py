"""Which files a batch takes from the folders and patterns that it is given, and which it passes over."""

import glob
import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path

from segkit._support.files import is_file_or_store
from segkit.errors import SegkitError
from segkit.formats.outputs import OUTPUT_ENDINGS
from segkit.formats.ownership import written_by_segkit
from segkit.io.channel_names import ChannelFile, channel_of, first_channels
from segkit.io.companions import cellpose_pictures, masks_among
from segkit.io.folders import find_files
from segkit.io.notes import NOTE_SUFFIXES, read_note
from segkit.io.pairing import CELLPOSE_MASKS
from segkit.io.readers.registry import IMAGE_FORMATS
from segkit.io.readers.video import VIDEO_SUFFIXES, VideoFile
from segkit.running.record import RECORD_NAME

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
    if Path(argument).is_dir() and not is_file_or_store(Path(argument)):
        return find_files(Path(argument), None)
    if os.path.lexists(argument) or not any(letter in argument for letter in "*?["):
        return None
    matches = map(Path, sorted(glob.glob(argument, recursive=True)))  # noqa: PTH207 (it may be absolute)
    return [match for match in matches if is_file_or_store(match)] or None


def _why_no_image(path: Path, takes_videos: bool) -> str | None:
    suffix = path.suffix.lower()
    if suffix in VIDEO_SUFFIXES:
        return VideoFile.missing_extra() if takes_videos else "videos, which need --t"
    return IMAGE_FORMATS[suffix].missing_extra() if suffix in IMAGE_FORMATS else "no image suffix"


def _reason_to_pass_over(path: Path, label_images: Mapping[str, Path]) -> str | None:
    for role, label_image in label_images.items():
        if Path(os.path.realpath(path)).is_relative_to(label_image.resolve()):
            return f"the {role}"
    return "earlier outputs" if _is_earlier_output(path) else None


def _companions(pictures: Sequence[Path], all_files: Collection[Path]) -> dict[Path, str]:
    """The reason to pass over each picture that only goes with another."""
    of_cellpose = cellpose_pictures(all_files) | {path for path in pictures if path.stem.endswith(CELLPOSE_MASKS)}
    masks = masks_among([path for path in pictures if path not in of_cellpose])
    return dict.fromkeys(of_cellpose, "Cellpose's outputs") | dict.fromkeys(masks, OTHERS_MASKS)


def find_inputs(
    arguments: Sequence[str],
    label_images: Mapping[str, Path],
    channels: Sequence[ChannelFile] | None = None,
    takes_videos: bool = False,
) -> Inputs:
    """Each image once. `label_images` are the files that go with the images, such as the mask, by their role.

    They, other masks and earlier outputs count as images only when named alone, since a shell expands `*.png`.
    With `channels`, which are `Reading.channel_files`, an image is listed by the file of its first channel.
    """
    if len(arguments) == 1 and is_file_or_store(Path(arguments[0])):
        return Inputs([Path(arguments[0])], {})
    found: dict[str, Path] = {}  # by real path
    named = set()
    for argument in arguments:
        paths = _search(argument)
        if paths is None:
            paths = [Path(argument)]
            named.add(os.path.realpath(argument))
        for path in (path for path in paths if path.name != RECORD_NAME):
            found.setdefault(os.path.realpath(path), path)
    reasons = {
        path: (None if real in named else _why_no_image(path, takes_videos)) or _reason_to_pass_over(path, label_images)
        for real, path in found.items()
    }
    companions = _companions([path for path, reason in reasons.items() if not reason], reasons)
    images, passed_over = [], defaultdict(list)
    for path in reasons:
        if reason := reasons[path] or companions.get(path):
            passed_over[reason].append(path)
        elif channels and not channel_of(path, channels):
            passed_over["named as none of the channels' files"].append(path)
        else:
            images.append(path)
    inputs = Inputs(first_channels(images, channels), dict(passed_over))
    if not images:
        raise SegkitError("; ".join([f"no images in {', '.join(arguments)}", *inputs.remarks()]))
    return inputs
