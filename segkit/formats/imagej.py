"""ImageJ's regions of interest (ROIs): one in a `.roi` file, or a set in a ZIP file. A ROI's name is its class."""

import re
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from segkit.formats.annotated import (
    AnnotatedImage,
    AnnotationFile,
    Patch,
    Shape,
    Size,
    bare_box,
    box_of,
    corners_of,
    polygon,
)

_NO_AREA = "ROIs are lines, points or text, and are left out"
# The ROI Manager names a ROI by its place, as in 0001-0053-0041, and tells namesakes apart by a number.
_NUMBERING = re.compile(r"[-_ \d]*$")


def _oval(corners: np.ndarray, size: Size) -> Patch:
    window, (left, top), (right, bottom) = box_of(corners, size), corners[0], corners[2]
    rows, columns = np.ogrid[window.slices]
    across, down = (2 * columns + 1 - left - right) / (right - left), (2 * rows + 1 - top - bottom) / (bottom - top)
    return Patch(window, across**2 + down**2 <= 1)


def _shape(roi: Any, file_name: str) -> Shape:
    name = _NUMBERING.sub("", roi.name or file_name) or (f"group {roi.group}" if roi.group else "object")
    kind, corners = roi.roitype.name, corners_of(roi.left, roi.top, roi.right, roi.bottom)
    if roi.multi_coordinates is not None or kind in ("POLYGON", "FREEHAND", "TRACED"):
        shape = polygon(name, roi.coordinates(multi=True), has_holes=True)
    elif kind == "OVAL":
        shape = Shape(name, partial(_oval, corners))
    elif kind == "RECT" and roi.subtype.name not in ("TEXT", "IMAGE"):
        shape = polygon(name, [corners])
    else:
        shape = bare_box(None)._replace(fault=_NO_AREA)
    position = roi.position or max(roi.z_position, roi.t_position)  # from 1, or 0 for every frame
    return shape._replace(frame=position - 1 if position else None)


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
    shapes = [_shape(ImagejRoi.frombytes(content), name) for name, content in stored]
    return AnnotationFile({path.name: AnnotatedImage(shapes)}, is_named_after_image=True) if shapes else None
