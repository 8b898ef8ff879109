"""A later run never loses an earlier one's results, and a bad image never leaves stale ones. All is simulated."""

import csv
import json
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from pycocotools.coco import COCO

import segkit

pytestmark = pytest.mark.filterwarnings("ignore::segkit.SegkitWarning")
FORMATS = Path(__file__).parent / "formats"


def squares(count):
    mask = np.zeros((32, 96), np.uint8)
    for index in range(count):
        mask[8:22, 4 + 22 * index : 18 + 22 * index] = 220
    return mask


def save(name, count):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    if isinstance(count, list):
        tifffile.imwrite(name, np.array([squares(each) for each in count]), imagej=True, metadata={"axes": "TYX"})
    else:
        Image.fromarray(squares(count)).save(name)
    return name


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


def coco_counts(path="out/objects_coco.json"):
    coco = COCO(path)
    return [(image["file_name"], len(coco.imgToAnns[number])) for number, image in coco.imgs.items()]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    root, pairs = tmp_path_factory.mktemp("models"), [(squares(3), squares(3) > 0)]
    for name in ("seed", "cell"):
        model = segkit.learning.train_classifier(pairs, metric="luv", quick=True, names={0: "background", 1: name})
        model.save(root / f"{name}.npz")
    return root


@pytest.fixture
def classify(cli, models):
    def run(*arguments, model="seed", status=0):
        outcome = cli("classify", *arguments, "--model", models / f"{model}.npz", "-o", "out")
        assert outcome.status == status, outcome.err
        return outcome

    return run


TO_COCO = ("--save", "object-table,coco")


def test_coco_holds_every_batch_and_each_image_once(classify):
    classify(save("a.png", 1), save("b.png", 2), *TO_COCO)
    classify(save("c.png", 3), *TO_COCO, model="cell")
    classify(save("a.png", 4), *TO_COCO)
    assert coco_counts() == [("a.png", 4), ("b.png", 2), ("c.png", 3)]
    coco = COCO("out/objects_coco.json")
    assert Counter(coco.cats[each["category_id"]]["name"] for each in coco.anns.values()) == {"seed": 6, "cell": 3}
    classify(save("day2/b.png", 1), *TO_COCO, status=1)
    assert coco_counts() == [("a.png", 4), ("b.png", 2), ("c.png", 3)]
    classify("day2/b.png", *TO_COCO, "--overwrite")
    classify("a.png", save("day2/a.png", 2), *TO_COCO)  # their own files now get longer names
    assert coco_counts() == [("../a.png", 4), ("b.png", 1), ("c.png", 3), ("../day2/a.png", 2)]


def test_an_earlier_releases_coco_is_added_to(classify):
    Path("out").mkdir()
    shutil.copy(FORMATS / "v3/objects_coco.json", "out")
    [(name, count)] = coco_counts()
    classify(save("objects.png", 2), *TO_COCO)  # whose own file would have the same name
    assert coco_counts() == [(name, count), ("objects.png", 2)]
    classify(save(name, 1), *TO_COCO)
    assert coco_counts() == [(name, 1), ("objects.png", 2)]


def test_a_damaged_coco_file_stops_the_batch_before_its_work(classify):
    Path("out").mkdir()
    Path("out/objects_coco.json").write_bytes((FORMATS / "v3/objects_coco.json").read_bytes()[:200])
    assert "is damaged" in classify(save("a.png", 1), *TO_COCO, status=1).errors[0]
    assert not Path("out/a_coco.json").exists()


def test_batches_at_the_same_time(cli, models):
    def run(name):
        segkit.run_batch("classify", name, "out", model=models / "seed.npz", save=TO_COCO[1])

    names = [save(f"{index}.png", 2) for index in range(6)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(run, names))
    assert sorted(coco_counts()) == [(name, 2) for name in names]


def test_yolo_files_keep_their_classes_names(classify):
    classify(save("a.png", 1), "--save", "yolo")
    classify(save("b.png", 1), "--save", "yolo")
    assert "another model's classes" in classify("b.png", "--save", "yolo", model="cell", status=1).errors[0]
    assert '"seed"' in Path("out/objects_yolo.yaml").read_text()
    classify("a.png", "b.png", "--save", "yolo", model="cell")
    assert '"cell"' in Path("out/objects_yolo.yaml").read_text()


@pytest.mark.parametrize(
    "other", ["s.csv", "./S.CSV", "out/../s.csv", "here/s.csv", "out/a_table.csv", "out/a_objects.csv", "input.csv"]
)
def test_a_summary_is_no_other_file(classify, other):
    Path("here").symlink_to(".")
    Path("input.csv").symlink_to(save("a.png", 1))
    run = classify("a.png", "--split", "--summary", "s.csv", "--class-summary", other, status=1)
    assert ("is an input" if other == "input.csv" else "name of another output") in run.errors[0]
    assert not Path("out").exists() and not Path("s.csv").exists()


def test_failed_images_are_marked_among_the_good(classify):
    command = ("a.png", "b.png", *TO_COCO, "--summary", "s.csv", "--class-summary", "c.csv")
    save("a.png", 1), save("b.png", 1)
    classify(*command)
    assert "error" not in rows_of("s.csv")[0]
    Path("a.png").write_bytes(b"junk")
    save("b.png", 2)
    assert "s.csv holds what was done" in classify(*command, status=1).err
    for name in ("s.csv", "c.csv"):
        failed, *good = rows_of(name)
        assert (failed["image"], failed["area"]) == ("a.png", "") and "not an image" in failed["error"]
        assert [(row["image"], row["error"]) for row in good] == [("b.png", "")] * 2
    assert json.loads(Path("out/objects_coco.json").read_text())["segkit_failed"] == [{"file_name": "a.png"}]
    assert dict(coco_counts())["b.png"] == 2
    Path("b.png").unlink()
    classify(*command, status=1)
    assert [(row["image"], bool(row["error"])) for row in rows_of("s.csv")] == [("a.png", True), ("b.png", True)]


EACH_FRAME = ("--frame", "all", "--save", "object-table")


def test_a_failed_frame_is_marked(classify):
    classify(save("s.tif", [1, 1, 1]), *EACH_FRAME)
    Path("out/s_frame1_objects.csv").write_text("mine")
    classify(save("s.tif", [2, 2, 1]), *EACH_FRAME, status=1)
    rows = [(row["frame"], bool(row["error"])) for row in rows_of("out/s_frames_objects.csv")]
    assert rows == [("0", False), ("0", False), ("1", True), ("2", False)]


@pytest.mark.parametrize("length", [2, 3, 11])
def test_another_stack_of_the_same_name_keeps_off_the_table(classify, length):
    classify(save("day1/s.tif", [1, 2]), *EACH_FRAME)
    table = Path("out/s_frames_objects.csv").read_bytes()
    classify(save("day2/s.tif", [3] * length), *EACH_FRAME, status=1)
    assert Path("out/s_frames_objects.csv").read_bytes() == table


def test_measure_keeps_another_inputs_table(cli):
    def measure(*arguments):
        return cli("measure", *arguments).status, len(rows_of("mask_measured.csv"))

    assert measure(save("day1/mask.png", 1)) == (0, 1)
    assert measure(save("day2/mask.png", 2)) == (1, 1)
    assert measure(save("day1/mask.png", 3)) == (0, 3)  # edited
    assert measure(Path("day1").rename("moved") / "mask.png") == (0, 3)
    assert measure("day2/mask.png", "--overwrite") == (0, 2)
    assert measure("day2/mask.png", "--image", save("red.png", 3)) == (0, 2)
    assert measure("day2/mask.png", "--image", save("green.png", 4)) == (1, 2)
    assert measure(save("mask.tif", [1, 4]), "--frame", 1, "-o", "mask_measured.csv") == (0, 4)
    assert measure("mask.tif", "--frame", 1) == (0, 4)
    assert measure("mask.tif", "--frame", 0) == (1, 4)
    Path("mask_measured.csv").write_text(Path("mask_measured.csv").read_text().replace("mask.tif", "control"))
    assert measure("mask.tif", "--frame", 1) == (1, 4)


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("train-classes DAY --quick --metric luv", "classes.npz"),
        ("describe luv --image DAY/images/a.png", "a_luv.png"),
        ("compare DAY/images/a.png --metric luv", "comparison.png"),
        ("benchmark DAY --metric luv --steps 2", "benchmark/summary.json"),
    ],
)
def test_a_default_name_belongs_to_its_input(cli, command, file):
    for day in (1, 2):
        save(f"day{day}/images/a.png", day), save(f"day{day}/masks/a.png", day)
    first, second = (command.replace("DAY", day).split() for day in ("day1", "day2"))
    assert cli(*first).status == cli(*first).status == 0
    kept = Path(file).read_bytes()
    assert "results of another input" in cli(*second).errors[0]
    assert Path(file).read_bytes() == kept


def test_the_recorded_note_of_inputs_is_read(cli):
    shutil.copytree(FORMATS / "inputs-1", ".", dirs_exist_ok=True)
    assert "results of another input" in cli("measure", save("day2/mask.png", 2)).errors[0]
    assert cli("measure", "mask.png").status == 0
