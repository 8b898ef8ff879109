"""Real units on maps, against pyproj's geodesics, and with oblong pixels, against scikit-image. All is simulated."""

import csv
from pathlib import Path

import numpy as np
import pytest
from raster_helpers import read_features, write_geotiff
from skimage.measure import regionprops

import segkit

pyproj = pytest.importorskip("pyproj", reason="the geo extra is not installed")
rasterio = pytest.importorskip("rasterio", reason="the geo extra is not installed")
SHAPE = (120, 160)
BOXES = [(2, 3, 110, 30), (5, 50, 20, 150), (100, 70, 118, 140)]
# A CRS, the longitude and latitude of the top left corner, and the steps (a, b, d, e) of the transform.
SMALL = {
    "web mercator": ("EPSG:3857", (10, 60), (2, 0, 0, -2)),
    "feet": ("EPSG:2264", (-79, 35), (3, 0, 0, -2)),
    "rotated": ("EPSG:32633", (19, 40), (8, 6, 6, -8)),
    "sheared": ("EPSG:3035", (40, 65), (8, 5, 1, -8)),
    "sinusoidal": ("+proj=sinu +R=6371007.181", (100, 50), (30, 0, 0, -30)),
    "degrees": ("EPSG:4326", (10, 60), (1e-4, 0, 0, -1e-4)),
    "grads": ("EPSG:4807", (1, 50), (1e-4, 0, 0, -1e-4)),
    "over the antimeridian": ("EPSG:4326", (179.995, -17), (1e-4, 0, 0, -1e-4)),
    "at the pole": ("EPSG:3031", (-45, -89.99), (10, 0, 0, -10)),
}
LARGE = {
    "mercator, 2 km": ("EPSG:3857", (10, 70), (2000, 0, 0, -2000)),
    "mercator, 50 km": ("EPSG:3857", (-30, 75), (50_000, 0, 0, -50_000)),
    "half degrees": ("EPSG:4326", (0, 90), (0.5, 0, 0, -0.5)),
}


class Scene:
    def __init__(self, crs, corner, steps):
        own = pyproj.CRS(crs)
        self.to_globe = pyproj.Transformer.from_crs(own, own.geodetic_crs, always_xy=True)
        x, y = self.to_globe.transform(*corner, direction="INVERSE")
        self.place = {"crs": crs, "transform": (*steps[:2], x, *steps[2:], y)}
        self.geod, self.degrees = own.get_geod(), np.degrees(own.geodetic_crs.axis_info[0].unit_conversion_factor)

    def on_globe(self, columns, rows):
        x, y = np.reshape(self.place["transform"], (2, 3)) @ [columns, rows, np.ones(len(rows))]
        return np.array(self.to_globe.transform(x, y)) * self.degrees

    def area_and_perimeter(self, top, left, bottom, right):
        corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom), (left, top)])
        outline = np.concatenate([np.linspace(*corners[side : side + 2], 500) for side in range(4)])
        return np.abs(self.geod.polygon_area_perimeter(*self.on_globe(*outline.T)))


def boxes():
    labels = np.zeros(SHAPE, np.uint8)
    for number, (top, left, bottom, right) in enumerate(BOXES, 1):
        labels[top:bottom, left:right] = number
    return labels


@pytest.mark.parametrize("name", SMALL | LARGE)
def test_areas_and_perimeters_are_on_the_ground(name):
    scene, labels = Scene(*(SMALL | LARGE)[name]), boxes()
    raster = segkit.open_raster(labels * 80, **scene.place)
    areas, perimeters = np.transpose([scene.area_and_perimeter(*box) for box in BOXES])
    table = segkit.measure(labels, raster)
    assert table["area_m2"] == pytest.approx(areas, rel=2e-5)
    assert table["perimeter_m"] == pytest.approx(perimeters, rel=2e-5)
    regions = segkit.segment(raster, threshold=3, grouping="pixels").regions()
    assert regions["area_m2"][1:] == pytest.approx(areas, rel=2e-5)
    assert regions["map_area"] == pytest.approx(regions["area"] * abs(rasterio.Affine(*raster.transform).determinant))
    assert segkit.grow(raster, labels + 1).table()["area_m2"][1:] == pytest.approx(areas, rel=2e-5)
    middle = scene.on_globe([79.5, 80.5, 80, 80], [60, 60, 59.5, 60.5])
    sides = scene.geod.line_lengths(*middle)[::2]
    assert raster.pixel_size[:2] == pytest.approx(sides, rel=2e-5)


@pytest.mark.parametrize("name", SMALL)
def test_a_circle_on_the_ground_is_round(name):
    scene, (rows, columns) = Scene(*SMALL[name]), np.indices(SHAPE).reshape(2, -1) + 0.5
    middle = np.repeat(scene.on_globe([80], [60]), len(rows), axis=1)
    distances = scene.geod.inv(*middle, *scene.on_globe(columns, rows))[2].reshape(SHAPE)
    radius = min(distances[[0, -1]].min(), distances[:, [0, -1]].min())
    table = segkit.measure(distances < radius, segkit.open_raster(boxes(), **scene.place))
    assert [table["major_axis_m"][0], table["minor_axis_m"][0]] == pytest.approx([2 * radius] * 2, rel=0.005)
    assert table["smooth_perimeter_m"] == pytest.approx(2 * np.pi * radius, rel=0.01)
    assert table["eccentricity"] < 0.1


def test_tables_and_features_whole_and_in_tiles(cli):
    scene = Scene(*LARGE["mercator, 2 km"])
    write_geotiff("map.tif", boxes() * 80, **scene.place)
    areas = [scene.area_and_perimeter(*box)[0] for box in BOXES]
    for tile in (0, 64):
        for _ in range(2):  # the second run must know the table as its own
            flags = ["--threshold", 3, "--grouping", "pixels", "--save", "regions,gpkg", "--tile", tile, "-o", tile]
            assert cli("segment", "map.tif", *flags).status == 0
        rows = list(csv.DictReader(Path(f"{tile}/map_regions.csv").read_text().splitlines()))
        assert [float(row["area_m2"]) for row in rows[1:]] == pytest.approx(areas, rel=2e-5)
        shapes, columns = read_features(f"{tile}/map.gpkg")
        assert columns["area_m2"][np.argsort(columns["label"])][1:] == pytest.approx(areas, rel=2e-5)
        assert columns["area"] == pytest.approx([shape.area for shape in shapes])


def test_classes_and_objects_in_tiles(cli):
    scene, image = Scene(*LARGE["mercator, 2 km"]), np.uint8(boxes() > 0) * 200
    write_geotiff("map.tif", image, **scene.place)
    segkit.learning.train_classifier([(image, image > 0)], metric="luv", quick=True).save("m.npz")
    assert cli("classify", "map.tif", "--model", "m.npz", "--save", "table,object-table", "--tile", 64).status == 0
    areas, perimeters = np.transpose([scene.area_and_perimeter(*box) for box in BOXES])
    classes, objects = (np.genfromtxt(f"map_{kind}.csv", delimiter=",", names=True) for kind in ("table", "objects"))
    assert classes["area_m2"][1] == pytest.approx(areas.sum(), rel=2e-5)
    assert objects["area_m2"] == pytest.approx(areas, rel=2e-5)
    assert objects["perimeter_m"] == pytest.approx(perimeters, rel=2e-5)


def test_a_map_of_the_world_has_its_area():
    raster = segkit.open_raster(
        np.zeros((190, 370), np.uint8), crs="ESRI:54009", transform=(1e5, 0, -185e5, 0, -1e5, 95e5)
    )
    assert segkit.measure(np.ones(raster.shape, int), raster)["area_m2"] == pytest.approx(5.1007e14, rel=0.002)


def test_windows_and_overviews_are_measured_where_they_lie():
    scene, labels = Scene(*LARGE["mercator, 2 km"]), boxes()
    part = segkit.open_raster(labels, window=BOXES[2], **scene.place)
    for raster in (part, part.overview(300)):
        area = segkit.measure(np.ones(raster.shape, int), raster)["area_m2"]
        assert area == pytest.approx(scene.area_and_perimeter(*BOXES[2])[0], rel=2e-5)


def test_no_objects_on_a_map():
    raster = segkit.open_raster(boxes(), **Scene(*SMALL["degrees"]).place)
    assert segkit.measure(np.zeros(SHAPE, int), raster)["perimeter_m"].shape == (0,)


def test_square_pixels_on_a_map_keep_their_shapes():
    table = segkit.measure(boxes(), segkit.open_raster(boxes(), **Scene(*SMALL["rotated"]).place))
    for name in ("eccentricity", "orientation"):
        assert table[name] == pytest.approx(segkit.measure(boxes())[name])


def test_a_given_size_wins():
    raster = segkit.open_raster(boxes() * 80, pixel_size="2x3km", **Scene(*SMALL["web mercator"]).place)
    for table in (segkit.measure(boxes(), raster), segkit.segment(raster, threshold=3).regions()):
        assert "area_m2" not in table and (table["area_km2"] == 6 * table["area"]).all()


def test_a_site_grid_in_feet_is_flat():
    raster = segkit.open_raster(boxes(), crs='LOCAL_CS["site",UNIT["foot",0.3048]]', transform=(2, 0, 0, 0, -3, 0))
    assert raster.pixel_size == pytest.approx((0.6096, 0.9144, "m"))


@pytest.mark.parametrize("reading", [{"pixel_size": "0.5x1.5um"}, {"transform": (0.5, 0, 0, 0, -1.5, 0)}])
def test_eccentricity_and_orientation_allow_for_oblong_pixels(reading):
    y, x = np.indices(SHAPE) - 60
    raster = segkit.open_raster(np.uint8(np.hypot(y - x / 2, x / 2) < 20) * 200, **reading)
    result = segkit.segment(raster, threshold=3, grouping="pixels")
    for table in (result.regions(), segkit.measure(result, raster)):
        expected = regionprops(result.labels, spacing=(1.5, 0.5))
        assert table["eccentricity"] == pytest.approx([each.eccentricity for each in expected])
        assert table["orientation"] == pytest.approx([each.orientation for each in expected])
        assert table["major_axis"] == pytest.approx([each.axis_major_length for each in regionprops(result.labels)])
