"""ImageJ's regions of interest (ROIs): one in a `.roi` file, or a set in a ZIP file. A ROI's name is its class."""

import re
import zipfile
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from segkit.formats.annotated import AnnotatedImage, AnnotationFile
from segkit.formats.imagej_shapes import roi_shape
from segkit.formats.names import tidy_name
from segkit.formats.planes import Plane
from segkit.io.rasters.stacks import PlaceInStack

# The ROI Manager names a ROI by its y and x, and in a stack by its page too, as in 0001-0053-0041.
_PLACE = re.compile(r"[-_ ]?((?P<page>\d{4,})-)?\d{4,}-\d{4,}(-\d{1,3})?$")
_NAMESAKE = re.compile(r"(?P<name>.+)-\d+")


def _class_names(names: list[str]) -> list[str]:
    """Empty for a name that is only numbers. ImageJ tells namesakes apart by -1, -2 and so on.

    A name such as IL-6 keeps its number where that cannot be ImageJ's: if it repeats, or nothing counts up to it.
    """
    counts, has_first = Counter(names), any(name.endswith("-1") for name in names)

    def class_name(name: str) -> str:
        bare = _PLACE.sub("", name)
        numbered = _NAMESAKE.fullmatch(bare)
        if numbered and counts[name] == 1 and (has_first or numbered["name"] in counts):
            bare = numbered["name"]
        return bare if bare.strip("-_ 0123456789") else ""

    return list(map(class_name, names))


def _plane_of_page(page: int, place: PlaceInStack) -> Plane:
    """Pages run through the channels, then the slices, then the times."""
    frame, channel = divmod(page, place.n_channels)
    if not place.has_other_frames:
        return Plane(channel, z=frame)
    t, z = divmod(frame, place.n_slices)
    return Plane(channel, z, t)


def _plane(roi: Any, name: str, place: PlaceInStack) -> Plane:
    """ImageJ counts from 1, and 0 means all. Outside hyperstacks it gives a ROI one `position`, which is its page."""
    if any(positions := (roi.c_position, roi.z_position, roi.t_position)):
        return Plane(*(position - 1 if position else None for position in positions))
    if roi.position > 0:
        is_hyperstack = np.count_nonzero(np.array([place.n_channels, place.n_slices, place.n_times]) > 1) > 1
        if is_hyperstack and 1 < place.n_slices >= roi.position:
            return Plane(z=roi.position - 1)
        if is_hyperstack and 1 < place.n_times >= roi.position:
            return Plane(t=roi.position - 1)
        return _plane_of_page(roi.position - 1, place)
    named = _PLACE.fullmatch(name)
    page = int(named["page"] or 0) if named and place.has_other_frames else 0
    return _plane_of_page(page - 1, place) if page else Plane()


def read_rois(path: Path) -> AnnotationFile | None:
    from roifile import ImagejRoi

    if path.suffix.lower() == ".roi":
        stored = [("", path.read_bytes())]
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            members = [name for name in archive.namelist() if name.endswith(".roi") and "__MACOSX" not in name]
            stored = [(Path(name).stem, archive.read(name)) for name in members]
    else:
        return None
    rois = [ImagejRoi.frombytes(content) for _, content in stored]
    names = [tidy_name(roi.name or file_name) for roi, (file_name, _) in zip(rois, stored, strict=True)]
    shapes = []
    for roi, name, class_name in zip(rois, names, _class_names(names), strict=True):
        shape = roi_shape(roi, class_name or (f"group {roi.group}" if roi.group else "object"))
        shapes.append(shape._replace(plane=partial(_plane, roi, name), own_name=name))
    return AnnotationFile({path.name: AnnotatedImage(shapes)}, is_named_after_image=True) if shapes else None
