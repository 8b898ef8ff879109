"""What a model makes of one place, in the form that the page unpacks."""

import zlib
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from segkit.explorer.contents import runs_of
from segkit.formats.names import SharedNames
from segkit.formats.places import Place
from segkit.io.rasters.raster import Raster
from segkit.io.windows import Window
from segkit.labelling.folder import Folder
from segkit.results.class_map import ClassMap
from segkit.results.corrections import Corrections
from segkit.results.objects import Objects

_PROBES, _PROBE_REACH = 6, 16  # along each side of a slide, and in pixels


class Prediction(NamedTuple):
    number: int  # of the model
    names: list[str]  # of the classes
    is_unfamiliar: bool
    # Deflated, in turn: each pixel's class from 1, or 0 where it has no data; the share of the votes against that,
    # from 0 to 255; and as uint32 the lengths of the objects' runs, and then their numbers.
    content: bytes


def uncertainty_of(result: ClassMap | Objects) -> float:
    confidence = result.confidence_in(Window.whole(result.shape))[result.valid]
    return (float(1 - confidence.mean()) if confidence.size else 0) + bool(result.is_unfamiliar)


def _packed(indices: np.ndarray, doubt: np.ndarray, numbers: np.ndarray) -> bytes:
    planes, runs = np.array([indices, doubt], np.uint8), np.array(runs_of(numbers), "<u4")
    return zlib.compress(planes.tobytes() + runs.tobytes(), 1)


def of_objects(number: int, objects: Objects) -> Prediction:
    content = _packed(objects.has_data(Window.whole(objects.shape)), np.zeros(objects.shape), objects.labels)
    return Prediction(number, [], bool(objects.is_unfamiliar), content)


def _probes(raster: Raster) -> list[Raster]:
    """Small parts from all over it."""
    rows, columns = ((np.arange(_PROBES) * 2 + 1) * side // (2 * _PROBES) for side in raster.shape)
    middles = (Window(row, column, row + 1, column + 1) for row, column in product(rows.tolist(), columns.tolist()))
    return [raster.part(middle.grown(_PROBE_REACH, raster.shape)) for middle in middles]


def commonest_class(shown: ClassMap, classify: Callable[[Raster], ClassMap], slide: Raster | None) -> str:
    """One square of a slide may be all tissue, so more of it is looked at."""
    maps = map(classify, _probes(slide)) if slide else [shown]
    indices = np.concatenate([each.class_indices(Window.whole(each.shape)).ravel() for each in maps])
    return list(shown.names.values())[np.bincount(indices, minlength=2)[1:].argmax()]


def of_classes(number: int, classes: ClassMap, folder: Folder, place: Place) -> Prediction:
    """The numbers only say where to split objects, so they allow for what has been painted. The page finds the rest."""
    indices, names = classes.class_indices(Window.whole(classes.shape)), list(classes.names.values())
    numbers = np.zeros(classes.shape, np.int32)
    if folder.settings.split:
        painted = Corrections(folder.raster(Place(place.image)), [place], place.square).of_classes(classes)
        background = SharedNames(classes.names).value_of(folder.background or "")
        numbers = painted.objects(split=True, background=[] if background is None else background).labels
    content = _packed(indices, 255.5 - 255 * classes.confidence, numbers)
    return Prediction(number, names, bool(classes.is_unfamiliar), content)
