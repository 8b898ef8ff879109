"""`segkit label --clicks`, with the real network."""

from pathlib import Path

import numpy as np
import pytest
import skimage
from browsers import wait_until
from label_user import Labeller, served
from page_files import put_objects
from PIL import Image
from skimage.measure import label

import segkit
from segkit.methods.clicks.model import load_click_model

pytestmark = pytest.mark.networks


def test_a_click_paints_a_class_or_adds_an_object(cli, new_user, each_browser):
    if each_browser.name != "chromium":
        pytest.skip("one browser is enough for this")
    Path("photos").mkdir()
    Image.fromarray(image := skimage.data.coffee()[::2, ::2]).save("photos/a.png")
    with served("photos", "--clicks", "sam") as server:
        seen, user = load_click_model().look(image), Labeller(new_user().tab).enter(server.address)

        def select(*points, held=()):
            user.run("say('')")
            user.tab.keys(*(("down", key) for key in held))
            user.drag(*(point[::-1] for point in points))
            user.tab.keys(*(("up", key) for key in held))
            wait_until(lambda: "Selected" in user.text("#message"), "the network", patience=300)
            return user.mask() == 1

        cup, saucer, drink, table = (120, 145), (165, 110), (70, 145), (20, 20)
        first, second, *_ = seen.masks([cup])
        user.press("k")
        assert (select(cup) == first).all()
        user.press("x")
        assert ((user.mask() == 1) == second).all()
        inside, outside = ([cup], [saucer]) if second[saucer] else ([cup, saucer], [])
        [refined] = seen.masks(inside, outside, start=1)
        assert (select(saucer, held=["Shift"]) == refined).all() and refined[saucer] != second[saucer]
        assert (select(table) == refined | seen.masks([table])[0]).all()
        user.press("Control+z")
        user.saved()
        assert (segkit.read_labels("photos/a_classes.png") == refined).all()

        put_objects("photos/a.png", np.zeros(image.shape[:2], int))
        user.leave_by(lambda: user.choose("#finder", "nuclei")).predicted().press("k")
        select((48, 100), (98, 190))
        parts = label(seen.masks(box=(48, 100, 99, 191))[0])
        assert (user.objects() == (parts == parts[drink])).all() and parts[drink]
