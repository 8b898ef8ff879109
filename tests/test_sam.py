"""Clicks with the real SAM 2.1 tiny. These need the `networks` extra, and download 156 MB once.

Its encoder takes seconds, so the tests share few images.
"""

import pickle
from importlib.util import find_spec

import numpy as np
import pytest
from skimage.draw import disk

import segkit
from segkit.methods.clicks.model import load_click_model

pytestmark = [
    pytest.mark.networks,
    pytest.mark.skipif(not find_spec("transformers"), reason="the networks extra is not installed"),
]
SHAPE = (600, 900)
CENTRES = {"ring": (300, 220), "green": (160, 640), "blue": (440, 700)}


def disc(name, radius):
    mask = np.zeros(SHAPE, bool)
    mask[disk(CENTRES[name], radius)] = True
    return mask


RING, HUB, GREEN, BLUE = disc("ring", 150), disc("ring", 50), disc("green", 70), disc("blue", 90)


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


@pytest.fixture(scope="module")
def scene():
    """Simulated: three discs, of which one has another in its middle."""
    colours = np.array([(190, 185, 170), (200, 50, 40), (240, 210, 60), (40, 150, 70), (40, 70, 190)])
    picture = colours[RING.astype(int) + HUB + 3 * GREEN + 4 * BLUE]
    return (picture + np.random.default_rng(0).normal(0, 4, picture.shape)).clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def seen(scene):
    return load_click_model("sam").look(scene)


def test_one_click_gives_alternatives_with_exact_borders(seen):
    masks = seen.masks([CENTRES["ring"]])
    assert all(mask.shape == SHAPE and mask.dtype == bool for mask in masks)
    assert max(iou(mask, HUB) for mask in masks) > 0.995
    assert max(iou(mask, RING) for mask in masks) > 0.995


def test_further_clicks_add_and_take_away(seen):
    [mask] = seen.masks([(300, 120)], outside=[CENTRES["ring"]])
    assert iou(mask, RING & ~HUB) > 0.98
    [mask] = seen.masks([CENTRES["green"], CENTRES["blue"]])
    assert iou(mask, GREEN | BLUE) > 0.98


def test_a_box_alone(seen):
    assert iou(seen.masks(box=(140, 60, 460, 380))[0], RING) > 0.995


@pytest.mark.parametrize(
    ("clicks", "message"), [({"inside": [(600, 5)]}, "outside the image"), ({"outside": [(5, 5)]}, "a point inside")]
)
def test_bad_clicks_are_explained(seen, clicks, message):
    with pytest.raises(segkit.SegkitError, match=message):
        seen.masks(**clicks)


def test_a_worker_gets_the_model_by_its_name():
    pickled = pickle.dumps(load_click_model())
    assert len(pickled) < 500 and pickle.loads(pickled).name == "sam"


def test_another_kind_of_model_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "dinov2"}')
    with pytest.raises(segkit.FeatureError, match="is no SAM 2: its type of model is dinov2"):
        load_click_model(tmp_path)
