"""Cutouts of simulated pictures, whose true alpha and colours are known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageDraw
from scipy import ndimage

import segkit

FUR, SCREEN = np.array([170, 90, 40]), np.array([30, 200, 70])


def furry(size):
    """A picture of a ball with hairs that are thinner than a pixel, and its alpha."""
    fine, random = Image.new("L", (2 * size, 2 * size)), np.random.default_rng(0)
    draw = ImageDraw.Draw(fine)
    draw.ellipse([0.3 * size] * 2 + [1.7 * size] * 2, 255)
    for angle in random.uniform(0, 2 * np.pi, 2 * size):
        direction = np.array([np.cos(angle), np.sin(angle)])
        draw.line([*size * (1 + 0.69 * direction), *size * (1 + random.uniform(0.7, 0.73) * direction)], 255)
    alpha = np.array(fine.reduce(2))[..., None] / 255
    return np.rint(alpha * FUR + (1 - alpha) * SCREEN).astype(np.uint8), alpha


def class_map(image, labels, names=None):
    names = {int(value): str(value) for value in np.unique(labels)} | (names or {})
    return segkit.ClassMap(labels, names, np.ones(labels.shape, np.float32), image, np.ones(labels.shape, bool))


def on(backdrop, colours, alpha):
    return alpha * colours + (1 - alpha) * backdrop


@pytest.mark.parametrize("size", [200, 1500])  # the larger is matted on a smaller copy
def test_fur_keeps_its_alpha_and_loses_the_old_background(size):
    image, alpha = furry(size)
    mask = ndimage.uniform_filter(alpha[..., 0], 5) > 0.5
    cutout = class_map(image, mask.astype(int)).cutout()
    assert cutout.shape == (size, size, 4) and cutout.dtype == np.uint8
    for backdrop in (0, 255):
        truth = on(backdrop, FUR, alpha)
        error = np.abs(on(backdrop, cutout[..., :3], cutout[..., 3:] / 255) - truth).sum()
        assert error < 0.15 * np.abs(on(backdrop, image, mask[..., None]) - truth).sum()
    red, green, _ = cutout[cutout[..., 3] > 0, :3].T
    assert (green < red).all()
    assert (cutout[size // 2, size // 2] == [*FUR, 255]).all() and not cutout[0].any()


def test_the_background_is_the_named_class_or_0_or_the_one_along_the_edge():
    labels = np.full((30, 30), 5)
    labels[5:25, 5:15], labels[5:25, 15:25] = 2, 3
    image = np.uint8(40 * labels)[..., None].repeat(3, axis=2)
    for result, options, kept in [
        (class_map(image, labels), {}, labels != 5),
        (class_map(image, labels - 3), {}, labels != 3),
        (class_map(image, labels, {2: "background"}), {}, labels != 2),
        (class_map(image, labels), {"background": [3, 5]}, labels == 2),
    ]:
        assert ((result.cutout(**options)[..., 3] > 127) == kept).all()
    with pytest.raises(segkit.SegkitError, match="the classes are 2, 3, 5"):
        class_map(image, labels).cutout(background=1)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.data(), st.tuples(st.integers(1, 12), st.integers(1, 12)))
def test_any_class_map_gives_a_cutout_that_hides_what_has_no_class(data, shape):
    image, labels = data.draw(arrays(np.uint16, (*shape, 3))), data.draw(arrays(bool, shape)).astype(int)
    valid = data.draw(arrays(bool, shape))
    cutout = segkit.ClassMap(labels, {0: "0", 1: "1"}, np.ones(shape, np.float32), image, valid).cutout()
    assert cutout.shape == (*shape, 4) and not cutout[~valid].any()
    assert cutout[..., 3].any() == (labels & valid).any()


def test_the_commands_save_it(cli):
    image, alpha = furry(120)
    Image.fromarray(image).save("ball.png")
    assert cli("grow", "ball.png", "--box", "10,10,110,110", "--save", "cutout", "-o", "out").status == 0
    saved = Image.open("out/ball_cutout.png")
    assert saved.mode == "RGBA" and np.abs(np.array(saved)[..., 3:] / 255 - alpha).mean() < 0.003

    model = segkit.learning.train_classifier([(image, (alpha[..., 0] > 0.5).astype(int))], quick=True)
    model.save("model.npz")
    assert cli("classify", "ball.png", "--model", "model.npz", "--tile", 64, "--save", "cutout", "-o", "t").status == 0
    assert np.abs(np.array(Image.open("t/ball_cutout.png"))[..., 3:] / 255 - alpha).mean() < 0.003
