"""Clicks with the real SAM 2.1 tiny. These need the `networks` extra, and download 156 MB once.

Its encoder takes seconds, so the tests share few images.
"""

import pickle
from importlib.util import find_spec

import numpy as np
import pytest
import skimage.data
from PIL import Image
from scipy import ndimage
from skimage.draw import disk

import segkit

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


RING, HUB, GREEN, BLUE = disc("ring", 150), disc("ring", 50), disc("green", 80), disc("blue", 90)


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
    return segkit.load_click_model("sam").look(scene)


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


def test_clicks_on_small_things_do_not_take_the_whole_image():
    coins = segkit.load_click_model().look(skimage.data.coins())
    clicks = [(44, 335), (125, 45), (197, 213), (268, 114)]
    for count in (1, 4):
        pieces, found = ndimage.label(coins.masks(clicks[:count])[0])
        assert found == count and all(1000 < area < 3000 for area in np.bincount(pieces.ravel())[1:])


def test_a_box_alone(seen):
    assert iou(seen.masks(box=(140, 60, 460, 380))[0], RING) > 0.995


@pytest.mark.parametrize(
    ("clicks", "message"), [({"inside": [(600, 5)]}, "outside the image"), ({"outside": [(5, 5)]}, "a point inside")]
)
def test_bad_clicks_are_explained(seen, clicks, message):
    with pytest.raises(segkit.SegkitError, match=message):
        seen.masks(**clicks)


def test_a_worker_gets_the_model_by_its_name():
    pickled = pickle.dumps(segkit.load_click_model())
    assert len(pickled) < 500 and pickle.loads(pickled).name == "sam"


def test_another_kind_of_model_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "dinov2"}')
    with pytest.raises(segkit.FeatureError, match="is no SAM 2: its type of model is dinov2"):
        segkit.load_click_model(tmp_path)


def test_grow_takes_every_kind_of_mark(scene):
    assert iou(segkit.grow(scene, box=(140, 60, 460, 380), model="sam").labels == 1, RING) > 0.995
    against = segkit.grow(scene, points={7: [(300, 120)], 0: [CENTRES["ring"]]}, model="sam")
    assert against.names == {0: "0", 7: "7"} and iou(against.labels == 7, RING & ~HUB) > 0.98

    seeds = np.zeros(SHAPE, int)
    seeds[295:300, 90:350], seeds[20:580, 450:455] = 1, 2
    stroked = segkit.grow(scene, seeds, names={2: "background"}, model="sam")
    assert iou(stroked.labels == 1, RING) > 0.99 and (stroked.labels != 0).all()


def test_several_labels_at_once_keep_every_mark(scene, monkeypatch):
    segkit.load_click_model().look(scene)
    monkeypatch.setattr("transformers.Sam2Model.get_image_embeddings", None)  # so it cannot look a second time
    result = segkit.grow(scene, points={1: [CENTRES["green"]], 2: [CENTRES["blue"]]}, model="sam")
    assert iou(result.labels == 1, GREEN) > 0.99 and iou(result.labels == 2, BLUE) > 0.99
    assert result.objects().counts() == {1: 1, 2: 1}
    assert (result.probabilities.argmax(axis=2) == result.labels).all()
    np.testing.assert_allclose(result.probabilities.max(axis=2), result.confidence, atol=1e-5)

    random = np.random.default_rng(0)
    scattered = {label: random.integers(0, SHAPE, (2, 2)) for label in range(3)}
    labels = segkit.grow(scene, points=scattered, model="sam").labels
    assert all((labels[tuple(own.T)] == label).all() for label, own in scattered.items())


def test_a_small_object_in_a_large_image_gets_a_closer_look():
    """Simulated: a comb, whose teeth are narrower than the network's cells are in the whole image."""
    comb = np.zeros((2400, 3600), bool)
    comb[1000:1030, 2000:2110] = True
    comb[1030:1090, 2000:2110] = np.arange(110) % 20 < 10
    image = np.where(comb[..., None], np.uint8([30, 120, 40]), np.uint8([150, 120, 90]))
    box = (995, 1995, 1095, 2115)
    from_afar = segkit.load_click_model().look(image).masks(box=box)[0]
    assert iou(segkit.grow(image, box=box, model="sam").labels == 1, comb) > max(0.97, iou(from_afar, comb))


def test_the_command(cli, scene):
    Image.fromarray(scene).save("scene.png")
    assert cli("grow", "scene.png", "--point", "1=160,640", "--model", "sam", "-o", "out").status == 0
    assert iou(segkit.read_labels("out/scene_classes.png") == 1, GREEN) > 0.99
    for flags, message in [
        (("--point", "1=160,900", "--model", "sam"), "outside the image"),
        (("--point", "0=1,1", "--model", "sam"), "only the background"),
        (("--point", "1=1,1", "--model", "sam", "--device", "abacus"), "cannot use the device"),
        (("--point", "1=1,1", "--model", "sam", "--features", "dinov2"), "cannot be used with a model"),
    ]:
        [error] = cli("grow", "scene.png", *flags).errors
        assert message in error
