"""Microscopes' own formats, against what was written and against their libraries' own reading."""

import pickle
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from made_microscopes import CHANNELS, write_czi, write_czi_blocks, write_lif, write_nd2, write_zarr

import segkit
from segkit.evaluation import load_dataset

czifile, liffile, nd2, zarr = map(pytest.importorskip, ("czifile", "liffile", "nd2", "zarr"))

pytestmark = pytest.mark.usefixtures("cli")
VALUES = np.random.default_rng(0).integers(1, 4096, (2, 2, 3, 2, 10, 12), np.uint16)  # series, T, Z, C, Y, X
SERIES = dict(zip(("left", "right"), VALUES, strict=True))
WRITERS = {
    "a.czi": write_czi,
    "zstd0.czi": partial(write_czi, compression=5),
    "zstd1.czi": partial(write_czi, compression=6),
    "a.nd2": write_nd2,
    "a.lif": write_lif,
    "4.ome.zarr": write_zarr,
    "5.ome.zarr": partial(write_zarr, version="0.5"),
}
FILES = ("a.czi", "a.nd2", "a.lif")


def stored(path, **options):
    """(C, Y, X)."""
    return np.moveaxis(segkit.open_raster(path, **options).stored().values, 2, 0)


def by_czifile(path, scene):
    with czifile.CziFile(path) as file:
        return np.squeeze(file.scenes[scene].asarray() if hasattr(file, "scenes") else file.asarray().squeeze()[scene])


def test_the_libraries_read_what_the_tests_write():
    for name in FILES:
        WRITERS[name](name, SERIES)
    np.testing.assert_array_equal(nd2.imread("a.nd2").swapaxes(0, 1), VALUES)
    np.testing.assert_array_equal(liffile.imread("a.lif", image=1), VALUES[1])
    np.testing.assert_array_equal(by_czifile("a.czi", 0)[..., :12], VALUES[0])


@pytest.mark.parametrize("name", WRITERS)
def test_every_frame_comes_with_its_axes_sizes_and_names(name):
    WRITERS[name](name, SERIES)
    for series, t, z in np.ndindex(VALUES.shape[:3]):
        np.testing.assert_array_equal(stored(name, series=series, t=t, z=z), VALUES[series, t, z])
    np.testing.assert_array_equal(stored(name, frame=10), VALUES[1, 1, 1])
    right = "A/right/0" if "zarr" in name else "right"
    raster = pickle.loads(pickle.dumps(segkit.open_raster(name, series=right, t=1, z="max", window=(1, 2, 7, 9))))
    np.testing.assert_array_equal(np.moveaxis(raster.stored().values, 2, 0), VALUES[1, 1].max(axis=0)[:, 1:7, 2:9])
    assert raster.sizes == {"T": 2, "Z": 3, "C": 2, "Y": 6, "X": 7}
    assert raster.position == {"series": 1, "series_name": right, "t": 1}
    assert (*raster.pixel_size[:2], raster.z_spacing) == pytest.approx((0.5, 0.5, 2))
    assert raster.channel_names == CHANNELS
    assert raster.n_bands == 2  # so the second is not taken for alpha
    assert "zarr" in name or raster.value_range == (0, 4095)


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_ome_zarrs_levels(version):
    write_zarr("a.zarr", {"": VALUES[0]}, version)
    np.testing.assert_array_equal(stored("a.zarr", t=1, z=2, pyramid_level=1), VALUES[0, 1, 2, :, ::2, ::2])
    assert segkit.open_raster("a.zarr", t=1, z="max", pyramid_level=1).pixel_size.width == pytest.approx(1)
    zarr.create_array("plain.zarr", shape=(4, 4), dtype="u1")
    with pytest.raises(segkit.ImageError, match="without OME's description"):
        segkit.open_raster("plain.zarr")


def test_a_store_in_a_folder_is_one_image_and_is_done_again_when_it_changes():
    write_zarr("in/a.ome.zarr", {"": VALUES[0, :1, :1]})
    run = partial(segkit.run_batch, "superpixels", "in", "out", n_segments=4, bit_depth=12, skip_existing=True)
    assert [[record["status"] for record in run().images] for _ in range(2)] == [["done"], ["skipped"]]
    zarr.open("in/a.ome.zarr/s1")[:] = 7
    assert run().images[0]["status"] == "done"


def test_a_store_is_paired_with_its_mask():
    write_zarr("data/images/a.ome.zarr", {"": VALUES[0, :1, :1]})
    segkit.write_labels("data/masks/a.png", VALUES[0, 0, 0, 0] // 2048)
    for samples in (load_dataset("data"), load_dataset("data/images/a.ome.zarr", ground_truth="data/masks/a.png")):
        assert {sample.image_path.name for sample in samples} == {"a.ome.zarr"}


def test_a_czi_mosaic_with_its_gaps_and_its_pyramid():
    picture = np.random.default_rng(0).integers(1, 256, (20, 24, 3), np.uint8)
    blocks = [
        (picture[:12, 10:], {"X": 5, "Y": -8, "M": 1}, 1),
        (picture[:12, :14] * (np.arange(14) < 10)[:, None], {"X": -5, "Y": -8, "M": 0}, 1),
        (picture[12:, :14], {"X": -5, "Y": 4, "M": 2}, 1),
        (picture[::2, ::2], {"X": -5, "Y": -8}, 2),
    ]
    write_czi_blocks("a.czi", blocks)
    expected = np.dstack([picture, np.full((20, 24), 255)])
    expected[12:, 14:] = 0
    np.testing.assert_array_equal(segkit.read_image("a.czi"), expected)
    np.testing.assert_array_equal(segkit.read_image("a.czi", window=(3, 8, 15, 20)), expected[3:15, 8:20])
    np.testing.assert_array_equal(segkit.read_image("a.czi", pyramid_level=1), picture[::2, ::2])


def test_leicas_wavelengths_are_channels_and_its_tiles_are_series():
    write_lif("a.lif", {"scan": VALUES[:, 0, :, 0]}, "MλYX")
    np.testing.assert_array_equal(stored("a.lif", series="scan/1"), VALUES[1, 0, :, 0])
    assert segkit.open_raster("a.lif", series=0).channel_names == ("500nm", "510nm", "520nm")
    write_lif("a.lif", {"line": VALUES[0, 0, 0, 0, 0]}, "X")
    with pytest.raises(segkit.ImageError, match="'line' is no picture"):
        segkit.open_raster("a.lif")


def test_leicas_padded_rows_and_missing_units():
    colours = np.moveaxis(VALUES[0, :, :, 0], 1, -1)
    write_lif("a.lif", {"photo": colours}, "ZYXC", padding=1)
    np.testing.assert_array_equal(np.dstack(stored("a.lif", z=1)), colours[1, :, :-1])
    units = ('Unit="m"'.encode("utf-16-le"), 'Unit="" '.encode("utf-16-le"))
    Path("b.lif").write_bytes(Path("a.lif").read_bytes().replace(*units))
    assert segkit.open_raster("b.lif", z=1).pixel_size is None


def test_nikons_colours_are_stored_blue_first():
    write_nd2("a.nd2", {"": np.uint16([0, 1365, 4095]).reshape(1, 1, 3, 1, 1) * np.ones((4, 5), "u2")}, is_colour=True)
    assert segkit.read_image("a.nd2")[0, 0].tolist() == [65535, 21845, 0]


def test_a_frame_that_was_never_recorded_is_not_read_as_black():
    write_nd2("a.nd2", SERIES, n_recorded=7)
    np.testing.assert_array_equal(stored("a.nd2", series=0, t=1, z=0), VALUES[0, 1, 0])
    with pytest.raises(segkit.ImageError, match="stopped before this frame"):
        stored("a.nd2", series=0, t=1, z=1)


@pytest.mark.parametrize("name", FILES)
def test_a_cut_file_gets_one_line_and_the_batch_goes_on(name, cli):
    WRITERS[name](name, {"only": VALUES[0, :1, :1]})
    whole = Path(name).read_bytes()
    sizes = (0, 5, 40, len(whole) // 2, len(whole) - 20)
    for size in sizes:
        Path(f"cut{size}-{name}").write_bytes(whole[:size])
    run = cli("superpixels", ".", "--segments", 4, "-o", "out")
    assert run.status == 1 and Path("out/a_labels.png").exists()
    assert len(run.errors) == len(run.err.splitlines()) - 1 == len(sizes)
    assert all("truncated" in line and line.partition("(")[0].count(name) == 1 for line in run.errors)


def test_the_frames_before_a_cut_are_done(cli):
    write_lif("a.lif", SERIES)
    Path("a.lif").write_bytes(Path("a.lif").read_bytes()[: -4 * VALUES[0, 0, 0].nbytes])
    run = cli("superpixels", "a.lif", "--segments", 4, "--frame", "all")
    assert len(run.errors) == 1 and "8 done, 0 skipped, 4 failed" in run.err


@pytest.mark.parametrize(
    ("name", "library", "format_name"),
    [
        ("a.czi", "czifile", "CZI"),
        ("a.nd2", "nd2", "ND2"),
        ("a.lif", "liffile", "LIF"),
        ("4.ome.zarr", "zarr", "OME-Zarr"),
    ],
)
def test_without_the_extra(name, library, format_name, cli, monkeypatch):
    WRITERS[name](name, SERIES)
    monkeypatch.setitem(sys.modules, library, None)
    for argument in (name, "."):
        [error] = cli("count", argument).errors
        assert f'{format_name} needs the microscopes extra: run pip install ".[microscopes]"' in error


def test_real_files_are_read_as_by_their_libraries(reference_data):
    path = reference_data / "microscopes/xyz__multiple_images.czi"
    for series, z in np.ndindex(2, 2):
        np.testing.assert_array_equal(stored(path, series=series, z=z)[0], by_czifile(path, series)[z])
    raster = segkit.open_raster(path, frame=0)
    assert (raster.pixel_size.width, raster.z_spacing) == pytest.approx((0.195644, 0.3), rel=1e-5)

    path = reference_data / "microscopes/test_nd2_img.nd2"
    np.testing.assert_array_equal(segkit.read_image(path), nd2.imread(path)[..., ::-1])
    assert segkit.open_raster(path).pixel_size.width == pytest.approx(0.2)

    path = reference_data / "microscopes/LeicaLASX_wavelength-sweep_example.lif"
    np.testing.assert_array_equal(stored(path, series="x_y_lambdaExc"), liffile.imread(path, image=1))
    np.testing.assert_array_equal(stored(path, series=2, t=1, z=4), liffile.imread(path, image=2)[1, :, 4])
    raster = segkit.open_raster(path, series=2, t=1, z=4)
    assert (raster.pixel_size.width, raster.z_spacing) == pytest.approx((0.104814, 0.500203), rel=1e-5)
