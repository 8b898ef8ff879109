"""Which files in folders are masks to measure, and which image each goes with."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from segkit._support.files import is_file_or_store
from segkit.errors import DataError, SegkitError
from segkit.formats.outputs import MAP_KINDS, OUTPUT_ENDINGS
from segkit.io.channel_names import ChannelFile, channel_of
from segkit.io.companions import cellpose_pictures, is_photograph, masks_among
from segkit.io.folders import IMAGE_SUFFIXES, find_files
from segkit.io.notes import NOTE_SUFFIXES, read_note
from segkit.io.pairing import CELLPOSE_MASKS, ImageNames, is_named_as_truth
from segkit.running.inputs import Inputs, find_inputs

_LABEL_ENDINGS = tuple(OUTPUT_ENDINGS[kind] for kind in (*MAP_KINDS, "objects", "cells"))
_CELLPOSE_SESSION = "_seg.npy"  # a pickle

Channels = Sequence[ChannelFile] | None


class Masks(NamedTuple):
    paths: list[Path]
    is_one_file: bool  # that was named alone
    finders: list[Callable[[Path], Path]]  # of a mask's image, or of each of its channels
    remarks: list[str]

    def images_of(self, mask: Path) -> list[Path]:
        return [find(mask) for find in self.finders]


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not is_file_or_store(path)


def _is_result(path: Path) -> bool:
    return path.suffix.lower() in NOTE_SUFFIXES and "job" in read_note(path)


def _masks_among(files: list[Path]) -> tuple[list[Path], list[Path]]:
    """And the files that are none. If some are the masks of others, by their names, then only such files are masks."""
    results, of_cellpose = set(filter(_is_result, files)), cellpose_pictures(files)
    others = [path for path in files if path not in results and path not in of_cellpose]
    others = [path for path in others if not path.name.endswith(_CELLPOSE_SESSION)]
    masks = {path for path in results if path.stem.endswith(_LABEL_ENDINGS)}
    masks |= masks_among(others) | {path for path in others if path.stem.endswith(CELLPOSE_MASKS)}
    masks |= {path for path in others if (not masks or is_named_as_truth(path)) and not is_photograph(path)}
    return [path for path in files if path in masks], [path for path in others if path not in masks]


def _finder(images: Sequence[Path], channels: Channels) -> Callable[[Path], Path]:
    """By name. Among namesakes it takes the one whose folders are called most like the mask's."""
    by_name = defaultdict(list)
    for image in images:
        channel = channel_of(image, channels) if channels else None
        stem = image.stem.removesuffix(".ome")
        for name in {image.stem, stem, stem.replace(str(channel.mark), "").strip("-_. ") if channel else stem}:
            by_name[name].append(image)
    names = ImageNames(by_name)

    def find(mask: Path) -> Path:
        start = names.named_in(mask.stem)
        owners = [names.find(start)] if start else names.owners_by_role(mask)
        likeness = {
            image: len(set(image.parent.parts) & set(mask.parent.parts))
            for name in owners
            for image in by_name[name or ""]
        }
        best = [image for image, shared in likeness.items() if shared == max(likeness.values())]
        if len(best) != 1:
            problem = f"could be the mask of {' or '.join(map(str, best))}" if best else "is named after no image"
            raise DataError(f"{mask} {problem}: the mask of a.tif is a.png, a_mask.png or the like")
        return best[0]

    return find


def _has_image(find: Callable[[Path], Path], mask: Path) -> bool:
    with suppress(DataError):
        return bool(find(mask))
    return False


def find_masks(arguments: Sequence[Path], images: Sequence[Path], channels: Channels) -> Masks:
    """Each of the `images` is a file for all the masks, or a folder. Without any, those among the masks serve."""
    is_one_file = len(arguments) == 1 and not _is_folder(arguments[0])
    masks, others = list(arguments), list[Path]()
    if not is_one_file:
        suffixes = {*IMAGE_SUFFIXES, ".npy"}
        found = (find_files(each, suffixes) if _is_folder(each) else [each] for each in arguments)
        masks, others = _masks_among(list(dict.fromkeys(path for paths in found for path in paths)))
        if not masks:
            raise SegkitError(f"no masks in {', '.join(map(str, arguments))}")

    def finder(sources: Sequence[Path]) -> Callable[[Path], Path]:
        listed, taken = find_inputs(list(map(str, sources)), {}, channels, True).images, set(map(Path.resolve, masks))
        return _finder([image for image in listed if image.resolve() not in taken], channels)

    finders = [finder([image]) if _is_folder(image) else lambda _, own=image: own for image in images]
    if others and not images:
        with suppress(SegkitError):  # they may be no images at all
            if any(map(partial(_has_image, find := finder(others)), masks)):
                finders, others = [find], []
    return Masks(masks, is_one_file, finders, Inputs([], {"no masks": others} if others else {}).remarks())
