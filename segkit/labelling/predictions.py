"""What a model makes of one place, in the form that the page unpacks."""

import zlib
from typing import NamedTuple

import numpy as np

from segkit.explorer.contents import runs_of
from segkit.formats.names import SharedNames
from segkit.formats.places import Place
from segkit.io.windows import Window
from segkit.labelling.folder import Folder
from segkit.results.class_map import ClassMap
from segkit.results.corrections import Corrections
from segkit.results.objects import Objects


class Prediction(NamedTuple):
    number: int  # of the model
    names: list[str]  # of the classes
    is_unfamiliar: bool
    # Deflated, in turn: each pixel's class from 1; the share of the votes against that, from 0 to 255; and as uint32
    # the lengths of the objects' runs, and then their numbers.
    content: bytes


def uncertainty_of(result: ClassMap | Objects) -> float:
    confidence = result.confidence_in(Window.whole(result.shape))[result.valid]
    return (float(1 - confidence.mean()) if confidence.size else 0) + bool(result.is_unfamiliar)


def _packed(indices: np.ndarray, doubt: np.ndarray, numbers: np.ndarray) -> bytes:
    planes, runs = np.array([indices, doubt], np.uint8), np.array(runs_of(numbers), "<u4")
    return zlib.compress(planes.tobytes() + runs.tobytes(), 1)


def of_objects(number: int, objects: Objects) -> Prediction:
    blank = np.zeros(objects.shape, np.uint8)
    return Prediction(number, [], bool(objects.is_unfamiliar), _packed(blank, blank, objects.labels))


def of_classes(number: int, classes: ClassMap, folder: Folder, place: Place) -> Prediction:
    """The numbers only say where to split objects, so they allow for what has been painted. The page finds the rest."""
    indices, names = classes.class_indices(Window.whole(classes.shape)), list(classes.names.values())
    if folder.background is None:
        folder.choose_background(names[np.bincount(indices.ravel(), minlength=2)[1:].argmax()])
    numbers = np.zeros(classes.shape, np.int32)
    if folder.settings.split:
        painted = Corrections(folder.raster(Place(place.image)), [place], place.square).of_classes(classes)
        background = SharedNames(classes.names).value_of(folder.background or "")
        numbers = painted.objects(split=True, background=[] if background is None else background).labels
    content = _packed(indices, 255.5 - 255 * classes.confidence, numbers)
    return Prediction(number, names, bool(classes.is_unfamiliar), content)
