"""Putting what a person painted, accepted or corrected in `segkit label` in the place of a model's result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from segkit.errors import DataError
from segkit.formats.names import SharedNames
from segkit.formats.places import Place
from segkit.io.notes import read_class_names, read_left_out
from segkit.io.rasters.raster import Raster
from segkit.io.windows import Window
from segkit.regions.components import split_into_components
from segkit.regions.sieving import without_small
from segkit.results.class_map import ClassMap
from segkit.results.objects import Objects


def _spliced(found: np.ndarray, corrected: np.ndarray, inside: tuple[slice, slice]) -> np.ndarray:
    """The `found` objects, with the `corrected` ones in their place `inside` a square.

    An object that crosses the square's side must not count twice. So where a corrected object and a found one have an
    IoU of over a half, it takes that one's number. Other found objects go altogether, if they lie mostly inside.
    """
    within = found[inside]
    areas, areas_within = (np.bincount(each.ravel(), minlength=found.max() + 1) for each in (found, within))
    corrected_areas = np.bincount(corrected.ravel())
    pairs, overlaps = np.unique(within * np.int64(len(corrected_areas)) + corrected, return_counts=True)
    old, new = np.divmod(pairs, len(corrected_areas))
    is_match = (old > 0) & (new > 0) & (2 * overlaps > areas_within[old] + corrected_areas[new] - overlaps)
    numbers = np.append(0, found.max() + np.arange(1, len(corrected_areas)))
    numbers[new[is_match]] = old[is_match]
    is_kept = 2 * areas_within < areas
    is_kept[old[is_match]] = True
    result = found * is_kept[found]
    result[inside] = numbers[corrected]
    return result


@dataclass(frozen=True)
class Corrections:
    """Of one image. They go by window, and so serve for tiles too."""

    raster: Raster
    places: Sequence[Place]
    part: Window | None = None  # of the raster that results cover, if not all

    def _window_of(self, place: Place) -> Window:
        """Among the results' pixels."""
        top, left = self.part[:2] if self.part else (0, 0)
        return place.window(self.raster).moved(-top, -left)

    def _with(self, layer: str) -> list[Place]:
        return [place for place in self.places if place.has(layer)]

    def _parts(self, layer: str, window: Window) -> Iterator[tuple[Place, np.ndarray, tuple[slice, slice]]]:
        """Each place that reaches into the window, with its labels there, and where those lie in the window."""
        for place in self._with(layer):
            whole = self._window_of(place)
            if (part := whole.overlap(window)).size:
                yield place, place.read(layer, self.raster)[part.inside(whole)], part.inside(window)

    def _checked(self, layer: str) -> list[Window]:
        return [self._window_of(place) for place in self.places if place.is_checked(layer)]

    def _classes_in(self, result: ClassMap, window: Window) -> tuple[np.ndarray, np.ndarray]:
        indices, confidence = result.class_indices(window), result.confidence_in(window).copy()
        model_names = SharedNames(dict(enumerate(result.names.values(), 1)))
        for place, painted, inside in self._parts("classes", window):
            file = place.file("classes")
            names = read_class_names(file)
            for value in np.setdiff1d(painted, read_left_out(file)).tolist():
                name = names.get(value, str(value))
                if (index := model_names.value_of(name)) is None:
                    raise DataError(f"{file} has the class {name!r}, which the model lacks: train it again")
                is_painted = (painted == value) & (indices[inside] > 0)
                indices[inside][is_painted], confidence[inside][is_painted] = index, 1
        return indices, confidence

    def of_classes(self, result: ClassMap) -> ClassMap:
        """Every painted pixel has the class that it was given."""
        if self._with("classes"):
            result = result.revised("corrected-classes", "Correcting", partial(self._classes_in, result))
        result.checked = self._checked("classes")
        return result

    def _objects_in(self, objects: Objects, layer: str, min_size: int, window: Window) -> tuple[np.ndarray, int]:
        numbers, is_corrected = objects.read(window), np.zeros(window.shape, bool)
        for _, corrected, inside in self._parts(layer, window):
            if layer == "instances":  # the classes say which pixels are in objects, and the numbers only divide them
                classes = objects.class_indices(window)[inside]
                corrected, is_object = (corrected + np.int64(1)) * (1 << 16) + classes, classes > 0
            else:
                is_object = (corrected > 0) & objects.has_data(window)[inside]
            spliced = _spliced(numbers, split_into_components(corrected, is_object, 8)[0], inside)
            numbers = np.where(is_corrected, numbers, spliced)  # a square never undoes its neighbour
            is_corrected[inside] = True
        return without_small(split_into_components(numbers, numbers > 0, 8)[0], min_size)

    def of_objects(self, objects: Objects, min_size: int, *, of_classes: bool) -> Objects:
        """`of_classes` says that they were made from the result of that method, and were not counted directly."""
        if self._with(layer := "instances" if of_classes else "objects"):
            objects = objects.renumbered("corrected-objects", partial(self._objects_in, objects, layer, min_size))
        objects.checked = self._checked("classes" if of_classes else "objects")
        return objects
