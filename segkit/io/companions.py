"""Pictures that lie among the images and are none: their masks, and what Cellpose saves beside them."""

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

import numpy as np

from segkit.errors import ImageError
from segkit.io.labels import decode_labels
from segkit.io.pairing import CELLPOSE_MASKS, ImageNames, is_named_as_truth, without_role
from segkit.io.reading import Reading

IMAGE_FOLDERS = ("images", "jpegimages")
TRUTH_FOLDERS = (
    "groundtruth",
    "ground_truth",
    "human",
    "masks",
    "labels",
    "gt",
    "segmentations",
    "segmentationclass",
    "annotations",
)
_MASK_FOLDER = re.compile("|".join([*TRUTH_FOLDERS, "segmentationobject", "(.*[-_ ])?(mask|label)s?"]), re.IGNORECASE)

# The endings are those of `save_masks`, `labels_to_flows` and the window's File menu, in Cellpose 3 and 4.
_SURELY_CELLPOSES = re.compile(
    rf".+_(cp_output.*|cp_flows(_\d)?|cp_cellprob|cpnorm|(flows|dP|cellprob|outlines){CELLPOSE_MASKS})\.(png|tif)"
)
_PERHAPS_CELLPOSES = re.compile(r"(?P<image>.+)_((flows(_\d)?|dP|cellprob)\.tif|outlines\.png)")

_MOST_PLAIN_VALUES = 32  # a picture with no more is a mask, however fine its pattern
_MOST_CHANGES_IN_MASK = 0.4  # of the pixels, from their neighbour. JPEG masks of crowded nuclei come near it.


def is_photograph(path: Path) -> bool:
    """Whatever its name. A mask is made of flat areas, while most of a photograph's pixels differ from the next."""
    try:
        values, _ = decode_labels(path, Reading())
    except (ImageError, OSError):  # then its name is all that there is to go by
        return False
    n_changes = np.count_nonzero(np.diff(values))
    return bool(n_changes > _MOST_CHANGES_IN_MASK * values.size) and len(np.unique(values)) > _MOST_PLAIN_VALUES


def cellpose_pictures(paths: Collection[Path]) -> set[Path]:
    """Its flows, outlines and figures. `lava_flows.tif` is one only if `lava` has a mask among the paths."""
    masked = {without_role(path.stem.removesuffix(CELLPOSE_MASKS)) for path in filter(is_named_as_truth, paths)}

    def is_cellposes(path: Path) -> bool:
        match = _PERHAPS_CELLPOSES.fullmatch(path.name)
        return bool(_SURELY_CELLPOSES.fullmatch(path.name) or (match and without_role(match["image"]) in masked))

    return set(filter(is_cellposes, paths))


def _masks_beside_images(pictures: Collection[Path]) -> set[Path]:
    """Such as `a_mask.png` beside `a.jpg`, or `001_mask.png` beside `001_image.png`."""
    stems = defaultdict(list)
    for path in pictures:
        if not is_named_as_truth(path):
            stems[path.parent].append(path.stem)
    names = {folder: ImageNames(own) for folder, own in stems.items()}
    return {
        path
        for path in filter(is_named_as_truth, pictures)
        if path.parent in names and names[path.parent].possible_owners(path)
    }


def _masks_in_own_folders(pictures: Collection[Path]) -> set[Path]:
    """All in a folder such as `masks` beside `images`. Beside other images, those that are named after one."""
    pictures_in = defaultdict(set)  # each folder's, with those of its subfolders
    for path in pictures:
        for folder in path.parents:
            pictures_in[folder].add(path)
    beside_images = {folder.parent for folder in pictures_in if folder.name.lower() in IMAGE_FOLDERS}
    masks = set()
    for folder, inside in pictures_in.items():
        if not _MASK_FOLDER.fullmatch(folder.name):
            continue
        if folder.parent in beside_images:
            masks |= inside
        else:
            names = ImageNames(path.stem for path in pictures_in[folder.parent] - inside)
            masks.update(filter(names.possible_owners, inside))
    return masks


def masks_among(pictures: Collection[Path]) -> set[Path]:
    """Those that are the masks of others, by their names or folders and by their pixels."""
    given = {path.absolute(): path for path in pictures}
    by_name = _masks_beside_images(given) | _masks_in_own_folders(given)
    return {given[path] for path in by_name if not is_photograph(path)}
