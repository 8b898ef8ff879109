"""Distances learned from segkit's own segmentation."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from raster_helpers import fields, write_geotiff

import segkit
from segkit.learning import train_space
from segkit.learning.spaces.hidden_borders import taught_share, with_taught_borders
from segkit.learning.spaces.pixel_pairs import PixelPairs
from segkit.learning.teaching import teach

pytestmark = pytest.mark.filterwarnings("ignore::segkit.SegkitWarning")


def test_a_folder_with_no_masks(cli, own_dataset, photo, brief_training):
    shutil.copytree(own_dataset / "images", "photos")
    assert "--unlabelled" in cli("train", "photos", "--model", "space").errors[0]
    with pytest.raises(segkit.DataError, match="unlabelled"):
        train_space("photos")

    assert cli("segment", "photos/cells0.png", "-o", "photos").status == 0  # its outputs are no photographs
    run = cli("train", "photos", "--unlabelled", "--limit", 2)
    assert "only agreement with the teacher (learned)" in run.out
    space = segkit.load_metric("learned.npz")
    assert (space.kind, space.info["images"], space.info["verdict"]["teacher"]) == ("space", 2, "learned")
    assert len(teach("photos")) == 6


def mottled(seed):
    """Four cells of slightly different tints, under strong grey mottling."""
    random, (y, x) = np.random.default_rng(seed), np.mgrid[:120, :159]
    centres = random.uniform(0, (120, 159), (4, 2))
    labels = np.hypot(y[..., None] - centres[:, 0], x[..., None] - centres[:, 1]).argmin(axis=2)
    tints = np.array([[12, -12, 0], [-12, 12, 0], [0, 12, -12], [0, -12, 12]])
    grey = np.kron(random.normal(128, 25, (40, 53)), np.ones((3, 3)))
    return (tints[labels] + grey[..., None]).clip(0, 255).astype(np.uint8), labels


def test_it_learns_to_overlook_mottling_and_never_reads_any_labels():
    images = [mottled(seed)[0] for seed in range(3)]
    space, (image, labels) = train_space(images, unlabelled=True, verdict=False), mottled(5)
    result = segkit.segment(image, space, threshold=9)
    assert result.n_segments < 8 and segkit.evaluation.pri(result, labels) > 0.99
    assert segkit.segment(image, threshold=9).n_segments > 100
    with_labels = train_space([(each, labels) for each in images], unlabelled=True, verdict=False)
    assert with_labels.fingerprint() == space.fingerprint()


def test_unknown_features_do_not_teach(own_dataset, brief_training):
    with pytest.warns(segkit.SegkitWarning, match="merged without the features"):
        space = train_space(own_dataset, unlabelled=True, features=lambda image: image[4::8, 4::8], verdict=False)
    assert space.info["teacher"] == "learned"


def test_a_slide_gives_windows_and_its_bare_glass_none(tmp_path, photo):
    slide = np.full((1000, 1500, 3), 240, np.uint8)
    slide[500:, :1000] = np.array(Image.fromarray(photo).resize((1000, 500)))
    tifffile.imwrite(tmp_path / "slide.tif", slide, tile=(256, 256))
    assert [each.name for each in teach(tmp_path / "slide.tif")] == ["slide_500_0", "slide_500_500"]


def test_a_scene_keeps_its_bands_and_range(cli, brief_training):
    write_geotiff("scene.tif", fields()[0])
    assert cli("train", "scene.tif", "--unlabelled", "--bands", "1,2,4,5", "--range", "0,2").status == 0
    space = segkit.load_metric("learned.npz")
    assert (space.bands, space.info["reading"]) == (4, {"bands": [1, 2, 4, 5], "of": 5, "range": [0, 2]})
    assert cli("segment", "scene.tif", "--metric", "learned.npz").status == 0


@pytest.mark.parametrize("model", ["local", "c2lm"])
def test_the_papers_models(cli, own_dataset, model):
    assert (
        cli("train", own_dataset, "--unlabelled", "--model", model, "-k", 2, "--limit", 2, "--no-verdict").status == 0
    )
    metric = segkit.load_metric("learned.npz")
    assert (metric.kind, metric.info["teacher"]) == (model, "learned")
    assert metric([100, 100, 100], [115, 115, 115]) < metric([100, 100, 100], [115, 85, 100])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("flat --unlabelled", "single segment"),
        ("empty --unlabelled", "no images"),
        ("flat --unlabelled --ignore 0", "ignore cannot be used with --unlabelled"),
        ("flat --features dinov2", "only be used with --unlabelled"),
        ("pairs.csv --unlabelled", "needs a folder of images"),
        ("flat --unlabelled -o flat/a.png", "npz|input"),
    ],
)
def test_bad_input(cli, arguments, cause):
    Path("flat").mkdir(), Path("empty").mkdir(), Path("pairs.csv").touch()
    Image.new("RGB", (40, 30), "red").save("flat/a.png")
    [error] = cli("train", *arguments.split()).errors
    assert any(word in error for word in cause.split("|"))


def pairs_apart(same, different):
    def greys(steps):
        return np.array([[[0.0] * 3, [step, 0, 0]] for step in steps])

    return PixelPairs(greys(same), greys(different), np.ones(len(different)), greys(same))


def test_the_teacher_takes_over_only_where_borders_are_hidden():
    rgb, clear, hidden = segkit.load_metric("rgb"), pairs_apart([1, 2, 3], [50] * 4), pairs_apart([1, 2, 3], [1, 50])
    assert (taught_share([clear], rgb), taught_share([hidden], rgb)) == (0, 0.7)
    assert with_taught_borders(hidden, clear, 0.7).stakes == pytest.approx([0.3] * 2 + [0.35] * 4)


@pytest.mark.slow
def test_street_scenes(reference_data):
    space = train_space(reference_data / "camvid", unlabelled=True, verdict=False)
    val = segkit.evaluation.load_dataset(reference_data / "camvid", split="val", ignore=11, limit=5)

    def allowed(metric):
        cuts = [segkit.segment(each.read_image(), metric, merge_model="plain", n_segments=50) for each in val]
        return np.mean([*map(segkit.evaluation.achievable_iou, cuts, (each.read_truth() for each in val))])

    assert allowed(space) > allowed("luv") + 0.05
