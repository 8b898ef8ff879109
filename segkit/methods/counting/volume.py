"""Counting in a volume. All slices are seen alike, since an empty one, stretched on its own, would show noise."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from segkit.composites import Composite
from segkit.io.arrays import on_colour_scale, within_mask
from segkit.io.rasters.raster import Raster
from segkit.io.slices import Slices, on_disk
from segkit.io.windows import Read, reader_of
from segkit.methods.counting.survey import Survey
from segkit.methods.counting.view import View
from segkit.regions.volumes.linking import Sections, link, linked_slices
from segkit.results.objects import Objects
from segkit.results.volumes import VolumeClasses, Volumes
from segkit.tiling.lattice import Lattice

_SLICES_SURVEYED = 4
_DARKEST = 0.1  # nearer to the ground, a brightness says nothing of the focus


def _read(composite: Composite, mask: Any) -> tuple[np.ndarray, np.ndarray]:
    pixels, valid = composite.read()
    return pixels, within_mask(valid, mask)


def in_one_range(
    images: Slices[Raster], composite_of: Callable[[Raster], Composite], mask: Any
) -> tuple[Slices[Composite], Slices[Composite]]:
    """All the slices, and a few of strong contrast from all depths."""
    ranges, contrasts = [], []
    for image in images.tracked("Sampling"):
        composite = composite_of(image.loaded())
        ranges.append(composite.raster.value_range)
        grey = Lattice.of(*_read(composite, mask)).colours.mean(axis=1)
        contrasts.append(grey.std() * np.ptp(ranges[-1]) if len(grey) else 0)
    spans = [span for span, contrast in zip(ranges, contrasts, strict=True) if contrast] or ranges  # blanks have none
    common = None if len(set(ranges)) == 1 else (float(np.min(spans)), float(np.max(spans)))
    composites = images.mapped(lambda image: composite_of(image.loaded().choosing(value_range=common)))
    busy = np.flatnonzero(np.array(contrasts) >= max(contrasts) / 2)
    groups = np.array_split(busy, min(_SLICES_SURVEYED, len(busy)))
    chosen = [max(group.tolist(), key=contrasts.__getitem__) for group in groups]
    return composites, Slices(len(chosen), lambda index: composites[chosen[index]])


def survey_of_slices(
    typical: Slices[Composite], mask: Any, survey: Callable[[Read, tuple[int, int], Lattice], Survey]
) -> Survey:
    """They are surveyed as one tall image, and the view that suits it is cut to one slice."""
    pixels, valid = map(np.concatenate, zip(*(_read(each, mask) for each in typical), strict=True))
    seen = survey(reader_of(pixels, valid), valid.shape, Lattice.of(pixels, valid))
    shapes = ((max(1, round(height / len(typical))), width) for height, width in (valid.shape, seen.view.zoomed_shape))
    return Survey(View(next(shapes), next(shapes), seen.view.stretch), seen.why_unfamiliar, None)


def brightness(composite: Composite, view: View) -> np.ndarray:
    """From 0 on the ground to about 1 in the brightest objects, or the darkest on a bright ground."""
    return view.stretch.applied(on_colour_scale(composite.read()[0]).mean(axis=2))


def joined(
    found: Slices[tuple[Objects, np.ndarray | None]],
    images: Slices[Raster],
    composites: Slices[Composite],
    mask: Any,
    min_size: int,
) -> Volumes:
    """From each slice's objects, with its `brightness` if that is known."""
    classes, confidences, lights, unfamiliar, names = [], [], [], [], dict[int, str]()

    def section_numbers() -> Iterator[np.ndarray]:
        for objects, light in found.tracked("Slices"):
            table, numbers = objects.class_columns(), objects.labels
            classes.append(table["class"])
            confidences.append(table["confidence"])
            names.update(objects.class_names)
            unfamiliar.append(objects.is_unfamiliar)
            is_object = numbers > 0
            lights.append(np.bincount(numbers[is_object], None if light is None else light[is_object])[1:])
            yield numbers

    numbers = on_disk(section_numbers())
    sections = Sections.of(numbers)
    mean_lights = np.concatenate(lights) / sections.areas
    links = link(sections._replace(brightness=mean_lights.clip(_DARKEST).astype(np.float32)), min_size)

    def summed(values: Any) -> np.ndarray:
        """Over each object's voxels, from a value for each section."""
        return np.bincount(links.objects, values * sections.areas, links.n_objects + 1)[1:]

    section_classes, values = np.concatenate(classes), np.array(list(names))
    commonest = values[np.argmax([summed(section_classes == value) for value in values], axis=0)]
    columns = {
        "class": commonest,
        "name": np.array([names[value] for value in commonest.tolist()], str),
        "confidence": summed(np.concatenate(confidences)) / summed(1),
    }
    is_unfamiliar = None if None in unfamiliar else 2 * unfamiliar.count(True) > len(unfamiliar)
    shown = composites.mapped(partial(_read, mask=mask))
    labels = on_disk(linked_slices(numbers, links))
    return Volumes(labels, links.n_objects, images[0], images, shown, VolumeClasses(names, columns, is_unfamiliar))
