"""Measuring a file of labels, which may be a stack, and writing many files' tables as one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from segkit._support.files import write_csv
from segkit.datasets.measuring import Measured, Measuring
from segkit.datasets.objects import explained
from segkit.datasets.truths import as_source, is_annotation_file, needs_placing, placed_on
from segkit.errors import ImageError
from segkit.io.decoded import explaining
from segkit.io.folders import is_image_file
from segkit.io.label_stacks import BY_SLICE
from segkit.io.labels import read_labels_with
from segkit.io.notes import read_note
from segkit.io.rasters.opening import open_with
from segkit.io.rasters.raster import Raster
from segkit.io.rasters.stacks import ALL, PROJECTION
from segkit.io.readers.channel_files import open_image
from segkit.io.readers.choosing import chosen_frames, each_choice
from segkit.io.readers.image_file import ImageFile
from segkit.io.readers.registry import open_file
from segkit.io.reading import CHOICES, Reading
from segkit.io.slices import Slices, label_slices, on_disk, open_first_slice, slices_beside
from segkit.regions.volumes.linking import Sections, link, linked_slices
from segkit.regions.volumes.numbering import volume_background
from segkit.regions.volumes.sections import section_numbers
from segkit.results.channel_columns import with_position
from segkit.results.objects import TABLE_FORMAT_VERSION, table_rows
from segkit.results.region_table import Columns
from segkit.results.zone_tables import as_saved


def _lengths(file: ImageFile) -> dict[str, int]:
    """Of the axes that are longer than 1."""
    with explaining(file.path):
        all_sizes = file.series()
    lengths = {"series": len(all_sizes)} | {axis: max(each.get(axis.upper(), 1) for each in all_sizes) for axis in "tz"}
    return {axis: length for axis, length in lengths.items() if length > 1}


class _LabelStack:
    """Which of a file's labels go with each frame of an image."""

    def __init__(self, path: Path, image: ImageFile | None) -> None:
        self._path, self._image = path, image
        self._own = self.lengths = _lengths(open_file(path)) if is_image_file(path) else {}
        # Plain pages do not say what their axes are, so as many pages as frames take the image's.
        if image and self._own and _lengths(image) and open_file(path).n_frames == image.n_frames:
            self.lengths = _lengths(image)

    def read(self, raster: Raster) -> np.ndarray:
        reading, plain = raster.reading, raster.reading.for_labels()
        if reading.z == PROJECTION and "z" in self.lengths:
            raise ImageError(f"{self._path} is a stack of labels, which cannot be projected")
        if reading.frame is not None:
            return read_labels_with(self._path, plain.at_frame(reading.frame))
        if self._image and self.lengths != self._own:
            return read_labels_with(self._path, plain.at_frame(chosen_frames(self._image, reading)[0]))
        place: dict[str, Any] = {axis: raster.position.get(axis, 0) for axis in self._own}
        own_sizes = open_file(self._path).series()
        sizes = own_sizes[min(int(place.get("series", 0)), len(own_sizes) - 1)]
        for axis, unit in {"T": "times", "Z": "slices"}.items():
            if sizes.get(axis, 1) not in (1, raster.sizes.get(axis, 1)):
                raise ImageError(
                    f"{self._path} has {sizes[axis]} {unit}, but the image has {raster.sizes.get(axis, 1)}"
                )
        return read_labels_with(self._path, replace(plain, **place))


def _plane_table(path: Path, stack: _LabelStack, images: Sequence[Path], how: Measuring, reading: Reading) -> Measured:
    """Labels on a map are brought onto the image's grid."""
    raster = None if path.suffix.lower() == ".npy" and not images else open_with(images or path, reading)
    if raster and stack.lengths:
        source = as_source(stack.read(raster), str(path))
    elif raster and (is_annotation_file(path) or needs_placing(path)):
        [source] = placed_on(lambda: raster, [path], None, {})
    else:
        source = explained(path, reading)
    # A raster has the given pixel size already, as it is at its pyramid level.
    return how.of_plane(source, raster, replace(reading, pixel_size=None) if raster else reading, bool(images))


def _volume_table(
    labels: Slices[np.ndarray], first: Raster, images: Slices[Raster] | None, how: Measuring, links: bool
) -> Measured:
    if links:
        background = volume_background(labels) if how.background is None else how.background
        # The sections' labels must be positive.
        numbers = labels.mapped(lambda plane: section_numbers(np.where(plane == background, 0, plane + np.int64(1))))
        labels = on_disk(linked_slices(numbers, link(Sections.of(numbers))))
        how = replace(how, background=0, numbered=True)
    return how.of_volume(labels, first, images)


def _array_volume(path: Path) -> Slices[np.ndarray] | None:
    if path.suffix.lower() != ".npy":
        return None
    with explaining(path):
        array = np.load(path, mmap_mode="r")
        return label_slices(array)[0] if array.ndim == 3 else None


def measure_file(
    path: Path, images: Sequence[Path], how: Measuring, links: bool, **options: Any
) -> list[tuple[Columns, Columns]]:
    """The tables of objects and of counts, for each frame that is asked for. A stack of labels gives all its series and
    times unasked, and its slices as a volume. The `images` are the files of one image's channels."""
    asked = {name: value for name in CHOICES if (value := options.pop(name, None)) is not None}
    reading, array = Reading(**options), _array_volume(path)
    file = open_image(images[0] if images else path, reading) if images or is_image_file(path) else None
    stack = _LabelStack(path, file)
    is_volume = bool(array) or ("z" in stack.lengths and "z" not in asked and "frame" not in asked)
    if links and not is_volume:
        raise ImageError(f"--link joins slices in depth, so it needs a stack, and no --z or --frame: {path}")
    if is_volume and not links and not how.numbered and BY_SLICE in read_note(path):
        raise ImageError(f"{path} is numbered slice by slice: join them with --link, or measure each with --z all")
    if "frame" not in asked:
        asked = {axis: ALL for axis in stack.lengths if axis != "z"} | asked
    tables = []
    for choice in each_choice(file, asked) if file else [asked]:
        own = replace(reading, **choice)
        if not is_volume:
            table, count = _plane_table(path, stack, images, how, own)
        elif array and not images:
            table, count = _volume_table(array, open_first_slice(array[0], own), None, how, links)
        else:
            rasters = slices_beside(first := open_first_slice(images or path, own))
            labels = array or rasters.mapped(stack.read)
            table, count = _volume_table(labels, first, rasters if images else None, how, links)
        frame = {"frame": choice.get("frame", 0)} if asked == {"frame": ALL} else {}
        position = frame or {axis: place for axis, place in choice.items() if asked.get(axis) == ALL}
        tables.append((with_position(table, frame), with_position(as_saved(count()), position)))
    return tables


def write_tables(path: Path, tables: Sequence[tuple[Mapping[str, str], Mapping[str, Any]]]) -> None:
    """Each comes with the names of its files. They may differ in their columns, and a failure has only an `error`."""
    names = dict.fromkeys(name for files, table in tables for name in (*files, *table))
    header = [*sorted(names, key="error".__eq__), "format_version"]

    def rows() -> Iterator[list[Any]]:
        for files, table in tables:
            for row in table_rows(table):
                cells = {**files, **dict(zip(table, row, strict=True)), "format_version": TABLE_FORMAT_VERSION}
                yield [cells.get(name) for name in header]

    write_csv(path, header, rows())
