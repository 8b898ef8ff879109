import os
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage import data

import segkit

NAME = "it's <img src=x onerror=alert(1)> <!--<script> $HOME.png"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    chromium = os.environ.get("SEGKIT_TEST_BROWSER") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("there is no chromium on PATH, and SEGKIT_TEST_BROWSER names no other")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def open_page(browser):
    context, trouble = browser.new_context(offline=True, viewport={"width": 1300, "height": 900}), []

    def open_page(path):
        page = context.new_page()
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: trouble.append(dialog))
        page.on(
            "request", lambda request: request.url.startswith(("file:", "data:", "blob:")) or trouble.append(request)
        )
        page.goto(Path(path).absolute().as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_page
    context.close()
    assert not trouble


@pytest.fixture
def page(cli, open_page, photo):
    Image.fromarray(photo).save(NAME)
    assert cli("explore", NAME, "--metric", "luv", "--metric", "c2lm", "--min-size", 20, "-o", "page.html").status == 0
    return open_page("page.html")


def shown_labels(page, panel):
    labels = page.evaluate("i => Array.from(panels[i].regionAt, region => panels[i].segmentOf[region])", panel)
    return np.reshape(labels, (100, 150))


def pixels(page):
    return np.reshape(
        page.evaluate("Array.from(panels[0].canvas.getContext('2d').getImageData(0, 0, 150, 100).data)"), (100, 150, 4)
    )[..., :3]


def saved_mask(page, press):
    with page.expect_download() as download:
        press()
    return segkit.read_labels(download.value.path()) > 0


def test_the_shown_command_gives_the_shown_cut(page, cli):
    assert page.title() == page.inner_text("h1") == NAME
    for count in (1, 7, 60):
        page.fill("#count", str(count))
        for panel, command in enumerate(page.locator("code").all_inner_texts()):
            assert cli(*shlex.split(command)[1:], "--labels", "cut.npy").status == 0
            assert np.load("cut.npy").max() == count
            np.testing.assert_array_equal(shown_labels(page, panel), np.load("cut.npy"))


def test_views(page, photo):
    page.fill("#count", "6")
    result = segkit.segment(photo, n_segments=6, min_size=20)
    outline = (result.overlay() == (255, 235, 0)).all(axis=2)
    np.testing.assert_array_equal((pixels(page) == (255, 235, 0)).all(axis=2), outline)
    page.check("[value=means]")
    np.testing.assert_allclose(pixels(page), result.mean_colours(), atol=1)
    page.check("[value=contours]")
    assert pixels(page)[outline].max() < pixels(page)[~outline].min()


def test_hover_click_and_save(page, photo):
    result = segkit.segment(photo, min_size=20)
    np.testing.assert_array_equal(shown_labels(page, 0), result.labels)
    canvas, chosen = page.locator("canvas").first, result.labels == result.labels[30, 75]
    box = canvas.bounding_box()
    place = {"x": box["width"] * 75.5 / 150, "y": box["height"] * 30.5 / 100}
    canvas.hover(position=place)
    red, green, blue = result.mean_colours()[30, 75]
    assert f"{chosen.sum():,} pixels, RGB {red}, {green}, {blue}" in page.locator(".readout").first.inner_text()
    canvas.click(position=place)
    page.fill("#count", "2")
    np.testing.assert_array_equal(saved_mask(page, page.locator(".save").first.click), chosen)


def test_keyboard_alone(page):
    start = int(page.input_value("#count"))
    for key in (
        "Tab",
        "Tab",
        "ArrowRight",
        "ArrowRight",
        "Tab",
        "ArrowRight",
        "Tab",
        "-",
        "Shift+ArrowUp",
        "ArrowLeft",
        "Enter",
        "Tab",
    ):
        page.keyboard.press(key)
    assert page.is_checked("[value=means]")
    labels = shown_labels(page, 0)
    assert labels.max() == start + 1
    np.testing.assert_array_equal(saved_mask(page, lambda: page.keyboard.press("Enter")), labels == labels[40, 74])


def test_twelve_megapixels(open_page, tmp_path):
    large = np.array(Image.fromarray(data.coffee()).resize((4242, 2828), Image.Resampling.BICUBIC)) // 16 * 15
    large += np.random.default_rng(0).integers(0, 16, large.shape, np.uint8)
    segkit.explore(large, tmp_path / "page.html")
    assert (tmp_path / "page.html").stat().st_size < 5e6  # a third of the limit, for each of three panels
    page, labels = open_page(tmp_path / "page.html"), segkit.segment(large).labels
    page.locator("canvas").press("Enter")
    np.testing.assert_array_equal(saved_mask(page, page.locator(".save").click), labels == labels[1415, 2122])
