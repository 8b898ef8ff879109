"""Files written by each released format version must keep opening. Never regenerate them."""

import csv
import json
import re
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from raster_helpers import read_features

import segkit
from segkit.formats.coco import read_own_coco, write_coco_images
from segkit.formats.ownership import written_by_segkit
from segkit.io.notes import read_note
from segkit.methods.classes.cutout import Cutout
from segkit.methods.classes.regions import find_regions
from segkit.methods.counting.model import shipped_counter
from segkit.results.label_map import LabelMap

V1 = Path(__file__).parent / "formats/v1"
V2, V3 = V1.with_name("v2"), V1.with_name("v3")
BLOCKS = np.arange(48).reshape(6, 8).repeat(8, axis=0).repeat(8, axis=1) + 1
LABELS = [[1, 1, 2, 2], [3, 3, 2, 2]]


@pytest.mark.parametrize(
    ("name", "expected"), [("rgb", [10, 20]), ("global", [20, 40]), ("local", [10, 60]), ("c2lm", [10, 35])]
)
def test_metrics(name, expected):
    metric = segkit.load_metric(V1 / f"{name}.npz")
    assert metric([[0, 0, 0], [40, 0, 0]], [[10, 0, 0], [60, 0, 0]]).tolist() == expected
    assert (metric.kind, metric.info) == (name, {"note": "version 1"})


@pytest.mark.parametrize("name", ["labels.png", "labels.tif", "labels.ome.tif", "labels-on-map.tif"])
def test_labels(name):
    assert segkit.read_labels(V1 / name).tolist() == LABELS
    assert read_note(V1 / name)["segkit_format_version"] == "1"


def test_space():
    space = segkit.load_metric(V1 / "space.npz")
    # Its first coordinate is the brightness, its second red's lead over that, and its third the network's.
    assert space.transform([[30, 0, 0], [255, 255, 255]]).ravel() == pytest.approx(
        [10, 20, 0.039_198, 255, 0, 0.760_275], abs=1e-4
    )
    assert (space.kind, space.scale, space.info) == ("space", 2, {"note": "version 1"})


def test_ucm2():
    assert segkit.evaluation.evaluate(V1 / "ucm2.mat", V1 / "labels.png").summary()["pri"]["ods"] == 1


def test_pairs():
    pairs = segkit.learning.read_pairs(V1 / "pairs.csv")
    assert (pairs.b.tolist(), pairs.delta_e.tolist(), pairs.camera.tolist()) == ([[4, 5, 6.5]], [1.25], ["=one"])


def test_tables_keep_their_columns(cli, own_dataset, photo):
    assert cli("benchmark", own_dataset, "--metric", "luv", "--steps", 2, "--limit", 1, "-o", ".").status == 0
    segkit.segment(photo).save_regions("regions.csv")
    for name in ("regions.csv", "rows.csv", "summary.csv", "matched.csv"):
        old, new = (next(csv.DictReader(path.read_text().splitlines())) for path in (V1 / name, Path(name)))
        assert old.keys() <= new.keys()
        assert old["format_version"] == "1"
    old, new = (json.loads(path.read_text()) for path in (V1 / "summary.json", Path("summary.json")))
    assert old.keys() <= new.keys()
    assert old["methods"]["luv"].keys() <= new["methods"]["luv"].keys()


@pytest.mark.parametrize(
    ("path", "kind", "detail"), [(V1 / "merge.npz", "learned-v1", 1), (V1.parent / "v2/merge.npz", "learned-v2", 2)]
)
def test_merge_models(path, kind, detail):
    # All their weights are 0, and the last biases make every network say 1 in 4.
    model = segkit.load_merge_model(path)
    assert (model.kind, model.level, model.detail, model.info) == (kind, 0.3, detail, {"note": path.parent.name})
    tree = segkit.build_hierarchy(np.zeros((2, 4)), regions=LABELS, merge_model=model)
    assert tree.levels == pytest.approx([0.25, 0.25])


def test_hierarchy():
    tree = segkit.load_hierarchy(V1 / "hierarchy.npz")
    assert (tree.labels.tolist(), tree.parents.tolist(), tree.default_level) == (LABELS, [3, 4, 3, 4, 4], 0.42)
    assert (tree.graph.pairs.tolist(), tree.graph.lengths.tolist()) == ([[1, 2], [1, 3], [2, 3]], [1, 2, 1])
    assert tree.cut(n_segments=2).mean_colours()[0, :, 0].tolist() == [20, 20, 200, 200]


@pytest.mark.parametrize(
    ("folder", "name", "save"),
    [
        (V1, "classes.geojson", LabelMap.save_geojson),
        (V2, "classes_coco.json", LabelMap.save_coco),
        (V1, "classes_labelme.json", LabelMap.save_labelme),
    ],
)
def test_annotations_are_still_known_and_written_alike(tmp_path, folder, name, save):
    labels = np.array([[0, 0, 0, 7], [0, 7, 0, 7], [0, 0, 0, 7]])
    save(LabelMap(labels, names={0: "soil", 7: "007"}, pixels=np.full((3, 4, 3), 128, np.uint8)), tmp_path / name)
    # A PNG's bytes depend on the compressor, so embedded ones are not compared.
    old, new = (json.loads(re.sub('"iVBOR[^"]*"', '"PNG"', (place / name).read_text())) for place in (folder, tmp_path))
    assert old.items() <= new.items()
    assert f"v{old['segkit_format_version']}" == folder.name
    assert written_by_segkit(folder / name)


@pytest.mark.parametrize("folder", [V1, V2])
def test_coco_files_keep_their_classes_values_alone_and_joined(tmp_path, folder):
    joined = tmp_path / "joined.json"
    write_coco_images(joined, read_own_coco(folder / "classes_coco.json"), [])
    assert json.loads(joined.read_text()) == json.loads((V2 / "classes_coco.json").read_text())
    for path in (folder / "classes_coco.json", joined):
        labels, _, names = segkit.evaluation.Sample("a", tmp_path / "a.png", (path,)).read_class_mask()
        assert labels.tolist() == [[0, 0, 0, 7], [0, 7, 0, 7], [0, 0, 0, 7]]
        assert (names[0], names[7]) == ("soil", "007") and written_by_segkit(path)


@pytest.mark.parametrize("name", ["segments.gpkg", "segments-on-map.geojson"])
def test_polygons_on_the_map(tmp_path, name):
    columns = read_features(V1 / name)[1]
    assert (columns["area"].tolist(), columns["band_1_mean"].tolist()) == ([200, 400, 200], [0, 200, 90])
    assert written_by_segkit(V1 / name)
    assert segkit.evaluation.evaluate_classes(V1 / "labels-on-map.tif", V1 / name).accuracy == 1


@pytest.mark.filterwarnings("ignore:.*geo extra")
def test_classifier_of_bands():
    model = segkit.load_classifier(V2 / "classifier.npz")
    result = segkit.classify(segkit.open_raster(V2 / "classifier-scene.tif"), model)
    assert (model.kind, model.bands) == ("components", 4)
    assert (result.labels == segkit.read_labels(V2 / "classifier-classes.tif")).mean() > 0.995
    assert np.abs(result.confidence - segkit.read_labels(V2 / "classifier-confidence.png") / 65535).mean() < 0.005


@pytest.mark.parametrize("name", ["picture_turn", "picture_gain", "picture_offset", "picture_scale"])
@pytest.mark.parametrize("damage", [None, np.nan])
def test_a_damaged_band_map_is_refused(tmp_path, name, damage):
    arrays = dict(np.load(V2 / "classifier.npz"))
    stored = arrays.pop(name)
    np.savez(tmp_path / "a.npz", **arrays, **({} if damage is None else {name: stored * damage}))
    with pytest.raises(segkit.DataError, match=f"damaged.*{name}"):
        segkit.load_classifier(tmp_path / "a.npz")


def coarse_colours(image):
    return image[4::8, 4::8] / 255


@pytest.mark.parametrize("name", ["classifier", "classifier-with-features"])
def test_classifiers_of_version_3(name):
    """The image is darker than those of the training, so its correction counts too."""
    model, features = segkit.load_classifier(V3 / f"{name}.npz"), coarse_colours if "features" in name else None
    result = segkit.classify(segkit.read_image(V3 / "classifier-image.png"), model, features=features)
    assert result.is_unfamiliar is False
    assert np.abs(result.probabilities - np.load(V3 / f"{name}-probabilities.npy")).mean() < 0.005


def test_version_3_describes_a_photograph_as_it_did():
    """The files' simple image would hide a change to the regions, or to one of their features."""
    image, shape = skimage.data.coffee()[::2, ::2].copy(), (200, 300)
    regions = find_regions(image, np.ones(shape, bool), segkit.load_metric("luv"), Cutout.whole(shape, shape))
    found = [len(regions.areas), *regions.features.mean(axis=0), *regions.features.std(axis=0)]
    np.testing.assert_allclose(found, np.load(V3 / "classifier-regions.npy"), rtol=0.01, atol=0.01)


def test_a_merge_model_with_features():
    image = segkit.read_image(V3 / "classifier-image.png")
    tree = segkit.build_hierarchy(image, merge_model=V3 / "merge.npz", features=coarse_colours, regions=BLOCKS)
    np.testing.assert_allclose(tree.levels, np.load(V3 / "merge-levels.npy"), atol=1e-3)


def test_a_classifier_of_objects():
    objects = segkit.classify(segkit.open_raster(V3 / "nuclei.tif"), V3 / "classifier-of-objects.npz").objects()
    assert segkit.evaluation.object_scores(objects, segkit.read_labels(V3 / "nuclei_objects.tif")).f1(0.95) == 1


def test_a_classifier_that_knows_its_pixel_size():
    folder = V1.with_name("v4")
    objects = segkit.classify(segkit.open_raster(folder / "rings.tif"), folder / "classifier-of-objects.npz").objects()
    assert segkit.evaluation.object_scores(objects, segkit.read_labels(folder / "rings-objects.png")).f1(0.95) == 1


def test_a_classifier_that_carries_a_counting_network(tmp_path):
    """Its graph is that of a pinned model, and is put back here so as not to be stored twice."""
    folder, graph = V1.with_name("v4"), shipped_counter("nuclei-v1").graph.array()
    np.savez(tmp_path / "model.npz", **np.load(folder / "classifier-without-its-graph.zip"), counter_graph=graph)
    result = segkit.classify(segkit.open_raster(V3 / "nuclei.tif"), tmp_path / "model.npz")
    assert np.abs(result.confidence - np.load(folder / "nuclei-confidence.npy")).mean() < 1e-3


@pytest.mark.parametrize("folder", [V1, V2, V3])
def test_a_classifier_that_is_saved_again_stays_the_same(tmp_path, folder):
    model = segkit.load_classifier(folder / "classifier.npz")
    model.save(tmp_path / "again.npz")
    image = np.random.default_rng(0).uniform(0, 1, (8, 8, model.bands)).repeat(5, axis=0).repeat(5, axis=1)
    with warnings.catch_warnings(action="ignore"):
        raster = segkit.open_raster(image, bands=range(1, model.bands + 1))
        old, new = (segkit.classify(raster, each).probabilities for each in (model, tmp_path / "again.npz"))
    assert np.load(tmp_path / "again.npz")["format_version"] == 4 and (old == new).all()


def test_object_files_are_still_known_and_keep_their_columns(cli):
    shutil.copytree(V3, ".", dirs_exist_ok=True)
    run = cli("classify", "nuclei.tif", "--model", "classifier-of-objects.npz", "--save", "objects,masks,coco,yolo")
    assert run.errors == []
    for name in ("nuclei_objects.csv", "nuclei_binary.csv", "objects_yolo.yaml"):
        new, old = (path.read_text().splitlines()[0].split(",") for path in (Path(name), V3 / name))
        assert [column for column in new if column in old] == old
