"""A raster means what GDAL says it means, at every level and in every window."""

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms
from raster_helpers import UTM, gdal, write_geotiff

import segkit
from segkit import open_raster
from segkit.evaluation import load_dataset

rasterio = pytest.importorskip("rasterio", reason="the geo extra is not installed")
pytestmark = [pytest.mark.usefixtures("cli"), pytest.mark.filterwarnings("ignore::segkit.SegkitWarning")]
COLOUR = rasterio.enums.ColorInterp


@pytest.mark.parametrize("seed", range(40))
def test_random_rasters_against_rasterio(seed):
    random = np.random.default_rng(seed)
    dtype, count = random.choice(["uint8", "uint16", "int16", "float32"]), random.choice([1, 3, 5])
    values, gap = random.uniform(10, 100, (64, 96, count)).astype(dtype), 7 if dtype[0] == "u" else -9999
    for band in random.choice(count, 2):
        top, left = random.integers(0, 5, 2) * 8
        values[top : top + 16, left : left + 24, band] = gap
    where = random.choice(["tag", "sidecar", "argument"])
    tag = {"tag": gap, "sidecar": None, "argument": 50}[where]
    layout = {"tiled": bool(random.integers(2)), "interleave": str(random.choice(["band", "pixel"]))}
    path = write_geotiff("a.tif", values, nodata=tag, photometric="minisblack", **layout)
    with rasterio.Env(TIFF_USE_OVR=bool(random.integers(2))), rasterio.open(path, "r+") as file:
        file.build_overviews([2, 4])
    if where == "sidecar":
        entries = (
            f'<PAMRasterBand band="{n + 1}"><NoDataValue>{gap}</NoDataValue></PAMRasterBand>' for n in range(count)
        )
        Path("a.tif.aux.xml").write_text(f"<PAMDataset>{''.join(entries)}</PAMDataset>")
    level, bands = int(random.integers(3)), (random.permutation(count)[:3] + 1).tolist()
    top, left, bottom, right = window = (*random.integers(0, 5, 2).tolist(), *random.integers(10, 16, 2).tolist())
    with rasterio.open(path, **({"overview_level": level - 1} if level else {})) as file:
        part = rasterio.windows.Window.from_slices((top, bottom), (left, right))
        stored, transform = file.read(bands, window=part), file.window_transform(part)
    with rasterio.open(path) as file:  # an overview that is opened alone lacks the sidecar's nodata
        missing = stored == (gap if where == "argument" else file.nodata)
    options = {"bands": bands, "value_range": (0, 255), "nodata": gap if where == "argument" else None}
    raster = open_raster(path, pyramid_level=level, window=window, **options)
    pixels, valid = raster.read(), ~missing.any(axis=0)
    assert raster.transform == pytest.approx(tuple(transform)[:6])
    assert (pixels[..., 3] > 0 if pixels.shape[2] == 4 else np.ones_like(valid)).tolist() == valid.tolist()
    shown = pixels[..., : len(bands)] / np.iinfo(pixels.dtype).max * 255
    assert shown[valid] == pytest.approx(np.moveaxis(stored, 0, 2)[valid], abs=0.01)
    overview = open_raster(path, **options).overview(16 * 24).read()
    assert overview[..., :3][overview[..., -1] > 0].min() > 9 / 255 * np.iinfo(overview.dtype).max


def hidden(path, **options):
    return int((segkit.segment(open_raster(path, **options), threshold=8).labels == 0).sum())


def test_nodata_that_was_rounded_in_its_tag():
    values = np.full((20, 30), 0.5, np.float32)
    values[:4] = np.finfo(np.float32).min
    tifffile.imwrite("a.tif", values, extratags=[(42113, "s", 0, "-3.40282e+38", True)])
    with rasterio.open("a.tif") as file:
        assert hidden("a.tif") == (file.read_masks(1) == 0).sum() == 120


def test_each_band_has_its_own_nodata_and_the_argument_replaces_them_all():
    values = np.full((20, 30, 3), 50, np.uint8)
    values[:2, :, 0], values[:5, :, 2] = 1, 3
    write_geotiff("a.tif", values)
    gdal("gdalbuildvrt", "-q", "-vrtnodata", "1 2 3", "a.vrt", "a.tif")
    Path("a.vrt").write_bytes(b'\xef\xbb\xbf<?xml version="1.0"?>\n<!-- a mosaic -->\n' + Path("a.vrt").read_bytes())
    assert [hidden("a.vrt"), hidden("a.vrt", bands=[1]), hidden("a.vrt", nodata=9)] == [150, 60, 0]


@pytest.mark.parametrize("name", ["a.tif", "a.vrt"])
def test_declared_band_colours(name):
    write_geotiff("a.tif", np.full((8, 8, 3), (10, 20, 30), np.uint8), photometric="minisblack")
    with rasterio.open("a.tif", "r+") as file:
        file.colorinterp = [COLOUR.blue, COLOUR.green, COLOUR.red]
    gdal("gdalbuildvrt", "-q", "a.vrt", "a.tif")
    assert segkit.read_image(name)[0, 0].tolist() == [30, 20, 10]
    assert segkit.read_image(name, bands=[1, 2, 3])[0, 0].tolist() == [10, 20, 30]


def test_the_first_levels_profile_holds_throughout():
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red, green = profile.index(b"rXYZ"), profile.index(b"gXYZ")
    profile[red], profile[green] = profile[green], profile[red]
    with tifffile.TiffWriter("a.tif") as file:
        file.write(np.full((64, 64, 3), (200, 0, 0), np.uint8), iccprofile=bytes(profile), metadata=None)
        file.write(np.full((32, 32, 3), (200, 0, 0), np.uint8), subfiletype=1, metadata=None)
    for pixels in (segkit.read_image("a.tif", pyramid_level=1), open_raster("a.tif").overview(256).read() / 257):
        assert pixels[0, 0] == pytest.approx([0, 200, 0], abs=2)


@pytest.mark.parametrize("orientation", [2, 3, 6])
def test_orientation_is_ignored_on_the_map(orientation):
    values, exif = np.arange(240, dtype=np.uint8).reshape(12, 20), Image.Exif()
    exif[274] = orientation
    Image.fromarray(values).save("a.png", exif=exif)
    assert segkit.read_image("a.png")[0, 0, 0] != 0
    Path("a.pgw").write_text("10\n0\n0\n-10\n500005\n4599995\n")
    assert (segkit.read_image("a.png")[..., 0] == values).all() and open_raster("a.png").transform[2] == 500_000


def test_each_frame_has_its_own_place():
    for east, more in ((500_000, {}), (700_000, {"APPEND_SUBDATASET": "YES"})):
        write_geotiff("a.tif", np.ones((8, 8), np.uint8), transform=(10, 0, east, 0, -10, 0), **more)
    assert [open_raster("a.tif", frame=frame).transform[2] for frame in (0, 1)] == [500_000, 700_000]


def test_a_colour_is_one_label_in_every_window():
    colours = np.full((40, 400, 3), 255, np.uint8)
    colours[:, 350:] = (255, 0, 0)
    write_geotiff("scene.tif", np.zeros((20, 200, 3), np.uint8))
    write_geotiff("labels.tif", colours, transform=(5, 0, 500_000, 0, -5, 4_600_000), crs=UTM)
    blocks = load_dataset("scene.tif", ground_truth="labels.tif")
    assert {value for each in blocks for value in each.read_class_mask().labels.flat} == {0xFFFFFF, 0xFF0000}


def test_labels_on_both_sides_of_the_antimeridian():
    write_geotiff("a.tif", np.zeros((40, 40, 3), np.uint8), crs="EPSG:4326", transform=(0.05, 0, 179, 0, -0.05, 1))
    rings = ([[west, -1], [west + 1, -1], [west + 1, 1], [west, 1], [west, -1]] for west in (179, -180))
    features = [
        {"type": "Feature", "properties": {"label": label}, "geometry": {"type": "Polygon", "coordinates": [ring]}}
        for label, ring in enumerate(rings, 1)
    ]
    Path("a.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    [block] = load_dataset("a.tif", ground_truth="a.geojson")
    assert (block.read_class_mask().labels == np.repeat([1, 2], 20)).all()
