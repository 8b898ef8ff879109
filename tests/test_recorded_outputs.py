"""Commands still write what release 28f8b79 wrote, and still know its files as their own.

`formats/28f8b79` holds that release's outputs of `COMMANDS`, on the simulated inputs beside them. Never regenerate it.
"""

import csv
import json
import re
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


def words_and_numbers(text):
    text = re.sub('"iVBOR[^"]*"', '"PNG"', text)  # a PNG's bytes depend on the compressor
    parts = re.split(r"(-?\d+\.?\d*(?:e-?\d+)?)", text)
    return parts[::2], np.array(parts[1::2], float)


def coco_by_name(coco):
    """Without the ids of categories and the name of the label's key, in which the format's versions differ."""
    names = {each["id"]: each["name"] for each in coco["categories"]}
    annotations = [list((each | {"category_id": names[each["category_id"]]}).values()) for each in coco["annotations"]]
    return coco["images"], list(names.values()), annotations


def contents(path):
    """What must be the same, and the numbers, whose last digits may depend on the CPU. No reader is segkit's."""
    if path.suffix == ".png":
        with Image.open(path) as picture:
            pixels = np.array(picture)[:80]  # a legend's letters depend on the font
            note = {key: text for key, text in picture.text.items() if key != "job" and not key.endswith("_hash")}
            return (picture.mode, note), pixels
    if path.suffix == ".tif":
        with tifffile.TiffFile(path) as file:
            return (file.is_ome, file.geotiff_metadata, file.pages.first.dtype), file.asarray()
    if path.suffix == ".mat":
        return None, loadmat(path)["ucm2"]
    if path.suffix == ".gpkg":
        shapes, columns = read_features(path)
        columns.pop("area_m2", None)  # that release had no areas on the ground
        return words_and_numbers(str([[each.wkt for each in shapes], {k: v.tolist() for k, v in columns.items()}]))
    if path.name.endswith("_coco.json"):
        return words_and_numbers(str(coco_by_name(json.loads(path.read_text()))))
    text = path.read_text("utf-8")
    if "json" in path.suffix:
        return words_and_numbers(str(json.loads(re.sub(r'"area_m2": *[\d.]+,', "", text))))
    columns = zip(*csv.reader(text.splitlines()), strict=True)
    return words_and_numbers(str([column for column in columns if column[0] != "area_m2"]))


@pytest.fixture
def run(cli):
    pytest.importorskip("pyogrio", reason="the geo extra is not installed")
    shutil.copytree(RECORDED, ".", dirs_exist_ok=True)
    return lambda folder: cli(*COMMANDS[folder].split(), "-o", folder)


@pytest.mark.parametrize("folder", COMMANDS)
def test_old_outputs_are_replaced_unasked_by_the_same(run, folder):
    assert run(folder).errors == []
    names = sorted(path.name for path in Path(folder).iterdir())
    assert names == sorted(path.name for path in (RECORDED / folder).iterdir())
    for name in (name for name in names if not name.startswith(".")):
        assert Path(folder, name).stat().st_mtime > (RECORDED / folder / name).stat().st_mtime
        (facts, numbers), (old_facts, old_numbers) = contents(Path(folder, name)), contents(RECORDED / folder / name)
        assert facts == old_facts, name
        if folder == "grown" and ("confidence" in name or "table" in name):
            continue  # grow has better constants now, which move its confidence
        is_shaded = "confidence" in name or "contours" in name
        np.testing.assert_allclose(numbers, old_numbers, atol=1 if is_shaded else 1e-4, err_msg=name)


@pytest.mark.parametrize("folder", ["hierarchy", "no-picture"])
def test_old_outputs_are_still_kept_from_another_image(run, cli, folder):
    Path("elsewhere").mkdir()
    Image.fromarray(segkit.read_image("cells.png")[::-1]).save("elsewhere/cells.png")
    other = cli(*COMMANDS[folder].replace("cells.png", "elsewhere/cells.png").split(), "-o", folder)
    assert "results of another image" in other.errors[0]
