"""ImageJ's ROIs: their shapes, their names, and their places in a stack.

`formats/imagej-1.53t` holds a random ROI of each kind as that release's `RoiEncoder` wrote it. Its picture has, side by
side in the same order, what `ByteProcessor.fill` made of each.
"""

import zipfile
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from roifile import ROI_TYPE, ImagejRoi, roiwrite

import segkit
from segkit.evaluation import evaluate_objects, load_dataset

pytestmark = [pytest.mark.usefixtures("cli"), pytest.mark.filterwarnings("ignore::segkit.SegkitWarning")]
RECORDED = Path(__file__).parent / "formats/imagej-1.53t"
SIDE = 96


def square(left, **fields):
    return ImagejRoi(roitype=ROI_TYPE.RECT, left=left, top=1, right=left + 2, bottom=3, **fields)


def read(**options):
    return load_dataset(".", **options)[0].read_class_mask()


def save_stack(axes, shape):
    tifffile.imwrite("a.tif", np.zeros((*shape, 8, 40), np.uint8), imagej=True, metadata={"axes": axes + "YX"})


def test_every_kind_of_shape_is_filled_as_imagej_fills_it():
    tifffile.imwrite("a.tif", np.zeros((SIDE, SIDE), np.uint8))
    with zipfile.ZipFile(RECORDED / "RoiSet.zip") as archive, Image.open(RECORDED / "filled.png") as picture:
        for name, filled in zip(archive.namelist(), np.hsplit(np.array(picture), picture.width // SIDE), strict=True):
            Path("a.roi").write_bytes(archive.read(name))
            allowed = 0.01 * filled.sum() if "polyline" in name else 0  # ImageJ adds up rounding errors along a side
            assert np.count_nonzero((read().labels > 0) != filled) <= allowed, name


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        (["CD4", "CD8"], {"CD4", "CD8"}),
        (["CD4", "CD4-1", "CD8", "CD8-2"], {"CD4", "CD8"}),
        (["type 1", "type 2"], {"type 1", "type 2"}),
        (["IL-6", "IL-8", "Ki-67"], {"IL-6", "IL-8", "Ki-67"}),
        (["PD-1", "PD-1", "cell-1", "cell-3"], {"PD-1", "cell"}),
        (["0002-0002", "0002-0002-1", "0001-0002-0010", "7"], {"object"}),
    ],
)
def test_only_imagejs_own_numbering_is_taken_from_a_name(names, classes):
    save_stack("", ())
    roiwrite("a.zip", [square(4 * n, name=name) for n, name in enumerate(names)], name=list("abcd"[: len(names)]))
    assert set(read().names.values()) == {"background", *classes}


@pytest.mark.parametrize(
    ("axes", "shape", "fields", "frames"),
    [
        ("TZ", (3, 2), {"c_position": 1, "z_position": 2, "t_position": 3}, [5]),
        ("TZC", (3, 2, 2), {"c_position": 2, "z_position": 1, "t_position": 2}, [2]),
        ("TZ", (3, 2), {"t_position": 2}, [2, 3]),
        ("TZ", (3, 2), {"position": 2}, [1, 3, 5]),
        ("TZC", (3, 2, 2), {"position": 8}, [3]),
        ("TC", (3, 2), {"c_position": 2, "z_position": 1, "t_position": 3}, [2]),
        ("ZC", (3, 2), {"c_position": 2}, [0, 1, 2]),
        ("T", (3,), {"position": 2}, [1]),
        ("Z", (3,), {"name": "0003-0002-0001"}, [2]),
        ("C", (3,), {"position": 2}, [1]),
    ],
)
def test_a_roi_is_on_its_own_frames(axes, shape, fields, frames):
    save_stack(axes, shape)
    roiwrite("a.zip", [square(0, **{"name": "cell"} | fields)])
    count = np.prod([size for axis, size in zip(axes, shape, strict=True) if axis != "C"] or shape)
    assert [frame for frame in range(count) if read(frame=frame).labels.any()] == frames


def test_a_damaged_line_is_refused():
    save_stack("", ())
    line = ImagejRoi.frompoints([[1.5, 1], [5, 5]])
    line.roitype, line.stroke_width, line.subpixel_coordinates[1] = ROI_TYPE.POLYLINE, 3, 1e11
    line.tofile("a.roi")
    with pytest.raises(segkit.DataError, match="far too long"):
        read()


def test_the_rois_of_all_channels_label_the_whole_image():
    save_stack("C", (3,))
    roiwrite("a.zip", [square(0, name="nucleus", position=1), square(4, name="spot", position=2)])
    assert np.bincount(read().labels.ravel())[1:].tolist() == [4, 4]


def test_a_frames_result_is_scored_against_that_frames_rois():
    save_stack("TZ", (3, 2))
    rois = [square(0, name="a", z_position=1, t_position=1), square(8, name="b", z_position=2, t_position=2)]
    roiwrite("a.zip", rois)
    marks = np.ones((8, 40), np.uint8)
    marks[1:3, 8:10] = 2
    segkit.grow(segkit.open_raster("a.tif", frame=3), marks).objects(background=1).save_labels("found.tif")
    assert evaluate_objects("found.tif", "a.zip").panoptic_quality == 1
