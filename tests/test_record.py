"""The record of how results were made, and of what a model learned from."""

import hashlib
import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from made_fields import FIELDS
from made_nuclei import write_nuclei

import segkit

pytestmark = pytest.mark.filterwarnings("ignore::segkit.SegkitWarning")


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def batches(folder="out"):
    return json.loads(Path(folder, "segkit_record.json").read_bytes())["batches"]


def test_a_record_says_all_that_made_the_results_and_names_no_folder(cli, tmp_path):
    data = write_nuclei(tmp_path / "data", [0, 1])
    (data / "images/broken.tif").write_text("no image")
    flags = ("--diameter", "6um", "--pixel-size", "0.5um", "--min-size", 9, "--zones", data / "masks/0.png")
    report = json.loads(cli("count", data / "images", "-o", tmp_path / "out", *flags, "--json").out)
    [batch] = batches()
    assert tmp_path.name not in Path("out/segkit_record.json").read_text("utf-8")
    assert batch["command"].startswith("segkit count images --diameter 6um --min-size 9 --zones 0.png --output out")
    assert [(each["file"], each.get("sha256"), each["status"]) for each in batch["inputs"]] == [
        ("0.tif", sha256("data/images/0.tif"), "done"),
        ("1.tif", sha256("data/images/1.tif"), "done"),
        ("broken.tif", None, "failed"),
    ]
    assert batch["inputs"][1]["other_inputs"] == [{"file": "0.png", "sha256": sha256("data/masks/0.png")}]
    assert (
        batch["settings"].items() >= {"model": "nuclei-v1", "diameter": "6um", "expand": None, "upright": True}.items()
    )
    for words in (
        f"2 images were analysed with segkit {segkit.__version__}",
        "nuclei-v1",
        "of 6um",
        "under 9",
        "centroid",
    ):
        assert words in batch["methods"]
    assert any("Data Science Bowl" in work for work in batch["cite"]) and "CC0" in batch["terms"][0]
    assert (report["versions"]["segkit"], report["models"][0]["name"]) == (segkit.__version__, "nuclei-v1")


def test_the_recorded_command_repeats_the_run(cli, photos):
    cli("segment", "photos/a.png", "photos/b.png", "--metric", "c2lm", "--threshold", 4, "--no-upright", "-o", "out")
    [batch] = batches()
    shutil.move("out", "first")
    assert cli(*shlex.split(batch["command"])[1:]).status == 0
    assert sha256("out/b_labels.png") == sha256("first/b_labels.png")
    assert "c2lm-v2 (Zantedeschi" in batch["methods"] and len(batch["cite"]) == 3


@pytest.mark.parametrize(
    ("marks", "words"),
    [
        (("--point", "1=20,30"), "likeliest segments"),
        (("--box", "5,5,30,50"), "place, colour and enclosure"),
        (("--point", "1=20,30", "--point", "2=2,2"), "random walk"),
        (("--box", "5,5,30,50", "--point", "1=20,30"), "random walk"),
        (("--box", "5,5,30,50", "--seeds", "stroke.png"), "random walk"),
    ],
)
def test_the_methods_say_how_marks_were_grown(cli, photos, marks, words):
    stroke = np.zeros(segkit.read_image("photos/a.png").shape[:2], np.uint8)
    stroke[20, 25:35] = 1
    segkit.write_labels("stroke.png", stroke)
    assert cli("grow", "photos/a.png", *marks, "-o", "out").status == 0
    [batch] = batches()
    assert words in batch["methods"]
    assert any("Grady" in work for work in batch["cite"]) == (words == "random walk")


@pytest.mark.parametrize(
    ("method", "options", "models"),
    [
        ("segment", {"n_segments": 3}, ["luv", "learned-v2"]),
        (
            "segment",
            {
                "metric": segkit.metrics.FunctionMetric(lambda a, b: abs(a - b).sum(axis=-1), name="own"),
                "merge_model": "plain",
            },
            ["own", "plain"],
        ),
        ("superpixels", {"n_segments": 9, "metric": "bsds"}, ["bsds-v2"]),
        ("grow", {"points": {1: [(2, 2)], 2: [(30, 65)]}}, ["luv", "learned-v2"]),
    ],
)
def test_each_method_names_its_models_and_their_terms(photos, method, options, models):
    result = segkit.run_batch(method, Path("photos/a.png").absolute(), "out", **options)
    [batch], (images, _) = batches(), result
    assert [model["name"] for model in batch["models"]] == models and images == result.images
    assert all(name in batch["methods"] for name in models)
    assert any("non-commercial" in terms for terms in batch["terms"]) == ("plain" not in models)
    assert batch["command"].startswith(f"segkit.run_batch('{method}', 'a.png', output='out'")


def test_a_folders_record_follows_its_files(cli, photos):
    def run(*arguments):
        assert cli("segment", *arguments, "-o", "out", "--skip-existing").status == 0
        return [(batch["settings"]["threshold"], [each["file"] for each in batch["inputs"]]) for batch in batches()]

    run("photos/a.png", "photos/b.png", "--threshold", 5)
    assert run("photos/b.png", "--threshold", 7) == [(7, ["b.png"]), (5, ["a.png"])]
    assert run("photos", "--threshold", 7) == [(7, ["a.png", "b.png", "c.png", "d.png"])]
    for text in ("mine", '{"format_version": 2, "batches": []}'):
        Path("out/segkit_record.json").write_text(text)
        assert "is no record that this segkit can add to" in cli("segment", "photos", "-o", "out").errors[0]
    assert run("photos/a.png", "--threshold", 7, "--overwrite") == [(7, ["a.png"])]


def test_a_stored_record_is_added_to(cli, photos):
    shutil.copytree(Path(__file__).parent / "formats/points-1", "out")
    [stored] = batches()
    segkit.run_batch("segment", "photos/d.png", "out", threshold=5)
    assert batches()[1] == stored


def test_a_model_lists_its_files_and_a_batch_says_which_images_they_are(cli, photos, tmp_path):
    for name, (_, truth, _) in FIELDS.items():
        segkit.write_labels(f"data/masks/{name}.png", truth)
    shutil.move("photos", "data/images")
    assert cli("train-classes", tmp_path / "data", "--limit", 1, "--quick", "-o", tmp_path / "m.npz").status == 0
    info = segkit.load_classifier("m.npz").info
    labels = [{"file": "a.png", "sha256": sha256("data/masks/a.png")}]
    assert info["files"] == [{"file": "a.png", "sha256": sha256("data/images/a.png"), "labels": labels}]
    assert tmp_path.name not in json.dumps(info)

    run = cli("classify", "data/images", "--model", tmp_path / "m.npz", "-o", "out")
    assert [line.partition(":")[0] for line in run.out.splitlines() if "learned from" in line] == ["data/images/a.png"]
    assert "learned from 1 of these images, such as a.png" in cli("evaluate", "out", "data", "--classes").err
    assert "files                  a.png\n" in cli("describe", "m.npz").out
    [batch] = batches()
    assert [each.get("trained_on") for each in batch["inputs"]] == [True, None, None, None]
    assert (batch["models"][0]["name"], batch["models"][0]["sha256"]) == ("m.npz", sha256("m.npz"))


def test_a_model_of_objects_is_not_called_a_forest(tmp_path):
    stored = Path(__file__).parent / "formats/v3"
    record = segkit.run_batch(
        "count", stored / "nuclei.tif", tmp_path, model=stored / "classifier-of-objects.npz"
    ).record
    assert "neural networks in the model classifier-of-objects.npz" in record["methods"] and record["cite"] == []


def test_segment_says_which_method_ran(cli, photos):
    segkit.load_metric("local").save("learned.npz")
    [line] = cli("segment", "photos/a.png", "--metric", "learned.npz").out.splitlines()
    threshold = line.removesuffix(")").rpartition("--threshold ")[2]
    assert "hierarchy" in line and "the distance learned" in line
    assert float(threshold) == pytest.approx(2 * segkit.load_metric("local").scale, rel=0.05)
    [line] = cli("segment", "photos/a.png", "--metric", "learned.npz", "--threshold", threshold).out.splitlines()
    assert "by the papers' method, under the distance learned" in line
