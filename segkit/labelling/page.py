"""The page of one place."""

from typing import Any

import numpy as np

from segkit import defaults
from segkit._support.failures import error_line
from segkit._support.job_warnings import collecting_warnings
from segkit.errors import SegkitError
from segkit.explorer.api import page_data
from segkit.explorer.contents import photo
from segkit.formats.places import Place, read_as
from segkit.labelling import slides
from segkit.labelling.folder import Folder
from segkit.labelling.pictures import Look, channels_of


def place_to_show(folder: Folder, name: str, pixel: tuple[int, int] | None) -> Place:
    """Of a slide: the square that holds the pixel, or else one that has work, or else the middle one."""
    place = folder.place(name)
    if place.square or not folder.is_slide(place.image):
        return place
    height, width = folder.raster(place).shape
    if pixel is None and (begun := [each for each in folder.work if each.image == place.image]):
        return begun[-1]
    row, column = np.clip(pixel or (height // 2, width // 2), 0, (height - 1, width - 1)).tolist()
    return Place(place.image, slides.square_at(row, column, (height, width)))


def _data_of(image: Any, place: Place, options: dict[str, Any]) -> dict[str, Any]:
    """Its segments are only a tool, so what they assume of the image is no news."""
    with collecting_warnings():
        return page_data(image, place.image, [defaults.METRIC], None, None, options, grows_strokes=False)


def page_of(folder: Folder, name: str, pixel: tuple[int, int] | None, detail: float | None) -> dict[str, Any]:
    """All that its scripts are given. An image that cannot be read gets a blank, so that the user can go on."""
    place = folder.place(name)
    try:
        place = place_to_show(folder, name, pixel)
        raster = folder.raster(place)
        if place.square:
            data = _data_of(raster, place, {"detail": detail})
        else:
            data = _data_of(place.image, place, {**folder.reading.changes(), "detail": detail})
        slide = {"shape": folder.raster(Place(place.image)).shape, "square": place.square} if place.square else None
        readings = {layer: read_as(folder.reading, layer) for layer in folder.page_layers}
        about = {"channels": channels_of(raster), "readAs": readings, "slide": slide}
        data["photo"] = photo(Look().of(raster))
    except (SegkitError, OSError) as error:
        data, about = _data_of(np.zeros((2, 3), np.uint8), place, {}), {"error": error_line(error), "channels": {}}
    names = {"place": folder.name_of(place), "image": folder.name_of(Place(place.image)), "images": list(folder.images)}
    return data | {"folder": names | about, "commands": None}
