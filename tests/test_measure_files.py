"""`segkit measure` on folders and stacks of anybody's masks."""

import csv
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

pytestmark = pytest.mark.filterwarnings("ignore::segkit.SegkitWarning")
LABELS = np.pad(np.kron(np.uint16([[3, 0, 8]]), np.ones((4, 4), np.uint16)), 3)
NOISE = np.random.default_rng(0).integers(0, 50, LABELS.shape, np.uint16)


def image(level):
    """It has this level on the objects."""
    return np.where(LABELS > 0, level, NOISE).astype(np.uint16)


def write(files):
    for name, pixels in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(name)


def write_stack(path, planes, axes):
    tifffile.imwrite(path, np.array(planes, np.uint16), imagej=True, metadata={"axes": axes})


@pytest.fixture
def measured(cli):
    def run(line, *columns, status=0):
        outcome = cli("measure", *line.split(), "-o", "t.csv")
        assert outcome.status == status, outcome.err
        with Path("t.csv").open(encoding="utf-8") as file:
            return [tuple(row[name] for name in columns) for row in csv.DictReader(file) if row["label"] != "8"]

    return run


@pytest.mark.parametrize(
    ("images", "masks", "line"),
    [
        ("images/{}.tif", "masks/{}.png", "masks --image images"),
        ("images/{}_img.tif", "masks/mask_{}.png", "masks --image images"),
        ("data/images/{}.tif", "data/masks/{}.png", "data"),
        ("data/{}.tif", "data/{}_cp_masks.png", "data"),
        ("data/{}.tif", "data/{}_mask.png", "data --image data"),
        ("images/{}/a.tif", "masks/{}/a.png", "masks --image images"),
    ],
)
def test_each_mask_finds_its_image(measured, images, masks, line):
    levels = {"w1": 100, "w1_2": 200}
    write({images.format(name): image(level) for name, level in levels.items()})
    write({masks.format(name): LABELS for name in levels})
    expected = [(str(Path(images.format(name))), str(Path(masks.format(name))), f"{levels[name]}.0") for name in levels]
    assert sorted(measured(line, "image", "mask", "band_1_median")) == sorted(expected)


def test_masks_alone_of_several_kinds(cli, measured):
    write({"masks/a.png": LABELS, "masks/b.tif": LABELS == 3, "masks/a_cp_output.png": LABELS})
    write({"masks/photo.png": NOISE})
    np.save("masks/c.npy", LABELS)
    np.save("masks/a_seg.npy", {"masks": LABELS})
    assert measured("masks", "label", "area") == [("3", "16"), ("1", "16"), ("3", "16")]
    assert "3 of 3 files: 5 objects -> masks_measured.csv" in cli("measure", "masks").out
    assert "band_" not in Path("masks_measured.csv").read_text()


def test_a_bad_mask_gets_its_row_and_the_rest_go_on(measured):
    write({f"images/{name}.tif": image(100) for name in ("a_1", "b", "c")})
    write({"masks/a_1.png": LABELS, "masks/a_1_2.png": LABELS, "masks/b.png": LABELS[1:]})
    Path("masks/c.png").write_bytes(Path("masks/b.png").read_bytes()[:50])
    errors = [error for (error,) in measured("masks --image images", "error", status=1)]
    assert errors[0] == "" and "no image" in errors[1] and "shape" in errors[2] and "c.png" in errors[3]


def test_channels_from_files_folders_and_patterns(measured):
    write({"one/A01.tif": image(100), "two/A01.tif": image(90), "masks/A01_mask.png": LABELS})
    write({"plate/A01_w1.tif": image(100), "plate/A01_w2.tif": image(90)})
    for line in ("masks/A01_mask.png --image one/A01.tif --image two/A01.tif", "masks --image one --image two"):
        assert measured(line, "band_1_mean", "band_2_mean") == [("100.0", "90.0")]
    line = "masks --image plate --channel-files DAPI=w1,GFP=w2 --expand 1"
    assert measured(line, "GFP_sum", "ring_area") == [("1440.0", "16")]


def test_a_folder_of_segkits_own_results(cli, measured):
    y, x = np.mgrid[:40, :80]
    write({"data/a.png": np.uint8(200) * (np.hypot(y - 20, x % 40 - 20) < 11)})
    assert cli("count", "data", "-o", "data").errors == []
    assert measured("data", "mask", "band_1_median") == 2 * [(str(Path("data/a_objects.tif")), "200.0")]


def test_times_are_measured_one_by_one(measured):
    write_stack("movie.tif", [image(100), image(200)], "TYX")
    write_stack("labels.tif", [LABELS, LABELS * 2 % 16], "TYX")
    tifffile.imwrite("pages.tif", [LABELS, LABELS * 2 % 16], metadata=None)
    write({"still.png": LABELS})
    expected, columns = [("0", "3", "100.0"), ("1", "6", "200.0")], ("t", "label", "band_1_mean")
    assert measured("labels.tif --image movie.tif", *columns) == expected
    assert measured("pages.tif --image movie.tif", *columns) == expected
    assert measured("labels.tif --image movie.tif --t 1", *columns) == expected[1:]
    assert measured("labels.tif --image movie.tif --frame all", "frame", *columns[1:]) == expected
    assert measured("still.png --image movie.tif --t all", *columns)[1] == ("1", "3", "200.0")


def test_slices_are_a_volume_unless_they_are_chosen(measured):
    write_stack("labels.tif", [LABELS] * 3, "ZYX")
    write_stack("image.tif", [[image(level + t) for level in (100, 200, 600)] for t in (0, 1)], "TZYX")
    np.save("labels.npy", [LABELS] * 3)
    for labels in ("labels.tif", "labels.npy"):
        assert measured(labels, "volume") == [("48",)]
        assert measured(f"{labels} --image image.tif --t all", "t", "band_1_median") == [("0", "200.0"), ("1", "201.0")]
    rows = measured("labels.tif --image image.tif --t 1 --z all", "z", "band_1_mean")
    assert rows == [("0", "101.0"), ("1", "201.0"), ("2", "601.0")]
    assert measured("labels.tif --window 0,0,5,18 --pixel-size 1um --z-spacing 2um", "volume_um3") == [("48.0",)]


def test_slices_that_were_numbered_apart_need_linking(cli, measured):
    write_stack("labels.tif", [LABELS, (11 - LABELS) % 11, LABELS], "ZYX")
    assert "--link" in cli("measure", "labels.tif").errors[0]
    assert measured("labels.tif --link", "label", "volume") == [("1", "48"), ("2", "48")]


def test_segkits_own_stack_of_slices_is_no_volume(cli):
    y, x = np.mgrid[:40, :40]
    write_stack("a.tif", [200 * (np.hypot(y - 20, x - 20) < 11)] * 2, "ZYX")
    assert cli("count", "a.tif", "--z", "all", "--stack").errors == []
    assert "slice by slice" in cli("measure", "a_frames_objects.tif").errors[0]


def test_zones_hold_in_images_and_volumes(measured):
    write({"labels.png": LABELS, "zones.png": np.uint8(np.indices(LABELS.shape)[1] // 9 + 4)})
    write_stack("labels.tif", [LABELS] * 2, "ZYX")
    assert (
        measured("labels.png --zones zones.png", "zone") == measured("labels.tif --zones zones.png", "zone") == [("4",)]
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("labels.tif --image longer.tif", "has 2 slices, but the image has 3"),
        ("labels.tif --image longer.tif --z 0", "has 2 slices, but the image has 3"),
        ("labels.tif --image flat.tif", "has 2 slices, but the image has 1"),
        ("labels.tif --z max", "cannot be projected"),
        ("flat.tif --link", "needs a stack"),
        ("empty", "no masks in empty"),
    ],
)
def test_what_does_not_fit_is_refused(cli, line, cause):
    write_stack("labels.tif", [LABELS] * 2, "ZYX")
    write_stack("longer.tif", [NOISE] * 3, "ZYX")
    write({"flat.tif": LABELS})
    Path("empty").mkdir()
    [error] = cli("measure", *line.split()).errors
    assert cause in error
