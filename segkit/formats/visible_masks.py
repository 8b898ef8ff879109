"""Class maps that any viewer can show. The labels themselves are small numbers, and so look black."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from segkit._support.files import write_csv
from segkit.formats.ownership import check_replaceable
from segkit.io.label_tiffs import TIFF_SUFFIXES, Layer, write_label_tiff
from segkit.io.notes import Note
from segkit.io.windows import Window
from segkit.io.writing import write_png

_LIST_FORMAT_VERSION = 1
_LONGEST_NAME = 40


def save_colours(result: Any, path: Path, note: Note) -> None:
    """A `ClassMap` in its overlay's colours. Pixels that are left out are black."""
    colours = np.vstack([np.zeros((1, 3), np.uint8), result.colours])
    if path.suffix.lower() in TIFF_SUFFIXES:
        dtype = np.min_scalar_type(len(result.names))
        layer = Layer(result.shape, dtype, result.class_indices, 0, dict(enumerate(colours.tolist())))
        write_label_tiff(path, layer, result.placement, note, pyramid=False)
    else:
        write_png(path, colours[result.class_indices(Window.whole(result.shape))], note)


def save_masks(result: Any, path: Path, note: Note, *, overwrite: bool) -> None:
    """A black-and-white file for each class, beside `path`, which lists them."""
    stem, suffix = path.stem.rpartition("_")[0], ".tif" if result.is_tiled or result.placement.is_on_map else ".png"
    files = {}
    for value, name in result.names.items():
        words = [] if name == str(value) else re.findall(r"\w+", name[:_LONGEST_NAME])
        files[value] = path.with_name("_".join([stem, str(value), *words, "binary"]) + suffix)
    check_replaceable(files.values(), overwrite=overwrite)
    for index, file in enumerate(files.values(), 1):

        def read(window: Window, step: int, index: int = index) -> np.ndarray:
            return np.where(result.class_indices(window, step) == index, np.uint8(255), np.uint8(0))

        if suffix == ".png":
            write_png(file, read(Window.whole(result.shape), 1), note)
        else:
            write_label_tiff(file, Layer(result.shape, np.dtype("u1"), read, None), result.placement, note, False)
    rows = ([value, result.names[value], file.name, _LIST_FORMAT_VERSION] for value, file in files.items())
    write_csv(path, ["label", "name", "file", "format_version"], rows)
