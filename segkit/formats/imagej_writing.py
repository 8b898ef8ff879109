"""Objects as a set of ImageJ's regions of interest (ROIs), in the ZIP file that its ROI Manager opens."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from roifile import ROI_TYPE, ImagejRoi

from segkit._support.files import PathLike, atomic_file
from segkit.errors import SegkitError
from segkit.formats.shapes import FORMAT_VERSION, Shapes
from segkit.io.notes import VERSION_KEY
from segkit.io.rasters.raster import Raster

_MOVE, _LINE, _CLOSE = 0, 1, 4  # the kinds of step in a composite ROI
_LARGEST_WHOLE = 2**15 - 1  # a polygon's corners have 16 bits, while a composite's are floats


def _steps(ring: np.ndarray) -> np.ndarray:
    kinds = np.full(len(ring), _LINE)
    kinds[0] = _MOVE
    return np.append(np.column_stack([kinds, ring]), _CLOSE)


def _roi(rings: list[np.ndarray]) -> Any:
    """A polygon, or for holes and parts a composite."""
    corners = np.concatenate(rings)
    (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    roi = ImagejRoi(left=left, top=top, right=right, bottom=bottom)
    if len(rings) > 1 or max(right, bottom) > _LARGEST_WHOLE:
        steps = np.concatenate([_steps(ring) for ring in rings]).astype(np.float32)
        roi.roitype, roi.multi_coordinates, roi.shape_roi_size = ROI_TYPE.RECT, steps, len(steps)
        return roi
    # ImageJ's wand makes traced ROIs, whose perimeter it measures without the pixels' corners.
    follows_pixels = (np.diff(corners, axis=0) == 0).any(axis=1).all()
    roi.roitype = ROI_TYPE.TRACED if follows_pixels else ROI_TYPE.POLYGON
    roi.integer_coordinates, roi.n_coordinates = corners - (left, top), len(corners)
    return roi


def rois_of(shapes: Shapes, raster: Raster, of_volume: bool = False) -> Iterator[Any]:
    """Named as in nucleus-7. They lie on the image's whole file, at the frame that the raster was read from."""
    top, left = (raster.reading.window or (0, 0))[:2]
    scale, place = np.array(raster.placement.coarsening[::-1]), raster.place_in_stack
    for label, polygons in shapes.polygons.items():
        rings = [np.add(ring[:-1], (left, top)) * scale for polygon in polygons for ring in polygon]
        roi = _roi([np.rint(ring).astype(np.int32) for ring in rings])
        # roifile miscounts the characters that take two units of UTF-16.
        roi.name = re.sub("[^ -\ud7ff\ue000-\uffff]", "_", f"{shapes.class_name(label) or 'object'}-{label}")
        if of_volume:  # an object has a ROI in each of its slices, which ImageJ tells apart by their places
            roi.name += f"-{place.z + 1:04}-{(roi.top + roi.bottom) // 2:04}-{(roi.left + roi.right) // 2:04}"
        if sum(count > 1 for count in (place.n_channels, place.n_slices, place.n_times)) > 1:  # a hyperstack
            roi.z_position, roi.t_position = place.z + 1, place.t + 1
        elif place.has_other_frames:
            roi.position = place.z + place.t + 1
        yield roi


def write_rois(path: PathLike, rois: Iterable[Any]) -> None:
    if not str(path).lower().endswith(".zip"):
        raise SegkitError(f"cannot write {path}: ImageJ opens a set of ROIs only if its name ends in .zip")
    with atomic_file(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.comment = f"{VERSION_KEY}: {FORMAT_VERSION}".encode()
        for roi in rois:
            member = zipfile.ZipInfo(re.sub(r'[\\/:*?"<>|]', "_", roi.name) + ".roi")  # undated, so that it repeats
            archive.writestr(member, roi.tobytes(), zipfile.ZIP_DEFLATED)
