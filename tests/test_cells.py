"""Medians and sums, cells and their rings, and ImageJ's ROIs as an output. The images are simulated."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from made_nuclei import class_map, nuclei
from PIL import Image
from roifile import ImagejRoi, roiread, roiwrite
from skimage.measure import points_in_poly
from skimage.segmentation import expand_labels

import segkit
from segkit.results import label_map

pytestmark = pytest.mark.filterwarnings("ignore::segkit.SegkitWarning")
LABELS = arrays(np.int32, array_shapes(min_dims=2, max_dims=2, max_side=12), elements=st.sampled_from([0, 0, 1, 2, 7]))
BY_NUMPY = {"mean": np.mean, "std": np.std, "min": np.min, "max": np.max, "median": np.median, "sum": np.sum}
IMAGE, _ = nuclei(9, (150, 200))


def read_table(path):
    return np.genfromtxt(path, delimiter=",", names=True)


def check_band(table, prefix, labels, image):
    """Against NumPy. Where an object has no known value, each column is NaN."""
    values = [image[(labels == label) & np.isfinite(image)].astype(float) for label in table["label"]]
    for name, statistic in BY_NUMPY.items():
        expected = [statistic(own) if len(own) else np.nan for own in values]
        np.testing.assert_allclose(table[f"{prefix}band_1_{name}"], expected, 1e-9, 1e-9, err_msg=prefix + name)


@settings(max_examples=60)
@given(LABELS, st.sampled_from([1, 30, 1_000_000]), st.sampled_from(["uint8", "int16", "float32", "float64"]))
def test_medians_and_sums_are_numpys_in_any_windows(labels, window_pixels, dtype):
    random = np.random.default_rng(labels.sum())
    image = (random.integers(1, 9, labels.shape) * (1 if dtype == "uint8" else -1.1)).astype(dtype)
    if image.dtype.kind == "f":
        image[random.random(image.shape) < 0.2] = np.nan
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(label_map, "_WINDOW_PIXELS", window_pixels)
        check_band(segkit.measure(labels, image, numbered=True), "", labels, image)


@settings(max_examples=40)
@given(st.integers(0, 999), st.sampled_from([1, 1.5, 3, 7]), st.sampled_from([1, 100, 1_000_000]), st.booleans())
def test_cells_are_scikit_images_in_any_windows(seed, distance, window_pixels, has_unit):
    labels = np.random.default_rng(seed).random((20, 25)) < 0.03
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(label_map, "_WINDOW_PIXELS", window_pixels)
        objects = class_map(labels).objects(pixel_size="0.5x1um").with_cells(f"{distance}um" if has_unit else distance)
        table = objects.table()
    cells = expand_labels(objects.labels, distance, (1, 0.5) if has_unit else 1)
    np.testing.assert_array_equal(objects.cells.labels, cells)
    assert table["cell_area"].tolist() == np.bincount(cells.ravel())[1:].tolist()
    assert table["ring_area_um2"].tolist() == [((cells == n) & ~labels).sum() / 2 for n in table["label"]]


def test_a_length_that_is_a_whole_number_of_pixels_reaches_them_all():
    objects = class_map([[1, 0, 0, 0, 0]]).objects(pixel_size="0.1um").with_cells("0.3um")
    assert objects.cells.labels.tolist() == [[1, 1, 1, 1, 0]]


@pytest.mark.parametrize("tile", [0, 64])
def test_count_measures_rings_and_cells_but_not_beyond_the_mask(cli, tile):
    tifffile.imwrite("a.tif", IMAGE)
    inside = np.indices(IMAGE.shape)[1] < 160
    Image.fromarray(inside).save("mask.png")
    assert cli("count", "a.tif", "--expand", 16, "--tile", tile, "--mask", "mask.png").errors == []
    objects, cells = tifffile.imread("a_objects.tif"), tifffile.imread("a_objects_expanded.tif")
    assert objects.max() > 10 and expand_labels(objects, 16)[~inside].any()
    np.testing.assert_array_equal(cells, expand_labels(objects, 16) * inside)
    for prefix, labels in {"": objects, "ring_": cells - objects, "cell_": cells}.items():
        check_band(read_table("a_objects.csv"), prefix, labels, IMAGE)


def test_classes_grow_into_cells_too(cli):
    Image.fromarray(np.uint8([[0, 9, 250, 5, 0]])).save("a.png")
    marks = "--point", "1=0,1", "--point", "1=0,3", "--point", "2=0,2", "--background", 1
    assert cli("grow", "a.png", *marks, "--expand", 1).errors == []
    assert read_table("a_objects.csv")["ring_band_1_median"] == 7


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--expand 0", "from 1 to 1,000 pixels"),
        ("--expand wide", "such as 3um"),
        ("--expand 3um", "needs the image's pixel size"),
        ("--expand 3nm --pixel-size 1um", "check its unit"),
        ("--save cells", "needs --expand"),
    ],
)
def test_a_bad_distance_is_named(cli, flags, cause):
    tifffile.imwrite("a.tif", IMAGE[:50, :50])
    [error] = cli("count", "a.tif", *flags.split()).errors
    assert cause in error and not list(Path().glob("a_*"))


def test_a_large_sum_keeps_every_digit(cli):
    tifffile.imwrite("a.tif", np.full((1, 3), 2**32 - 3, np.uint32))
    segkit.write_labels("labels.png", np.array([[1, 1, 1]]))
    assert cli("measure", "labels.png", "--image", "a.tif", "--background", 0).errors == []
    assert read_table("labels_measured.csv")["band_1_sum"] == 3 * (2**32 - 3)


def filled(roi, shape):
    """By roifile's reading, and the even-odd rule."""
    centres = np.indices(shape).reshape(2, -1).T[:, ::-1] + 0.5
    return (sum(points_in_poly(centres, ring) for ring in roi.coordinates(multi=True)) % 2 == 1).reshape(shape)


@settings(max_examples=40)
@given(LABELS)
def test_rois_cover_their_objects_with_holes_and_corners(tmp_path_factory, labels):
    path, objects = tmp_path_factory.getbasetemp() / "RoiSet.zip", class_map(labels).objects()
    objects.save_rois(path)
    rois, table = roiread(path), objects.table()
    assert [roi.name for roi in rois] == [
        f"{n}-{label}" for n, label in zip(table["name"], table["label"], strict=True)
    ]
    for label, roi in enumerate(rois, 1):
        np.testing.assert_array_equal(filled(roi, labels.shape), objects.labels == label)


def test_rois_far_from_the_corner_and_with_odd_names(tmp_path):
    labels = np.zeros((2, 70_000))
    labels[1, [40_000, 69_000]] = 1
    class_map(labels, {0: "background", 1: "../T/é😀"}).objects().save_rois(tmp_path / "a.zip")
    corners = [roi.coordinates(multi=True)[0].min(axis=0).tolist() for roi in roiread(tmp_path / "a.zip")]
    assert corners == [[40_000, 1], [69_000, 1]]
    assert roiread(tmp_path / "a.zip")[0].name == "../T/é_-1"
    assert zipfile.ZipFile(tmp_path / "a.zip").namelist()[0] == ".._T_é_-1.roi"


def test_rois_lie_on_the_whole_image_at_their_frame(cli):
    tifffile.imwrite("a.tif", np.broadcast_to(IMAGE, (2, 3, *IMAGE.shape)), imagej=True, metadata={"axes": "TZYX"})
    flags = "--frame 5 --window 46,40,150,200 --expand 4 --save objects,cells,rois,cell-rois"
    assert cli("count", "a.tif", *flags.split()).errors == []
    for labels, rois in (("a_objects.tif", "a_RoiSet.zip"), ("a_objects_expanded.tif", "a_expanded_RoiSet.zip")):
        drawn = sum(label * filled(roi, IMAGE.shape) for label, roi in enumerate(roiread(rois), 1))
        np.testing.assert_array_equal(drawn[46:, 40:], tifffile.imread(labels))
        assert {(roi.z_position, roi.t_position) for roi in roiread(rois)} == {(3, 2)}


def test_rois_come_back_as_labels_and_a_users_own_are_kept(cli):
    tifffile.imwrite("a.tif", IMAGE)
    assert cli("count", "a.tif", "--save", "rois,object-table").errors == []
    assert cli("measure", "a_RoiSet.zip", "--image", "a.tif", "-o", "back.csv").errors == []
    assert read_table("back.csv")["band_1_sum"].tolist() == read_table("a_objects.csv")["band_1_sum"].tolist()
    assert Path("back.csv").read_text().count(",nucleus,") == len(read_table("back.csv"))
    assert cli("count", "a.tif", "--save", "rois", "--simplify", 1).errors == []
    roiwrite("a_RoiSet.zip", [ImagejRoi.frompoints([[0, 0], [5, 0], [0, 5]])], mode="w")
    assert "not written by segkit" in cli("count", "a.tif", "--save", "rois").errors[0]
