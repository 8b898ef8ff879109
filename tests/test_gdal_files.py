"""Files as GDAL's programs leave them, and places on the map that are hard to write."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from raster_helpers import crop_polygons, fields, gdal, gdal_info, read_features, write_geotiff
from scipy import ndimage

import segkit
from segkit import open_raster, read_image
from segkit.evaluation import evaluate_classes, load_dataset
from segkit.learning import train_classifier

rasterio = pytest.importorskip("rasterio", reason="the geo extra is not installed")
shapely = pytest.importorskip("shapely")
pytestmark = [pytest.mark.usefixtures("cli"), pytest.mark.filterwarnings("error::segkit.SegkitWarning")]
SCENE, CROPS = fields()
GAP = np.zeros(CROPS.shape, bool)
GAP[:32, :64] = True


def lerc():
    return write_geotiff("a.tif", np.where(GAP[..., None], np.nan, SCENE), compress="lerc", interleave="band")


def sparse():
    values = np.where(GAP[..., None], np.float32(-3.4e38), SCENE)
    return write_geotiff("a.tif", values, nodata=-3.4e38, sparse_ok=True, tiled=True, blockxsize=32, blockysize=32)


def nodata_beside():
    write_geotiff("a.tif", np.where(GAP[..., None], np.float32(-9999), SCENE))
    bands = "".join(f'<PAMRasterBand band="{n}"><NoDataValue>-9999</NoDataValue></PAMRasterBand>' for n in range(1, 6))
    Path("a.tif.aux.xml").write_text(f"<PAMDataset>{bands}</PAMDataset>")
    return "a.tif"


def nodata_by_band():
    for band in range(5):
        write_geotiff(
            f"{band}.tif", np.where(GAP & (band == 3), np.float32(-1 - band), SCENE[..., band]), nodata=-1 - band
        )
    gdal("gdalbuildvrt", "-q", "-separate", "a.vrt", *(f"{band}.tif" for band in range(5)))
    return "a.vrt"


@pytest.mark.parametrize("write", [lerc, sparse, nodata_beside, nodata_by_band])
def test_gaps_that_only_gdal_sees(write):
    path, expected = write(), np.where(GAP[..., None], np.nan, SCENE)
    np.testing.assert_allclose(read_image(path), expected, atol=1e-5)
    np.testing.assert_allclose(read_image(path, window=(20, 50, 40, 70)), expected[20:40, 50:70], atol=1e-5)


def test_palettes_survive_masks_overviews_and_virtual_rasters(photo, monkeypatch):
    picture = Image.fromarray(photo).quantize(16)
    colours = np.resize(np.uint16(picture.getpalette()), (256, 3)).T * np.uint16(257)
    tifffile.imwrite("a.tif", np.array(picture), colormap=colours)
    gdal("gdal_translate", "-q", "-of", "VRT", "a.tif", "a.vrt")
    expected = np.array(picture.convert("RGB"))
    np.testing.assert_array_equal(read_image("a.vrt"), expected)
    gdal("gdal_translate", "-q", "--config", "GDAL_TIFF_INTERNAL_MASK", "NO", "-mask", 1, "a.tif", "b.tif")
    gdal("gdaladdo", "-q", "-ro", "b.tif", 2)
    shown = np.array(picture) > 0
    np.testing.assert_array_equal(read_image("b.tif")[shown, :3], expected[shown])
    np.testing.assert_array_equal(read_image("b.tif")[..., 3] > 0, shown)
    assert read_image("b.tif", pyramid_level=1).shape == (50, 75, 4)
    monkeypatch.setitem(sys.modules, "rasterio", None)
    with pytest.warns(segkit.SegkitWarning, match="geo extra"):
        np.testing.assert_array_equal(read_image("b.tif"), expected)


def test_jpeg_2000_keeps_every_band():
    for count in (4, 5):
        write_geotiff("a.tif", np.rint(SCENE[..., :count] * 65535).astype(np.uint16))
        gdal("gdal_translate", "-q", "-co", "REVERSIBLE=YES", "-co", "QUALITY=100", "a.tif", f"{count}.jp2")
    np.testing.assert_allclose(read_image("5.jp2"), SCENE, atol=1e-5)
    with pytest.warns(segkit.SegkitWarning, match="--bands 1,2,3,4"):
        read_image("4.jp2")
    assert open_raster("5.jp2").transform == open_raster("a.tif").transform


def test_smooth_infrared_is_still_noticed():
    with pytest.warns(segkit.SegkitWarning, match="not look like alpha"):
        segkit.segment(ndimage.zoom(SCENE[:30, :50, :4], (6, 6, 1)), threshold=5)


def test_one_saturated_pixel_does_not_set_the_range():
    stored = np.rint(SCENE * 8000).astype(np.uint16)
    stored[5, 5] = 65535
    with pytest.warns(segkit.SegkitWarning, match="percentiles"):
        assert open_raster(stored).value_range[1] < 5000


def test_a_models_range_reaches_arrays_and_is_checked():
    write_geotiff("a.tif", SCENE * 1000)
    write_geotiff("truth.tif", CROPS.astype(np.uint8))
    model = train_classifier(load_dataset("a.tif", ground_truth="truth.tif", value_range=(-500, 900))[:3], metric="luv")
    expected = segkit.classify(open_raster("a.tif"), model).labels
    assert (segkit.classify(read_image("a.tif", value_range="auto"), model).labels == expected).mean() > 0.99
    for factor, problem in ((40_000, "largely outside"), (1, "very little")):
        with pytest.warns(segkit.SegkitWarning, match=f"{problem}|far from all") as caught:
            segkit.classify(SCENE * factor, model)
        assert any(problem in str(each.message) for each in caught)


def test_a_class_has_one_value_whichever_files_lack_it():
    every = json.loads(Path(crop_polygons("all.geojson")).read_text())
    some = {**every, "features": [each for each in every["features"] if each["properties"]["crop"] != "a"]}
    for folder in ("images", "labels"):
        Path(folder).mkdir()
    for name, content in (("one", every), ("two", some)):
        write_geotiff(f"images/{name}.tif", SCENE)
        Path(f"labels/{name}.geojson").write_text(json.dumps(content))
    samples = load_dataset(".", label_field="crop")
    assert samples[1].class_names == {2: "b", 3: "c"}
    with pytest.warns(segkit.SegkitWarning, match="'a' is only in one"):  # drawing shapes on threads hides no warning
        model = train_classifier(samples, metric="luv")
    segkit.tiled.classify("images/one.tif", "out.tif", model)
    assert evaluate_classes("out.tif", "labels/two.geojson", label_field="crop").accuracy > 0.98


def test_unlabelled_pixels_on_the_same_grid():
    write_geotiff("a.tif", SCENE)
    write_geotiff("nan.tif", np.where(GAP, np.nan, CROPS))
    write_geotiff(
        "colours.tif", np.dstack([CROPS, 2 * CROPS, CROPS, ~GAP * 255]).astype(np.uint8), photometric="rgb", alpha="yes"
    )
    for truth in ("nan.tif", "colours.tif"):
        assert (
            sum(each.read_class_mask().counted.sum() for each in load_dataset("a.tif", ground_truth=truth))
            == (~GAP).sum()
        )


def test_qupaths_annotations_label_a_slide(cli, photo):
    tifffile.imwrite("slide.tif", photo)
    features = [
        {
            "type": "Feature",
            "id": name,
            "geometry": shapely.geometry.mapping(shapely.box(*box)),
            "properties": {"objectType": "annotation", "classification": {"name": name, "color": [200, 0, 0]}},
        }
        for name, box in (("Tumor", (10, 20, 40, 30)), ("Stroma", (5, 40, 25, 45)))
    ]
    Path("a.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    [sample] = load_dataset("slide.tif", ground_truth="a.geojson")
    mask = sample.read_class_mask()
    assert (mask.names, np.bincount(mask.labels[mask.counted]).tolist()) == ({1: "Stroma", 2: "Tumor"}, [0, 100, 300])
    assert cli("segment", "slide.tif", "--mask", "a.geojson", "--window", "20,10,30,50").status == 0
    np.testing.assert_array_equal(segkit.read_labels("slide_labels.png") > 0, np.tile(np.arange(40) < 30, (10, 1)))


def test_an_odd_crs_is_kept_and_stale_sidecars_go(cli):
    write_geotiff("a.tif", SCENE, crs="+proj=eqearth +lon_0=11 +datum=WGS84")
    assert cli("segment", "a.tif").status == 0
    assert open_raster("a_labels.tif").crs == open_raster("a.tif").crs is not None
    gdal("gdaladdo", "-q", "-ro", "a_labels.tif", 2)
    write_geotiff("a.tif", SCENE)
    assert cli("segment", "a.tif").status == 0
    assert gdal_info("a_labels.tif")["files"] == ["a_labels.tif"]


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:3413", (1000, 0, -50_100, 0, -1000, 40_300)),
        ("EPSG:4326", (0.1, 0, 175, 0, -0.1, 10)),
        ("EPSG:4326", (3, 0, 0, 0, -1, 45)),
    ],
)
def test_geojson_at_the_pole_and_past_the_antimeridian(crs, transform):
    from rasterio import warp

    result = segkit.segment(open_raster(write_geotiff("a.tif", SCENE, crs=crs, transform=transform)), threshold=2)
    result.save_geojson("a.geojson")
    geometries, columns = read_features("a.geojson")
    assert shapely.is_valid(geometries).all()
    assert np.abs(shapely.total_bounds(geometries)).max() <= 180
    rows, across = np.indices(CROPS.shape).reshape(2, -1) + 0.5
    longitudes, latitudes = warp.transform(crs, "EPSG:4326", *(rasterio.Affine(*transform) * (across, rows)))
    for geometry, label in zip(geometries, columns["label"], strict=True):
        inside = shapely.contains_xy(geometry, (np.add(longitudes, 180) % 360) - 180, latitudes)
        np.testing.assert_array_equal(inside, result.labels.ravel() == label)


def test_rpcs_complex_numbers_and_folders_are_named():
    terms = {f"{axis}_{part}_coeff": [1.0] * 20 for axis in ("line", "samp") for part in ("num", "den")}
    terms |= {f"{axis}_{part}": 1.0 for axis in ("height", "lat", "long", "line", "samp") for part in ("off", "scale")}
    with rasterio.open("a.tif", "w", "GTiff", 4, 4, 1, dtype="uint8", rpcs=rasterio.rpc.RPC(**terms)):
        pass
    with pytest.warns(segkit.SegkitWarning, match="RPCs, so warp it"):
        open_raster("a.tif")
    with pytest.raises(segkit.ImageError, match="complex"):
        read_image(write_geotiff("b.tif", SCENE.astype(np.complex64)))
    with pytest.raises(segkit.ImageError, match="is a folder"):
        open_raster(".")
