"""An earlier release's outputs still open, are known as segkit's own, and have the layout that commands write now.

`formats/28f8b79` holds that release's outputs of `COMMANDS`, on the simulated inputs beside them. Never regenerate it.
Its results are not compared with today's, since default methods may get better. `test_pinned.py` holds what may not.
"""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from raster_helpers import read_features
from scipy.io import loadmat

import segkit

RECORDED = Path(__file__).parent / "formats/28f8b79"
POLYGONS = "geojson,gpkg,coco,labelme"
# By the folder that each writes to.
COMMANDS = {
    "hierarchy": f"segment cells.png --save labels,overlay,means,regions,contours,ucm2,bsds,{POLYGONS}",
    "threshold": "segment scene.tif --threshold 9 --min-size 9 --save labels,overlay,regions,geojson,gpkg",
    "no-picture": "segment cells.png --segments 3 --mask mask.png --simplify 1 --save regions,coco",
    "superpixels": "superpixels cells.png --segments 12 --start-label 0 --mask mask.png --pyramid",
    "grown": f"grow cells.png --point 1=9,9 --point 4=60,70 --name 4=cell --save classes,confidence,table,{POLYGONS}",
    "classified": "classify cells.png --model classifier.npz --save classes,overlay,confidence,table",
    "tiles": "segment scene.tif --threshold 9 --min-size 9 --tile 64 --save labels,overlay,geojson,gpkg",
    "classified-tiles": "classify cells.png --model classifier.npz --tile 64 --save classes,confidence,table,geojson",
}
NEWER_COLUMNS = {"area_m2"}
LABEL_MAPS = sorted(path for kind in ("labels", "classes") for path in RECORDED.glob(f"*/*_{kind}.*"))


def nested_keys(value, above=()):
    if isinstance(value, list):
        return {key for each in value for key in nested_keys(each, above)}
    if isinstance(value, dict):
        return {key for name, each in value.items() for key in nested_keys(each, (*above, name))}
    return {above}


def layout(path):
    """What a program that reads the file relies on, whatever the result. No reader is segkit's."""
    if path.suffix == ".png":
        with Image.open(path) as picture:
            note = {key: text for key, text in picture.text.items() if key != "job" and not key.endswith("_hash")}
            size = picture.width if "overlay" in path.name else picture.size  # a legend's height depends on the font
            return picture.mode, size, note
    if path.suffix == ".tif":
        with tifffile.TiffFile(path) as file:
            return file.is_ome, file.geotiff_metadata, file.pages.first.dtype, file.pages.first.shape
    if path.suffix == ".mat":
        return loadmat(path)["ucm2"].shape
    if path.suffix == ".gpkg":
        return [name for name in read_features(path)[1] if name not in NEWER_COLUMNS]
    text = path.read_text("utf-8")
    if path.suffix == ".csv":
        return [name for name in next(csv.reader(text.splitlines())) if name not in NEWER_COLUMNS]
    if path.name.endswith("_coco.json"):
        text = text.replace('"segkit_label":', '"label":')  # as version 1 of the format named it
    return {key for key in nested_keys(json.loads(text)) if key[-1] not in NEWER_COLUMNS}


@pytest.mark.parametrize("path", LABEL_MAPS, ids=lambda path: path.parent.name)
def test_old_label_maps_open_whole(path):
    expected = tifffile.imread(path) if path.suffix == ".tif" else np.array(Image.open(path))
    np.testing.assert_array_equal(segkit.read_labels(path), expected)


@pytest.fixture
def run(cli):
    pytest.importorskip("pyogrio", reason="the geo extra is not installed")
    shutil.copytree(RECORDED, ".", dirs_exist_ok=True)
    return lambda folder: cli(*COMMANDS[folder].split(), "-o", folder)


@pytest.mark.parametrize("folder", COMMANDS)
def test_old_outputs_are_replaced_unasked_by_files_of_the_same_layout(run, folder):
    assert run(folder).errors == []
    names = sorted(path.name for path in Path(folder).iterdir() if path.stem != "segkit_record")
    assert names == sorted(path.name for path in (RECORDED / folder).iterdir())
    for name in (name for name in names if not name.startswith(".")):
        assert Path(folder, name).stat().st_mtime > (RECORDED / folder / name).stat().st_mtime
        assert layout(Path(folder, name)) == layout(RECORDED / folder / name), name


@pytest.mark.parametrize("folder", ["hierarchy", "no-picture"])
def test_old_outputs_are_still_kept_from_another_image(run, cli, folder):
    Path("elsewhere").mkdir()
    Image.fromarray(segkit.read_image("cells.png")[::-1]).save("elsewhere/cells.png")
    other = cli(*COMMANDS[folder].replace("cells.png", "elsewhere/cells.png").split(), "-o", folder)
    assert "results of another image" in other.errors[0]
