"""The benchmark's page in a real browser, at the size of a laptop and of a phone."""

import csv
import io
import os
import re
import shlex
import shutil
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from browsers import CHROMIUM_FLAGS
from explorer_user import User
from helpers import city_block
from made_benchmarks import made_benchmark
from PIL import Image
from skimage import data

import segkit
from segkit.cli.main import run as run_command
from segkit.evaluation import load_dataset
from segkit.report.benchmark.outlines import area_path, outline_path, without_specks
from segkit.report.benchmark.page import benchmark_page
from segkit.report.benchmark.settings import python_call

LAPTOP = {"viewport": {"width": 1366, "height": 650}}
PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}
BOTH_SCREENS = pytest.mark.parametrize("screen", [LAPTOP, PHONE], ids=["laptop", "phone"])
LOWER_IS_BETTER = {"vi", "bde", "gce"}
AWKWARD = "a <img src=x onerror=alert(1)> & </script>" + "_long" * 12


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    chromium = os.environ.get("SEGKIT_TEST_BROWSER") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("there is no chromium on PATH, and SEGKIT_TEST_BROWSER names no other")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture(scope="module")
def tabs(browser):
    """One tab for each set of options, since opening a tab takes longer than most tests."""
    tabs, trouble = {}, []

    def tab(options):
        if str(options) not in tabs:
            page = tabs[str(options)] = browser.new_context(offline=True, **options).new_page()
            page.on("pageerror", lambda error: trouble.append(error))
            page.on("dialog", lambda dialog: trouble.append(dialog))
            page.on("request", lambda asked: re.match(r"data:|file:.*report.html", asked.url) or trouble.append(asked))
        return tabs[str(options)]

    return tab, trouble


@pytest.fixture
def show(tabs):
    """Opens a folder's report, and fails the test on a script error or a request for anything else."""
    tab, trouble = tabs
    trouble.clear()

    def show(folder, screen=LAPTOP, **options):
        page = tab(screen | options)
        page.goto("about:blank")  # so that the last test's scrolling is not restored
        page.goto(Path(folder, "report.html").absolute().as_uri())
        return page

    yield show
    assert not trouble


@pytest.fixture(scope="module")
def real(own_dataset, tmp_path_factory):
    """The folder of a real threshold sweep of three distances."""
    folder = tmp_path_factory.mktemp("real") / "my report"
    metrics = ["--metric", "luv", "--metric", "c2lm", "--metric", "rgb"]
    assert run_command(["benchmark", str(own_dataset), *metrics, "-o", str(folder), "--steps", "6"]) == 0
    return folder


def write_made(folder, dataset, gains, **options):
    run = made_benchmark(gains, samples=load_dataset(dataset), **options)
    run.write_tables(folder)
    (folder / "report.html").write_text(benchmark_page(run), "utf-8")
    return folder


@pytest.fixture(scope="module")
def made(own_dataset, tmp_path_factory):
    """Simulated scores of five methods with boundary F. No sweep reaches size 600, and one stops at 60."""
    gains = {"a": {}, "b": {"all": 0.05}, AWKWARD: {"all": -1e-4}, "d": {"bde": 0.2}}
    gains = {name: own | {"sizes": (5, 20, 80, 300, 500)} for name, own in gains.items()} | {"e": {"sizes": (5, 60)}}
    return write_made(tmp_path_factory.mktemp("made"), own_dataset, gains, n_images=6, noise=0.003, boundaries=True)


def records(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def cells(page, selector):
    """{(row heading, column heading): (text, whether it is marked as the best)} of the first such table."""
    rows = page.locator(f"{selector} table").first.evaluate(
        "table => [...table.rows].map(row => [...row.cells].map(c => [c.innerText, !!c.querySelector('.best')]))"
    )
    header, *rows = [[(" ".join(text.split()), is_best) for text, is_best in row] for row in rows]
    return {(row[0][0], column): cell for row in rows for (column, _), cell in zip(header[1:], row[1:], strict=True)}


def numbers_in(text):
    return [float(each) for each in re.findall(r"-?\d+\.\d+", text.replace("−", "-"))]


def is_on_screen(locator):
    box, screen = locator.bounding_box(), locator.page.viewport_size
    return (
        -1 <= box["x"] <= screen["width"] - box["width"] + 1 and -1 <= box["y"] <= screen["height"] - box["height"] + 1
    )


def picture_of(locator):
    return np.asarray(Image.open(io.BytesIO(locator.screenshot())).convert("RGB")).astype(int)


@BOTH_SCREENS
def test_the_page_opens_with_the_verdict(show, real, made, screen):
    page = show(real, screen)
    assert is_on_screen(page.locator("h1 + #verdict"))
    assert page.evaluate("document.documentElement.scrollWidth") == screen["viewport"]["width"]
    page = show(made, screen)
    assert page.inner_text("#verdict strong") == "No overall winner: it depends on the measure."
    assert "“b” is significantly better than “d” on PRI, VI, covering and boundary F, but" in page.inner_text(
        "#verdict"
    )
    assert "Boundary displacement error (BDE)" in page.inner_text("#verdict")
    assert page.evaluate("document.documentElement.scrollWidth") == screen["viewport"]["width"]


@pytest.mark.parametrize("which", ["real", "made"])
def test_every_row_of_matched_csv_is_on_the_page(show, request, which):
    folder = request.getfixturevalue(which)
    page, matched = show(folder), records(folder / "matched.csv")
    tables = {measure: cells(page, f"#{measure}") for measure in {row["measure"] for row in matched}}
    reached = {row["size"] for row in matched if row["value"]}
    outcomes = set()
    for row in (row for row in matched if row["size"] in reached):
        name = f"{row['method']} − {row['baseline']}" if row["baseline"] else row["method"]
        text, is_best = tables[row["measure"]].pop((name, row["size"]))
        if not row["value"]:
            assert text == "outside the sweep"
            continue
        value, low, high = (float(row[key]) for key in ("value", "low", "high"))
        digits, sign = 2 if row["measure"] == "bde" else 3, -1 if row["measure"] in LOWER_IS_BETTER else 1
        assert numbers_in(text) == pytest.approx([value, low, high], abs=0.5001 * 10**-digits)
        if row["baseline"]:
            outcome = ("* better" if sign * value > 0 else "* worse") if low > 1e-6 or high < -1e-6 else ""
            assert "".join(re.findall(r"\* ?\w*", text)) == outcome
            outcomes.add(outcome)
        else:
            same_column = (each for each in matched if (each["measure"], each["size"]) == (row["measure"], row["size"]))
            column = [
                round(sign * float(each["value"]), digits)
                for each in same_column
                if each["value"] and not each["baseline"]
            ]
            assert is_best == (round(sign * value, digits) == max(column) > min(column))
    assert outcomes == {"", "* better", "* worse"}
    assert not any(tables.values())
    assert not re.search(r"[-−+]0\.0+(?!\d)", page.inner_text("body"))


def test_the_overall_scores_are_the_means_of_matched_csv(show, real):
    page, matched = show(real), records(real / "matched.csv")
    sizes = re.findall(r"\d+", page.inner_text("#overall figcaption"))
    assert len(sizes) > 3
    shown = cells(page, "#overall") | cells(page, "#overall figure:nth-of-type(2)")
    pairs = [(method, baseline) for baseline, method in combinations(["luv", "c2lm", "rgb"], 2)]
    for method, baseline in [("luv", ""), ("c2lm", ""), ("rgb", ""), *pairs]:
        own = (row for row in matched if (row["measure"], row["method"], row["baseline"]) == ("vi", method, baseline))
        text, _ = shown[f"{method} − {baseline}".strip(" −"), "Variation of information (VI) lower is better"]
        expected = np.mean([float(row["value"]) for row in own if row["size"] in sizes])
        assert numbers_in(text)[0] == pytest.approx(expected, abs=5e-4)


def test_measures_and_marks_are_explained(show, made):
    page = show(made)
    assert page.locator("#sizes h3").all_inner_texts() == [
        "Probabilistic Rand index (PRI): higher is better",
        "Variation of information (VI): lower is better",
        "Segmentation covering: higher is better",
        "Boundary displacement error (BDE): lower is better",
        "Boundary F-measure: higher is better",
        "Global consistency error (GCE): lower is better",
    ]
    assert "significant (*) if its interval, in brackets, excludes zero" in page.inner_text("#overall")
    assert "These 50 intervals" in page.inner_text("#overall")
    assert "5 to 60 for “e”" in page.inner_text("#sizes")
    assert "No sweep reaches size 600" in page.inner_text("#sizes")
    assert "–" not in page.inner_text("body")


def test_one_image_gets_no_interval_or_star(show, own_dataset, tmp_path):
    page = show(write_made(tmp_path, own_dataset, {"a": {}, "b": {"all": 0.1}}, n_images=1))
    assert page.title() == "segkit benchmark on 1 image"
    assert not re.search(r"[*\[]|nan", " ".join(page.locator("td").all_inner_texts()))
    assert "With fewer than 6 images" in page.inner_text("#overall")
    assert [text[:22] for text in page.locator("h4").all_inner_texts()] == ["The only image: cells0"] * 2


def test_worst_images_come_first_at_a_size_that_shows_segments(show, real):
    page = show(real)
    for place, method in enumerate(["luv", "c2lm", "rgb"]):
        own = [row for row in records(real / "rows.csv") if row["method"] == method]
        own.sort(key=lambda row: -abs(np.log(float(row["pixels"]) / float(row["n_segments"]) / 200)))
        rows = list({row["image"]: row for row in own}.values())  # each image's nearest
        rows.sort(key=lambda row: float(row["pri"]))
        expected = dict(zip(["Worst", "Second worst", "Third worst", "Best"], [*rows[:3], rows[-1]], strict=True))
        assert page.locator(f"#images{place} h4").all_inner_texts() == [
            f"{title}: {row['image']}, PRI {float(row['pri']):.3f}" for title, row in expected.items()
        ]
        assert page.inner_text(f"#images{place} figcaption").startswith(f"{rows[0]['n_segments']} segment")
    assert page.locator(".picture svg").first.bounding_box()["width"] > 400


def test_outlines_show_on_a_photograph_without_burying_it(show, tmp_path):
    (tmp_path / "images").mkdir()
    Image.fromarray(data.coffee()).save(tmp_path / "images/cup.png")
    segkit.write_labels(tmp_path / "masks/cup.png", (data.coffee()[..., 2] > 100).astype(int))
    (tmp_path / "report.html").write_text(benchmark_page(segkit.benchmark(tmp_path, "luv", levels=[2, 9])), "utf-8")
    page = show(tmp_path)
    page.locator(".picture").first.click()
    outlined = picture_of(page.locator("#stage svg"))
    page.click("#lines")
    plain = picture_of(page.locator("#stage svg"))
    assert np.abs(plain - np.asarray(Image.fromarray(data.coffee()).resize(plain.shape[1::-1]))).mean() < 5
    change = (outlined - plain).mean(axis=2)
    assert 0.01 < np.mean(np.abs(change) > 30) < 0.2
    assert change.min() < -120 < 120 < change.max()  # dark on the white cup, and light in the shadows


@BOTH_SCREENS
def test_links_from_the_top_lead_to_their_sections(show, real, screen):
    page = show(real, screen)
    for text, heading in [("rgb", "#images2 h3"), ("BDE", "#bde h3"), ("Settings", "#settings h2")]:
        assert not is_on_screen(page.locator(heading))
        page.locator("nav").get_by_role("link", name=text, exact=True).click()
        assert is_on_screen(page.locator(heading))
        page.click("#to-top")
        page.wait_for_selector("#to-top", state="hidden")
        assert is_on_screen(page.locator("#verdict"))
    assert page.evaluate("[...document.links].every(link => !link.hash || document.querySelector(link.hash))")


@BOTH_SCREENS
def test_pictures_enlarge(show, real, screen):
    page = show(real, screen)
    press = page.tap if screen is PHONE else page.click
    small, large = page.locator(".picture svg").first.bounding_box()["width"], page.locator("#stage svg")
    press(".picture")
    assert large.bounding_box()["width"] > 1.5 * small
    press("#zoom-out")
    fitted = large.bounding_box()["width"]
    assert is_on_screen(large)
    for button in page.locator("#viewer button").all():
        assert is_on_screen(button)
        assert min(button.bounding_box()[side] for side in ("width", "height")) >= 44

    press("#zoom-in")
    press("#zoom-in")
    zoomed = large.bounding_box()
    assert zoomed["width"] == pytest.approx(4 * fitted, abs=4)
    assert zoomed["x"] + zoomed["width"] / 2 == pytest.approx(screen["viewport"]["width"] / 2, abs=10)
    press("#next")
    assert re.fullmatch(r"luv · Worst: .* mean colour", page.inner_text("#viewer-title"))
    assert large.bounding_box() == pytest.approx(zoomed, abs=1)
    press("#stage")
    assert large.bounding_box()["width"] == fitted
    press("#close")
    assert page.is_hidden("#viewer")


def test_a_drag_moves_the_picture_and_back_closes_it(show, real):
    page = show(real)
    page.click(".picture")
    page.click("#stage")
    before = page.locator("#stage svg").bounding_box()
    page.mouse.move(600, 300)
    page.mouse.down()
    page.mouse.move(520, 260, steps=4)
    page.mouse.up()
    moved = before | {"x": before["x"] - 80, "y": before["y"] - 40}
    assert page.locator("#stage svg").bounding_box() == pytest.approx(moved, abs=2)
    page.evaluate("history.back()")
    page.wait_for_selector("#viewer", state="hidden")
    assert page.url.endswith("report.html")


def test_the_keyboard_works_the_viewer(show, real):
    page = show(real)
    page.focus(".picture")
    for key in ("Enter", "ArrowLeft", "ArrowRight", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    assert page.inner_text("#viewer-title").endswith("Ground truth")
    outlined = picture_of(page.locator("#stage"))
    page.keyboard.press("l")
    assert (picture_of(page.locator("#stage")) != outlined).any()
    page.keyboard.press("+")
    assert not is_on_screen(page.locator("#stage svg"))
    page.keyboard.press("Escape")
    page.wait_for_function("document.activeElement.ariaLabel === 'Enlarge: Ground truth'")
    assert page.is_hidden("#viewer")


def test_charts_can_be_read_on_a_phone(show, made):
    page = show(made, PHONE)
    for chart in page.locator(".chart").all():
        scale = chart.locator("img").evaluate("image => image.width / image.naturalWidth")
        assert scale * 10 * 96 / 72 >= 12  # its text is set in 10 points
        assert chart.locator("li").all_text_contents() == ["●a", "■b", f"▲{AWKWARD}", "◆d", "▼e"]


def test_method_names_stay_while_a_table_scrolls(show, made):
    page = show(made, PHONE)
    assert page.locator(".table.wide").count() == page.locator(".table").count() == 10
    for frame in page.locator(".scroll").all():
        frame.evaluate("frame => { frame.scrollLeft = 1e6; frame.querySelector('tbody').scrollIntoView() }")
        name, last = frame.locator("tbody th").first, frame.locator("tbody tr:first-child td").last
        assert frame.evaluate("frame => frame.scrollLeft") > 0
        assert is_on_screen(name)
        assert is_on_screen(last)
        assert name.bounding_box()["x"] + name.bounding_box()["width"] <= last.bounding_box()["x"]


def settings(page):
    return dict(zip(*(page.locator(f"#settings {tag}").all_inner_texts() for tag in ("dt", "dd")), strict=True))


def test_settings_of_a_threshold_sweep(show, real, own_dataset):
    shown = settings(show(real))
    assert shown["Data set"] == f"6 images from {own_dataset / 'images'}"
    assert shown["What is compared (grouping)"] == "regions"
    assert "min_size" not in str(shown)
    for method in ("luv", "c2lm", "rgb"):
        levels = [float(row["level"]) for row in records(real / "summary.csv") if row["method"] == method]
        assert [float(each) for each in shown[f"Thresholds swept for {method}"].split(" (")[0].split(",")] == levels


def test_a_hierarchys_settings_and_the_command_that_repeats_it(show, cli, own_dataset):
    shutil.copytree(own_dataset, "it's mine")
    options = "--metric luv --metric rgb --merge-model plain -o out --steps 3 --ignore 0 --min-size 9 --no-upright"
    first = cli("benchmark", "it's mine", *options.split())
    page = show("out", permissions=["clipboard-read", "clipboard-write"])
    shown = settings(page)
    assert not re.search("None|ratio|grouping|connectivity|hreshold", str(shown))
    assert shown["Data set"] == "6 images from it's mine" + os.sep + "images"
    assert shown["Levels swept for rgb, plain"].startswith("0.25, 0.5, 0.75 (average segment size ")
    assert (shown["Smallest segment (min_size)"], shown["Labels left out (ignore)"]) == ("9 pixels", "0")
    assert " ".join(page.inner_text("#verdict p").split()) in first.out
    assert "ignored pixels are darkened" in page.inner_text("#images")

    page.click("#copy")
    page.wait_for_selector("#copy:text('Copied')")
    words = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    assert words == ["segkit", "benchmark", "it's mine", *options.replace("-o ", "--output ").split()]


def test_the_command_of_a_run_from_python():
    call = python_call([], [city_block, Path("a.npz")], ["plain"], {"split": None, "levels": np.array([0.5])})
    assert call == "segkit.benchmark(<samples>, [<city_block>, 'a.npz'], merge_models=['plain'], levels=[0.5])"


def test_the_page_reads_without_its_script(show, real):
    page = show(real, java_script_enabled=False)
    assert all(page.is_visible(part) for part in ("#verdict", "#pri table", "#pri img", ".picture", "#command"))
    assert page.is_hidden("#viewer")


@pytest.mark.slow
@pytest.mark.parametrize("each_browser", ["firefox"], indirect=True)
def test_in_firefox(real, each_browser):
    with each_browser.profile((360, 700), trouble := []) as new_tab:
        tab = new_tab()

        def box(selector):
            return tab.run(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")

        def click(selector):
            tab.run(f"document.querySelector({selector!r}).click()")

        tab.visit((real / "report.html").as_uri())
        assert tab.run("document.documentElement.scrollWidth <= innerWidth")
        left = box("#pri tbody th")["x"]
        assert tab.run("(table => (table.scrollLeft = 1e6, table.scrollLeft))(document.querySelector('#pri .scroll'))")
        assert box("#pri tbody th")["x"] == pytest.approx(left, abs=1)

        click("#images1 .picture")
        assert box("#stage svg")["width"] > 1.2 * box("#images1 .picture svg")["width"]
        User(tab).press("ArrowRight", "ArrowRight", "-")
        assert re.fullmatch(
            "c2lm · Worst: .* · Ground truth", tab.run("document.querySelector('#viewer-title').innerText")
        )
        outlined = tab.screenshot()
        click("#lines")
        assert (tab.screenshot() != outlined).any()
        click("#close")
        assert box("#viewer")["width"] == 0
    assert trouble == []


def test_paths_follow_the_sides_of_pixels():
    labels = np.array([[1, 1, 2], [3, 3, 2]])
    assert outline_path(labels) == "M0 1h2M2 0v2"
    assert outline_path(labels, labels != 3) == "M2 0v1"
    assert area_path(labels == 3) == "M0 1h2v1h-2z"


def test_a_lone_speck_goes_and_a_patch_of_them_keeps_its_outline():
    labels = np.ones((7, 9), int)
    labels[1, 1] = 2
    labels[3:5, 4:7] = np.arange(3, 9).reshape(2, 3)
    assert outline_path(without_specks(labels, 4)) == outline_path(labels > 2)
