"""Other tools' label files that segkit does not read, and what to export from each in their place."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from segkit._support.files import file_start

_HEAD_BYTES = 65_536


class _Format(NamedTuple):
    ending: str
    mark: bytes  # a pattern in the file's start
    name: str
    remedy: str


_THROUGH_QUPATH = "open it in QuPath, and export the objects as GeoJSON"
_FORMATS = (
    _Format(".xml", rb"<ASAP_Annotations", "ASAP's XML", _THROUGH_QUPATH),
    _Format(".xml", rb"<Annotations\b.*<Regions?\b", "Aperio ImageScope's XML", _THROUGH_QUPATH),
    _Format(".xml", rb"<annotations>", "CVAT's own XML", "export as COCO 1.0 or Segmentation mask 1.1"),
    _Format(".xml", rb"<annotation\b.*<bndbox>", "Pascal VOC's XML, with boxes only", "export masks or COCO polygons"),
    _Format(".xml", rb"<annotation\b.*<polygon>", "LabelMe's XML", "export masks or COCO"),
    _Format(".json", rb'"shape_attributes"|"_via_', "the VGG Image Annotator's (VIA) own JSON", "export as COCO"),
    _Format(".csv", rb"region_shape_attributes", "the VGG Image Annotator's (VIA) CSV", "export as COCO"),
    _Format(".json", rb'"(polygon|brush|rectangle)labels"', "Label Studio's own JSON", "export as COCO or as PNG"),
    _Format(".json", rb'"classTitle"', "Supervisely's JSON", "export as COCO or as masks"),
    _Format(".json", rb"darwin-json|darwin\.v7labs", "V7 Darwin's JSON", "export as COCO"),
    _Format(".json", rb'"imgHeight".*"polygon"', "Cityscapes' polygons", "use its labelIds PNG files"),
    _Format(".ndjson", rb'"data_row"', "Labelbox's export", "convert it to COCO"),
    _Format(".ilp", b"", "an ilastik project", "export its Labels as TIFF or PNG, and give --ignore 0"),
    _Format(".h5", b"", "HDF5, as ilastik exports", "export as TIFF or PNG"),
    _Format(".qpdata", b"", "QuPath's own data", "export the objects as GeoJSON"),
    _Format(".qpproj", b"", "a QuPath project", "export each image's objects as GeoJSON"),
    _Format("_seg.npy", rb"'\|O'", "Cellpose's pickle, which could run code", "save its masks as PNG or TIFF"),
    _Format(".nii", b"", "NIfTI", "save each slice's mask as TIFF or PNG"),
    _Format(".nii.gz", b"", "NIfTI", "save each slice's mask as TIFF or PNG"),
    _Format(".kml", b"", "KML", "save it as a GeoPackage"),
)


def is_pickle(path: Path) -> bool:
    """NumPy's header names the type of what follows, and `O` stands for any Python object."""
    return path.suffix.lower() == ".npy" and b"'|O'" in file_start(path, 128)


def unread_format(paths: Iterable[Path]) -> str | None:
    """A message on the first of these files that is in such a format."""
    for path in paths:
        for each in _FORMATS:
            if path.name.lower().endswith(each.ending) and re.search(each.mark, file_start(path, _HEAD_BYTES), re.S):
                return f"{path} is {each.name}, which segkit does not read: {each.remedy}"
    return None
