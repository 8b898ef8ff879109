"""Classifiers and spaces under another light, at another bit depth, and on images unlike their own."""

import csv
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from made_fields import COLOURS, PLANT, SOIL, STONE, field
from PIL import Image
from scipy import ndimage
from skimage import color, data

import segkit
from segkit.learning import train_classifier, train_space
from segkit.methods.classes.light import corrected
from segkit.methods.classes.regions import find_regions

FIELDS = [field(seed, 2) for seed in range(3)]
IMAGE, MASK = field(9, 2)


def relit(image, gains):
    """In linear light, by scikit-image's sRGB."""
    to_xyz = color.rgb2xyz(np.eye(3))
    linear = color.rgb2xyz(image) @ np.linalg.inv(to_xyz)
    return np.rint(color.xyz2rgb((linear * gains).clip(0, 1) @ to_xyz) * 255).astype(np.uint8)


def shades(seed, shown=(0, 1, 2)):
    """Three classes that differ only in brightness, by about a stop each."""
    random = np.random.default_rng(seed)
    labels = np.kron(random.choice(shown, (4, 5)), np.ones((16, 16), int))
    grey = np.array([80, 112, 155])[labels] + random.normal(0, 3, labels.shape)
    return np.dstack([grey * 1.1, grey, grey * 0.9]).astype(np.uint8), labels


def accuracy(image, model, truth):
    return (segkit.classify(image, model).labels == truth).mean()


@pytest.fixture(scope="module")
def model():
    return train_classifier(FIELDS, metric="luv")


@pytest.fixture(scope="module")
def of_shades():
    return {
        light: train_classifier([*map(shades, range(2))], metric="luv", light=light) for light in ("varies", "fixed")
    }


@pytest.mark.parametrize("gain", [0.5, 0.7, 1.5])
def test_a_grey_image_stays_grey(gain):
    """The least tint is far outside all that a model of grey images saw, and could empty its mask."""
    *train, (image, _) = [(np.dstack([image[..., 1]] * 3), mask) for image, mask in (*FIELDS, (IMAGE, MASK))]
    light, changed = train_classifier(train, metric="luv").parts.light, (image * gain).clip(0, 255).astype(np.uint8)
    correction = light.correction_for(changed[::3, ::3].reshape(-1, 3).astype(np.float32))
    assert correction is not None and not np.ptp(corrected(changed * np.uint16(257), correction), axis=2).any()


def test_a_feature_far_out_of_range_cannot_overrule_a_sure_forest(model):
    cutout = model.parts.settings.whole_cutout(MASK.shape)
    regions = find_regions(IMAGE, np.ones(MASK.shape, bool), model.metric, cutout)
    of_forest = model.parts.region_model.forest.probabilities(regions.features)
    wild = np.zeros((regions.features.shape[1] + 1, len(model.names)), np.float32)
    wild[-1, 0] = 1000
    found = model.parts.region_model._replace(coefficients=wild).probabilities(regions.features)
    is_sure = (of_forest[:, 0] < 0.03) & (of_forest.max(axis=1) > 0.9)
    assert is_sure.any() and (found.argmax(axis=1) == of_forest.argmax(axis=1))[is_sure].all()


@settings(max_examples=15)
@given(st.floats(-1, 0.8), st.tuples(*[st.floats(0.8, 1.2)] * 3))
def test_a_change_of_light_is_undone(model, stops, gains):
    changed = relit(IMAGE, 2**stops * np.array(gains))
    correction = model.parts.light.correction_for(changed[::3, ::3].reshape(-1, 3).astype(np.float32))
    assert np.abs(corrected(changed, correction) - IMAGE.astype(float)).mean() < 5


@pytest.mark.filterwarnings("ignore:.*far from all")
@pytest.mark.parametrize("gains", [0.5, 2, (1.2, 1, 0.8)])
def test_classes_hold_unless_the_light_is_fixed(of_shades, gains):
    scenes = [(relit(image, gains), labels) for image, labels in map(shades, range(7, 11))]
    mean = {
        light: np.mean([accuracy(image, model, labels) for image, labels in scenes])
        for light, model in of_shades.items()
    }
    assert mean["varies"] > 0.97
    assert mean["fixed"] < 0.8 or not np.isscalar(gains)


@pytest.mark.parametrize("shade", range(3))
@pytest.mark.parametrize("light", ["varies", "fixed"])
def test_one_class_may_fill_the_frame(of_shades, light, shade):
    image, labels = shades(7, [shade])
    assert accuracy(image, of_shades[light], labels) > 0.99


def test_results_show_the_image_as_it_was(model):
    dark = relit(IMAGE, 0.5)
    overlays = [segkit.classify(each, model).overlay(legend=False) for each in (dark, IMAGE)]
    assert overlays[0].mean() < overlays[1].mean() - 10


def test_tiles_get_the_whole_images_correction(of_shades, tmp_path):
    image = relit(np.hstack([shades(1, [0])[0], shades(2)[0], shades(3, [2])[0], shades(3, [2])[0]]), 0.55)
    segkit.tiled.classify(image, tmp_path / "a.tif", of_shades["varies"], tile=64)
    assert accuracy(image, of_shades["varies"], segkit.read_labels(tmp_path / "a.tif")) > 0.999


def test_measurements_are_kept_by_default():
    five_bands = [(segkit.open_raster(np.dstack([image, image])[..., :5]), mask) for image, mask in FIELDS[:2]]
    parts = train_classifier(five_bands, metric="luv").parts
    assert parts.light is None
    with pytest.raises(segkit.DataError, match="three bands, not 5"):
        train_classifier(five_bands, light="varies")
    with pytest.raises(segkit.SegkitError, match=r"varies.*fixed"):
        train_classifier(FIELDS, light="sunny")


def test_a_space_bears_another_exposure():
    def strays(light):
        """A stop darker: a step of noise in the soil, against its distance from the plants."""
        space, (soil, plant) = (
            train_space(FIELDS, light=light, verdict=False),
            np.uint8([[COLOURS[SOIL]], [COLOURS[PLANT]]]),
        )
        dark = [relit(colour, 0.5) for colour in (soil, plant)]
        return space(dark[0], dark[0] + 6).item() / space(*dark).item()

    assert strays("varies") < strays("fixed")


@pytest.mark.parametrize("tile", [0, 64])
def test_an_unfamiliar_image_is_named_in_a_warning_and_in_the_summary(cli, model, tile):
    model.save("model.npz")
    for name, image in {"own": IMAGE, "warm": relit(IMAGE, (1.2, 1, 0.8)), "other": data.astronaut()[::4, ::4]}.items():
        Image.fromarray(image).save(f"{name}.png")
    command = ("classify", "own.png", "warm.png", "other.png", "--model", "model.npz", "--summary", "all.csv")
    run = cli(*command, "--tile", tile)
    assert run.status == 0 and run.err.count("far from all that the model saw") == 1 and "other.png is far" in run.err
    assert cli(*command, "--tile", tile, "--skip-existing").out.count("already done") == 3
    with Path("all.csv").open() as file:
        found = {row["image"]: row["unfamiliar"] for row in csv.DictReader(file)}
    assert found == {"own.png": "False", "warm.png": "False", "other.png": "True"}


@pytest.mark.filterwarnings("ignore::segkit.SegkitWarning")
class TestBitDepth:
    @pytest.fixture(params=["tif", "png", "arrays", "read arrays"])
    def opened(self, request, tmp_path):
        """From 12-bit grey values to an image as a user would give it."""

        def make(values, name):
            path = tmp_path / f"{name}.{'png' if request.param == 'png' else 'tif'}"
            Image.fromarray(values).save(path) if request.param == "png" else tifffile.imwrite(path, values)
            return {"arrays": values, "read arrays": segkit.read_image(path)}.get(request.param, path)

        return make

    @staticmethod
    def deep(seed, shown=(0, 1, 2), hot=False):
        image, labels = shades(seed, shown)
        values = (image[..., 1].astype(np.uint16) - 70) * 19 + 1
        values[5, 5] = 65535 if hot else values[5, 5]
        return values, labels

    @pytest.mark.parametrize("is_trained_hot", [False, True])
    def test_new_images_are_read_by_the_trainings(self, opened, is_trained_hot):
        pairs = [self.deep(0, hot=is_trained_hot), self.deep(1)]
        model = train_classifier([(opened(a, n), b) for n, (a, b) in enumerate(pairs)], metric="luv", light="fixed")
        assert model.info["reading"] == {"white": 4095}
        for values, labels in (self.deep(5, hot=True), self.deep(5, [0])):
            image = opened(values, "new")
            assert accuracy(segkit.open_raster(image) if isinstance(image, Path) else image, model, labels) > 0.99
        values, labels = self.deep(5)
        assert accuracy((values // 16).astype(np.uint8), model, labels) > 0.99  # an 8-bit export has its own range


def test_a_refit_keeps_the_settings_and_learns_the_new_labels(model, cli):
    model.save("first.npz")
    swapped = [(image, np.where(mask == STONE, 3, mask)) for image, mask in FIELDS]
    again = train_classifier(swapped, like="first.npz")
    assert again.parts.settings == model.parts.settings and again.info["held_out"] is None
    assert accuracy(IMAGE, again, np.where(MASK == STONE, 3, MASK)) > 0.99
    named = train_classifier(FIELDS, like=model, names={SOIL: "soil", PLANT: "plant"})
    assert train_classifier(FIELDS, like=named, names={PLANT: "crop"}).names == named.names | {PLANT: "crop"}
    with pytest.raises(segkit.SegkitError, match="metric cannot be used with like"):
        train_classifier(FIELDS, like=model, metric="luv")


def test_a_class_in_one_image_is_named_as_the_cause_of_its_score():
    without_stones = [(image, np.where(mask == STONE, -1, mask)) for image, mask in FIELDS[1:]]
    with pytest.warns(segkit.SegkitWarning, match="'stone' is only in image 0"):
        model = train_classifier([FIELDS[0], *without_stones], ignore=-1, metric="luv", names={STONE: "stone"})
    assert model.info["held_out"]["never_learned"] == [STONE]
    assert accuracy(IMAGE, model, MASK) > 0.98


@pytest.mark.parametrize(
    "name",
    ["light_shares", "light_means", "light_precisions", "light_evidence", "seen_looks", "seen_spreads", "seen_reach"],
)
@pytest.mark.parametrize("damage", [None, np.nan, "shape"])
def test_a_damaged_file_is_refused(model, tmp_path, name, damage):
    model.save(tmp_path / "a.npz")
    arrays = dict(np.load(tmp_path / "a.npz"))
    stored = arrays.pop(name)
    damaged = {} if damage is None else {name: np.ones((2, 7)) if damage == "shape" else stored * damage}
    np.savez(tmp_path / "a.npz", **arrays, **damaged)
    with pytest.raises(segkit.DataError, match="damaged"):
        segkit.load_classifier(tmp_path / "a.npz")


@pytest.mark.slow
def test_plants_under_another_light(reference_data):
    model = train_classifier(reference_data / "cwfid")
    image, [mask] = segkit.evaluation.load_dataset(reference_data / "cwfid", split="val")[0].load()
    ious = [
        segkit.evaluation.class_scores(segkit.classify(relit(image, gains), model), mask).iou[1]
        for gains in (1, 0.5, (1.2, 1, 0.8), (1, 0.85, 1))
    ]
    assert ious[0] > 0.95 and min(ious) > ious[0] - 0.01


def stain(seed, share, gain=1.0, colours=((130, 90, 60), (190, 150, 120))):
    """A mottled section, with this share of strong stain."""
    random = np.random.default_rng(seed)
    patches, mottle = (ndimage.gaussian_filter(random.normal(size=(96, 96)), spread) for spread in (8, 2))
    is_strong = patches >= np.quantile(patches, 1 - share) if share else np.zeros((96, 96), bool)
    image = np.where(is_strong[..., None], *colours) * gain * (1 + 0.05 * mottle / mottle.std())[..., None]
    return random.normal(image, 3).clip(0, 255).astype(np.uint8), is_strong.astype(np.uint8)


@pytest.mark.filterwarnings("ignore:.*far from all")
@pytest.mark.parametrize("colours", [((130, 90, 60), (190, 150, 120)), ((150, 90, 160), (220, 170, 200))])
def test_a_full_frame_keeps_its_class_under_a_slightly_other_light(colours, tmp_path):
    model = train_classifier([stain(seed, 0.2, 1, colours) for seed in range(3)], quick=True)
    for share, gain in product((0, 0.97, 1), (0.85, 1.1, 1.15)):
        image, truth = stain(9, share, gain, colours)
        assert accuracy(image, model, truth) > 0.95, (share, gain)
    segkit.tiled.classify(image, tmp_path / "a.tif", model, tile=64)
    assert segkit.read_labels(tmp_path / "a.tif").all()


def test_a_full_frame_among_the_training_images_teaches_its_own_class():
    model = train_classifier([stain(0, 0.1), stain(1, 0.1), stain(2, 1, 1.1), stain(3, 0)], quick=True)
    image, truth = stain(9, 0.3)
    result = segkit.classify(image, model)
    assert (result.labels == truth).mean() > 0.99 and result.confidence.mean() > 0.95


@pytest.mark.filterwarnings("ignore:.*far from all")
@pytest.mark.slow
def test_varied_tissue_is_no_worse_than_under_a_fixed_light(reference_data):
    train, val = (
        [(image[:256, :256], truth[0][:256, :256] > 0) for image, truth in (each.load() for each in samples)]
        for samples in (
            segkit.evaluation.load_dataset(reference_data / "nuclei/tissue", split=s) for s in ("train", "val")
        )
    )

    def iou(light):
        model = train_classifier(train, quick=True, light=light)
        return segkit.evaluation.evaluate_classes([segkit.classify(image, model) for image, _ in val], val).iou[1]

    assert iou(None) > iou("fixed") - 0.02
