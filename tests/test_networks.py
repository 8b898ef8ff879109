"""Real pretrained networks. These need the `networks` extra, and download about 200 MB once."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import skimage.data
import tifffile
from browsers import wait_until
from helpers import run_manual_page
from label_user import served
from made_fields import FIELDS
from PIL import Image

import segkit
from segkit.io.labels import write_noted_labels

pytestmark = [
    pytest.mark.networks,
    pytest.mark.skipif(not find_spec("transformers"), reason="the networks extra is not installed"),
    pytest.mark.filterwarnings("ignore::segkit.SegkitWarning"),
]
IMAGENET = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])


def tiny(kind, folder, **settings):
    """A network of this architecture with random weights, saved as users save theirs."""
    import transformers

    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.AutoConfig.for_model(kind, **(settings or sizes))
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return folder


def in_new_process(*arguments, **environment):
    command = [sys.executable, "-m", "segkit", *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


@pytest.fixture
def photo_file(photo, tmp_path):
    Image.fromarray(photo).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


@pytest.mark.parametrize(
    ("name", "model_id", "shape"),
    [
        ("dinov2", "facebook/dinov2-small", (16, 32, 768)),
        ("microsoft/resnet-50", "microsoft/resnet-50", (14, 28, 3072)),
    ],
)
def test_the_last_layer_is_transformers_own(name, model_id, shape):
    import torch
    from transformers import AutoBackbone

    image = skimage.data.coffee()[:224, :448]
    grid = segkit.load_features(name)(image)
    with torch.no_grad():
        batch = torch.from_numpy((image / np.float32(255) - IMAGENET[0]) / IMAGENET[1]).permute(2, 0, 1)[None]
        expected = AutoBackbone.from_pretrained(model_id)(batch).feature_maps[-1][0].permute(1, 2, 0).numpy()
    expected = (expected - expected.mean(axis=2, keepdims=True)) / expected.std(axis=2, keepdims=True)
    step = shape[0] // len(expected)
    assert (grid.shape, grid.dtype) == (shape, np.float32)
    np.testing.assert_allclose(grid[::step, ::step, -expected.shape[2] :], expected, rtol=0.02, atol=0.01)


@pytest.mark.parametrize(
    ("kind", "settings", "shape"),
    [
        ("vit", {}, (6, 9, 32)),
        ("clip_vision_model", {}, (3, 5, 32)),
        ("dinov2_with_registers", {}, (6, 9, 32)),
        ("convnext", {"hidden_sizes": [4, 4, 8, 8], "depths": [1, 1, 1, 1]}, (6, 10, 16)),
    ],
)
def test_other_architectures_from_a_folder(photo, tmp_path, kind, settings, shape):
    source = segkit.load_features(tiny(kind, tmp_path, **settings))
    assert source(photo).shape == shape
    assert source(photo[:1, :1]).size
    assert (pickle.loads(pickle.dumps(source))(photo) == source(photo)).all()


SWIN = {"embed_dim": 8, "depths": [2] * 4, "num_heads": [1] * 4}


@pytest.mark.parametrize(
    ("kind", "settings"),
    [("yolos", {}), ("deit", {}), ("swin", SWIN), ("swin", SWIN | {"window_size": 12}), ("donut-swin", SWIN)],
)
def test_a_change_shows_in_its_own_cell_whatever_came_before(tmp_path, kind, settings):
    source = segkit.load_features(tiny(kind, tmp_path, **settings))
    image = np.random.default_rng(0).integers(100, 140, (320, 480, 3), np.uint8)
    before = source(image)
    assert source(image[:40]).size
    assert (source(image) == before).all()
    side = len(image) // len(before)
    image[6 * side : 7 * side, 3 * side : 4 * side] = 255, 0, 0
    change = np.abs(source(image) - before).sum(axis=2)
    assert np.unravel_index(change.argmax(), change.shape) == (6, 3)


def fed_to(source, colour):
    seen = []
    hook = source._model.register_forward_pre_hook(lambda _, arguments: seen.append(arguments[0][0, :, 0, 0].numpy()))
    source(np.full((32, 32, 3), colour, np.uint8))
    hook.remove()
    return seen[0]


HALVES = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}


def save_processor(folder, kind, is_nested=False, **settings):
    settings["image_processor_type"] = f"{kind}ImageProcessor"
    name = "processor_config.json" if is_nested else "preprocessor_config.json"
    Path(folder, name).write_text(json.dumps({"image_processor": settings} if is_nested else settings))


@pytest.mark.parametrize(
    ("kind", "settings", "expected"),
    [
        ("Siglip", {"is_nested": True, **HALVES}, [1, -0.6, -1]),
        ("ViT", {}, [1, -0.6, -1]),  # its class has defaults
        ("ViT", {"do_normalize": False, **HALVES}, [1, 0.2, 0]),
        ("ViT", {"do_rescale": False, "image_mean": [5, 1, 0], "image_std": [50, 50, 50]}, [5, 1, 0]),
        ("MobileViT", {}, [0, 0.2, 1]),  # blue first
        ("DINOv3ViT", HALVES, [1, -0.6, -1]),  # needs torchvision, which may be absent
    ],
)
def test_a_network_is_fed_as_its_processor_would(tmp_path, kind, settings, expected):
    save_processor(tiny("vit", tmp_path), kind, **settings)
    np.testing.assert_allclose(fed_to(segkit.load_features(tmp_path), (255, 51, 0)), expected, atol=1e-4)


def test_a_network_with_no_processor_says_what_is_assumed(tmp_path):
    with pytest.warns(segkit.SegkitWarning, match="ImageNet's normalisation is assumed"):
        source = segkit.load_features(tiny("vit", tmp_path))
    np.testing.assert_allclose(fed_to(source, 0), -IMAGENET[0] / IMAGENET[1])


def test_a_model_of_the_first_release_gets_the_features_that_it_was_trained_on(own_dataset, photo, tmp_path):
    """That release passed over processor_config.json, as if it were not there."""
    folder, path = tiny("vit", tmp_path / "net"), tmp_path / "merge.npz"
    samples = segkit.evaluation.load_dataset(own_dataset, limit=1)
    model = segkit.learning.train_merge_model(samples, features=folder, views=1, members=1, verdict=False)
    model.save(path)
    levels = segkit.build_hierarchy(photo, merge_model=model).levels
    save_processor(folder, "Siglip", is_nested=True, **HALVES)
    assert segkit.load_features(folder).weights != model.source.weights
    assert (segkit.build_hierarchy(photo, merge_model=path).levels == levels).all()
    source = segkit.load_merge_model(path).using(None).source
    assert pickle.loads(pickle.dumps(source)).weights == model.source.weights


def test_dinov2_teaches_a_space(own_dataset):
    samples = segkit.evaluation.load_dataset(own_dataset, limit=2)
    space = segkit.learning.train_space(samples, unlabelled=True, features="dinov2", verdict=False)
    assert space.info["teacher"] == "dinov2"


def test_a_gpu_gives_what_the_cpu_does(photo, tmp_path):
    import torch

    if not torch.cuda.is_available():
        pytest.skip("torch finds no GPU")
    for kind, settings in (("vit", {}), ("convnext", {"hidden_sizes": [4, 4, 8, 8], "depths": [1, 1, 1, 1]})):
        folder = tiny(kind, tmp_path / kind, **settings)
        on_cpu, on_gpu = (segkit.load_features(folder, device)(photo) for device in ("cpu", "cuda"))
        np.testing.assert_allclose(on_gpu, on_cpu, atol=0.02)


def test_a_copy_in_a_folder_gets_the_shipped_model(photo, tmp_path):
    from transformers import AutoModel

    AutoModel.from_pretrained("facebook/dinov2-small").save_pretrained(tmp_path)
    levels = segkit.build_hierarchy(photo, merge_model="dinov2-v1").levels
    for features in (tmp_path, "facebook/dinov2-small", "dinov2"):
        np.testing.assert_allclose(segkit.build_hierarchy(photo, features=features).levels, levels, atol=1e-3)


def test_what_is_no_usable_backbone_gets_one_line(cli, photo_file):
    import torch

    tiny("bert", "text")
    tiny("vit_mae", "shuffling")
    for name in ("pickled", "truncated", "foreign", "remote", "grey"):
        shutil.copytree(tiny("vit", "good"), name)
    save_processor("grey", "SuperPoint", do_grayscale=True)
    Path("empty").mkdir()
    Path("pickled/model.safetensors").unlink()
    torch.save({}, "pickled/pytorch_model.bin")
    Path("truncated/model.safetensors").write_bytes(Path("good/model.safetensors").read_bytes()[:999])
    shutil.copy("text/model.safetensors", "foreign")
    Path("remote/config.json").write_text(json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}))
    Path("remote/own.py").write_text("open('was-run', 'w')")
    for arguments, message in [
        ("text", "no vision backbone: it is a bert model"),
        ("shuffling", "not a grid"),
        ("grey", "cannot be fed rightly"),
        ("empty", "has no config.json"),
        ("pickled", "pickles"),
        ("truncated", "cannot be used as a vision backbone"),
        ("foreign", "of its weights"),
        ("remote", "custom code"),
        ("not/a/name", "no folder, and no model"),
        ("good --device abacus", "cannot use the device 'abacus'"),
    ]:
        run = cli("segment", photo_file, "--features", *arguments.split())
        assert (run.status, len(run.err.splitlines())) == (1, 1), run.err
        assert message in run.err
    assert not Path("was-run").exists()


def test_the_first_use_names_its_download_and_later_ones_need_no_hub(photo_file, tmp_path):
    command, cache = ("segment", photo_file, "--features", "dinov2", "-o", tmp_path), str(tmp_path / "cache")
    offline = in_new_process(*command, HF_HUB_CACHE=cache, HF_HUB_OFFLINE="1")
    assert (offline.returncode, len(offline.stderr.splitlines())) == (1, 1), offline.stderr
    assert "not cached, and could not be downloaded" in offline.stderr
    assert "Downloading facebook/dinov2-small (88.3 MB)" in in_new_process(*command, HF_HUB_CACHE=cache).stderr
    later = in_new_process(*command, HF_HUB_CACHE=cache, HF_HUB_OFFLINE="1")
    assert later.returncode == 0 and "Downloading" not in later.stderr


def test_a_model_names_its_network_and_refuses_other_weights(cli, own_dataset, photo_file):
    tiny("vit", "net")
    data = (own_dataset, "--limit", 1, "--features", "net")
    assert cli("train-classes", *data).status == 0
    assert cli("train-merge", *data, "--views", 1, "--members", 1, "--no-verdict").status == 0
    uses = [("classify", photo_file, "--model", "classes.npz"), ("segment", photo_file, "--merge-model", "merge.npz")]
    assert [cli(*use).status for use in uses] == [0, 0]
    Path("net").rename("moved")
    assert all("not a folder" in cli(*use).errors[0] for use in uses)
    assert [cli(*use, "--features", "moved", "--device", "cpu").status for use in uses] == [0, 0]
    tiny("vit", "net")
    assert all("other weights" in cli(*use).errors[0] for use in uses)


def test_grey_images_and_three_chosen_bands(cli, photo):
    tifffile.imwrite(
        "bands.tif", np.dstack([photo[..., :2] // 2, photo]), photometric="minisblack", planarconfig="contig"
    )
    Image.fromarray(photo[..., 1]).save("grey.png")
    assert cli("segment", "bands.tif", "--bands", "3,4,5", "--features", "dinov2", "--labels", "a.npy").status == 0
    assert (segkit.read_labels("a.npy") == segkit.segment(photo, features="dinov2").labels).all()
    assert cli("segment", "grey.png", "--features", "dinov2").status == 0
    assert "three bands, not 5" in cli("segment", "bands.tif", "--features", "dinov2").errors[0]


def test_small_objects_are_still_found():
    y, x = np.mgrid[:321, :481]
    discs = (y % 32 - 16) ** 2 + (x % 32 - 16) ** 2 < 25
    noise = np.random.default_rng(0).normal(0, 3, (321, 481, 3))
    image = (np.where(discs[..., None], (170, 60, 60), (200, 200, 190)) + noise).astype(np.uint8)
    assert len(np.unique(segkit.segment(image, features="dinov2").labels[16::32, 16::32])) == 150


def test_the_hierarchy_comes_closer_to_people(reference_data):
    samples = segkit.evaluation.load_dataset(reference_data / "BSDS500", split="val", limit=20)
    run = segkit.benchmark(samples, "luv", merge_models=["learned-v2", "learned"], features="dinov2")
    without, with_features = (scores.summary() for scores in run.scores.values())
    assert with_features["vi"]["ods"] < without["vi"]["ods"] - 0.03
    assert with_features["covering"]["ods"] > without["covering"]["ods"] + 0.005


def test_street_scenes_whole_and_in_tiles(cli, reference_data):
    data, images = reference_data / "camvid", reference_data / "camvid/images/val"
    options = ("--features", "dinov2", "--feature-scale", 1, "--metric", "luv")
    assert "uses dinov2" in cli("train-classes", data, "--split", "train", "--ignore", 11, *options).out
    assert cli("classify", images, "--model", "classes.npz", "-o", "out").status == 0
    assert segkit.evaluation.evaluate_classes("out", data, ignore=11).mean_iou > 0.48

    mosaic = np.hstack([segkit.read_image(path) for path in sorted(images.iterdir())[:3]])
    segkit.tiled.classify(mosaic, "tiles.tif", "classes.npz", tile=256)
    agrees = segkit.read_labels("tiles.tif") == segkit.classify(mosaic, "classes.npz").labels
    beside_tile_lines = (np.arange(mosaic.shape[1]) + 8) % 256 < 16
    assert min(agrees.mean(), agrees[:, beside_tile_lines].mean()) > 0.99


def test_the_manuals_page(cli, photo, own_dataset):
    run_manual_page(Path(__file__).parent.parent / "docs/features.md", cli, photo, own_dataset)


def test_labelling_a_folder_with_features(photos, cli):
    note = {"task": "explorer", "class_names": '{"1":"soil","2":"plant"}'}
    write_noted_labels("photos/b_classes.png", FIELDS["b"][1], note)
    with served("photos", "--features", "dinov2") as server:
        server.ask("POST", "batch")
        wait_until(lambda: not server.state("a.png")["batch"]["isRunning"], "the batch")
        commands = server.state("a.png")["results"]["commands"]
    masks = segkit.read_labels("photos/classified/a_classes.png")
    assert (masks == FIELDS["a"][1]).mean() > 0.95
    assert [cli(*command[1:]).status for command in commands] == [0, 0]
    assert segkit.load_classifier("photos/classified/classes.npz").features == "dinov2"
    assert (segkit.read_labels("photos/classified/a_classes.png") == masks).all()
