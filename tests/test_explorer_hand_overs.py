"""What the offline page hands to the commands and takes from them, and its controls on small screens."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
import tifffile
from browsers import PHONE, wait_until
from made_fields import FIELDS

import segkit
from segkit.evaluation import load_dataset

pytestmark = pytest.mark.filterwarnings("ignore:.* images have no ground truth")


def page_of(new_user, cli, name, *flags):
    assert cli("explore", f"photos/{name}.png", *flags).status == 0
    return new_user().visit(f"{name}.html")


def test_files_say_that_0_is_unlabelled(photos, new_user, cli):
    user = page_of(new_user, cli, "a")
    user.paint("b", (5, 5), (30, 5))
    is_painted = user.mask() > 0
    for kind in ("classes", "coco"):
        path = user.save(kind, "photos")
        assert (load_dataset("photos")[0].read_class_mask().counted == is_painted).all()
        path = path.replace(path.name)
    assert "--ignore" in user.command("train")
    assert "--ignore" in page_of(new_user, cli, "a", "--classes", path).command("train")


def test_saved_classes_as_a_mask_and_in_the_working_folder(photos, new_user, cli):
    user, (_, truth, plants) = page_of(new_user, cli, "a"), FIELDS["a"]
    user.paint("s2", (3, 3), (86, 3), (86, 56), (3, 56))
    for x, y in plants:
        user.paint("1", (x - 4, y), (x + 4, y))
    for kind in ("geojson", "classes"):
        assert cli("segment", "photos/a.png", "--mask", user.save(kind), "--labels", "cut.npy").status == 0
        assert ((np.load("cut.npy") > 0) == (user.mask() == 1)).all()
    segkit.write_labels("no-zero.png", truth)
    with pytest.warns(segkit.SegkitWarning, match="leaves nothing out"):
        segkit.run_batch("segment", "photos/a.png", labels="cut.npy", mask="no-zero.png")

    for _ in range(2):
        samples = load_dataset("photos", ground_truth=".")
        assert [path.name for sample in samples for path in sample.truth_paths] == ["a_classes.png"]
        segkit.run_batch(
            "classify", "photos", "classified", model=segkit.learning.train_classifier(samples, quick=True)
        )
    assert "another image" in user.open("classified/b_classes.png")
    assert "another image" not in user.open("classified/a_classes.png")
    user.paint("s1", (40, 3), (50, 3))
    assert "does not grow over paint or an opened mask" in user.text("#message")


def test_a_page_is_not_replaced_by_a_namesakes(photos, cli):
    Path("other").mkdir()
    Path("photos/b.png").replace("other/a.png")
    assert cli("explore", "photos/a.png").status == cli("explore", "photos/a.png").status == 0
    assert "another image" in cli("explore", "other/a.png").errors[0]
    assert cli("explore", "other/a.png", "--overwrite").status == 0


def test_a_page_is_not_replaced_by_another_frames(cli):
    tifffile.imwrite("stack.tif", np.stack([FIELDS[name][0] for name in "ab"]), photometric="rgb")
    explore_frame = partial(cli, "explore", "stack.tif", "--frame")
    assert explore_frame("0").status == explore_frame("0").status == 0
    page = Path("stack.html").read_bytes()
    assert "another frame" in explore_frame("1").errors[0]
    assert Path("stack.html").read_bytes() == page

    assert explore_frame("1", "--overwrite").status == 0
    assert Path("stack.html").read_bytes() != page
    assert "another frame" in explore_frame("0").errors[0]
    assert explore_frame("0", "-o", "stack.html").status == 0


def test_green_shows_on_leaves_and_a_highlight_leaves_a_detail_clear(photos, new_user, cli):
    user, (x, y) = page_of(new_user, cli, "a"), FIELDS["a"][2][0]
    user.press("v")
    bare = user.sees((x, y))
    user.tab.wheel(user.places((x, y))[0], -250)
    wait_until(lambda: not user.run("app.stage.viewport.isFitted"), "the zoom")
    user.tab.mouse(*user.places((x + 3, y)))
    assert np.abs(user.sees((x, y)) - bare).max() < 3
    user.paint("2", (x + 3, y))
    assert (user.sees((x, y)) - bare).min() > 25


THREE = ("--metric", "luv", "--metric", "lab", "--metric", "rgb")


def test_three_panels_and_the_keys(photos, new_user, cli):
    user = page_of(new_user, cli, "a", *THREE)
    assert user.of("figure code", "it.scrollWidth <= it.clientWidth") == [True] * 3
    assert (
        len(
            {
                frozenset(pair)
                for pair in zip(
                    *(user.of(f".{each}-name", "it.textContent") for each in ("first", "other")), strict=True
                )
            }
        )
        == 3
    )
    user.type("#count", "3")
    user.press("b")
    assert user.of("[value=brush]", "it.checked") == [True]
    user.drag((5, 5), (30, 5))
    user.of("#undo", "it.focus()")
    user.press(" ")
    assert not user.mask().any()


@pytest.mark.parametrize("new_user", [PHONE], indirect=True)
def test_a_phone_keeps_the_cut_at_hand_and_a_taps_readout(photos, new_user, cli):
    user = page_of(new_user, cli, "a", *THREE)
    assert all(box["top"] > 0 and box["bottom"] <= PHONE[1] for box in user.boxes("#view, #count, #slider"))
    user.tab.touch(user.places((40, 10)))
    assert "row 10" in user.rest().text(".readout")
    user.run("say('A message')")
    [box] = user.boxes("#message")
    assert user.run(f"document.elementFromPoint({box['x'] + 50}, {box['y'] + 9}).id") == "message"
    assert box["bottom"] <= user.boxes("#slider")[0]["top"]
