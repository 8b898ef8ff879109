"""The layout of the 2018 Data Science Bowl: `ID/images/ID.png`, with a mask for each object in `ID/masks`."""

from pathlib import Path
from typing import NamedTuple

from segkit.datasets.masks import OBJECT, Mask
from segkit.formats.class_lists import ListedClass
from segkit.formats.names import BACKGROUND
from segkit.io.folders import IMAGE_SUFFIXES, find_files

_CLASSES = (ListedClass(0, BACKGROUND), ListedClass(1, OBJECT))


class Specimen(NamedTuple):
    image: Path
    masks: tuple[Mask, ...]


def _specimen_in(folder: Path) -> Specimen | None:
    if not (folder / "masks").is_dir() or not (folder / "images").is_dir():
        return None
    images = find_files(folder / "images", IMAGE_SUFFIXES)
    if [image.stem for image in images] != [folder.name]:
        return None
    masks = find_files(folder / "masks", IMAGE_SUFFIXES)
    if not masks or folder.name in (mask.stem for mask in masks):  # or it is an ordinary data set of one image
        return None
    return Specimen(images[0], tuple(Mask(path, _CLASSES, only_class=1) for path in masks))


def bowl_specimens(folder: Path) -> dict[str, Specimen]:
    """By name: those in this folder, or in the `stage1_train` in it. It is empty for any other layout."""
    candidates = (folder, *folder.glob("*/"), *folder.glob("stage1_train/*/"))
    return {each.name: specimen for each in sorted(candidates) if (specimen := _specimen_in(each))}
