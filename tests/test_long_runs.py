"""Long runs neither mix nor lose work."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from raster_helpers import fields, gdal, read_features, write_geotiff

import segkit
from segkit.formats.outputs import OUTPUTS

pytestmark = pytest.mark.usefixtures("cli")
SETTINGS = {"threshold": 3, "min_size": 20, "tile": 64, "workers": 1}


def scene(seed):
    return fields((130, 200), bands=3, seed=seed)[0]


def after_the_first_tile(act):
    """It acts once."""
    waiting = [act]
    return segkit.monitor(lambda stage, done, total: total > 4 and done == 1 and waiting and waiting.pop()())


def test_pixels_under_nested_virtual_rasters_count(cli):
    write_geotiff("a.tif", scene(0))
    gdal("gdalbuildvrt", "-q", "inner.vrt", "a.tif")
    gdal("gdalbuildvrt", "-q", "outer.vrt", "inner.vrt")

    def status():
        return segkit.run_batch("segment", "outer.vrt", "out", skip_existing=True, **SETTINGS).images[0]["status"]

    assert [status(), status()] == ["done", "skipped"]
    write_geotiff("a.tif", scene(1))
    assert status() == "done"


def test_an_input_that_is_replaced_in_mid_run_fails_it():
    write_geotiff("a.tif", scene(0))
    write_geotiff("b.tif", scene(1))
    with (
        after_the_first_tile(lambda: Path("b.tif").replace("a.tif")),
        pytest.raises(segkit.ImageError, match="changed"),
    ):
        segkit.tiled.segment("a.tif", "out.tif", **SETTINGS)
    assert [path.name for path in Path().iterdir()] == ["a.tif"]


def test_two_runs_keep_out_of_each_others_way():
    write_geotiff("a.tif", scene(0))
    segkit.tiled.segment("a.tif", "alone.tif", **SETTINGS)
    ran = []

    def others():
        with pytest.raises(segkit.SegkitError, match="another run"):
            segkit.tiled.segment("a.tif", "out.tif", **SETTINGS)
        ran.append(segkit.tiled.segment("a.tif", "out.tif", **SETTINGS | {"threshold": 9}))

    with after_the_first_tile(others):
        segkit.tiled.segment("a.tif", "out.tif", **SETTINGS)
    assert ran and (segkit.read_labels("out.tif") == segkit.read_labels("alone.tif")).all()
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("tile", [0, 64])
def test_an_interrupted_rerun_leaves_the_earlier_outputs(cli, monkeypatch, tile):
    def files():
        return {path.name: path.read_bytes() for path in Path("out").iterdir() if path.is_file()}

    def interrupt(*_):
        raise KeyboardInterrupt

    write_geotiff("a.tif", scene(0))
    command = ("segment", "a.tif", "-o", "out", "--save", "gpkg,labels", "--tile", tile, "--threshold")
    assert cli(*command, 3).status == 0
    before = files()
    monkeypatch.setitem(OUTPUTS, "labels", OUTPUTS["labels"]._replace(write=interrupt))
    assert cli(*command, 30).status == 130 and files() == before


def test_a_geopackage_in_a_folder_with_an_exclamation_mark():
    result = segkit.segment(segkit.open_raster(write_geotiff("a.tif", scene(0))), n_segments=5)
    result.save_geopackage("wow! here/a.gpkg")
    assert len(read_features(Path("wow! here/a.gpkg").replace("a.gpkg"))[0]) == 5


@pytest.mark.skipif(sys.platform != "linux", reason="it limits the size of files as Linux does")
def test_a_full_disk_gives_a_whole_geopackage_or_none():
    pytest.importorskip("pyogrio")
    np.save("a.npy", np.random.default_rng(0).integers(0, 255, (20, 30, 3), np.uint8))
    program = """if True:
        import contextlib, os, resource, sqlite3, numpy, segkit
        result = segkit.segment(numpy.load("a.npy"), threshold=0.1, min_size=1)
        result.save_geopackage("whole.gpkg")
        size, written = os.path.getsize("whole.gpkg"), 0
        for limit in range(size - 15 * 4096, size + 5 * 4096, 4096):
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, -1))
            with contextlib.suppress(segkit.SegkitError, OSError):
                result.save_geopackage(f"{limit}.gpkg")
                rows = sqlite3.connect(f"{limit}.gpkg").execute("SELECT count(*) FROM rtree_segments_geom").fetchall()
                assert rows == [(result.n_segments,)]
                written += 1
        assert 0 < written < 20
    """
    subprocess.run([sys.executable, "-c", program], check=True)
