"""Commands, Python batches and tiles are one pipeline, with the same options and the same outputs."""

import csv
import json
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
import tifffile
import typer
from PIL import Image
from raster_helpers import TRANSFORM, UTM, fields, write_geotiff

import segkit
from segkit.cli.app import make_app

pytestmark = pytest.mark.filterwarnings("ignore::segkit.SegkitWarning")
CLASSIFIER = Path(__file__).parent / "formats/v1/classifier.npz"
READING = "--upright --frame --bit-depth --bands --range --nodata --pyramid-level --window --georeference --max-pixels"


def statuses(batch):
    return [record["status"] for record in batch.images]


def test_a_batch_from_python_is_the_commands_and_resumes_it(cli, own_dataset):
    shutil.copytree(own_dataset / "images", "in")
    Path("in/broken.png").write_text("no image")
    Path("in/notes.txt").write_text("no image either")
    printed = json.loads(cli("segment", "in/cells0.png", "-o", "out", "--segments", 5, "--json").out)
    with pytest.warns(segkit.SegkitWarning, match="broken.png: it is not an image"):
        batch = segkit.run_batch(segkit.segment, "in", "out", n_segments=5, skip_existing=True)
    assert statuses(batch) == ["failed", "skipped", *["done"] * 5]
    assert batch.images[2].keys() == printed["images"][0].keys()
    assert batch.passed_over == {"no image suffix": [Path("in/notes.txt")]}
    expected = segkit.segment(segkit.read_image("in/cells1.png"), n_segments=5)
    np.testing.assert_array_equal(segkit.read_labels(batch.images[2]["outputs"]["labels"]), expected)
    assert statuses(segkit.run_batch("segment", ["in/cells0.png"], "out", n_segments=6, skip_existing=True)) == ["done"]


@pytest.mark.parametrize(
    ("method", "options", "cause"),
    [
        ("slic", {}, "method must be one of segment, superpixels"),
        ("segment", {"segments": 3}, "segments is no option"),
        ("segment", {"mask": np.ones((2, 2))}, "the mask .* is not a file"),
        ("classify", {}, "a classifier is a path"),
        ("grow", {"points": {1: [(1, 1)]}, "tile": 64}, "cannot work in tiles"),
    ],
)
def test_a_bad_batch_is_refused_before_the_work(tmp_path, own_dataset, method, options, cause):
    with pytest.raises(segkit.SegkitError, match=f"(?s){cause}"):
        segkit.run_batch(method, own_dataset / "images", tmp_path, **options)
    assert list(tmp_path.iterdir()) == []


def test_a_batch_is_followed_cancelled_and_resumed(tmp_path, own_dataset):
    cancel, seen = threading.Event(), []

    def follow(stage, done, total):
        seen.append((stage, done, total))
        if (stage, done) == ("Images", 2):
            cancel.set()

    def run():
        return segkit.run_batch(
            "classify", own_dataset / "images", tmp_path, model=CLASSIFIER, skip_existing=True, workers=1
        )

    with pytest.raises(segkit.Cancelled), segkit.monitor(follow, cancel=cancel):
        run()
    assert [each for each in seen if each[0] == "Images"] == [("Images", done, 6) for done in range(3)]
    assert not list(tmp_path.glob(".*"))
    resumed = statuses(run())
    assert (resumed[:2], resumed[-1]) == (["skipped"] * 2, "done")


def test_cancelling_reaches_the_threads_of_a_job(own_dataset):
    cancel, stages = threading.Event(), []

    def follow(stage, *_):
        stages.append(stage)
        if stage == "Filtering":
            cancel.set()

    with pytest.raises(segkit.Cancelled), segkit.monitor(follow, cancel=cancel):
        segkit.benchmark(own_dataset, "luv", merge_models="plain", workers=1)
    assert "Merging" not in stages


def read_table(path):
    header, *rows = csv.reader(Path(path).read_text().splitlines())
    return header, np.array(rows, float)


@pytest.mark.parametrize("name", ["photo.png", "scene.tif"])
def test_tiles_save_what_whole_images_save(cli, photo, name):
    Image.fromarray(photo).save("photo.png")
    write_geotiff("scene.tif", fields((100, 150))[0])
    segkit.write_labels("mask.png", np.tri(100, 150, 110, dtype=np.uint8))
    line = f"segment {name} --threshold 2 --grouping pixels --mask mask.png --save regions,means,coco,labelme".split()
    assert cli(*line, "-o", "whole").status == cli(*line, "-o", "tiles", "--tile", 64).status == 0
    whole, tiles = (Path(folder, Path(name).stem) for folder in ("whole", "tiles"))
    (header, rows), (tiled_header, tiled_rows) = (read_table(f"{each}_regions.csv") for each in (whole, tiles))
    assert (header, len(rows) > 4) == (tiled_header, True)
    turning = header.index("orientation")  # of a round region, it depends on the last bits
    np.testing.assert_allclose(np.delete(tiled_rows, turning, 1), np.delete(rows, turning, 1), atol=1.1e-4)
    np.testing.assert_array_equal(*(segkit.read_image(f"{each}_means.png") for each in (whole, tiles)))
    for ending in ("_coco.json", "_labelme.json"):
        assert Path(f"{tiles}{ending}").read_text() == Path(f"{whole}{ending}").read_text()


def test_classes_in_tiles_are_saved_as_annotations(cli, photo):
    Image.fromarray(photo).save("a.png")
    assert cli("classify", "a.png", "--model", CLASSIFIER, "--tile", 64, "--save", "classes,coco,labelme").status == 0
    for annotations in ("a_coco.json", "a_labelme.json"):
        assert segkit.evaluation.evaluate_classes("a_classes.tif", annotations).accuracy == 1


def test_an_output_that_needs_all_the_labels_has_a_stated_limit(cli, photo, monkeypatch):
    tifffile.imwrite("a.tif", photo, tile=(64, 64))
    for limit in ("TILED_FROM_PIXELS", "MAX_PIXELS"):
        monkeypatch.setattr(segkit.defaults, limit, 10_000)
    assert cli("segment", "a.tif", "--threshold", 5, "--save", "regions,means").status == 0
    [error] = cli("segment", "a.tif", "--threshold", 5, "--save", "coco").errors
    assert "coco needs all the labels in memory" in error
    assert "over the limit of 10,000" in error


@pytest.mark.parametrize(
    "name",
    "segment superpixels grow classify explore benchmark compare describe train train-classes train-merge".split(),  # noqa: SIM905
)
def test_every_command_has_the_reading_options(name):
    parameters = typer.main.get_command(make_app(name)).commands[name].params
    assert set(READING.split()) <= {flag for each in parameters for flag in each.opts}


def test_the_reading_options_give_what_files_cut_beforehand_give(cli, brief_training):
    for seed in range(2):
        values, crops = fields(seed=seed)
        for folder, image, mask in (
            ("full", values, crops),
            ("cut", values[10:70, 20:110, [4, 3, 2]], crops[10:70, 20:110]),
        ):
            segkit.write_labels(f"{folder}/masks/{seed}.png", mask)
            Path(folder, "images").mkdir(exist_ok=True)
            tifffile.imwrite(f"{folder}/images/{seed}.tif", image, planarconfig="contig", photometric="minisblack")
    found = []
    for folder, flags in (("full", "--bands 5,4,3 --window 10,20,70,110"), ("cut", "--bands 1,2,3")):
        image, flags = f"{folder}/images/0.tif", flags.split()
        scores = cli("benchmark", folder, "--metric", "lab", "--steps", 2, "--json", "-o", f"{folder}/run", *flags)
        cli("train-merge", folder, "--views", 1, "--members", 1, "--no-verdict", "-o", f"{folder}.npz", *flags)
        cli("compare", image, "--metric", "lab", "-o", "compared.png", *flags)
        cli("describe", "bsds", "--image", image, "-o", "described.png", *flags)
        cli("explore", image, "--classes", f"{folder}/masks/0.png", "-o", "page.html", *flags)
        page = Path("page.html").read_text("utf-8")
        assert f'"readingFlags": {json.dumps(flags)}' in page
        found.append(
            [
                json.loads(scores.out)["methods"],
                segkit.load_merge_model(f"{folder}.npz").fingerprint(),
                *(segkit.read_image(name).tobytes() for name in ("compared.png", "described.png")),
                page.partition('"runRegions"')[2].partition('"levels"')[0],
            ]
        )
    assert found[0] == found[1]


def test_a_benchmark_and_a_comparison_take_any_bands(tmp_path):
    data = [fields(seed=seed) for seed in range(2)]
    assert segkit.benchmark(data, "luv", steps=2, output=tmp_path).scores["luv"].values("pri").min() > 0.6
    segkit.report.draw_comparison(data, ["luv"], tmp_path / "a.png")
    assert np.ptp(segkit.read_image(tmp_path / "a.png")[..., :3], axis=2).any()


def placed_labels(path):
    rasterio = pytest.importorskip("rasterio", reason="the geo extra is not installed")
    with rasterio.open(path) as file:
        return file.crs.to_string(), tuple(file.transform)[:6], file.read(1)


def test_an_array_is_given_its_place_on_the_map(tmp_path):
    pytest.importorskip("rasterio", reason="the geo extra is not installed")
    raster = segkit.open_raster(fields()[0], crs=UTM, transform=TRANSFORM, window=(10, 20, 50, 60))
    segkit.segment(raster).save_labels(tmp_path / "a.tif")
    assert placed_labels(tmp_path / "a.tif")[:2] == (UTM, (10, 0, 500_200, 0, -10, 4_599_900))
    for options, cause in (
        ({"crs": UTM}, "give transform too"),
        ({"crs": "EPSG:0", "transform": TRANSFORM}, "no coordinate reference system"),
        ({"transform": (1, 2)}, "six numbers"),
    ):
        with pytest.raises(segkit.ImageError, match=cause):
            segkit.open_raster(fields()[0], **options)


@pytest.mark.parametrize("change", ["none", "transposed", "stepped", "chunked", "masked"])
def test_a_rioxarray_array_keeps_its_place_and_its_nodata(tmp_path, change):
    rioxarray = pytest.importorskip("rioxarray")
    values = fields()[0]
    values[:20, :30] = -9
    options = {"chunked": {"chunks": 50}, "masked": {"masked": True}}.get(change, {})
    array = rioxarray.open_rasterio(write_geotiff(tmp_path / "a.tif", values, nodata=-9), **options)
    array = {"transposed": array.transpose("x", "band", "y"), "stepped": array[:, 1::2, 1::2]}.get(change, array)
    segkit.segment(array, threshold=3).save_labels(tmp_path / "labels.tif")
    crs, transform, labels = placed_labels(tmp_path / "labels.tif")
    if change == "stepped":
        assert (crs, transform, (labels == 0).sum()) == (UTM, (20, 0, 500_005, 0, -20, 4_599_995), 150)
    else:
        assert (crs, transform) == (UTM, TRANSFORM)
        np.testing.assert_array_equal(labels, segkit.segment(segkit.open_raster(tmp_path / "a.tif"), threshold=3))
    assert segkit.open_raster(array, georeference=False).crs is None


def test_a_persisted_dask_array_is_read(tmp_path, photo):
    distributed = pytest.importorskip("distributed", reason="the dask extra is not installed")
    import dask.array

    options = {"threshold": 5, "grouping": "pixels"}
    expected = segkit.segment(photo, **options).labels
    cluster = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.Client(**cluster) as client:
        persisted = dask.array.from_array(photo, chunks=(60, 60, 3)).persist()
        np.testing.assert_array_equal(segkit.segment(persisted, **options), expected)
        for scheduler in (None, client.scheduler.address):
            segkit.tiled.segment(persisted, tmp_path / "a.tif", tile=64, scheduler=scheduler, **options)
            np.testing.assert_array_equal(segkit.read_labels(tmp_path / "a.tif"), expected)
