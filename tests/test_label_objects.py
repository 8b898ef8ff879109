"""`segkit label`: counting, correcting objects, the results, and slides. The images are simulated."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from browsers import wait_until
from label_user import Labeller, served
from made_fields import FIELDS
from made_nuclei import nuclei
from page_files import put_classes, put_objects
from PIL import Image
from scipy import ndimage
from skimage.measure import label

import segkit

ROOT = Path(__file__).parent.parent


def rows_of(path):
    with Path(path).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def middle_of(labels, number):
    row, column = ndimage.center_of_mass(labels == number)
    return round(column), round(row)


def square_round(x, y, reach):
    return [(x + reach * right, y + reach * down) for right, down in ((-1, -1), (1, -1), (1, 1), (-1, 1))]


@pytest.fixture
def cells(cli):
    Path("cells").mkdir()
    for seed in range(3):
        tifffile.imwrite(f"cells/{seed}.tif", nuclei(seed)[0])


@pytest.fixture
def enter(new_user):
    return lambda server, query="": Labeller(new_user().tab).enter(server.address + query)


@pytest.fixture
def in_chromium(each_browser):
    if each_browser.name != "chromium":
        pytest.skip("one browser is enough for this")


def test_from_no_labels_to_a_corrected_table(cells, enter, cli):
    found = segkit.count(nuclei(0)[0]).labels
    with served("cells", "--count", "nuclei") as server:
        user = enter(server).predicted()
        assert (user.objects() == found).all() and user.text(".title") == f"{found.max()} objects"
        assert "in pixels" in user.text("#units") and not user.boxes("#cutting") and not user.boxes("#classes")
        user.type("#pixel-size", "half a micron")
        wait_until(lambda: "a number and its unit" in user.text("#message"), "a refusal")
        user.type("#pixel-size", "0.5um")
        wait_until(lambda: "µm²" in user.text("#units"), "the unit")

        first, second, third = (middle_of(found, number) for number in (1, 2, found.max()))
        user.predicted().paint("d", first)
        assert (user.objects() == label(found * (found != 1))).all()
        user.press("Control+z")
        assert user.saved().text(".title") == f"{found.max()} objects" and not list(Path("cells").glob("*.png"))
        user.press("Control+y")
        user.paint("o", *square_round(43, 47, 3))
        assert (user.objects() == user.objects()[47, 43]).sum() == 49
        before = user.objects()
        user.paint("c", (third[0], third[1] - 3), (third[0], third[1] + 3))  # it stops short on both sides
        assert user.objects().max() == before.max() + 1 and ((user.objects() > 0) == (before > 0)).all()
        user.paint("j", second, (43, 47))
        corrected = user.objects()
        assert corrected[47, 43] == corrected[second[::-1]] and (corrected == label(corrected)).all()
        assert (user.saved().reload().predicted().objects() == corrected).all()

        user.classify()
        assert user.table()["0.tif"] == [str(corrected.max()), user.table()["0.tif"][1], "checked"]
        assert user.table()["Image"][1] == "Median, µm²"
        downloaded = user.tab.download(lambda: user.click("#tables a[download='objects.csv']"))
        assert downloaded.read_bytes() == Path("cells/counted/objects.csv").read_bytes()
        [command] = user.commands()

        user.click("#histogram button")
        wait_until(lambda: any(user.of("#gallery img", "it.naturalWidth")), "the smallest object's picture")
        user.go("#gallery a")
        areas = np.bincount(corrected.ravel())[1:]
        assert f"({areas.min()} pixels)" in user.predicted().text(".readout") and not user.text("#outdated")
        user.type("#min-size", str(areas.min() + 1), then=None)
        assert user.objects().max() == (areas > areas.min()).sum()
        wait_until(lambda: "3 images are out of date" in user.text("#outdated"), "the mark")

    assert (segkit.read_labels("cells/counted/0_objects.tif") == corrected).all()
    assert Path("cells/counted/0_objects_overlay.png").exists()
    rows = rows_of("cells/counted/objects.csv")
    assert [float(row["area_um2"]) for row in rows if row["checked"] == "True"] == (areas / 4).tolist()
    shutil.rmtree("cells/counted")
    assert cli(*command).status == 0 and rows_of("cells/counted/objects.csv") == rows


@pytest.mark.slow
def test_objects_of_classes_are_corrected_too_and_settings_belong_to_the_folder(photos, enter, cli):
    Path("photos/more").mkdir()
    shutil.copy("photos/b.png", "photos/more/a.png")
    put_classes("photos/more/a.png", FIELDS["b"][1], {1: "soil", 2: "plant"})
    (left, _), (right, row) = FIELDS["a"][2]
    with served("photos") as server:
        user = enter(server).predicted()
        user.click("#split")
        user.predicted().paint("c", (right, row - 14), (right, row + 14))
        user.paint("d", FIELDS["a"][2][0])
        user.paint("o", *square_round(45, 52, 3))
        user.paint("s2", (right + 5, row), (right + 16, row))  # it extends one half
        objects, classes = user.predicted().objects(), user.mask()
        assert objects.max() == 3 and objects[row, right + 15] == objects[row, right + 5] != objects[row, right - 5]
        assert ((classes == 2) == (objects > 0)).all() and not objects[:, left].any()
        shown = user.go("#next-image").predicted().objects()
        assert user.of("#split", "it.checked") == [True] and user.text("#no-objects") == "1"
        user.classify()
        assert user.table()["a.png"][3].startswith(f"{(classes == 2).sum()} (")
        commands = user.commands()
    shutil.rmtree("photos/classified")
    assert [cli(*command).status for command in commands] == [0, 0]
    assert (segkit.read_labels("photos/classified/a_png_classes.png") == classes).all()
    assert (segkit.read_labels("photos/classified/a_png_objects.tif") == objects).all()
    assert (segkit.read_labels("photos/classified/b_objects.tif") == shown).all()


def test_small_objects_outlive_a_correction_and_none_lies_where_there_is_no_data(cli, enter, in_chromium):
    Path("cells").mkdir()
    grey = (nuclei(0)[0] // 16).astype(np.uint8)
    Image.fromarray(np.dstack([grey] * 3 + [np.uint8(255) * (np.indices(grey.shape)[0] != 47)])).save("cells/0.png")
    with served("cells", "--count", "nuclei") as server:
        user = enter(server).predicted()
        found = user.objects()
        areas = np.bincount(found.ravel())[1:]
        user.type("#min-size", str(areas.max()))
        x, y = middle_of(found, areas.argmax() + 1)
        user.predicted()
        user.paint("c", (x, y - 3), (x, y + 3))
        assert "under the minimum size" in user.text("#message")
        user.paint("d", (x, y))
        user.type("#min-size", "1")
        assert (user.objects() == label(found * (found != found[y, x]))).all()
        user.paint("o", *square_round(43, 47, 3))
        shown = user.objects()
        assert shown.max() == found.max() + 1 and not shown[47].any()
        user.classify()
        assert (segkit.read_labels("cells/counted/0_objects.tif") == shown).all()
        user.leave_by(lambda: server.ask("PUT", "settings", b'{"count": null}'))
        assert user.boxes("#classes") and not user.saved().run("app.work.objects[0]")  # painted classes have their own


def test_the_page_finds_the_same_objects_as_scikit_image(cells, enter, in_chromium):
    numbers = np.random.default_rng(0).integers(0, 3, nuclei(0)[1].shape) * 300
    put_objects("cells/0.tif", numbers)
    with served("cells", "--count", "particles") as server:
        assert (enter(server).predicted().objects() == label(numbers)).all()


@pytest.mark.slow
def test_corrections_outlive_the_server_and_two_tabs_keep_each_others(cells, enter, in_chromium):
    found = segkit.count(nuclei(0)[0]).labels
    with served("cells", "--count", "nuclei") as server:
        users = [enter(server).predicted() for _ in range(2)]
    for number, user in enumerate(users, 1):
        user.paint("d", middle_of(found, number))
        user.unsaved()
    with served("cells", "--count", "nuclei"):
        users[0].saved()
    assert (label(segkit.read_labels("cells/0_objects.png")) == label(found * (found > 2))).all()


@pytest.mark.slow
def test_a_slide_is_worked_on_in_squares(cli, enter):
    Path("slides").mkdir()
    image = np.full((2100, 2100), 400, np.uint16)
    image[::7, ::9] = image[1500:1506, 300:306] = 420  # dust, which a square on its own would be stretched to show
    image[600:1000, 1200:1700] = nuclei(0, (400, 500))[0]
    tifffile.imwrite("slides/s.tif", image, tile=(256, 256), compression="zlib")
    with served("slides", "--count", "nuclei") as server:
        user = enter(server)
        wait_until(lambda: user.of("#slide img", "it.naturalWidth")[0], "the overview")
        box = user.boxes("#slide")[0]
        user.go((box["x"] + box["width"] * 1400 / 2100, box["y"] + box["height"] * 800 / 2100))
        found = user.predicted().objects()
        assert (found == label(segkit.count(image).labels[640:1280, 1280:1920])).all() and not user.boxes("#slide")
        user.paint("d", middle_of(found, found[76, 110] or found.max()))
        corrected = user.objects()
        user.saved().classify()
        assert user.statuses() == {"s.tif": "begun"}
        assert not enter(server, "?image=s.tif&row=1500&column=300").predicted().objects().any()
    result = segkit.read_labels("slides/counted/s_objects.tif")
    assert corrected.max() == found.max() - 1 and (label(result[640:1280, 1280:1920]) == corrected).all()
    assert result[600:640].any() and {row["checked"] for row in rows_of("slides/counted/objects.csv")} == {
        "True",
        "False",
    }


@pytest.mark.slow
def test_dim_objects_and_single_channels_can_be_seen(cli, enter, in_chromium):
    Path("dim").mkdir()
    image = np.full((2, 60, 90), 100, np.uint16)
    image[0, 10:20, 10:20], image[0, 40:50, 70:80], image[1, 40:50, 10:20] = 60_000, 300, 9000
    tifffile.imwrite("dim/a.ome.tif", image, metadata={"axes": "CYX", "Channel": {"Name": ["DAPI", "<i>GFP"]}})
    with served("dim") as server:
        user = enter(server)

        def greys():
            wait_until(lambda: not user.run("app.folder.viewing.isFetching"), "the picture")
            return user.sees((45, 30), (75, 45), (15, 45))[:, 0].tolist()

        assert user.of("#band option", "it.text") == ["All channels", "DAPI", "<i>GFP"]
        user.choose("#band", 2)
        assert greys() == [0, 0, 255]
        user.choose("#band", 1)
        assert greys() == [0, 1, 0]
        user.choose("#contrast", 6).choose("#brightness", 1)
        assert greys() == [0, round(255 * (64 * 200 / 59_900) ** 0.5), 0]


@pytest.mark.slow
def test_a_damaged_image_is_passed_by(cells, enter, in_chromium):
    Path("cells/0.tif").write_bytes(Path("cells/0.tif").read_bytes()[:100])
    with served("cells", "--count", "nuclei") as server:
        user = enter(server)
        assert "0.tif" in user.text("#damage") and not user.text("#message")
        wait_until(lambda: user.statuses()["0.tif"] == "damaged", "the mark")
        assert user.go("#next-image").predicted().text("h1") == "1.tif"
        user.classify()
        assert "0.tif" in user.table()["0.tif"][-1] and int(user.table()["2.tif"][0]) and user.commands()


def test_the_models_news_moves_no_button(cells, enter, in_chromium):
    with served("cells", "--count", "nuclei") as server:
        user = enter(server)
        before, after = user.run(
            """(() => {
              const places = () => [...document.querySelectorAll("aside button")].map((it) => it.offsetTop);
              const before = places();
              byId("model").textContent = "Long news. ".repeat(30);
              return [before, places()];
            })()"""
        )
        assert len(set(before)) > 2 and after == before


def test_the_background_is_the_commonest_class_of_the_whole_slide(cli):
    Path("slides").mkdir()
    is_tissue = np.pad(np.ones((600, 600), bool), (650, 850))
    image = np.where(is_tissue[..., None], np.uint8([150, 60, 140]), np.uint8(240))
    tifffile.imwrite("slides/s.tif", image, tile=(256, 256))
    square = (640, 640, 1280, 1280)
    put_classes("slides/s.tif", 2 - is_tissue[640:1280, 640:1280], {1: "tissue", 2: "glass"}, square=square)
    with served("slides") as server:
        wait_until(lambda: server.state("s.tif@640,640,1280,1280")["background"], "a prediction")
        assert server.state("s.tif")["background"] == "glass"


def test_a_renamed_class_does_not_come_back(photos):
    names = ["--name", "1=soil", "--name", "2=plant"]
    with served("photos", *names) as server:
        server.ask("PUT", "class?value=2&name=leaf")
    with served("photos", *names, "--name", "3=stone") as server:
        assert [each["name"] for each in server.state("a.png")["classes"]] == ["soil", "leaf", "stone"]


def test_version_1_of_a_folders_settings_and_objects(cells, cli):
    shutil.copytree(ROOT / "tests/formats/folder-objects-1", "cells", dirs_exist_ok=True)
    with served("cells") as server:
        state = server.state("0.tif")
    assert state["settings"] == {
        "count": "nuclei", "diameter": "18", "pixel_size": "0.5um", "min_size": 5, "split": True, "background": 2,
        "former_names": {"cell": 1},
    }  # fmt: skip
    assert state["statuses"]["0.tif"] == "accepted" and cli("count", "cells", "--corrections").status == 0
    assert (segkit.read_labels("0_objects.tif") == label(segkit.read_labels("cells/0_objects.png"))).all()


@pytest.mark.slow
@pytest.mark.parametrize("helps", [True, False])
def test_a_model_of_the_corrections_is_used_only_if_it_does_better(cli, helps):
    """The user either deletes every dim nucleus, which can be learned, or one in each image that is like the rest."""
    Path("cells").mkdir()
    for seed in range(3):
        image, labels = nuclei(seed, (140, 170))
        is_unwanted = (labels % 3 == 0) & (labels > 0) if helps else labels == 4 + seed
        picture = np.dstack([image, image * ~is_unwanted if helps else image, image]) // 16
        tifffile.imwrite(f"cells/{seed}.tif", picture.astype(np.uint8))
        if seed < 2:
            put_objects(f"cells/{seed}.tif", labels * ~is_unwanted)
    wanted = len(np.unique(labels * ~is_unwanted if helps else labels)) - 1

    def count(server):
        server.ask("POST", "batch")
        wait_until(lambda: not server.state("2.tif")["batch"]["isRunning"], "the batch")
        return json.loads(server.ask("GET", "results")[1])["rows"]["2.tif"]["count"]

    with served("cells", "--count", "nuclei") as server:
        wait_until(lambda: "held out" in server.state("2.tif")["model"], "the verdict", patience=600)
        assert ("is in use" in server.state("2.tif")["model"]) == helps and count(server) == wanted
        commands = server.state("2.tif")["results"]["commands"]
    with served("cells") as server:
        assert server.state("2.tif")["results"]["outdated"] == 0 and count(server) == wanted
    rows = rows_of("cells/counted/objects.csv")
    shutil.rmtree("cells/counted")
    assert [cli(*command[1:]).status for command in commands] == [0] * (1 + helps)
    assert rows_of("cells/counted/objects.csv") == rows
