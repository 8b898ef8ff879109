"""`--corrections`: what a person saved in `segkit label` is the result, to the pixel. The images are simulated."""

import csv
import threading
from pathlib import Path

import numpy as np
import pytest
import tifffile
from made_fields import FIELDS
from made_nuclei import nuclei
from page_files import put_classes, put_objects
from skimage.measure import label

import segkit
from segkit.evaluation import load_dataset

NAMES = {1: "background", 2: "plant"}


def rows_of(path):
    with Path(path).open() as file:
        return list(csv.DictReader(file))


def test_corrected_objects_are_the_result_and_are_marked(cli):
    Path("cells").mkdir()
    for seed in range(2):
        tifffile.imwrite(f"cells/{seed}.tif", nuclei(seed)[0])
    corrected = nuclei(0)[1] * (nuclei(0)[1] != 2)
    corrected[40:50, 40:44] = corrected[90:93, 1:4] = 1  # one number on three objects, as two tabs may leave it
    put_objects("cells/0.tif", corrected)
    command = ["count", "cells", "--corrections", "--summary", "all.csv", "--skip-existing", "-o", "cells/out"]
    assert cli(*command).status == 0
    assert (segkit.read_labels("cells/out/0_objects.tif") == label(corrected)).all()
    assert (segkit.read_labels("cells/out/1_objects.tif") == segkit.count(nuclei(1)[0]).labels).all()
    assert {(row["image"], row["checked"]) for row in rows_of("all.csv")} == {
        ("cells/0.tif", "True"),
        ("cells/1.tif", "False"),
    }
    assert "In 1 of the images, a person's" in Path("cells/out/segkit_record.json").read_text()
    put_objects("cells/1.tif", np.zeros_like(corrected))
    run = cli(*command)
    assert "1 done, 1 skipped" in run.err and "passed over" not in run.err
    assert not segkit.read_labels("cells/out/1_objects.tif").any()


def test_corrected_objects_belong_to_their_channel(cli):
    image, labels = nuclei(0)
    tifffile.imwrite("a.tif", np.array([image, image[::-1]]), imagej=True, metadata={"axes": "CYX"})
    put_objects("a.tif", labels, read_as='{"bands": [1]}')
    assert cli("count", "a.tif", "--corrections", "--channel", 1).status == 0
    assert "give the same options" in cli("count", "a.tif", "--corrections", "--channel", 2).errors[0]


def test_painted_classes_go_by_name_and_cuts_hold(photos, cli):
    truth = FIELDS["a"][1]
    put_classes("photos/a.png", truth, NAMES, accepted=True)
    assert "warning" not in cli("train-classes", "photos", "--corrections", "--quick", "-o", "m.npz").err
    numbers = np.where(truth == 2, 1 + (np.arange(90) > 65), 0)
    put_objects("photos/a.png", numbers, layer="instances")
    put_objects("photos/a.png", np.ones_like(numbers))  # what was counted there is another matter
    strokes = np.zeros_like(truth)
    strokes[2:5, 2:80] = 7
    put_classes("photos/b.png", strokes, {7: "plant"})
    cli("classify", "photos", "--model", "m.npz", "-o", "plain")
    command = [
        "classify",
        "photos",
        "--model",
        "m.npz",
        "--corrections",
        "--save",
        "classes,table,objects",
        "-o",
        "out",
    ]
    assert cli(*command).status == 0
    assert (segkit.read_labels("out/a_classes.png") == truth).all()
    assert (segkit.read_labels("out/a_objects.tif") == label(numbers)).all()
    expected = np.where(strokes, 2, segkit.read_labels("plain/b_classes.png"))
    assert (segkit.read_labels("out/b_classes.png") == expected).all()
    assert [rows_of(f"out/{name}_table.csv")[1]["checked"] for name in "abc"] == ["True", "False", "False"]
    assert rows_of("out/a_table.csv")[1]["objects"] == "3"
    with pytest.warns(segkit.SegkitWarning, match="2 images have no ground truth"):
        assert [len(sample.truth_paths) for sample in load_dataset("photos")] == [1, 1]

    put_classes("photos/b.png", strokes, {7: "stone"})
    assert "'stone', which the model lacks" in cli(*command).errors[0]
    put_classes("photos/b.png", strokes, {7: "plant"}, read_as='{"frame": 2}')
    assert '"frame": 2' in cli(*command).errors[0]


@pytest.mark.parametrize("tile", [0, 128])
def test_squares_of_a_slide_count_no_object_twice(cli, tile):
    image, _ = nuclei(0, (280, 380))
    tifffile.imwrite("slide.tif", image)
    cli("count", "slide.tif", "--tile", tile, "-o", "plain")
    expected = segkit.read_labels("plain/slide_objects.tif").astype(int)
    squares = [(0, 0, 116, 148), (0, 148, 116, 296)]  # their sides run through objects
    assert expected[115:117, :296].all(axis=0).any() and expected[:116, 147:149].all(axis=1).any()
    expected[expected == expected[24, 22]] = 0
    expected[44:50, 40:46] = 999
    for top, left, bottom, right in squares:
        put_objects("slide.tif", label(expected[top:bottom, left:right]), square=(top, left, bottom, right))
    assert cli("count", "slide.tif", "--corrections", "--tile", tile, "-o", "out").status == 0
    assert (segkit.read_labels("out/slide_objects.tif") == label(expected)).all()
    for row in rows_of("out/slide_objects.csv"):
        assert row["checked"] == str(float(row["row"]) < 115.5 and float(row["column"]) < 295.5)


def test_classes_of_a_square_teach_and_hold_in_tiles(cli):
    Path("slides").mkdir()
    image, truth = (np.vstack([FIELDS[name][part] for name in "abcd"]) for part in (0, 1))
    tifffile.imwrite("slides/s.tif", image)
    painted = truth[60:120].copy()
    painted[:5, :30] = 2
    put_classes("slides/s.tif", painted, NAMES, accepted=True, square=(60, 0, 120, 90))
    assert "--corrections" in cli("train-classes", "slides").errors[0]
    assert cli("train-classes", "slides", "--corrections", "--quick", "-o", "m.npz").status == 0
    assert cli("classify", "slides", "--model", "m.npz", "--corrections", "--tile", 64, "-o", "out").status == 0
    result = segkit.read_labels("out/s_classes.tif")
    assert (result[60:120] == painted).all() and (result == truth).mean() > 0.95
    assert rows_of("out/s_table.csv")[0]["checked"] == "False"


def test_a_stopped_batch_leaves_no_old_table_beside_new_labels(photos):
    segkit.run_batch("segment", "photos", "out", n_segments=2, summary="all.csv")
    stop = threading.Event()
    with segkit.monitor(cancel=stop), pytest.raises(segkit.Cancelled):
        segkit.run_batch(
            "segment", "photos", "out", n_segments=3, summary="all.csv", workers=1, on_image=lambda _: stop.set()
        )
    assert [bool(row["error"]) for row in rows_of("all.csv")] == [False] * 3 + [True] * 3
