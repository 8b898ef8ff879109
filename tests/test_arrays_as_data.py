"""Trainers and scorers give for arrays what they give for the same data in files."""

import pickle

import numpy as np
import pytest
import tifffile
from raster_helpers import fields

import segkit
from segkit import evaluation, learning

pytestmark = pytest.mark.filterwarnings("ignore::segkit.SegkitWarning")


@pytest.fixture(scope="module")
def samples(own_dataset):
    return evaluation.load_dataset(own_dataset, limit=2)


@pytest.fixture(scope="module")
def pairs(samples):
    return [(segkit.read_image(each.image_path), segkit.read_labels(each.truth_paths[0])) for each in samples]


@pytest.fixture(scope="module")
def model(pairs):
    return learning.train_classifier(pairs, metric="luv", ignore=4)


def test_a_classifier(model, samples):
    from_files = learning.train_classifier(samples, metric="luv", ignore=4)
    assert [each["file"] for each in from_files.info.pop("files")] == ["cells0.png", "cells3.png"]
    assert (model.fingerprint(), model.info) == (from_files.fingerprint(), from_files.info)


@pytest.mark.parametrize(
    "train",
    [
        lambda data: learning.train_space(data, verdict=False).fingerprint(),
        lambda data: learning.train_merge_model(data, views=2, members=1, verdict=False).fingerprint(),
        lambda data: np.column_stack(learning.sample_segment_pairs(data, n_pairs=200)).tolist(),
        lambda data: learning.search_on_pri(segkit.metrics.Mahalanobis(np.eye(3)), data[:1]).fingerprint(),
        lambda data: segkit.benchmark(data, "luv", steps=2).scores["luv"].values("pri").tolist(),
    ],
    ids=["space", "merge model", "pairs", "search", "benchmark"],
)
def test_the_others(train, samples, pairs, brief_training):
    assert train(pairs) == train(samples)


def test_a_benchmark_of_arrays_resumes_only_on_the_same_ones(tmp_path, pairs):
    changed = [pairs[0], (pairs[1][0], pairs[1][1] // 2)]
    runs = [segkit.benchmark(data, "luv", levels=[20, 40], output=tmp_path) for data in (pairs, changed)]
    assert [run.reused for run in runs] == [0, 1]
    assert "2 images from memory" in (tmp_path / "report.html").read_text("utf-8")


def test_scores(tmp_path, own_dataset, samples, pairs, model):
    results = {sample.name: segkit.classify(image, model) for sample, (image, _) in zip(samples, pairs, strict=True)}
    for name, result in results.items():
        result.save_labels(tmp_path / f"{name}.png")
    listed, masks = list(results.values()), [mask for _, mask in pairs]
    for arguments in ((listed, pairs), (listed, masks), (listed, samples), (results, own_dataset)):
        assert evaluation.evaluate(*arguments).summary() == evaluation.evaluate(tmp_path, own_dataset).summary()
        from_files = evaluation.evaluate_classes(tmp_path, own_dataset, ignore=4)
        assert evaluation.evaluate_classes(*arguments, ignore=4).summary() == from_files.summary()
    tree = segkit.build_hierarchy(pairs[0][0])
    tree.save_ucm2(tmp_path / "tree.mat")
    from_file = evaluation.evaluate(tmp_path / "tree.mat", samples[0].truth_paths[0], steps=4)
    assert evaluation.evaluate([tree], masks[:1], steps=4).summary() == from_file.summary()


def test_a_result_as_labels_brings_its_names_and_its_mask(pairs):
    image, inside = pairs[0][0], np.tri(72, 96, 60, dtype=bool)
    grown = segkit.grow(image, points={1: [(9, 9)], 2: [(60, 80)]}, names={2: "cell"}, mask=inside)
    assert learning.train_classifier([(image, grown)], metric="luv").names == {1: "1", 2: "cell"}


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda pairs: learning.train_space([pairs[0][0]]), "item 0 is a ndarray"),
        (lambda pairs: learning.train_space([(pairs[0][0], pairs[0][1][1:])]), r"image 0 has shape \(72, 96\)"),
        (lambda pairs: learning.train_classifier([(pairs[0][0], pairs[0][1] / 3)]), "labels of image 0: .*whole"),
        (lambda pairs: evaluation.evaluate([pairs[0][1]], pairs), "1 results, but ground truth for 2"),
        (lambda pairs: evaluation.evaluate_classes({"x": pairs[0][1]}, pairs), "no ground truth for 'x'"),
    ],
)
def test_bad_data_is_named(pairs, call, cause):
    with pytest.raises(segkit.SegkitError, match=cause):
        call(pairs)


def test_arrays_that_were_read_from_scenes_teach_a_model_that_reads_those_files(tmp_path):
    scenes = [fields(seed=seed) for seed in range(2)]
    for number, (values, _) in enumerate(scenes):
        tifffile.imwrite(tmp_path / f"{number}.tif", (values * 4000).astype(np.uint16), planarconfig="contig")
    image = segkit.read_image(tmp_path / "0.tif", bit_depth=12)
    model = learning.train_classifier([(image, scenes[0][1])], metric="luv")
    result = segkit.classify(segkit.open_raster(tmp_path / "1.tif"), model)
    assert (result.labels == scenes[1][1]).mean() > 0.95


def test_merge_training_takes_any_bands():
    data = [fields(seed=seed, count=6) for seed in range(3)]
    model = learning.train_merge_model(data[:2], views=2, members=1, generated=1, verdict=False)
    result = segkit.segment(data[2][0], merge_model=model, n_segments=12)
    assert model.info["metrics"] == ["luv"]
    assert evaluation.achievable_accuracy(result, data[2][1]) > 0.95
    with pytest.raises(segkit.MetricError, match="takes 3 bands, but the image has 5"):
        learning.train_merge_model(data, metrics=["lab"])


@pytest.mark.parametrize("how", ["classify", "grow", "nothing valid"])
def test_probabilities_agree_with_the_labels_and_their_confidence(pairs, model, how):
    image, inside = pairs[1][0], np.tri(72, 96, 60, dtype=bool) & (how != "nothing valid")
    points = {7: [(9, 9), (40, 40)], 2: [(60, 80)], 5: [(40, 42)]}
    result = (
        segkit.grow(image, points=points, mask=inside) if how == "grow" else segkit.classify(image, model, mask=inside)
    )
    found = pickle.loads(pickle.dumps(result)).probabilities
    assert (found.shape, found.dtype) == ((72, 96, len(result.names)), np.float32)
    assert not found[~inside].any()
    np.testing.assert_allclose(found.sum(axis=2), inside, atol=1e-4)
    np.testing.assert_allclose(found.max(axis=2), result.confidence, atol=1e-6)
    own = np.searchsorted(sorted(result.names), result.labels[inside])
    np.testing.assert_allclose(found[inside, own], result.confidence[inside], atol=1e-6)


def test_grow_takes_what_its_command_takes(cli):
    values, inside = fields()[0], np.tri(90, 120, 70, dtype=np.uint8)
    tifffile.imwrite("a.tif", values, planarconfig="contig")
    segkit.write_labels("mask.png", inside)
    flags = "--metric lab --detail 0.2 --mask mask.png --bands 5,4,3 --range 0,0.7 --point 1=9,9 --point 2=80,99"
    assert cli("grow", "a.tif", *flags.split(), "--labels", "grown.png").status == 0
    options = {"metric": "lab", "detail": 0.2, "mask": inside, "bands": [5, 4, 3], "value_range": (0, 0.7)}
    points = {1: [(9, 9)], 2: [(80, 99)]}
    np.testing.assert_array_equal(segkit.grow(values, points=points, **options), segkit.read_labels("grown.png"))
    with pytest.raises(segkit.SegkitError, match="metric cannot be used with a hierarchy"):
        segkit.grow(segkit.build_hierarchy(values), points=points, metric="lab")
