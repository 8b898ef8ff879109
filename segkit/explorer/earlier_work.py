"""What a page starts from: the classes' names, where masks belong, what is left to paint, and an earlier mask."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from segkit._support.files import PathLike, file_digest
from segkit.datasets.truths import placed_on, read_truths
from segkit.errors import SegkitError
from segkit.explorer.contents import as_text
from segkit.formats.outputs import output_name
from segkit.io.folders import IMAGE_SUFFIXES, find_files
from segkit.io.notes import EXPLORER_TASK, read_class_names, read_note
from segkit.io.pairing import is_named_as_truth
from segkit.io.rasters.raster import Raster
from segkit.io.writing import png_bytes
from segkit.results.class_map import class_names

_MOST_CLASSES = 254  # the page keeps a byte for each pixel, in which two values stand for no class
_LARGEST_VALUE = 2**48 - 1  # the most that a PNG's pixel holds


def checked_names(names: Mapping[int, str] | None) -> dict[int, str]:
    class_names([], names)  # only to check them
    checked = {int(value): name for value, name in (names or {}).items()}
    for value, name in checked.items():
        if not 0 <= value <= _LARGEST_VALUE:
            raise SegkitError(f"the class {name!r} cannot have the value {value}, which no PNG holds: count from 1")
        if list(checked.values()).count(name) > 1:
            raise SegkitError(f"two classes are called {name!r}: give each its own name")
    if len(checked.keys() - {0}) > _MOST_CLASSES:
        raise SegkitError(f"the explorer paints at most {_MOST_CLASSES} classes, not {len(checked)}")
    return checked


def mask_folder(image: Path) -> Path:
    """Beside the image, unless it lies in a data set's `images`, or would there be taken for a mask by its name."""
    folder = image.parent
    if folder.name.lower() == "images":
        return folder.with_name("masks")
    if folder.parent.name.lower() == "images":  # a split
        return folder.parent.with_name("masks") / folder.name
    return folder / "masks" if is_named_as_truth(image) else folder


def saved_names(folder: Path) -> dict[int, str]:
    """The classes of the files that pages saved in this folder. Where two disagree, the newer one counts."""
    names: dict[int, str] = {}
    with suppress(OSError):  # the names are only a convenience
        files = [*folder.glob("*_classes.png"), *folder.glob("strokes_*.png")]
        painted = [path for path in files if read_note(path).get("task") == EXPLORER_TASK]
        for path in sorted(painted, key=lambda path: path.stat().st_mtime, reverse=True):
            for value, name in read_class_names(path).items():
                if value not in names and name not in names.values() and len(names) < _MOST_CLASSES:
                    names[value] = name
    return names


def next_image(image: Path) -> Path | None:
    """The folder's next photograph by name that has no class PNG yet, going round to the first."""
    with suppress(OSError):
        files = find_files(image.parent, IMAGE_SUFFIXES, recursive=False)
        for path in sorted(files, key=lambda path: path.name < image.name):
            is_painted = (mask_folder(path) / output_name(path.stem, "classes")).exists()
            is_mask = is_named_as_truth(path) and not is_named_as_truth(image)
            if path.name != image.name and not (is_painted or is_mask or read_note(path)):
                return path
    return None


def earlier_mask(path: PathLike, raster: Raster) -> dict[str, Any]:
    """The mask as a PNG, the only format that the page reads. Any other becomes a PNG of indices into `values`."""
    path, shape = Path(path), raster.shape
    [source] = placed_on(lambda: raster, [path], None, {})  # as training reads it, with nodata unlabelled
    stored = read_truths([source], raster.reading)
    mask = (stored.cut_to(raster) if raster.reading.is_partial else stored).class_mask()
    if mask.labels.shape != shape:
        (height, width), (image_height, image_width) = mask.labels.shape, shape
        raise SegkitError(f"{path} has {width} x {height} pixels, but the image has {image_width} x {image_height}")
    labels = np.where(mask.counted | (mask.labels >= 0), mask.labels, 0)  # labelme's ignored shapes have no value
    values = np.union1d(labels, np.zeros(1, labels.dtype))
    if len(values) - 1 > _MOST_CLASSES:
        raise SegkitError(
            f"{path} holds more than {_MOST_CLASSES} values, so it is no mask of classes: "
            "is it a photograph, or were its edges smoothed?"
        )
    if values[0] < 0 or values[-1] > _LARGEST_VALUE:
        raise SegkitError(f"{path} holds values from {values[0]} to {values[-1]}, which no PNG could save")
    described = {"name": path.name, "key": file_digest(path)}
    with path.open("rb") as file:
        if source is path and not raster.reading.is_partial and file.read(4) == b"\x89PNG":
            return {**described, "png": as_text(path.read_bytes())}
    indices = np.searchsorted(values, labels).astype(np.uint8)
    is_zero_unlabelled = not mask.counted[labels == 0].any()
    names = {value: name for value, name in mask.names.items() if value > 0 or (value == 0 and not is_zero_unlabelled)}
    note = {key: text for key, text in read_note(path).items() if key in ("left_out", "image_hash")}
    note |= {"holds": "classes"} if is_zero_unlabelled else {}
    return {**described, "png": as_text(png_bytes(indices, note)), "values": values, "names": names}
