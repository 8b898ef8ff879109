"""Looking and editing in the explorer, in each browser."""

import shlex

import numpy as np
import pytest
import tifffile
from browsers import LAPTOP, PHONE, wait_until
from numpy.testing import assert_array_equal
from PIL import Image
from raster_helpers import fields
from scipy import ndimage

import segkit
from segkit.cli.main import run

NAME = "it's <img src=x onerror=alert(1)> <!--<script> $HOME.png"
METRICS = ("luv", "c2lm")
YELLOW = (255, 235, 0)


@pytest.fixture(scope="module")
def page(tmp_path_factory, photo):
    folder = tmp_path_factory.mktemp("page")
    Image.fromarray(photo).save(folder / NAME)
    flags = ["--metric", METRICS[0], "--metric", METRICS[1], "--min-size", "20", "--merge-model", "plain"]
    assert run(["explore", str(folder / NAME), *flags, "-o", str(folder / "page.html")]) == 0
    return folder / "page.html"


@pytest.fixture(scope="module")
def trees(photo):
    return [segkit.build_hierarchy(photo, metric, min_size=20, merge_model="plain") for metric in METRICS]


@pytest.fixture
def user(new_user, page):
    return new_user().visit(page)


def segment_at(tree, count, point):
    labels = tree.cut(n_segments=count).labels
    return labels == labels[point[::-1]]


def deepest(area):
    """The (x, y) that lies furthest inside."""
    depth = ndimage.distance_transform_edt(np.pad(area, 1))[1:-1, 1:-1]
    return tuple(int(each) for each in np.unravel_index(depth.argmax(), area.shape)[::-1])


def view_of(user):
    return user.rest().run("app.stage.viewport.view")


def test_all_is_in_sight_and_the_shown_command_gives_the_shown_cut(user, cli):
    assert user.run("document.title") == user.text("h1") == NAME
    for selector in ("#hint", "[data-save]", "#undo", "#tools", ".picture", "figure .copy", "#train-command"):
        assert user.boxes(selector)
        assert all(box["bottom"] <= LAPTOP[1] and box["right"] <= LAPTOP[0] for box in user.boxes(selector)), selector
    assert user.text("figure .purpose") == "This cut's command"

    for count in (1, 60):
        user.type("#count", str(count))
        for panel, command in enumerate(user.of("figure code", "it.textContent")):
            assert cli(*shlex.split(command)[1:], "--labels", "cut.npy").status == 0
            shown = user.run(
                f"Array.from(app.work.paint, (_, pixel) => app.stage.panels[{panel}].cut.segmentAt(pixel))"
            )
            assert max(shown) == count
            assert_array_equal(shown, np.load("cut.npy").ravel())

    user.click("figure + figure .copy")
    wait_until(lambda: user.text("#message") == "Copied the command.", "the copy")
    user.click("#folder")
    user.press("Control+a", "Control+v")
    assert user.text("#folder") == command


def test_undo_takes_back_the_click_and_a_second_click_spares_finer_work(user, trees):
    tree = trees[0]
    whole = np.bincount(tree.cut(n_segments=3).labels.ravel()).argmax() == tree.cut(n_segments=3).labels
    point, elsewhere = deepest(whole), deepest(~whole)
    fine = segment_at(tree, 50, point)
    assert 0 < fine.sum() < whole.sum()
    user.type("#count", "50")
    user.drag(point)
    user.type("#count", "20", then=None)
    user.drag(elsewhere)
    user.click("#count")
    user.press("Control+z")
    assert user.text("#count") == "20"
    assert_array_equal(user.mask(), fine)

    user.type("#count", "3")
    user.drag(point)
    assert_array_equal(user.mask(), whole)
    user.drag(point)
    assert_array_equal(user.mask(), fine)
    user.paint("2", point)
    assert_array_equal(user.mask(), 2 * whole)
    user.drag(point)
    assert_array_equal(user.mask(), fine)
    user.tab.keys(("down", "Shift"))
    user.drag(point)
    user.tab.keys(("up", "Shift"))
    assert not user.mask().any()


def test_every_edit_is_undone_and_redone_even_after_a_reload(user, page, new_user):
    edits = [
        lambda: user.paint("s1", (60, 35), (85, 38)),
        lambda: user.paint("2", (5, 10), (5, 90), (40, 95)),
        lambda: user.paint("r1", (140, 10)),
        lambda: user.paint("b", (20, 20), (30, 60)),
        lambda: user.paint("e", (10, 50), (100, 50)),
        lambda: user.paint("u", (5, 40), (40, 50)),
        lambda: user.click("#add-class"),
        lambda: user.type("#classes li:last-child .name", "cup"),
        lambda: user.type("#classes li:last-child .value", "1"),
        lambda: user.click("#classes li:last-child .remove"),
        lambda: user.click("#clear"),
    ]

    def state():
        return user.mask().tobytes(), user.classes()

    states = [state()]
    for edit in edits:
        edit()
        states.append(state())
        assert states[-1] != states[-2], f"edit {len(states) - 1} changed nothing"
    assert states[-1][1] == {1: "cup", 2: "background"}
    user.press("Control+z", "Escape", "+")
    scale = view_of(user)["scale"]
    user.reload()
    assert (state(), view_of(user)["scale"]) == (states[-2], scale)
    for turn, expected in enumerate(states[-3::-1]):
        user.click("#undo") if turn % 4 == 0 else user.press("Control+z")
        assert state() == expected
    assert user.of("#undo, #redo", "it.disabled") == [True, False]
    for turn, expected in enumerate(states[1:7]):
        user.click("#redo") if turn % 3 == 0 else user.press(["Control+y", "Control+Shift+z"][turn % 2])
        assert state() == expected

    user.tab.visit("about:blank")
    user.tab.back()
    user.wait_for_page()
    assert state() == states[6]
    other = new_user().visit(page)
    other.paint("0b2", (100, 80), (140, 80))
    latest = other.mask()
    other.tab.close()
    user.run("dispatchEvent(new Event('focus'))")  # a headless tab never loses the focus
    wait_until(lambda: (user.mask() == latest).all(), "the first tab to catch up")


def test_a_browser_that_keeps_nothing_says_so(new_user, page):
    user = new_user()
    refuse = "Object.defineProperty(window, name, {get() { throw new Error('denied'); }})"
    user.tab.before_scripts(f"for (const name of ['indexedDB', 'localStorage']) {refuse}")
    user.visit(page).drag((75, 30))
    assert user.mask().any()
    assert "not keeping your work" in user.text("#message")
    user.press("Control+z")  # or leaving would ask first


def test_brush_eraser_and_strokes_that_grow_while_they_are_drawn(user):
    user.press("b", "]", "]")
    radius = int(user.text("#size-text").split()[0]) / 2
    user.drag((20, 50), (60, 50))
    line = np.zeros((100, 150), bool)
    line[50, 20:61] = True
    brushed = ndimage.distance_transform_edt(~line) <= radius
    assert_array_equal(user.mask(), brushed)
    user.paint("e", (40, 50), (60, 50))
    line[50, :40] = False
    assert_array_equal(user.mask(), brushed & (ndimage.distance_transform_edt(~line) > radius))

    user.paint("s", (60, 35), (85, 38))
    wait_until(lambda: "another class" in user.text("#message"), "advice")
    before = user.mask()
    user.press("2")
    start, end = user.places((5, 10), (5, 90))
    user.tab.mouse(start, "down", end)
    assert user.mask().all()
    user.press("Escape")
    user.tab.mouse("up")
    assert_array_equal(user.mask(), before)

    user.drag((5, 10), (5, 90))
    grown = user.mask()
    user.drag((130, 20), (75, 25))
    assert (user.mask() != grown).any()
    user.paint("u]", (130, 20), (75, 25))
    assert_array_equal(user.mask(), grown)


def test_the_region_under_the_pointer_lights_up_in_every_panel(user, trees):
    user.type("#count", "8")
    point = deepest(segment_at(trees[0], 8, (75, 36)) & segment_at(trees[1], 8, (75, 36)))
    every = np.indices((150, 100)).reshape(2, -1).T
    places = [np.array(user.rest().places(*every, panel=panel), int).T[::-1] for panel in (0, 1)]
    before = user.tab.screenshot()
    user.tab.mouse(*user.places(point))
    changed = (user.rest().tab.screenshot() != before).any(axis=2)
    for tree, (rows, columns) in zip(trees, places, strict=True):
        segment, is_lit = segment_at(tree, 8, point), changed[rows, columns].reshape(150, 100).T
        assert is_lit[segment].mean() > 0.95
        assert not is_lit[~ndimage.binary_dilation(segment, iterations=4)].any()
    red, green, blue = trees[0].cut(n_segments=8).mean_colours()[point[::-1]]
    assert f"{segment_at(trees[0], 8, point).sum():,} pixels, RGB {red}, {green}, {blue}" in user.text(".readout")


def test_zooming_shows_real_pixels_and_panels_move_together(user, photo):
    user.press("v")
    fitted, point = view_of(user), (100, 40)
    [place] = user.places(point)
    for _ in range(3):
        user.tab.wheel(place, -250)
    wait_until(lambda: view_of(user)["scale"] > 5 * fitted["scale"], "the wheel")
    assert user.places(point)[0] == pytest.approx(place, abs=7)  # a wheel reports whole pixels
    zoomed = view_of(user)
    user.tab.mouse(place, "down right", (place[0] - 50, place[1] + 30), "up right", (5, 5))
    assert (view_of(user)["left"] - zoomed["left"], view_of(user)["top"] - zoomed["top"]) == pytest.approx((-50, 30))
    user.tab.mouse(place, "down", (place[0] + 50, place[1] - 30), "up", (5, 5))
    assert view_of(user) == pytest.approx(zoomed)
    user.press("b")
    user.tab.keys(("down", " "))
    user.tab.mouse(place, "down", (place[0] + 10, place[1]), "up", (5, 5))
    user.tab.keys(("up", " "))
    assert view_of(user)["left"] == pytest.approx(zoomed["left"] + 10)
    assert not user.mask().any()
    near = [(x, y) for x in range(97, 104) for y in range(37, 44)]
    for panel in (0, 1):
        assert_array_equal(user.sees(*near, panel=panel), [photo[y, x] for x, y in near])

    user.press("-")
    assert view_of(user)["scale"] == pytest.approx(zoomed["scale"] / 1.5)
    user.press("a")
    assert user.rest().text("#zoom-text") == "100%"
    user.press("0")
    assert view_of(user) == fitted
    user.click("figure + figure .enlarge")
    [enlarged] = user.rest().boxes(".picture")
    assert enlarged["width"] > 2.5 * fitted["width"]
    user.press("Escape")
    assert view_of(user) == fitted


def has(picture, colour):
    return (np.abs(picture - colour) <= 2).all(axis=-1)


def test_views(user, trees):
    user.type("#count", "6")
    user.click("h1")
    user.press("v", "v")
    cut = trees[0].cut(n_segments=6)
    points = [deepest(cut.labels == label) for label in range(1, 7)]
    assert user.sees(*points) == pytest.approx(np.array([cut.mean_colours()[y, x] for x, y in points]), abs=1)

    user.press("v")
    few = user.picture()
    assert "weak" in user.of(".legend:not([hidden])", "it.innerText")[0]
    user.type("#count", "40")
    many = user.picture()
    assert f"level {trees[0].levels[-39]:.2f}" in user.text(".cut-level")
    bold = [(np.ptp(picture, axis=2) > 50).sum() for picture in (few, many)]
    assert bold[1] > 1.5 * bold[0] > 0

    user.click("h1")
    user.press("v")
    assert (
        user.rest().of(".legend:not([hidden])", "it.innerText.split(/\\s+/).join(' ')")
        == ["only luv only c2lm both"] * 2
    )
    borders = [tree.cut(n_segments=40).overlay() for tree in trees]
    apart = [ndimage.distance_transform_cdt(~has(each.astype(int), YELLOW), "chessboard") for each in borders]
    picture, view = user.picture(), view_of(user)
    for own, other, colour in ((0, 1, (255, 150, 0)), (1, 0, (0, 200, 255))):
        rows, columns = np.nonzero(has(picture, colour))
        marked = (
            ((rows - view["top"]) // view["scale"]).astype(int),
            ((columns - view["left"]) // view["scale"]).astype(int),
        )
        assert len(rows) > 0
        assert apart[own][marked].max() <= 1
        assert apart[other][marked].min() >= 2


@pytest.fixture(scope="module")
def leaves(tmp_path_factory):
    """Two yellow halves, a dot of 4 x 4 pixels, and a line one pixel wide."""
    regions = np.zeros((400, 800), int)
    regions[:, 200:], regions[100:104, 600:604], regions[:, 403] = 1, 2, 3
    image = np.uint8([YELLOW, (250, 230, 0), (255, 0, 0), (0, 0, 255)])[regions]
    path = tmp_path_factory.mktemp("leaves") / "page.html"
    segkit.explore(image, path, regions=regions, merge_model="plain")
    return path, regions


def test_outlines_show_on_yellow_and_the_keyboard_reaches_a_thin_region(new_user, leaves):
    path, regions = leaves
    user = new_user().visit(path)
    user.type("#count", "5")
    assert np.abs(user.sees(*[(x, 300) for x in range(198, 203)]) - YELLOW).max() > 150
    red, _, blue = user.sees(*np.argwhere(regions.T == 2)).T
    assert (red - blue > 200).all()  # no black or white line lies on the dot

    for _ in range(12):
        if user.run("document.activeElement.className") != "picture":
            user.press("Tab")
    user.press("ArrowRight", "ArrowRight", "ArrowRight", "Enter")
    assert_array_equal(user.mask(), regions == 3)
    user.press(" ")
    assert not user.mask().any()
    user.press(*["n", "Enter"] * 5)
    assert user.mask().all()
    user.press("e", "Enter", "Shift+ArrowUp", "Shift+Enter")
    assert ndimage.label(user.mask() == 0)[1] == 1
    assert (user.mask() == 0).any(axis=1).sum() > 50
    assert_array_equal(segkit.read_labels(user.tab.download(lambda: user.press("Control+s"))), user.mask())


@pytest.mark.parametrize("new_user", [PHONE], indirect=True)
def test_a_phone(new_user, page, trees):
    user = new_user().visit(page)
    assert user.run("document.documentElement.scrollWidth") <= PHONE[0]
    targets = user.boxes("button, select, .pick, #background-line, input:not([name=class], [type=checkbox])")
    assert min(min(box["width"], box["height"]) for box in targets) >= 44
    assert max(box["height"] for box in user.boxes("label")) < 50  # so none has wrapped
    assert user.boxes(".picture")[0]["bottom"] <= PHONE[1]

    user.tab.touch(user.places((75, 36)))
    assert_array_equal(user.mask(), segment_at(trees[0], int(user.text("#count")), (75, 36)))
    user.tab.touch([user.middle("#undo")])
    wait_until(lambda: not user.mask().any(), "the tap on Undo")
    user.tab.touch([user.middle("[value=brush]")])
    wait_until(lambda: user.of("[value=brush]", "it.checked")[0], "the tap on Brush")
    user.tab.touch(user.places((20, 20), (40, 20), (60, 20)))
    painted = user.mask()
    assert painted[20, 20:61].all()

    scale, (x, y) = view_of(user)["scale"], user.middle(".picture")
    user.tab.touch([(x - gap, y) for gap in (30, 60, 90)], [(x + gap, y) for gap in (30, 60, 90)])
    assert view_of(user)["scale"] == pytest.approx(3 * scale, rel=0.05)
    assert_array_equal(user.mask(), painted)


def test_a_scene_is_explored_in_the_chosen_bands(new_user, cli):
    tifffile.imwrite("a.tif", fields((40, 50))[0] * 900, photometric="minisblack", planarconfig="contig")
    assert cli("explore", "a.tif", "--bands", "2,3,4,5", "--range", "0,600").status == 0
    user = new_user().visit("a.html")
    assert "--bands 2,3,4,5 --range 0.0,600.0" in " ".join(user.command("train"))
    assert cli(*shlex.split(user.text("figure code"))[1:], "--labels", "cut.npy").status == 0
    shown = user.run("Array.from(app.work.paint, (_, pixel) => app.stage.panels[0].cut.segmentAt(pixel))")
    assert_array_equal(shown, np.load("cut.npy").ravel())
