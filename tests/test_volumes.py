"""Objects in three dimensions: linking slices, measuring volumes, and counting in stacks. The images are simulated."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import tifffile
from helpers import run_manual_page
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from roifile import roiread
from scipy import ndimage
from skimage.measure import label, regionprops_table
from skimage.segmentation import expand_labels

import segkit
from segkit.measures.objects import match_objects

pytestmark = pytest.mark.filterwarnings("ignore::segkit.SegkitWarning")
LABELS = arrays(
    np.int32, array_shapes(min_dims=3, max_dims=3, max_side=6), elements=st.sampled_from([0, 0, 0, 1, 2, 7])
)
# Our columns, and scikit-image's.
PROPERTIES = {
    "label": "label", "volume": "area", "slice": "centroid-0", "row": "centroid-1", "column": "centroid-2",
    "front": "bbox-0", "top": "bbox-1", "left": "bbox-2", "back": "bbox-3", "bottom": "bbox-4", "right": "bbox-5",
    "major_axis": "axis_major_length", "band_1_mean": "intensity_mean", "band_1_std": "intensity_std",
    "band_1_min": "intensity_min", "band_1_max": "intensity_max",
}  # fmt: skip
IN_UNITS = {
    "volume_um3": "area", "z_um": "centroid-0", "y_um": "centroid-1", "x_um": "centroid-2",
    "major_axis_um": "axis_major_length", "minor_axis_um": "axis_minor_length",
}  # fmt: skip
CALIBRATED = {"imagej": True, "resolution": (2, 2)}


def balls(spacing=2):
    """Three piles of two: straight and pressed together, askew, and with a gap. The first and last slices are empty."""
    centres = [(16, 16, 16), (33, 16, 16), (16, 18, 46), (33, 23, 50), (13, 46, 30), (37, 46, 30)]
    places = np.moveaxis(np.mgrid[:54:spacing, :64, :66], 0, -1)
    distances = np.array([np.linalg.norm(places - centre, axis=-1) for centre in centres])
    return np.where(distances.min(axis=0) < 10.5, distances.argmin(axis=0) + 1, 0).astype(np.int32)


BALLS = balls()
IMAGE = np.random.default_rng(0).poisson(ndimage.gaussian_filter((BALLS > 0) * 900.0, 0.7) + 200).astype(np.uint16)


def numbered_anew(volume, seed=0):
    random = np.random.default_rng(seed)
    return np.array([np.append(0, random.permutation(volume.max()) + 1)[plane] for plane in volume])


def f1(found, truth, iou=0.5):
    return match_objects(np.asarray(found, int), truth.astype(int), np.ones(truth.shape, bool)).f1(iou)


def read_table(path):
    return np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="utf-8")


def write_stack(path, array, axes="ZYX"):
    tifffile.imwrite(path, array.astype(np.uint16), **CALIBRATED, metadata={"axes": axes, "unit": "um", "spacing": 1})


def check_against_regionprops(table, labels, image, columns=PROPERTIES, **options):
    expected = regionprops_table(labels, image, {name.partition("-")[0] for name in columns.values()}, **options)
    for ours, theirs in columns.items():
        np.testing.assert_allclose(table[ours], expected[theirs], rtol=1e-8, atol=1e-6, err_msg=ours)


@pytest.mark.parametrize("spacing", [1, 2, 3, 5])
def test_piled_balls_are_parted(spacing):
    truth = balls(spacing)
    assert f1(segkit.link_slices(numbered_anew(truth)), truth, 0.75) == 1


def test_the_reference_volume(reference_data):
    truth = tifffile.imread(reference_data / "stacks/volume-objects.tif")
    assert f1(segkit.link_slices(numbered_anew(truth)), truth) >= 0.9


def test_a_missed_slice_is_drawn_in():
    slices = numbered_anew(BALLS)
    slices[[6, 17]] = 0
    found = segkit.link_slices(slices)
    assert f1(found, BALLS, 0.85) == 1
    assert np.count_nonzero(found[[6, 17]]) == pytest.approx(np.count_nonzero(BALLS[[6, 17]]), rel=0.1)


def test_an_empty_slice_between_two_balls_is_no_missed_one():
    z, y, x = np.mgrid[:27:3, -8:9, -8:9]
    truth = (np.hypot(np.hypot(y, x), z - 6) < 6) + 2 * (np.hypot(np.hypot(y, x), z - 18) < 6)
    np.testing.assert_array_equal(segkit.link_slices(truth > 0), truth)


def test_a_section_that_was_cut_in_two_is_whole_again():
    slices = BALLS.copy()
    slices[8, :, :16] *= 10
    assert f1(segkit.link_slices(slices), BALLS, 0.85) == 1


def test_a_slanting_tube_stays_whole_and_its_neighbour_apart():
    z, y, x = np.mgrid[:40, :30, :70]
    truth = (np.hypot(y - 8, x - 10 - z) < 7) + 2 * (np.hypot(y - 21, x - 10 - z) < 7)
    np.testing.assert_array_equal(segkit.link_slices(numbered_anew(truth)), truth)


def test_masks_lists_and_arrays_on_disk(tmp_path):
    expected, out = segkit.link_slices(BALLS), np.memmap(tmp_path / "out", np.uint8, "w+", shape=BALLS.shape)
    apart = np.where(BALLS == 4, 0, BALLS)
    np.testing.assert_array_equal(segkit.link_slices(list(apart > 0)), segkit.link_slices(apart))
    out[:] = BALLS
    assert segkit.link_slices(out, out=out) is out
    np.testing.assert_array_equal(out, expected)


@given(LABELS, st.integers(0, 9))
def test_sections_stay_whole_whatever_their_numbers(labels, seed):
    found = segkit.link_slices(labels)
    np.testing.assert_array_equal(segkit.link_slices(numbered_anew(labels, seed)), found)
    assert found[labels > 0].all() and set(found.ravel()) | {0} == set(range(found.max() + 1))
    for given_plane, plane in zip(map(label, labels), found, strict=True):
        assert all(np.ptp(plane[given_plane == each]) == 0 for each in range(1, given_plane.max() + 1))
    is_drawn = (found > 0) & (labels == 0)
    assert not is_drawn[[0, -1]].any()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: segkit.link_slices(BALLS[0]), r"\(Z, H, W\)"),
        (lambda: segkit.link_slices([]), r"\(Z, H, W\)"),
        (lambda: segkit.link_slices([BALLS[0], BALLS[0, 1:]]), "differ in shape"),
        (lambda: segkit.link_slices(BALLS / 7), "whole numbers"),
        (lambda: segkit.link_slices(BALLS, out=np.zeros(BALLS.shape)), "array of integers"),
        (lambda: segkit.link_slices(np.arange(300).reshape(1, 1, -1), out=np.zeros((1, 1, 300), "u1")), "too small"),
        (lambda: segkit.measure(np.dstack(BALLS[7:10])), "seem to be colours"),
        (lambda: segkit.measure(BALLS, IMAGE[1:]), "its labels' shape"),
        (lambda: segkit.measure(BALLS, segkit.open_raster(IMAGE[0])), "whole array"),
        (lambda: segkit.measure(numbered_anew(BALLS)), "slice by slice"),
        (lambda: segkit.measure(BALLS, pixel_size="1um", expand="2um"), "z_spacing"),
        (lambda: segkit.count_volume(IMAGE[:1]), "several slices"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(segkit.SegkitError, match=cause):
        call()


@settings(max_examples=60)
@given(LABELS.filter(np.any))
def test_the_table_is_scikit_images(labels):
    image = np.random.default_rng(0).uniform(-5, 1e6, labels.shape)
    table = segkit.measure(labels, image, numbered=True)
    check_against_regionprops(table, labels, image)
    np.testing.assert_allclose(table["band_1_median"], ndimage.median(image, labels, table["label"]))
    np.testing.assert_allclose(table["band_1_sum"], ndimage.sum_labels(image, labels, table["label"]))
    on_sides = np.pad(np.zeros(np.subtract(labels.shape, 2).clip(0), bool), 1, constant_values=True)
    touching = labels[on_sides[tuple(map(slice, labels.shape))]]
    assert table["touches_edge"].tolist() == np.isin(table["label"], touching).tolist()


def test_units_are_scikit_images_and_need_both_sizes():
    table = segkit.measure(BALLS, pixel_size="0.25x0.5um", z_spacing="1500nm")
    check_against_regionprops(table, BALLS, None, IN_UNITS, spacing=(1.5, 0.5, 0.25))
    assert (table["depth_um"][4], table["height_um"][4], table["width_um"][4]) == (15, 10.5, 5.25)
    with pytest.warns(segkit.SegkitWarning, match="give z_spacing"):
        assert "volume_um3" not in segkit.measure(BALLS, pixel_size="1um")


@given(LABELS)
def test_a_masks_objects_are_its_components(labels):
    volumes = np.bincount(label(labels == 7).ravel())[1:]
    assert segkit.measure(labels == 7, background=0)["volume"].tolist() == volumes.tolist()


def test_other_backgrounds_reused_numbers_and_nothing():
    assert segkit.measure(BALLS + 1)["label"].tolist() == [2, 3, 4, 5, 6, 7]
    wrapped = np.concatenate([BALLS, np.zeros_like(BALLS), np.where(BALLS == 1, 1, 0)])
    assert segkit.measure(wrapped)["value"].tolist() == [1, 1, 2, 3, 4, 5, 6]
    assert segkit.measure(BALLS * 0, IMAGE)["band_1_median"].tolist() == []


@pytest.mark.parametrize("axis", [0, 1, 3])
def test_channels_may_lie_on_any_axis_and_none_is_alpha(axis):
    table = segkit.measure(BALLS, np.stack([IMAGE, BALLS.astype(np.uint16)], axis))
    assert table["band_2_mean"].tolist() == table["label"].tolist()


@pytest.mark.parametrize("expand", [4.2, "2.1um"])
def test_cells_are_scikit_images(expand):
    labels = np.where(np.isin(BALLS, [1, 3, 5]), BALLS, 0)
    table = segkit.measure(labels, IMAGE, pixel_size="0.5um", z_spacing="1um", expand=expand)
    cells = expand_labels(labels, 2.1, (1, 0.5, 0.5))
    check_against_regionprops(table, cells, IMAGE, {"cell_volume": "area", "cell_band_1_mean": "intensity_mean"})
    np.testing.assert_array_equal(table["ring_band_1_median"], ndimage.median(IMAGE, cells - labels, [1, 3, 5]))


def test_cells_that_meet_share_the_space():
    table = segkit.measure(np.array([1, 0, 0, 0, 0, 2, 0, 0, 0, 0]).reshape(-1, 1, 1), expand=3, numbered=True)
    assert table["cell_volume"].tolist() == [3, 6]


def test_memory_does_not_grow_with_the_stack(tmp_path):
    def peak(repeats):
        labels, image = (np.tile(each[3:13].repeat(2, 1).repeat(2, 2), (repeats, 1, 1)) for each in (BALLS, IMAGE))
        tracemalloc.start()
        segkit.measure(segkit.link_slices(labels, out=labels), image)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    peak(1)
    assert peak(10) < 1.5 * peak(1)


def test_count_gives_a_row_for_each_ball(cli):
    stack = np.stack([IMAGE, BALLS * 10], axis=1)
    write_stack("a.tif", stack, "ZCYX")
    flags = "count a.tif --volume --bands 1 --expand 2 --save objects,cells,rois --skip-existing --summary all.csv"
    assert "6 objects" in cli(*flags.split()).out
    found, table = tifffile.imread("a_objects.tif"), read_table("all.csv")
    assert f1(found, BALLS, 0.7) == 1
    check_against_regionprops(table, found, IMAGE)
    check_against_regionprops(table, found, stack[:, 1], {"band_2_max": "intensity_max"})
    check_against_regionprops(table, found, None, IN_UNITS, spacing=(1, 0.5, 0.5))
    cells = tifffile.imread("a_objects_expanded.tif")
    np.testing.assert_array_equal(cells > 0, expand_labels(found, 1, (1, 0.5, 0.5)) > 0)
    assert table["cell_volume"].tolist() == np.bincount(cells.ravel())[1:].tolist()
    drawn = {(roi.z_position - 1, int(roi.name.split("-")[1])) for roi in roiread("a_RoiSet.zip")}
    assert drawn == set(zip(found.nonzero()[0], found[found > 0], strict=True))
    saved = segkit.open_raster("a_objects.tif", z=0)
    assert (saved.pixel_size, saved.z_spacing) == ((0.5, 0.5, "um"), 1)
    counts = read_table("counts_by_image.csv")
    assert (counts["objects"], counts["density_per_mm3"]) == (6, pytest.approx(6 / (BALLS.size * 0.25e-9)))
    assert "already done" in cli(*flags.split()).out
    assert cli("measure", "a_objects.tif", "--image", "a.tif").errors == []
    assert read_table("a_objects_measured.csv")["band_2_sum"].tolist() == table["band_2_sum"].tolist()


def test_blur_in_depth_adds_little_to_a_volume():
    ball = balls(1)[:34:2, :32, :32] == 1
    found = segkit.count_volume(ndimage.gaussian_filter(ball * 1000.0, (2.5, 1, 1)))
    assert found.max() == 1 and found.sum() < 1.5 * ball.sum()


def test_nuclei_that_fill_most_of_the_volume():
    places = np.moveaxis(np.mgrid[:15:5, :80, :80], 0, -1)
    centres = np.mgrid[5:6, 10:80:20, 10:80:20].reshape(3, -1).T + np.random.default_rng(0).uniform(-3, 3, (16, 3))
    distances = np.linalg.norm(places[..., None, :] - centres, axis=-1)
    nearest, second = np.moveaxis(np.sort(distances)[..., :2], -1, 0)
    truth = np.where((nearest < 12) & (second - nearest > 1.5), distances.argmin(axis=-1) + 1, 0)
    assert (truth > 0).mean() > 0.7
    image = np.random.default_rng(0).normal(ndimage.gaussian_filter((truth > 0) * 1.0, (0, 1, 1)), 0.05)
    assert f1(segkit.count_volume(image), truth) > 0.9


def test_a_blank_slice_does_not_set_the_range():
    assert segkit.count_volume(np.pad(IMAGE[3:12, :32] * 1e-9, ((1, 0), (0, 0), (0, 0)))).max() == 2


def test_a_mask_and_a_least_size_hold_in_volumes():
    found = segkit.count_volume(IMAGE[:, :32], mask=np.indices((32, 66))[1] < 38, min_size=1000)
    assert f1(found, np.where(BALLS <= 2, BALLS, 0)[:, :32]) == 1 and not found[..., 38:].any()


def test_zones_and_a_stack_with_nothing_in_it(cli):
    write_stack("a.tif", IMAGE[3:12, :32])
    write_stack("blank.tif", IMAGE[3:12, :32] * 0)
    Image.fromarray(np.uint8(np.indices((32, 66))[1] // 30 + 1)).save("zones.png")
    assert cli("count", "a.tif", "blank.tif", "--volume", "--zones", "zones.png", "--expand", 1).errors == []
    assert read_table("a_objects.csv")["zone"].tolist() == [1, 2]
    assert read_table("counts_by_image.csv")["objects"].tolist() == [1, 1, 0, 0, 0, 0]


def test_a_volume_at_each_time(cli):
    write_stack("a.tif", np.array([IMAGE[:12, :32], IMAGE[:12, 32:]]), "TZYX")
    assert cli("count", "a.tif", "--volume", "--t", "all", "--stack", "--summary", "all.csv").errors == []
    assert read_table("all.csv")["t"].tolist() == [0, 0, 1]
    [gathered] = set(Path().glob("*.tif")) - {Path("a.tif"), *Path().glob("a_t?_objects.tif")}
    np.testing.assert_array_equal(tifffile.imread(gathered), [tifffile.imread(f"a_t{t}_objects.tif") for t in (0, 1)])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("a.tif --z 1", "all the slices"),
        ("a.tif --save coco", "with --volume"),
        ("a.tif --tile 64", "leave --tile out"),
        ("a.tif --labels a.png", "as a .tif"),
        ("flat.png", "several slices"),
    ],
)
def test_what_a_volume_cannot_do_is_refused(cli, flags, cause):
    write_stack("a.tif", IMAGE[6:8, :32, :32])
    Image.fromarray(IMAGE[8]).save("flat.png")
    [error] = cli("count", "--volume", *flags.split()).errors
    assert cause in error and not list(Path().glob("*_objects*"))


def test_the_manual_and_its_tracks(cli, photo, own_dataset):
    """Two nuclei pass each other, so that their numbers change places."""
    pytest.importorskip("laptrack")
    write_stack("stack.tif", IMAGE[3:12, :32])
    t, y, x = np.mgrid[:4, :64, :64]
    movie = (np.hypot(y - 16 - 10 * t, x - 16) < 10) * 900 + (np.hypot(y - 46 + 10 * t, x - 46) < 10) * 700
    write_stack("movie.tif", movie, "TYX")
    run_manual_page(Path(__file__).parent.parent / "docs/volumes.md", cli, photo, own_dataset)
    tracks = read_table("tracks.csv")
    assert len(tracks) == 8 and len(set(zip(tracks["track_id"], tracks["band_1_median"], strict=True))) == 2
    assert len(set(tracks["track_id"])) == 2 and len(set(tracks["label"][tracks["track_id"] == 0])) == 2
