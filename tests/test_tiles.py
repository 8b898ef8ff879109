import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
from helpers import random_space
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from raster_helpers import agreement, borders_on_lines, fields, read_features, write_geotiff
from skimage import data
from skimage.measure import label

import segkit
from segkit import defaults, tiled
from segkit._support.progress import listening
from segkit.methods.meanshift.tiles import ThresholdInTiles
from segkit.methods.segment import threshold_settings
from segkit.methods.superpixels.tiles import share_out

IMAGE = data.immunohistochemistry()[:330, :410]
MODEL = Path(__file__).parent / "formats/v1/classifier.npz"


def in_tiles(call, source, *arguments, **options):
    labels = np.full(segkit.open_raster(source).shape, -9, np.int32)
    call(source, labels, *arguments, **options)
    return labels


def assert_connected_in_reading_order(labels, connectivity=4):
    np.testing.assert_array_equal(label(labels, connectivity=connectivity // 4), labels)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"min_size": 25},
        {"min_size": 9, "connectivity": 8},
        {"metric": "c2lm", "threshold": 1.0},
        {"kernel": "epanechnikov", "spatial_radius": 3, "variant": "classic"},
        {"spatial_radius": 9.5},
    ],
    ids=str,
)
def test_pixel_grouping_is_identical(options):
    options = {"threshold": 2.5, "grouping": "pixels", **options}
    np.testing.assert_array_equal(in_tiles(tiled.segment, IMAGE, tile=128, **options), segkit.segment(IMAGE, **options))


@pytest.mark.parametrize("kernel", defaults.KERNELS)
@pytest.mark.parametrize("bandwidth", [3, 40])
def test_the_margin_makes_the_filter_identical(kernel, bandwidth):
    margin = ThresholdInTiles(*threshold_settings(bandwidth)).margin
    whole, part = (
        segkit.mean_shift_filter(each, bandwidth=bandwidth, kernel=kernel) for each in (IMAGE, IMAGE[32:, 48:])
    )
    np.testing.assert_array_equal(part[margin:, margin:], whole[32 + margin :, 48 + margin :])
    assert (part[:5] != whole[32:37, 48:]).any()


@settings(max_examples=25)
@given(st.integers(1, 150), st.integers(1, 150), st.sampled_from([4, 8]), st.sampled_from([0, 6]), st.integers(0, 99))
def test_any_shape_mask_and_maze_is_stitched_exactly(height, width, connectivity, min_size, seed):
    random = np.random.default_rng(seed)
    image, mask = (
        random.choice(np.uint8([0, 90, 250]), (height, width), p=[0.55, 0.3, 0.15]),
        random.random((height, width)) > seed / 200,
    )
    options = {"threshold": 1, "grouping": "pixels", "connectivity": connectivity, "min_size": min_size, "mask": mask}
    np.testing.assert_array_equal(in_tiles(tiled.segment, image, tile=64, **options), segkit.segment(image, **options))


@pytest.mark.parametrize(
    "options",
    [{"threshold": 5}, {"threshold": 4, "min_size": 30}, {"threshold": 5, "min_size": 10, "connectivity": 8}],
    ids=str,
)
def test_region_grouping_has_no_seams(options):
    whole, labels = segkit.segment(IMAGE, **options).labels, in_tiles(tiled.segment, IMAGE, tile=128, **options)
    assert agreement(labels, whole) >= 0.995
    assert borders_on_lines(labels, 128) <= 1.03 * borders_on_lines(whole, 128)
    assert_connected_in_reading_order(labels, options.get("connectivity", 4))
    assert np.bincount(labels.ravel())[1:].min() >= options.get("min_size", 1)


def test_min_size_holds_where_tiles_disagree(monkeypatch):
    monkeypatch.setattr(ThresholdInTiles, "margin", 1)
    labels = in_tiles(tiled.segment, IMAGE, tile=64, threshold=2, min_size=40)
    assert np.bincount(labels.ravel())[1:].min() >= 40
    assert_connected_in_reading_order(labels)


@pytest.mark.filterwarnings("ignore::segkit.SegkitWarning")
@pytest.mark.parametrize("metric", ["luv", random_space(5)], ids=["components", "space"])
def test_one_range_and_one_map_serve_all_tiles(metric):
    scene = fields((150, 200))[0] * np.linspace(100, 900, 200)[:, None]
    options = {"threshold": 1, "grouping": "pixels", "metric": metric}
    np.testing.assert_array_equal(in_tiles(tiled.segment, scene, tile=64, **options), segkit.segment(scene, **options))


def test_dask_and_zarr_are_read_and_written_by_window(tmp_path):
    zarr = pytest.importorskip("zarr", reason="the slides extra is not installed")

    dask_array = pytest.importorskip("dask.array")
    stored = zarr.create_array(tmp_path / "in.zarr", data=IMAGE.transpose(2, 0, 1), chunks=(1, 100, 100))
    expected = in_tiles(tiled.segment, IMAGE, threshold=5, tile=128, workers=1)
    for place, source in enumerate((stored, dask_array.from_array(IMAGE, chunks=(70, 90, 3)))):
        output = zarr.create_array(tmp_path / f"{place}.zarr", shape=IMAGE.shape[:2], dtype="int32", chunks=(128, 128))
        assert tiled.segment(source, output, threshold=5, tile=128, workers=3).n_labels == expected.max()
        np.testing.assert_array_equal(output, expected)


def test_no_read_is_larger_than_a_tile_and_its_margin():
    class Watched:
        shape, dtype, largest = (2200, 100), np.dtype(np.uint8), 0

        def __getitem__(self, where):
            part = np.zeros(self.shape, self.dtype)[where]
            self.largest = max(self.largest, len(part))
            return part

    assert in_tiles(tiled.segment, source := Watched(), threshold=5, tile=512).max() == 1
    assert source.largest < 2200


@pytest.mark.parametrize(("count", "start"), [(400, 1), (3000, 0)])
def test_superpixels_keep_their_promises_without_seams(count, start):
    image, mask = np.tile(IMAGE, (2, 1, 1)), np.ones((660, 410), bool)
    mask[200:300, 100:] = False
    labels = in_tiles(tiled.superpixels, image, n_segments=count, tile=160, mask=mask, start_label=start) + 1 - start
    assert (labels.max(), ((labels > 0) == mask).all()) == (count, True)
    assert_connected_in_reading_order(labels)
    assert np.bincount(labels.ravel())[1:].max() <= 4 * mask.sum() / count
    assert borders_on_lines(labels, 160) < 1.25 * np.mean(
        [borders_on_lines(labels, 160, offset) for offset in range(-32, 33, 4)]
    )


@given(st.lists(st.integers(0, 500), min_size=1, max_size=12), st.integers(1, 300))
def test_a_count_is_shared_out_within_limits(areas, total):
    areas = np.array(areas)
    shares = share_out(min(total, areas.sum()), areas**0.5, (areas > 0).astype(int), areas)
    assert shares.sum() == max(min(total, areas.sum()), (areas > 0).sum())
    assert ((shares <= areas) & ((shares > 0) == (areas > 0))).all()


@pytest.mark.parametrize("shrink", [1, 1.7])
def test_classes_are_those_of_the_whole_image(cli, shrink):
    model = segkit.load_classifier(MODEL)
    parts = model.parts._replace(settings=model.parts.settings._replace(shrink=shrink, working_pixels=100.0))
    segkit.Classifier(model.names, parts, {}).save("model.npz")
    image = (IMAGE * np.linspace(0.3, 1, 410)[:, None]).astype(np.uint8)  # no tile is as bright as the whole
    Image.fromarray(np.dstack([image, np.tri(330, 410, 300, np.uint8) * 255])).save("a.png")
    saved = ["--model", "model.npz", "--save", "classes,table,overlay,confidence", "--min-size", 3]
    assert cli("classify", "a.png", *saved, "--tile", 96, "-o", "tiles").status == 0
    whole, labels = segkit.classify(segkit.read_image("a.png"), "model.npz"), segkit.read_labels("tiles/a_classes.tif")
    assert np.unique(whole.labels[whole.valid], return_counts=True)[1].max() < 0.9 * whole.valid.sum()
    assert (labels == whole.labels).mean() > 0.995
    assert np.abs(segkit.read_labels("tiles/a_confidence.tif") / 255 - whole.confidence).mean() < 0.005
    whole.labels = labels
    table = np.genfromtxt("tiles/a_table.csv", delimiter=",", names=True)
    for column in ("area", "objects"):
        np.testing.assert_array_equal(table[column], whole.table(min_size=3)[column])
    assert (segkit.read_image("tiles/a_overlay.png") == whole.overlay()).mean() > 0.999


@pytest.mark.parametrize("simplify", [0, 1.5])
@pytest.mark.parametrize("connectivity", [4, 8])
def test_polygons_are_whole(tmp_path, simplify, connectivity):
    shapely = pytest.importorskip("shapely")
    image = np.random.default_rng(0).choice(np.uint8([0, 200]), (50, 67), p=[0.62, 0.38]).repeat(3, 0).repeat(3, 1)
    options = {"threshold": 1, "grouping": "pixels", "connectivity": connectivity}
    whole = segkit.segment(image, **options)
    in_tiles(tiled.segment, image, tile=64, polygons=tmp_path / "a.gpkg", simplify=simplify, **options)
    geometries, columns = read_features(tmp_path / "a.gpkg")
    assert sorted(columns["label"]) == list(range(1, whole.n_segments + 1))
    assert shapely.is_valid(geometries).all()
    assert shapely.area(geometries).sum() == shapely.union_all(geometries).area == image.size
    exact = {label: shapely.geometry.shape(each) for label, each in whole.polygons().items()}
    expected = [exact[label] for label in columns["label"]]
    np.testing.assert_array_equal(shapely.get_num_geometries(geometries), shapely.get_num_geometries(expected))
    assert simplify or shapely.equals(geometries, expected).all()
    np.testing.assert_array_equal(columns["pixels"], shapely.area(expected))


def test_a_raster_without_a_valid_pixel(cli):
    write_geotiff("empty.tif", np.zeros((70, 70, 5), np.uint16), nodata=0)
    for command in (["segment", "--threshold", 3], ["segment"], ["superpixels"]):
        for tile in (0, 64):
            run = cli(*command, "empty.tif", "--tile", tile, "--save", "labels,overlay,gpkg,geojson")
            assert "0 segments" in run.out
            assert len(read_features("empty.gpkg")[0]) == 0


def test_tiling_starts_by_itself_for_large_tiled_files(cli, monkeypatch):
    monkeypatch.setattr(defaults, "TILED_FROM_PIXELS", 100_000)
    tifffile.imwrite("tiled.tif", IMAGE, tile=(64, 64), compression="zlib")
    tifffile.imwrite("strips.tif", IMAGE)

    def is_tiled(*arguments):
        run = json.loads(cli("segment", *arguments, "--json").out)["images"][0]
        return run["outputs"]["labels"].endswith(".tif")

    assert is_tiled("tiled.tif", "--threshold", 9)
    for arguments in (["strips.tif", "--threshold", 9], ["tiled.tif"], ["tiled.tif", "--threshold", 9, "--tile", 0]):
        assert not is_tiled(*arguments)
    assert not is_tiled("tiled.tif", "--threshold", 9, "--save", "labels,regions")
    monkeypatch.setattr(defaults, "MAX_PIXELS", 120_000)
    assert is_tiled("strips.tif", "--threshold", 9)
    assert "ucm2 cannot be saved from tiles" in cli("segment", "tiled.tif", "--save", "ucm2").errors[0]
    assert "must end in .tif" in cli("segment", "tiled.tif", "--labels", "a.png").errors[0]
    assert "over the limit of 130,000" in cli("segment", "tiled.tif", "--max-pixels", 130_000).errors[0]


def test_the_hierarchy_comes_from_an_overview(monkeypatch):
    monkeypatch.setattr(segkit.Raster.overview, "__defaults__", (165 * 205,))
    small = segkit.segment(segkit.open_raster(IMAGE).overview(), n_segments=9).labels
    np.testing.assert_array_equal(
        in_tiles(tiled.segment, IMAGE, n_segments=9, tile=64), small.repeat(2, 0).repeat(2, 1)
    )
    means = IMAGE.reshape(165, 2, 205, 2, 3).mean(axis=(1, 3))
    np.testing.assert_allclose(segkit.open_raster(IMAGE).overview().read() / 257, means, atol=0.01)


def test_limits_are_checked_before_any_work(cli, monkeypatch):
    tifffile.imwrite(
        "vast.tif",
        (b"" for _ in range(40 * 40)),
        shape=(160_000, 160_000),
        dtype="u1",
        tile=(4000, 4000),
        compression="zlib",
    )
    assert "over the limit of 20,000,000,000" in cli("segment", "vast.tif", "--threshold", 5).errors[0]
    tifffile.imwrite("a.tif", IMAGE)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    assert "not enough disk space" in cli("segment", "a.tif", "--threshold", 5, "--tile", 64).errors[0]
    assert "from 64 to" in cli("segment", "a.tif", "--tile", 3).errors[0]
    assert sorted(path.name for path in Path().iterdir()) == ["a.tif", "vast.tif"]


@pytest.mark.slow
def test_a_killed_run_resumes(cli):
    write_geotiff("a.tif", np.tile(IMAGE, (2, 3, 1)), tiled=True, compress="deflate")
    command = ["segment", "a.tif", "--threshold", "6", "--tile", "128", "--save", "labels,gpkg", "--workers", "1", "-o"]
    with subprocess.Popen([sys.executable, "-m", "segkit", *command, "out"]) as process:
        while len(list(Path().glob("out/.*.tiles/segments-*.zip"))) < 4:
            assert process.poll() is None
            time.sleep(0.005)
        process.send_signal(signal.SIGKILL)
    assert not list(Path("out").glob("[!.]*"))
    damaged, *done = sorted(Path().glob("out/.*.tiles/segments-*.zip"))
    damaged.write_bytes(damaged.read_bytes()[:900])
    stages = set()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "segkit.report.progress_bars._log_lines", lambda: lambda stage, _, total: stages.add((stage, total))
        )
        assert cli(*command, "out").status == 0
    assert (f"Tiles (resumed after {len(done)})", 60 - len(done)) in stages
    assert cli(*command, "fresh").status == 0
    np.testing.assert_array_equal(*(segkit.read_labels(f"{folder}/a_labels.tif") for folder in ("out", "fresh")))
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.gpkg", "a_labels.tif", "segkit_record.json"]
    assert "already done" in cli(*command, "out", "--skip-existing").out


def test_work_on_other_pixels_is_never_resumed(tmp_path):
    def interrupt(stage, done, total):
        if stage == "Tiles" and done == 3:
            raise KeyboardInterrupt

    image = IMAGE.copy()
    with listening(interrupt), pytest.raises(KeyboardInterrupt):
        tiled.segment(image, tmp_path / "a.tif", threshold=5, tile=128)
    assert len(list(tmp_path.glob(".*.tiles/*.zip"))) >= 3
    image[:100] = 0
    tiled.segment(image, tmp_path / "a.tif", threshold=5, tile=128)
    assert (segkit.read_labels(tmp_path / "a.tif")[:100] == 1).all()
    assert [path.name for path in tmp_path.iterdir()] == ["a.tif"]


def test_a_reduced_overlay_shows_a_few_segments_clearly(cli, monkeypatch):
    monkeypatch.setattr("segkit.tiling.label_maps._PICTURE_SIDE", 140)
    tifffile.imwrite("a.tif", np.tri(330, 410, dtype=np.uint8) * 200)
    assert cli("segment", "a.tif", "--threshold", 5, "--tile", 64).status == 0
    overlay = segkit.read_image("a_overlay.png")
    assert overlay.shape == (110, 137, 3)
    assert (overlay[np.arange(100), np.arange(100)] == (255, 235, 0)).all()
