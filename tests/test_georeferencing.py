import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from raster_helpers import TRANSFORM, UTM, crop_polygons, fields, gdal, gdal_info, read_features, write_geotiff

import segkit
from segkit.evaluation import evaluate_classes, load_dataset
from segkit.learning import train_classifier, train_space

rasterio = pytest.importorskip("rasterio", reason="the geo extra is not installed")
shapely = pytest.importorskip("shapely")
SCENE, CROPS = fields()
VALID = np.hypot(*(np.indices(CROPS.shape) - [[[45]], [[60]]])) < 62
WITH_NODATA = np.where(VALID[..., None], SCENE, np.float32(-9999))


@pytest.fixture
def scene(cli):
    return write_geotiff(Path("scene.tif"), WITH_NODATA, nodata=-9999)


def burned(vectors, like, field="label"):
    """By GDAL's own programs."""
    Path("projected.gpkg").unlink(missing_ok=True)
    gdal("ogr2ogr", "-t_srs", UTM, "projected.gpkg", vectors)
    write_geotiff("burned.tif", np.zeros(like.shape, np.int32))
    gdal("gdal_rasterize", "-q", "-a", field, "projected.gpkg", "burned.tif")
    return segkit.read_labels("burned.tif")


@pytest.mark.parametrize("flags", [["--threshold", 3], ["--threshold", 3, "--tile", 64], []], ids=str)
def test_gdal_finds_the_results_in_place(cli, scene, flags):
    assert cli("segment", scene, "--save", "labels,gpkg,geojson", *flags).status == 0
    own, given = gdal_info("scene_labels.tif"), gdal_info(scene)
    for key in ("coordinateSystem", "geoTransform", "size"):
        assert own[key] == given[key]
    assert (own["bands"][0]["block"], own["bands"][0]["noDataValue"]) == ([256, 256], 0)
    assert own["metadata"]["IMAGE_STRUCTURE"]["COMPRESSION"] == "DEFLATE"
    labels = segkit.read_labels("scene_labels.tif")
    np.testing.assert_array_equal(labels > 0, VALID)
    for name in ("scene.gpkg", "scene.geojson"):
        np.testing.assert_array_equal(burned(name, labels), labels)
        geometries, columns = read_features(name)
        assert shapely.is_valid(geometries).all()
        assert sorted(columns["label"]) == list(range(1, labels.max() + 1))
        for label, area, mean in zip(columns["label"], columns["area"], columns["band_4_mean"], strict=True):
            assert (area, mean) == pytest.approx((100 * (labels == label).sum(), SCENE[labels == label, 3].mean()))
    geometries, columns = read_features("scene.gpkg")
    np.testing.assert_allclose(shapely.area(geometries), columns["area"])
    outer = shapely.get_exterior_ring(shapely.get_parts(read_features("scene.geojson")[0]))
    assert shapely.is_ccw(outer).all()
    assert shapely.total_bounds(outer) == pytest.approx([15.0, 41.544, 15.014, 41.552], abs=0.001)


def test_a_window_an_overview_and_a_turned_grid_stay_in_place(cli):
    turned = (8.0, 6.0, 500_000.0, 6.0, -8.0, 4_600_000.0)
    write_geotiff("scene.tif", SCENE, transform=turned, tiled=True)
    gdal("gdaladdo", "-q", "scene.tif", 2)
    assert (
        cli("segment", "scene.tif", "--pyramid-level", 1, "--window", "5,10,40,50", "--save", "labels,regions").status
        == 0
    )
    with rasterio.open("scene_labels.tif") as file:
        expected = rasterio.Affine(*turned) * rasterio.Affine.translation(20, 10) * rasterio.Affine.scale(2)
        assert (file.shape, file.transform) == ((35, 40), expected)
        rows, columns = np.nonzero(file.read(1) == 1)
    table = np.genfromtxt("scene_regions.csv", delimiter=",", names=True, ndmin=1)[0]
    assert (table["x"], table["y"]) == pytest.approx(expected * (columns.mean() + 0.5, rows.mean() + 0.5), abs=1e-3)
    assert table["map_area"] == 400 * len(rows)
    small = segkit.open_raster("scene.tif").overview(30 * 40)
    assert (small.shape, small.transform) == ((30, 40), (24, 18, 500_000, 18, -24, 4_600_000))


def test_every_kind_of_missing_pixel_gets_label_0(cli, photo):
    hidden, image = np.tri(*photo.shape[:2], dtype=bool), photo.clip(1)
    image[0, 50:, 2] = 0  # a true zero in one band is no gap
    write_geotiff("nodata.tif", image * ~hidden[..., None], nodata=0)
    write_geotiff("internal.tif", image, mask=~hidden, tiled=True, blockxsize=32, blockysize=32, compress="deflate")
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False):
        write_geotiff("beside.tif", image, mask=~hidden)
    write_geotiff("alpha.tif", np.dstack([image, ~hidden * np.uint8(255)]), photometric="rgb", alpha="yes")
    gdal("gdalbuildvrt", "-q", "virtual.vrt", "nodata.tif")
    gdal("gdal_translate", "-q", "-of", "COG", "-co", "BLOCKSIZE=128", "internal.tif", "cloud.tif")
    expected = segkit.segment(image, threshold=6, grouping="pixels", mask=~hidden).labels
    for name in ("nodata.tif", "internal.tif", "beside.tif", "alpha.tif", "virtual.vrt", "cloud.tif"):
        for tile in (0, 64):
            assert (
                cli(
                    "segment", name, "--threshold", 6, "--grouping", "pixels", "--labels", "out.tif", "--tile", tile
                ).status
                == 0
            )
            np.testing.assert_array_equal(segkit.read_labels("out.tif"), expected, name)
            assert segkit.open_raster("out.tif").transform == TRANSFORM
    assert not segkit.open_raster("cloud.tif", pyramid_level=1).read()[-1, 0, 3]


def test_a_world_file_places_a_picture(cli, photo):
    Image.fromarray(photo).save("map.png")
    Path("map.pgw").write_text("2\n0\n0\n-2\n101\n199\n")
    assert cli("segment", "map.png", "--skip-existing").status == 0
    assert gdal_info("map_labels.tif")["geoTransform"] == [100, 2, 0, 200, 0, -2]
    Path("map.pgw").write_text("4\n0\n0\n-4\n102\n198\n")
    assert "already done" not in cli("segment", "map.png", "--skip-existing").out


@pytest.mark.filterwarnings("always::segkit.SegkitWarning")
def test_pixel_coordinates_can_still_be_had(cli, scene):
    assert cli("segment", scene, "--no-georeference", "--save", "labels,geojson", "--segments", 1).status == 0
    assert Path("scene_labels.png").exists()
    assert shapely.total_bounds(read_features("scene.geojson")[0]).tolist() == [0, 0, 120, 90]
    assert "cannot hold the raster's place" in cli("segment", scene, "--labels", "a.png").err


@pytest.mark.filterwarnings("always::segkit.SegkitWarning")
def test_without_the_extra_there_is_a_warning(cli, scene, monkeypatch):
    for name in ("rasterio", "pyogrio"):
        monkeypatch.setitem(sys.modules, name, None)
    run = cli("segment", scene)
    assert (run.status, run.err.count('pip install ".[geo]"')) == (0, 1)
    np.testing.assert_array_equal(segkit.read_labels("scene_labels.png") > 0, VALID)
    assert ".[geo]" in cli("segment", scene, "--save", "gpkg").errors[0]


def test_polygons_are_cut_at_the_antimeridian(cli):
    write_geotiff("fiji.tif", SCENE, crs="EPSG:32760", transform=(100, 0, 815_000, 0, -100, 8_130_000))
    assert cli("segment", "fiji.tif", "--segments", 1, "--save", "geojson").status == 0
    parts = shapely.get_parts(read_features("fiji.geojson")[0])
    assert sorted(np.rint(shapely.bounds(parts)[:, 0])) == [-180, 180]


def test_an_edited_geopackage_is_the_users(cli, scene):
    command = ["segment", scene, "--save", "gpkg"]
    assert cli(*command).status == 0
    Path(".scene.segkit").unlink()  # as if that run had been killed before its note
    assert cli(*command).status == 0
    gdal("ogrinfo", "scene.gpkg", "-sql", "DELETE FROM segments WHERE label = 1")
    assert "--overwrite" in cli(*command).errors[0]
    with closing(sqlite3.connect("scene.gpkg")) as database:
        assert database.execute("SELECT min(label) FROM segments").fetchone() == (2,)


def test_results_never_replace_their_raster(scene):
    result = segkit.segment(segkit.open_raster(scene))
    with pytest.raises(segkit.SegkitError, match="is an input"):
        result.save_labels(scene)
    with pytest.raises(segkit.SegkitError, match="is an input"):
        segkit.tiled.segment(scene, scene, threshold=3)


def assembled(samples):
    labels = np.zeros(CROPS.shape, int)
    for sample in samples:
        mask = sample.read_class_mask()
        labels[sample.window.slices] = mask.labels * mask.counted
    return labels


def test_labels_in_other_crss_and_grids_are_aligned(cli):
    write_geotiff("scene.tif", SCENE)
    write_geotiff("truth.tif", CROPS.astype(np.uint8), nodata=0)
    gdal("gdalwarp", "-q", "-t_srs", "EPSG:3035", "-tr", 2, 2, "truth.tif", "warped.tif")
    gdal("gdal_translate", "-q", "-srcwin", 20, 10, 70, 60, "truth.tif", "part.tif")
    gdal("ogr2ogr", "-t_srs", "EPSG:3857", "crops.shp", crop_polygons("crops.geojson"))
    for truth, field in (("truth.tif", None), ("warped.tif", None), ("crops.geojson", "code"), ("crops.shp", "crop")):
        samples = load_dataset("scene.tif", ground_truth=truth, label_field=field)
        np.testing.assert_array_equal(assembled(samples), CROPS, truth)
    assert samples[0].class_names == {1: "a", 2: "b", 3: "c"}
    part = assembled(load_dataset("scene.tif", ground_truth="part.tif"))
    np.testing.assert_array_equal(part, np.pad(CROPS[10:70, 20:90], ((10, 20), (20, 30))))
    for mask in ("part.tif", "part.gpkg"):
        assert cli("segment", "part.tif", "--save", "gpkg", "--overwrite").status == 0
        for tile in (0, 64):
            assert cli("segment", "scene.tif", "--threshold", 3, "--mask", mask, "--tile", tile).status == 0
            np.testing.assert_array_equal(segkit.read_labels("scene_labels.tif") > 0, part > 0)


def test_labels_that_cannot_be_aligned_are_refused_with_the_cause(cli, scene):
    labels = CROPS.astype(np.uint8)
    write_geotiff("far.tif", labels, crs="EPSG:32634")
    write_geotiff("nameless.tif", labels, crs=None, transform=(5, 0, 500_000, 0, -5, 4_600_000))
    segkit.write_labels("small.png", labels[:50])
    Image.fromarray(labels).save("plain.png")
    segkit.segment(labels * 60, threshold=3).save_geojson("pixels.geojson")
    for image, truth, flags, cause in (
        (scene, "far.tif", [], "does not overlap the image"),
        (scene, "nameless.tif", [], "names no CRS"),
        (scene, "small.png", [], "not georeferenced, so it cannot be aligned"),
        (scene, crop_polygons("crops.geojson"), [], "--label-field). It has code, crop"),
        (scene, "crops.geojson", ["--label-field", "kind"], "no field 'kind'"),
        (scene, "pixels.geojson", [], "pixels.geojson"),
        ("plain.png", "crops.geojson", ["--label-field", "crop"], "the image is not georeferenced"),
    ):
        [error] = cli("train-classes", image, "--ground-truth", truth, *flags).errors
        assert cause in error


def test_a_mask_of_one_class_keeps_its_nodata_as_background(tmp_path):
    for folder in ("images", "masks"):
        (tmp_path / folder).mkdir()
    for name, labels in (("one", CROPS == 1), ("two", CROPS - 1)):
        write_geotiff(tmp_path / f"images/{name}.tif", SCENE[..., 2:])
        write_geotiff(tmp_path / f"masks/{name}.tif", labels.astype(np.uint8), nodata=0)
    one, two = (sample.read_class_mask().counted for sample in load_dataset(tmp_path))
    assert one.all()
    np.testing.assert_array_equal(two, CROPS > 1)


@pytest.mark.filterwarnings("ignore::segkit.SegkitWarning")
def test_from_polygons_to_a_classified_scene(cli):
    """The second scene has a bright cloud, which would shift a range or components of its own."""
    write_geotiff("scene.tif", SCENE * 1000 - 100)
    other, crops = fields(seed=5)
    other[:20] = 3
    write_geotiff("other.tif", other * 1000 - 100)
    write_geotiff("truth.tif", np.where(np.arange(90)[:, None] < 22, 0, crops).astype(np.uint8), nodata=0)
    training = ["--ground-truth", crop_polygons("crops.geojson"), "--label-field", "crop", "--bands", "2,3,4,5"]
    assert "three principal components" in cli("train-classes", "scene.tif", *training, "--metric", "luv").out
    assert (
        cli(
            "classify", "other.tif", "--model", "classes.npz", "-o", "out", "--save", "classes,gpkg,confidence,table"
        ).status
        == 0
    )
    assert evaluate_classes("out/other_classes.tif", "truth.tif").accuracy > 0.97
    assert gdal_info("out/other_confidence.tif")["geoTransform"] == gdal_info("other.tif")["geoTransform"]
    assert gdal_info("out/other_classes.tif")["bands"][0]["type"] == "Byte"
    np.testing.assert_array_equal(burned("out/other.gpkg", crops), segkit.read_labels("out/other_classes.tif"))
    assert set(read_features("out/other.gpkg")[1]["name"]) == {"a", "b", "c"}
    assert evaluate_classes("out/other_classes.tif", "out/other.gpkg").accuracy == 1
    assert (
        "takes 4 bands, but the image has 3"
        in cli("classify", "other.tif", "--model", "classes.npz", "--bands", "1,2,3").errors[0]
    )


def test_a_space_is_learned_on_any_bands(tmp_path):
    """Three bands are noise, which hides the crops from the components."""
    noisy = np.dstack([SCENE, np.random.default_rng(0).uniform(0, 1, (*CROPS.shape, 3)).astype(np.float32)])
    write_geotiff(tmp_path / "scene.tif", noisy)
    write_geotiff(tmp_path / "truth.tif", CROPS.astype(np.uint8))
    samples = load_dataset(tmp_path / "scene.tif", ground_truth=tmp_path / "truth.tif")
    space = train_space(samples, verdict=False)
    learned, components = (
        segkit.evaluation.achievable_accuracy(segkit.segment(noisy, metric, n_segments=14, merge_model="plain"), CROPS)
        for metric in (space, "luv")
    )
    assert (space.bands, learned > 0.98, components < 0.9) == (8, True, True)
    model = train_classifier(samples[:2], metric=space)
    model.save(tmp_path / "model.npz")
    np.testing.assert_array_equal(
        segkit.classify(noisy, tmp_path / "model.npz").confidence, segkit.classify(noisy, model).confidence
    )
    with pytest.raises(segkit.SegkitError, match="8 bands"):
        segkit.learning.sample_segment_pairs(samples)


@pytest.mark.filterwarnings("ignore::segkit.SegkitWarning")
def test_the_reference_scenes(cli, reference_data):
    folder = reference_data / "rasters"
    assert cli("segment", folder / "landsat-rgb-nodata.tif", folder / "landsat-5-bands.tif").status == 0
    for name, missing in (("landsat-rgb-nodata", 184_823), ("landsat-5-bands", 33_209)):
        assert (segkit.read_labels(f"{name}_labels.tif") == 0).sum() == missing
        with rasterio.open(f"{name}_labels.tif") as own, rasterio.open(folder / f"{name}.tif") as given:
            assert (own.crs, own.transform) == (given.crs, given.transform)
    samples = load_dataset(folder / "landsat-5-bands.tif", ground_truth=folder / "landsat-5-bands-classes.tif")
    assert sum(sample.read_class_mask().counted.sum() for sample in samples) == 2872
