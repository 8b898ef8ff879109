"""`segkit label`: the whole loop in each browser, and the server's guards."""

import csv
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import imageio.v3 as iio
import pytest
from browsers import wait_until
from label_user import Labeller, served
from made_fields import FIELDS

import segkit
from segkit.io.labels import write_noted_labels
from segkit.io.notes import read_class_names

ROOT = Path(__file__).parent.parent
pytestmark = pytest.mark.filterwarnings("ignore:.* images have no ground truth")


def paint_both(user, name):
    user.paint("1", (3, 3), (86, 3), (86, 56), (3, 56))
    for x, y in FIELDS[name][2]:
        user.paint("2", (x - 4, y), (x + 4, y))


def saved_mask(name):
    return segkit.read_labels(f"photos/{name}_classes.png")


def test_the_tutorial(photos, new_user, cli):
    tutorial = (ROOT / "docs/labelling.md").read_text("utf-8")
    _, _, *arguments = shlex.split(re.search(r"segkit label photos.*", tutorial)[0])
    image = FIELDS["d"][0].copy()
    image[20:, :60] = (40, 60, 200)
    iio.imwrite("photos/d.png", image)
    with served(*arguments) as server:
        user = Labeller(new_user().tab).enter(server.address)
        bare = user.picture()
        paint_both(user, "a")
        user.predicted()
        assert (saved_mask("a") == user.mask()).all() and (saved_mask("a") == 0).mean() > 0.8
        (x, y), box = user.places((65, FIELDS["a"][2][1][1] + 5))[0], user.boxes(".picture")[0]
        top, left = int(y - box["y"]), int(x - box["x"])
        striped = (user.picture() != bare).any(axis=2)
        assert 0.3 < striped[top - 10 : top + 10, left - 10 : left + 10].mean() < 0.7
        assert not striped[-75:-55, striped.shape[1] // 2].any()  # the soil, which has no objects
        assert user.text(".title") == "2 objects"
        user.click("#show-doubt")
        assert user.picture().mean() < 0.7 * bare.mean()
        user.click("#show-doubt")

        user.paint("e", (45, 10), (50, 10))
        user.click("#accept")
        user.predicted()
        assert not saved_mask("a")[10, 45:51].any() and (saved_mask("a") == FIELDS["a"][1]).mean() > 0.95
        wait_until(lambda: list(user.statuses().values()) == ["accepted", *["predicted"] * 3], "the other images")
        user.go("#least-certain")
        assert user.text("h1") == "d.png"
        user.paint("r", (20, 50))
        assert "soil" not in user.text("#class-choice") and user.predicted().mask()[50, 20] == 2
        user.press("Control+z", "1")
        user.drag((20, 50))
        assert user.predicted().statuses()["d.png"] == "painted" and saved_mask("d")[50, 20] == 1

        user.classify()
        commands = user.commands()
    assert (segkit.read_labels("photos/classified/a_classes.png") == saved_mask("a"))[saved_mask("a") > 0].all()
    assert (segkit.read_labels("photos/classified/c_classes.png") == FIELDS["c"][1]).mean() > 0.97
    with Path("photos/classified/objects.csv").open() as file:
        assert [row["name"] for row in csv.DictReader(file) if "c.png" in row["image"]] == ["plant", "plant"]
    tables = {name: Path("photos/classified", name).read_text() for name in ("classes.csv", "objects.csv")}
    shutil.rmtree("photos/classified")
    runs = [cli(*command) for command in commands]
    assert [run.status for run in runs] == [0, 0] and not re.search("warning|passed over", runs[0].err + runs[1].err)
    assert {name: Path("photos/classified", name).read_text() for name in tables} == tables


@pytest.mark.slow
def test_work_survives_a_reload_a_second_tab_and_a_killed_server(photos, new_user, each_browser):
    with served("photos") as server:
        first, second = (Labeller(new_user().tab).enter(server.address) for _ in range(2))
        second.paint("1", (5, 5), (30, 5))
        wait_until(lambda: first.mask()[5, 10], "the other tab's stroke")
        second.paint("2", (5, 15), (30, 15))
        second.reload().saved()
        assert saved_mask("a")[[5, 15], 10].tolist() == [1, 2]
        # A tab that only follows leaves the other's undo history in the browser.
        second.paint("1", (5, 20), (30, 20))
        wait_until(lambda: first.mask()[20, 10], "the other tab's stroke")
        second.reload().saved().press("Control+z")
        assert second.mask()[[15, 20], 10].tolist() == [2, 0]
        second.press("Control+z")
        second.saved()
        assert saved_mask("a")[[5, 15], 10].tolist() == [1, 0]

        # An edit that is made on an outdated mask joins the newer one.
        first.run("app.folder.inTurn(() => app.folder.round())")
        first.run("void app.folder.inTurn(() => new Promise((resolve) => (window.goOn = resolve)))")
        second.paint("2", (5, 25), (30, 25))
        second.saved().tab.close()
        first.run("new Drag(app.work, {tool: 'stroke', slot: 1, size: 3}, {x: 10, y: 35}).finish()")
        first.run("goOn()")
        wait_until(lambda: saved_mask("a")[[5, 25, 35], 10].tolist() == [1, 2, 1], "both tabs' strokes")

        server.process.kill()
        first.run("new Drag(app.work, {tool: 'stroke', slot: 2, size: 3}, {x: 10, y: 45}).finish()")
        wait_until(lambda: first.text("#saved") == "Not saved", "the page to notice")
        assert "segkit label again" in first.text("#message")
    with served("photos") as server:
        first.enter(server.address).saved()
    assert saved_mask("a")[[5, 25, 35, 45], 10].tolist() == [1, 2, 1, 2]


def test_undo_survives_a_save_whose_answer_is_lost(photos, new_user):
    """As when a reload cancels the request, after the server has taken the file."""
    lose_one_answer = """((real) => void (window.fetch = async (address, options) => {
        const answer = await real(address, options);
        if (options?.method !== "PUT" || window.hasLostOne) return answer;
        window.hasLostOne = true;
        throw new TypeError("cancelled");
    }))(fetch)"""
    with served("photos") as server:
        user = Labeller(new_user().tab).enter(server.address)
        user.paint("1", (5, 5), (30, 5))
        user.saved().run(lose_one_answer)
        user.paint("2", (5, 15), (30, 15))
        assert user.saved().run("window.hasLostOne")
        user.press("Control+z")
        user.saved()
        assert saved_mask("a")[[5, 15], 10].tolist() == [1, 0]


def test_an_answer_cut_short_says_that_the_server_has_stopped(photos, new_user):
    with served("photos") as server:
        user = Labeller(new_user().tab).enter(server.address)
        user.run("void (window.fetch = async () => new Response(''))")
        user.run("app.folder.inTurn(() => app.folder.round())")
        assert "segkit label again" in user.text("#message")


def test_classes_belong_to_the_folder(photos, new_user, cli):
    name = "<b>größe</b> 'x'"
    with served("photos") as server:
        user = Labeller(new_user().tab).enter(server.address)
        paint_both(user, "a")
        user.go("#strip a:nth-child(2)")
        user.type("#classes .name", name)
        wait_until(lambda: read_class_names(Path("photos/a_classes.png"))[1] == name, "the other mask's new name")
        user.click("#add-class")
        wait_until(lambda: len(user.classes()) == 3, "a third class")
        user.click("#classes .remove")
        wait_until(lambda: "is painted in a.png" in user.text("#message"), "a refusal")
        user.go("#strip a").saved()
        assert user.classes() == {1: name, 2: "background", 3: "class 3"} and (user.mask() == saved_mask("a")).all()
        user.click("#clear")
        user.saved()
        assert not Path("photos/a_classes.png").exists()
        user.press("Control+z")
        user.saved()
    assert segkit.learning.train_classifier("photos", quick=True).names == {1: name, 2: "background"}


def put_painted(name, labels):
    note = {"task": "explorer", "unlabelled": "0", "class_names": '{"1":"object","2":"background"}'}
    write_noted_labels(name, labels, note)
    return Path(name).read_bytes()


def test_the_guards(photos):
    mask = put_painted("mask.png", FIELDS["a"][1])
    iio.imwrite("outside.png", FIELDS["a"][0])
    Path("photos/b_classes.png").write_text("the user's own")
    Path("photos/link").symlink_to(Path("elsewhere").absolute())
    Path("elsewhere").mkdir()
    shutil.copy("outside.png", "elsewhere")
    before = {path: path.read_bytes() for path in Path().rglob("*.png")}
    with served("photos") as server, served("photos") as other:
        assert server.parts.hostname == "127.0.0.1" and server.parts.path != other.parts.path
        if shutil.which("ss"):
            listening = subprocess.check_output(["ss", "-Hltn", f"sport = :{server.parts.port}"], text=True)
            assert listening.split()[3] == server.parts.netloc
        save = "mask?image=a.png&revision="
        for path in ("/", f"/{save}", f"//{save}", other.parts.path + save):
            assert server.ask("GET", path)[0] == server.ask("PUT", path, mask)[0] == 403
        for headers in (
            {"Host": f"other.test:{server.parts.port}"},
            {"Origin": "http://other.test"},
            {"Origin": "null"},
        ):
            assert server.ask("GET", **headers)[0] == server.ask("PUT", save, mask, **headers)[0] == 403
        for image in ("../outside.png", Path("outside.png").absolute(), "link/outside.png", "b_classes.png"):
            for method, what in (("GET", ""), ("GET", "thumbnail"), ("GET", "mask"), ("PUT", "mask")):
                assert server.ask(method, f"{what}?image={image}&revision=", mask)[0] == 404
        for content in (b"no picture", mask[:-20], Path("outside.png").read_bytes()):
            assert server.ask("PUT", save, content)[0] == 400
        assert b"not written by segkit" in server.ask("PUT", "mask?image=b.png&revision=", mask)[1]
        assert {path: path.read_bytes() for path in Path().rglob("*.png")} == before
        assert server.ask("PUT", save, mask, Origin=f"http://{server.parts.netloc}")[0] == 200
        assert other.ask("PUT", save, b"")[0] == 409


def test_a_grown_map_is_built_on_and_what_a_save_replaces_is_kept(photos, new_user, cli):
    marks = ["--point", "1=3,3", "--point", "2={1},{0}".format(*FIELDS["a"][2][0]), "--name", "1=soil"]
    assert cli("grow", "photos/a.png", *marks, "--save", "classes", "-o", "photos").status == 0
    assert (
        cli(
            "grow",
            "photos/c.png",
            "--point",
            "1=3,3",
            "--point",
            "2=9,9",
            "--window",
            "0,0,20,20",
            "--save",
            "classes",
            "-o",
            "photos",
        ).status
        == 0
    )
    segkit.write_labels("photos/b_classes.png", FIELDS["b"][1])
    grown, before = saved_mask("a"), {path.name: path.read_bytes() for path in Path("photos").glob("*_classes.png")}
    with served("photos") as server:
        user = Labeller(new_user().tab).enter(server.address)
        assert (user.mask() == grown).all() and user.classes()[1] == "soil" and "grow" in user.text("#message")
        user.line("2", 3).saved()
        assert saved_mask("a")[3, 10] == 2 and (saved_mask("a")[6:] == grown[6:]).all()
        assert ".segkit-replaced" in user.text("#message")
        for image in "bc":
            user.enter(f"{server.address}?image={image}.png").line("1", 3).saved().line("1", 9).saved()
            assert not saved_mask(image)[15:].any()
    assert {path.name: path.read_bytes() for path in Path("photos/.segkit-replaced").iterdir()} == before


def test_classify_keeps_what_it_did_not_write(photos, cli):
    def classify(server):
        server.ask("POST", "batch")
        return wait_until(lambda: not (it := server.state("a.png")["batch"])["isRunning"] and it, "the batch")[
            "outcome"
        ]

    def contents(folder):
        return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}

    put_painted("photos/a_classes.png", FIELDS["a"][1])
    assert cli("train-classes", "photos", "--quick", "--light", "fixed", "-o", "out/classes.npz").status == 0
    segkit.write_labels("out/b_classes.png", FIELDS["b"][1])
    before = contents("out")
    with served("photos", "-o", "out") as server:
        assert ".segkit-replaced" in classify(server) and contents("out/.segkit-replaced") == before
        with Path("out/objects.csv").open("a") as file:
            file.write("a row of the user's own\n")
        before["objects.csv"] = Path("out/objects.csv").read_bytes()
        server.ask("PUT", "mask?image=b.png&revision=", put_painted("mask.png", FIELDS["b"][1]))
        assert "now holds" in classify(server) and contents("out/.segkit-replaced") == before
        assert ".segkit-replaced" not in classify(server)


def test_a_large_folder_and_cancelling(photos):
    for number in range(1000):
        shutil.copy("photos/b.png", f"photos/more{number}.png")
    put_painted("photos/a_classes.png", FIELDS["a"][1])
    with served("photos", "-o", "out") as server:
        assert server.ask("GET")[1].count(b'"more') == 1000
        server.ask("POST", "batch")
        wait_until(lambda: server.state("a.png")["batch"]["done"] > 3, "some progress")
        server.ask("DELETE", "batch")
        wait_until(lambda: "Cancelled" in server.state("a.png")["batch"]["outcome"], "the batch to stop")
        results = server.state("a.png")["results"]
    assert results["outdated"] > 500 and [command[1] for command in results["commands"]] == [
        "train-classes",
        "classify",
    ]
    assert Path("out/classes.csv").read_text().count("stopped before") == results["outdated"]
    assert 2 < len(list(Path("out").glob("*_classes.png"))) < 500
    assert not Path("photos/classified").exists()


def test_version_1_of_a_folders_classes(photos):
    shutil.copy(ROOT / "tests/formats/folder-classes-1/segkit-classes.json", "photos")
    with served("photos", "--name", "1=weed") as server:
        assert json.dumps([list(each.values()) for each in server.state("a.png")["classes"]]) == (
            '[[1, "soil", "#8c501e"], [2, "plant", null], [3, "weed", null]]'
        )
