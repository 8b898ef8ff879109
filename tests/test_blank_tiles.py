"""Counting passes over blank tiles, and never loses an object by it. The images are simulated."""

import numpy as np
import pytest
from made_nuclei import nuclei
from scipy import ndimage

import segkit
from segkit.io.windows import Window
from segkit.methods.counting import graph
from segkit.methods.counting.blank import is_blank
from segkit.methods.counting.finding import Found
from segkit.methods.counting.model import shipped_counter
from segkit.methods.counting.view import Stretch, View


@pytest.mark.parametrize("model", ["nuclei", "particles"])
def test_the_network_finds_nothing_in_what_counts_as_blank(model):
    counter, random, (y, x) = shipped_counter(model), np.random.default_rng(0), np.mgrid[:80, :80]
    view, valid, outcomes = View((80, 80), (80, 80), Stretch(20, 220)), np.ones((80, 80), bool), set()
    for _ in range(150):
        radius, contrast = np.exp(random.uniform(np.log([2, 0.01]), np.log([25, 0.3])))
        spot = ndimage.gaussian_filter(
            1.0 * (np.hypot(y - random.uniform(30, 50), x - 40) < radius), random.uniform(0, 2)
        )
        light = 0.03 + spot[..., None] * contrast * random.choice([1, 0.5], 3) + random.normal(0, 0.004, (80, 80, 3))
        pixels = np.uint16(257 * (20 + 200 * light))
        planes, _ = view.planes(lambda _, pixels=pixels: (pixels, valid), Window.whole(valid.shape))
        found = Found.of(Window.whole(valid.shape), counter.graph.estimates(planes), valid, counter.settings)
        outcomes.add((is_blank(view, pixels, valid), bool(found.is_kept.any())))
    assert outcomes == {(True, False), (False, False), (False, True)}


def test_a_faint_lone_object_on_glass_is_counted_and_the_glass_is_not_looked_at(monkeypatch):
    image = np.random.default_rng(0).normal(400, 10, (512, 1280))
    image[:188, :254] = nuclei(0, (188, 254))[0]
    y, x = np.indices(image.shape)
    image += 200 * ndimage.gaussian_filter(1.0 * (np.hypot(y - 383, x - 1023) < 10), 1)  # on a corner of four tiles
    image, labels, passes, run = image.astype(np.uint16), np.empty(image.shape, np.int32), [], graph.Graph.run
    whole = segkit.count(image).labels
    monkeypatch.setattr(graph.Graph, "run", lambda *arguments: passes.append(1) or run(*arguments))
    segkit.tiled.count(image, labels, tile=128, diameter=None)
    assert whole[383, 1023] and (labels == whole).all() and len(passes) < 25  # of 40 tiles
