"""Simulated scenes, and readers that share no code with segkit's."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile

UTM = "EPSG:32633"
TRANSFORM = (10.0, 0.0, 500_000.0, 0.0, -10.0, 4_600_000.0)


def fields(shape=(90, 120), bands=5, seed=0, count=14):
    """Reflectances of fields of three crops, which differ mostly in the later bands, and each pixel's crop from 1."""
    random = np.random.default_rng(seed)
    y, x = np.indices(shape)
    centres = random.uniform(0, shape, (count, 2))
    crops = np.hypot(y[..., None] - centres[:, 0], x[..., None] - centres[:, 1]).argmin(axis=2) % 3
    spectra = 0.3 + 0.25 * np.cos(np.add.outer([0, 2.1, 4.2], range(bands))) * np.linspace(0, 1, bands) ** 3
    return (spectra[crops] + random.normal(0, 0.01, (*shape, bands))).astype(np.float32), crops + 1


def write_geotiff(path, values, *, crs=UTM, transform=TRANSFORM, mask=None, **profile):
    rasterio = pytest.importorskip("rasterio", reason="the geo extra is not installed")
    planes = np.moveaxis(np.atleast_3d(values), 2, 0)
    count, height, width = planes.shape
    place = {"crs": crs, "transform": rasterio.Affine(*transform)}
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype=values.dtype, **place, **profile) as file:
        file.write(planes)
        if mask is not None:
            file.write_mask(mask)
    return path


def crop_polygons(name):
    """The first scene's crops as polygons in longitude and latitude, made by rasterio."""
    from rasterio import Affine, features, warp

    shapes = features.shapes(fields()[1].astype(np.int32), transform=Affine(*TRANSFORM))
    rows = [
        {
            "type": "Feature",
            "geometry": warp.transform_geom(UTM, "EPSG:4326", shape),
            "properties": {"code": int(value), "crop": "xabc"[int(value)]},
        }
        for shape, value in shapes
    ]
    Path(name).write_text(json.dumps({"type": "FeatureCollection", "features": rows}))
    return name


def write_examples(photo):
    """The files that the manual's examples open."""
    write_geotiff("scene.tif", fields()[0])
    crop_polygons("fields.geojson")
    with tifffile.TiffWriter("slide.svs") as file:
        for level in (np.tile(photo, (2, 2, 1)), np.tile(photo, (2, 2, 1))[::2, ::2]):
            file.write(level, tile=(64, 64), compression="zlib", metadata=None, subfiletype=int(len(level) < 200))


def gdal(tool, *arguments):
    """What one of GDAL's own programs prints. It must have no complaint."""
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed (Debian's gdal-bin)")
    run = subprocess.run([tool, *map(str, arguments)], capture_output=True, text=True, check=False)
    assert (run.returncode, run.stderr) == (0, ""), run.stderr
    return run.stdout


def gdal_info(path):
    return json.loads(gdal("gdalinfo", "-json", path))


def read_features(path):
    """shapely's geometries, and the columns by name."""
    pyogrio = pytest.importorskip("pyogrio", reason="the geo extra is not installed")
    import shapely

    facts, _, shapes, columns = pyogrio.raw.read(path)
    return shapely.from_wkb(shapes), dict(zip(facts["fields"], columns, strict=True))


def borders(labels):
    """Whether each pair of neighbouring pixels differs: those one above the other, and those side by side."""
    return labels[1:] != labels[:-1], labels[:, 1:] != labels[:, :-1]


def agreement(a, b):
    return np.concatenate([(one == other).ravel() for one, other in zip(borders(a), borders(b), strict=True)]).mean()


def borders_on_lines(labels, tile, offset=0):
    down, across = borders(labels)
    return down[tile - 1 + offset :: tile].sum() + across[:, tile - 1 + offset :: tile].sum()
