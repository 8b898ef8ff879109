import csv
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from made_fields import COLOURS, PLANT, SOIL, STONE, field
from PIL import Image
from sklearn import metrics
from sklearn.ensemble import ExtraTreesClassifier

import segkit
from segkit.evaluation import class_scores, evaluate_classes, load_dataset
from segkit.learning import train_classifier
from segkit.learning.classes.forests import forest_arrays

V1 = Path(__file__).parent / "formats/v1"


def write_fields(root, count, relabel=lambda mask: mask, zoom=1):
    (root / "images").mkdir(parents=True)
    for seed in range(count):
        image, mask = field(seed, zoom)
        Image.fromarray(image).save(root / f"images/{seed}.png")
        segkit.write_labels(root / f"masks/{seed}.tif", relabel(mask))
    return root


@pytest.fixture(scope="module")
def fields(tmp_path_factory):
    return write_fields(tmp_path_factory.mktemp("fields"), 2)


@pytest.fixture(scope="module")
def model(fields):
    return train_classifier(fields, names={PLANT: "plant"})


def test_the_stored_forest_votes_as_scikit_learn_does():
    random = np.random.default_rng(0)
    rows, places = random.normal(size=(400, 6)).astype(np.float32), random.choice([0, 1, 3], 400)
    fitted = ExtraTreesClassifier(8, min_samples_leaf=2, random_state=0).fit(rows, places, random.random(400))
    on_thresholds = fitted.estimators_[0].tree_.threshold[:, None].repeat(6, axis=1)
    tried = np.vstack([random.normal(size=(5000, 6)), on_thresholds]).astype(np.float32)
    probabilities = forest_arrays(fitted, 4).probabilities(tried)
    np.testing.assert_allclose(probabilities[:, [0, 1, 3]], fitted.predict_proba(tried), atol=1e-6)
    assert not probabilities[:, 2].any()


def test_a_new_image_gets_the_masks_own_values(model):
    image, mask = field(9)
    result = segkit.classify(image, model)
    assert (np.asarray(result) == mask).mean() > 0.995
    assert result.names == {SOIL: "0", STONE: "7", PLANT: "plant"}
    assert (segkit.classify(image.astype(np.uint16) * 257, model, threads=3).confidence == result.confidence).all()


def test_the_better_distance_is_kept(model):
    merits = {kind: sum(scores.values()) for kind, scores in model.info["held_out"]["distances"].items()}
    assert list(merits) == ["luv", "space"]
    assert merits[model.metric.kind] == max(merits.values())


def test_held_out_images_are_not_learned_from(tmp_path):
    write_fields(tmp_path, 2)
    segkit.write_labels(tmp_path / "masks/1.tif", field(1)[1] + 1)  # the two images share no class
    assert train_classifier(tmp_path, metric="luv").info["held_out"]["accuracy"] == 0


def test_strokes_in_one_image_are_enough(tmp_path):
    def strokes(mask):
        return np.where(np.arange(48)[:, None] % 8 == 0, mask - 3, 255)

    with pytest.warns(segkit.SegkitWarning, match="none to hold out"):
        model = train_classifier(write_fields(tmp_path, 1, strokes), ignore=255)
    image, mask = field(9)
    assert (segkit.classify(image, model).labels == mask - 3).mean() > 0.99


def test_large_images_are_analysed_small_and_fitted_at_full_size(tmp_path):
    model = train_classifier(write_fields(tmp_path, 2, zoom=5), metric="luv", detail=0.1)
    assert model.parts.settings.shrink > 3.5
    for zoom in (1, 5):
        image, mask = field(9, zoom)
        assert (segkit.classify(image, model).labels == mask).mean() > 0.997


def test_hidden_pixels_have_no_class_and_no_say(model):
    image, _ = field(9)
    shown = np.arange(64) + np.zeros((48, 1)) < 40
    result = segkit.classify(image, model, mask=shown)
    assert (result.labels[~shown] == 255).all() and result.table()["area"].sum() == shown.sum()
    assert (segkit.classify(image * shown[..., None], model, mask=shown).confidence == result.confidence).all()
    assert not segkit.classify(image, model, mask=np.zeros((48, 64))).valid.any()


@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (30, 2)])
def test_tiny_images(model, shape):
    assert segkit.classify(np.full((*shape, 3), COLOURS[SOIL], np.uint8), model).labels.shape == shape


def test_the_file_gives_the_same_results(model, tmp_path):
    model.save(tmp_path / "classes.npz")
    image, _ = field(9)
    for copy in (tmp_path / "classes.npz", pickle.loads(pickle.dumps(model))):  # workers get a pickle
        assert segkit.load_classifier(copy).fingerprint() == model.fingerprint()
        assert (segkit.classify(image, copy).confidence == segkit.classify(image, model).confidence).all()


def test_a_version_1_file_keeps_its_results():
    """Never regenerate these files. A few pixels may differ between kinds of CPU."""
    image = segkit.read_image(V1 / "classifier-image.png")
    result = segkit.classify(image, V1 / "classifier.npz")
    assert result.names == {1: "table", 2: "crockery", 3: "coffee"}
    assert (result.labels == segkit.read_labels(V1 / "classifier-classes.png")).mean() > 0.995
    assert np.abs(result.confidence * 255 - segkit.read_labels(V1 / "classifier-confidence.png")).mean() < 1.5


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("region_children", lambda array: array * 0),  # a loop
        ("region_children", lambda array: array + 10**6),
        ("pixel_features", lambda array: np.where(array < 0, array, 12)),
        ("pixel_roots", lambda array: array - 1),
        ("pixel_roots", lambda array: array[:0]),
        ("pixel_roots", lambda array: array.astype(float)),
        ("region_thresholds", lambda array: array[1:]),
        ("region_votes", lambda array: array[:-1]),
        ("region_votes", lambda array: array[:, 1:]),
        ("region_votes", lambda array: array * np.nan),
        ("values", lambda array: array[::-1]),
        ("names", lambda array: array[1:]),
        ("metric", lambda _: "learned"),
        ("space_first", lambda array: array[1:]),
        ("shrink", lambda _: 0.0),
        ("smoothing", None),
    ],
)
def test_damaged_files_are_refused(name, damage, tmp_path):
    arrays = dict(np.load(V1 / "classifier.npz"))
    stored = arrays.pop(name)
    np.savez(tmp_path / "damaged.npz", **arrays, **({name: damage(stored)} if damage else {}))
    with pytest.raises(segkit.DataError, match=r"damaged\.npz is damaged"):
        segkit.load_classifier(tmp_path / "damaged.npz")


def test_bad_training_is_explained(fields, tmp_path):
    for data, options, message in [
        (fields, {"ignore": [PLANT, STONE]}, "single class"),
        (fields, {"names": {5: "five"}}, "classes are 0, 7, 60000"),
        (fields, {"metric": "lab"}, "luv, space"),
        (write_fields(tmp_path, 1, lambda mask: np.arange(mask.size).reshape(mask.shape)), {}, "3,072 values"),
    ]:
        with pytest.raises(segkit.SegkitError, match=message):
            train_classifier(data, **options)


def test_scores_agree_with_scikit_learn(tmp_path):
    random = np.random.default_rng(0)
    given, true = random.choice([-2, 0, 900], (2, 9, 9)), random.choice([-2, 0, 5, 255], (2, 9, 9))
    given[1][given[1] == 900] = 0
    for number in range(2):
        segkit.write_labels(tmp_path / f"out/{number}_classes.tif", given[number])
        segkit.write_labels(tmp_path / f"truth/{number}.tif", true[number])
    for scores in (
        evaluate_classes(tmp_path / "out", tmp_path / "truth", ignore=255),
        class_scores(np.vstack(given), np.vstack(true), ignore=255),
    ):
        pair = true[true != 255], given[true != 255]
        assert list(scores.iou) == [-2, 0, 5, 900]
        assert (scores.confusion == metrics.confusion_matrix(*pair)).all()
        assert scores.accuracy == pytest.approx(metrics.accuracy_score(*pair))
        assert list(scores.iou.values()) == pytest.approx(metrics.jaccard_score(*pair, average=None))


def test_the_commands(cli, fields):
    trained = cli("train-classes", fields, "--metric", "luv", "--name", f"{PLANT}=plant", "-o", "model.npz")
    assert "2 held-out images" in trained.out and "plant" in trained.out
    command = ("classify", fields / "images", "--model", "model.npz", "-o", "out", "--skip-existing", "--json")
    assert json.loads(cli(*command).out)["done"] == 2
    assert json.loads(cli(*command).out)["skipped"] == 2
    assert cli(*command, "--summary", "all.csv").status == 0
    gathered = csv.DictReader(Path("all.csv").read_text().splitlines())
    assert [Path(row["image"]).stem + row["name"] for row in gathered] == ["00", "07", "0plant", "10", "17", "1plant"]
    labels = segkit.read_labels("out/0_classes.png")
    rows = csv.DictReader(Path("out/0_table.csv").read_text().splitlines())
    assert {int(row["label"]): int(row["area"]) for row in rows} == {
        value: (labels == value).sum() for value in COLOURS
    }

    scored = json.loads(cli("evaluate", "out", fields, "--classes", "--json", "-o", "rows.csv").out)
    assert scored["summary"]["accuracy"] > 0.995 and scored["summary"]["classes"][2]["name"] == "plant"
    assert "Confusion" in cli("evaluate", "out", fields, "--classes").out

    assert cli("train-classes", fields, "--metric", "luv", "--seed", 1, "-o", "model.npz").status == 0
    assert json.loads(cli(*command).out)["done"] == 2
    assert "not a segkit-classifier" in cli("classify", fields / "images", "--model", V1 / "rgb.npz").errors[0]


@pytest.mark.parametrize("kind", ["coco", "labelme"])
def test_saved_annotations_score_and_train_again(cli, fields, model, kind):
    model.save("model.npz")
    shutil.copytree(fields / "images", "data/images")
    assert cli("classify", "data/images", "--model", "model.npz", "-o", "out", "--save", "classes").status == 0
    assert cli("classify", "data/images", "--model", "model.npz", "-o", "data/annotations", "--save", kind).status == 0
    assert evaluate_classes("out", "data").accuracy == 1
    again = train_classifier(load_dataset("data"), metric="luv")
    assert {"7", "plant"} <= set(again.names.values())


def test_plants_from_one_photograph(reference_data):
    with pytest.warns(segkit.SegkitWarning):
        model = train_classifier(load_dataset(reference_data / "cwfid", limit=1))
    image, truth = load_dataset(reference_data / "cwfid", split="val")[0].load()
    assert class_scores(segkit.classify(image, model), truth[0]).iou[1] > 0.93
