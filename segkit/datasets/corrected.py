"""What was saved in `segkit label`, as a data set."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from segkit.datasets.layouts import existing_folder
from segkit.datasets.samples import Sample
from segkit.errors import DataError
from segkit.formats.places import Place, saved_places
from segkit.io.notes import read_class_names
from segkit.io.reading import Reading
from segkit.running.inputs import Inputs, find_inputs


def inputs_in(folder: Path, reading: Reading) -> Inputs:
    """As a batch finds them."""
    return find_inputs([str(folder)], {}, reading.channel_files, reading.t is not None or reading.frame is not None)


def samples_of(places: Sequence[Place], layer: str, reading: Reading) -> list[Sample]:
    """Of those that have this layer. In classes 0 is unlabelled, unless an offline page was told that it is a class."""
    places = [place for place in places if place.has(layer)]
    is_zero_counted = layer == "objects" or any(0 in read_class_names(place.file(layer)) for place in places)
    top, left = reading.window[:2] if reading.window else (0, 0)
    samples = []
    for place in places:
        place.check_reading(layer, reading)
        own = replace(reading, window=place.square.moved(top, left)) if place.square else reading
        name = place.file(layer).stem.removesuffix(f"_{layer}")
        samples.append(Sample(name, place.image, (place.file(layer),), own, () if is_zero_counted else (0,)))
    return samples


def load_corrections(folder: Path, layer: str, reading: Reading) -> list[Sample]:
    images = inputs_in(existing_folder(folder), reading).images
    if samples := samples_of(saved_places(images), layer, reading):
        return samples
    raise DataError(f"{folder} holds no {layer} that were saved in segkit label")
