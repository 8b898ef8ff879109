"""Choosing by series, time and depth, and what a raster says of its stack."""

import csv
from pathlib import Path

import numpy as np
import pytest
import tifffile

import segkit
from segkit.io.label_stacks import write_label_stack
from segkit.io.pixel_size import PixelSize

pytestmark = pytest.mark.usefixtures("cli")
STACK = np.random.default_rng(0).integers(1, 60_000, (2, 3, 2, 12, 14), np.uint16)  # TZCYX


def stored(raster):
    """(C, Y, X), through the public table: each pixel is an object."""
    table = segkit.measure(np.arange(1, np.prod(raster.shape) + 1).reshape(raster.shape), raster)
    return np.reshape([table[f"band_{n + 1}_max"] for n in range(raster.sizes.get("C", 1))], (-1, *raster.shape))


def write_two_series(path, order="TZC"):
    with tifffile.TiffWriter(path, ome=True) as writer:
        facts = {"axes": order + "YX", "Name": "left", "PhysicalSizeZ": 400, "PhysicalSizeZUnit": "nm"}
        values = STACK.transpose(*map("TZC".index, order), 3, 4)
        writer.write(values, photometric="minisblack", metadata=facts | {"Channel": {"Name": ["DAPI", "Alexa 488"]}})
        writer.write(STACK[0, :2, 0], photometric="minisblack", metadata={"axes": "ZYX", "Name": "right"})


@pytest.mark.parametrize("order", ["TZC", "CZT", "ZCT"])
def test_each_axis_is_chosen_by_its_name_in_any_stored_order(order):
    write_two_series("a.ome.tif", order)
    for t, z in np.ndindex(2, 3):
        raster = segkit.open_raster("a.ome.tif", series=0, t=t, z=z)
        np.testing.assert_array_equal(stored(raster), STACK[t, z])
        assert raster.position == {"series": 0, "series_name": "left", "t": t, "z": z}
    assert raster.sizes == {"T": 2, "Z": 3, "C": 2, "Y": 12, "X": 14}
    assert (raster.z_spacing, raster.channel_names) == (pytest.approx(0.4), ("DAPI", "Alexa 488"))
    other = segkit.open_raster("a.ome.tif", series="right", z=1)
    assert (other.sizes, other.z_spacing) == ({"Z": 2, "Y": 12, "X": 14}, None)
    assert other.position == segkit.open_raster("a.ome.tif", frame=7).position
    np.testing.assert_array_equal(stored(other)[0], STACK[0, 1, 0])


def test_a_projection_is_each_channels_maximum():
    write_two_series("a.ome.tif")
    raster = segkit.open_raster("a.ome.tif", series=0, t=1, z="max", window=(2, 3, 9, 11))
    np.testing.assert_array_equal(stored(raster), STACK[1].max(axis=0)[:, 2:9, 3:11])
    assert "z" not in raster.position


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, r"8 frames: choose --series 0 \(left\), 1 \(right\); and --t from 0 to 1; and --z from 0 to 2"),
        ({"z": 0}, "2 series"),
        ({"series": 0, "z": 0}, "2 times"),
        ({"series": 1, "t": 1, "z": 0}, r"no t 1: it holds 2 slices \(--z\)"),
        ({"series": "middle"}, "no series 'middle'"),
        ({"series": 2}, "no series 2"),
        ({"frame": 0, "z": 0}, "either"),
        ({"z": -1}, "z must be"),
        ({"t": "max"}, "t must be"),
        ({"z": "all"}, "only a batch"),
        ({"z_spacing": "2"}, "its unit"),
    ],
)
def test_a_wrong_choice_is_named(options, message):
    write_two_series("a.ome.tif")
    with pytest.raises(segkit.SegkitError, match=message):
        segkit.open_raster("a.ome.tif", **options)


def test_the_first_of_an_axis_that_is_not_there_is_the_whole_image():
    tifffile.imwrite("a.tif", STACK[0, 0], imagej=True, metadata={"axes": "CYX", "Labels": ["DAPI", "GFP"]})
    for options in ({"series": 0, "t": 0, "z": 0}, {"z": "max"}):
        raster = segkit.open_raster("a.tif", **options)
        np.testing.assert_array_equal(stored(raster), STACK[0, 0])
        assert (raster.position, raster.channel_names) == ({}, ("DAPI", "GFP"))


@pytest.mark.parametrize(
    ("version", "entries", "spacing"),
    [
        ("1.54f", "unit=micron\nspacing=0.4", 0.4),
        ("1.54f", "unit=micron\nzunit=nm\nspacing=300", 0.3),
        ("1.54f", "unit=micron", 1),
        ("1.11a", "unit=micron", None),
        ("1.54f", "spacing=2", None),
    ],
)
def test_imagejs_spacing(version, entries, spacing):
    text = f"ImageJ={version}\nimages=3\nslices=3\n{entries}\n"
    tifffile.imwrite("a.tif", STACK[0, :, 0], photometric="minisblack", description=text, metadata=None)
    assert segkit.open_raster("a.tif", z=0).z_spacing == pytest.approx(spacing)
    assert segkit.open_raster("a.tif", z=0, z_spacing="0.005mm").z_spacing == pytest.approx(5)


def test_an_xarray_array_is_chosen_from_by_the_same_names():
    xarray = pytest.importorskip("xarray")
    array = xarray.DataArray(STACK, dims=("time", "Z", "c", "y", "x"), coords={"c": ["DAPI", "GFP"]})
    raster = segkit.open_raster(array, t=1, z="max", bands=["gfp", "DAPI"])
    np.testing.assert_array_equal(stored(raster), STACK[1].max(axis=0))
    assert (raster.position, raster.sizes["Z"]) == ({"t": 1}, 3)
    with pytest.raises(segkit.ImageError, match="no z 1"):
        segkit.open_raster(STACK[0, 0, 0], z=1)


@pytest.mark.parametrize("dtype", [np.uint16, np.int32])
def test_a_stack_of_labels_keeps_its_axes_and_sizes(dtype):
    labels, sizes = STACK[:, :, 0], {"T": 2, "Z": 3, "Y": 12, "X": 14}
    write_label_stack("a.tif", iter(labels.reshape(-1, 12, 14)), sizes, dtype, PixelSize(500, 250, "nm"), 2.5)
    with tifffile.TiffFile("a.tif") as file:
        assert (file.series[0].axes, file.is_imagej) == ("TZYX", dtype == np.uint16)
        np.testing.assert_array_equal(file.asarray(), labels)
    raster = segkit.open_raster("a.tif", t=0, z=0)
    assert (raster.sizes, raster.z_spacing, raster.pixel_size[:2]) == (sizes, 2.5, pytest.approx((0.5, 0.25)))
    np.testing.assert_array_equal(segkit.read_labels("a.tif", t=1, z=2), labels[1, 2])


def rows_of(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def superpixels(cli, *flags):
    return cli("superpixels", "a.ome.tif", "--segments", 3, "--bit-depth", 16, "--save", "labels,regions", *flags)


@pytest.mark.parametrize(
    ("flags", "table", "positions"),
    [
        (("--series", "left", "--t", 1, "--z", "all"), "a.ome_series0_t1_frames", ["0 1 0", "0 1 1", "0 1 2"]),
        (("--frame", "all", "--z", "max"), "a.ome_zmax_frames", ["0 0", "0 1", "1 0"]),
        (("--series", "all", "--t", 0, "--z", 1), "a.ome_t0_z1_frames", ["0 0 1", "1 0 1"]),
    ],
)
def test_a_batch_takes_all_along_any_axis(cli, flags, table, positions):
    write_two_series("a.ome.tif")
    assert superpixels(cli, *flags).status == 0
    found = (
        " ".join(row[axis] for axis in ("series", "t", "z") if axis in row) for row in rows_of(f"{table}_regions.csv")
    )
    assert list(dict.fromkeys(found)) == positions


def test_another_slices_results_are_not_replaced(cli):
    write_two_series("a.ome.tif")
    assert [superpixels(cli, "--series", 1, "--z", z).status for z in (0, 0, 1, "max")] == [0, 0, 1, 1]


def test_a_series_that_fails_leaves_the_others(cli):
    write_two_series("a.ome.tif")
    run = superpixels(cli, "--series", "all", "--t", 1, "--z", 0)
    assert Path("a.ome_series0_t1_z0_labels.png").exists()
    assert len(run.errors) == 1 and "no t 1" in run.errors[0]


def test_each_series_labels_as_one_stack(cli):
    write_two_series("a.ome.tif", "CZT")
    for _ in range(2):
        assert superpixels(cli, "--frame", "all", "--stack", "--pixel-size", "0.25um", "--skip-existing").status == 0
    with tifffile.TiffFile("a.ome_series0_frames_labels.tif") as file:
        stack, facts = file.asarray(), file.imagej_metadata
        assert (facts["frames"], facts["slices"], facts["spacing"]) == (2, 3, pytest.approx(0.4))
        assert file.pages.first.resolution == (4, 4)
    for row in rows_of("a.ome_frames_regions.csv")[:12]:
        own = segkit.read_labels(f"a.ome_frame{row['frame']}_labels.png")
        np.testing.assert_array_equal(stack[int(row["t"]), int(row["z"])], own)
    assert tifffile.imread("a.ome_series1_frames_labels.tif").shape == (2, 12, 14)
    assert segkit.run_batch("superpixels", ".", "again", series=1, z=0, n_segments=3, bit_depth=16).images[1:] == []

    tifffile.imwrite("a.ome_series1_frames_labels.tif", STACK[0, 0, 0])
    assert "not written by segkit" in superpixels(cli, "--frame", "all", "--stack").errors[0]
    assert "--stack gathers" in superpixels(cli, "--frame", 0, "--stack").errors[0]


def test_the_frames_of_a_recording_that_was_stopped_are_done_as_far_as_they_go():
    tifffile.imwrite("a.ome.tif", STACK[0], photometric="minisblack", metadata={"axes": "ZCYX"})
    tifffile.tiffcomment("a.ome.tif", tifffile.tiffcomment("a.ome.tif").replace('PlaneCount="6"', 'PlaneCount="4"'))
    batch = segkit.run_batch("superpixels", "a.ome.tif", n_segments=2, bit_depth=16, z="all", on_image=print)
    assert [record["status"] for record in batch.images] == ["done", "done", "failed"]
