"""Models of objects on holes, small things and other pixel sizes. The images are simulated."""

from unittest import mock

import numpy as np
import pytest
import tifffile

import segkit
from segkit.evaluation import object_scores
from segkit.learning import train_classifier

pytestmark = pytest.mark.filterwarnings("ignore:.*far from all")


def rings(seed, micrometres=(0.5, 0.5)):
    """Nine rings that are 14 um wide, and a dot of 3 um, as a raster with pixels of this height and width."""
    random, (y, x) = np.random.default_rng(seed), np.mgrid[0.0625:64:0.125, 0.0625:64:0.125]
    fine = np.where(np.hypot(y - 22, x - 22 - 20 * (seed % 2)) < 1.6, 10, 0)
    centres = np.mgrid[12:60:20, 12:60:20].reshape(2, -1).T + random.uniform(-1, 1, (9, 2))
    for number, (row, column) in enumerate(centres, 1):
        fine[np.abs(np.hypot(y - row, x - column) - 5.5) < 1.5] = number
    down, across = (round(side * 8) for side in micrometres)
    covered = (fine > 0).reshape(512 // down, down, -1, across).mean(axis=(1, 3))
    image = random.normal(30 + covered[..., None] * (190, 150, 30), 4).clip(0, 255).astype(np.uint8)
    raster = segkit.open_raster(image, pixel_size=f"{micrometres[1]}x{micrometres[0]}um")
    return raster, fine[down // 2 :: down, across // 2 :: across]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """One of its images is at another magnification."""
    path = tmp_path_factory.mktemp("rings") / "rings.npz"
    with mock.patch("segkit.learning.classes.objects._VIEWS", 24):  # quicker
        train_classifier([rings(0), rings(1), rings(2, (0.25, 0.25))], objects=True, quick=True).save(path)
    return segkit.load_classifier(path)


def test_holes_and_small_objects_that_were_labelled_stay(model):
    image, truth = rings(7)
    scores = object_scores(segkit.classify(image, model), truth)
    assert scores.f1(0.7) == 1 and np.median(scores.ious) > 0.9


@pytest.mark.parametrize("micrometres", [(0.125, 0.125), (1, 1), (0.25, 1)])
def test_another_pixel_size_gives_the_same_objects(model, micrometres):
    image, truth = rings(7, micrometres)
    objects = segkit.classify(image, model).objects()
    assert len(objects) == 10 and object_scores(objects, truth).f1() >= 0.9
    assert np.median(objects.table()["area_um2"]) == pytest.approx(np.pi * (7**2 - 4**2), rel=0.1)


def test_tiles_use_the_pixel_size_that_a_file_states(model, cli):
    model.save("model.npz")
    image, truth = rings(7, (0.125, 0.125))
    tifffile.imwrite("a.tif", image.read(), imagej=True, resolution=(1 / 125, 1 / 125), metadata={"unit": "nm"})
    assert cli("classify", "a.tif", "--model", "model.npz", "--tile", 192).status == 0
    assert object_scores(segkit.read_labels("a_objects.tif"), truth).f1(0.7) == 1


def test_a_size_that_cannot_be_right_is_named_and_not_used(model):
    image, truth = rings(7)
    with pytest.warns(segkit.SegkitWarning, match="too far apart"):
        result = segkit.classify(segkit.open_raster(image.read(), pixel_size="1mm"), model)
    assert object_scores(result, truth).f1() == 1


def test_the_sieve_fills_the_holes_of_found_objects(model):
    objects = segkit.classify(rings(7)[0], model).sieve(300).objects()
    assert objects.table()["area_um2"] == pytest.approx([np.pi * 7**2] * 9, rel=0.1)
