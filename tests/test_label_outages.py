"""`segkit label` loses no work when its server stops."""

import json
import shutil
import socket
from pathlib import Path

import pytest
from browsers import wait_until
from label_user import Labeller, served
from PIL import Image

import segkit
from segkit.io.notes import read_class_names

pytestmark = pytest.mark.slow  # each test stops and starts servers, and waits for tabs to notice

FILL_STORAGE = """void (IDBObjectStore.prototype.put = () => {
    throw new DOMException("full", "QuotaExceededError");
})"""
WARNS_ON_LEAVING = "!dispatchEvent(new Event('beforeunload', {cancelable: true}))"


@pytest.fixture
def open_tab(photos, new_user):
    return lambda server, image="a": Labeller(new_user().tab).enter(f"{server.address}?image={image}.png")


@pytest.fixture
def in_chromium(each_browser):
    if each_browser.name != "chromium":
        pytest.skip("one browser is enough for this")


def names_at(image, *rows, folder="photos"):
    """The classes that the saved mask has in column 10."""
    path = Path(folder, f"{image}_classes.png")
    return [read_class_names(path).get(value) for value in segkit.read_labels(path)[list(rows), 10]]


def test_old_tabs_reconnect_and_all_work_is_saved(open_tab):
    with served("photos") as server:
        first, second, closed = open_tab(server), open_tab(server), open_tab(server, "b")
        first.line("1", 5).saved().line("1", 10).saved()
        wait_until(lambda: second.mask()[10, 10], "the other tab's stroke")
    first.press("Control+z")  # of a stroke that is on the disk
    first.line("1", 20).unsaved()
    second.line("2", 30).line("e", 5).unsaved()
    closed.line("2", 40).unsaved().tab.close()
    with served("photos") as restarted:
        first.saved()
        assert names_at("a", 5, 10, 20, 30) == [None, None, "object", "background"]
        assert names_at("b", 40) == ["background"]
        assert restarted.ask("GET", server.parts.path)[0] == 403
        wait_until(lambda: first.mask()[30, 10] and second.mask()[20, 10], "the tabs to agree")
        second.line("s1", 50).saved()
        assert names_at("a", 50) == ["object"] and second.reload().mask()[50, 10] == 1


def test_classify_has_the_work_of_closed_tabs_under_its_own_names(in_chromium, open_tab):
    with served("photos", "--name", "1=soil", "--name", "2=plant") as server:
        users = [open_tab(server, image) for image in "bc"]
    for user in users:
        user.line("1", 5).line("2", 25).unsaved().click("#add-class")
        wait_until(lambda user=user: "classes cannot change" in user.text("#message"), "a refusal")
        user.tab.close()
    with served("photos", "--name", "1=plant", "--name", "2=stone") as server:
        server.ask("PUT", "class?value=1&name=leaf")
        open_tab(server).classify()
    assert names_at("b", 5, 25) == names_at("c", 5, 25) == ["soil", "leaf"]
    assert segkit.load_classifier("photos/classified/classes.npz").info["images"] == 2


def test_an_accepted_prediction_does_not_cover_another_tabs_strokes(in_chromium, open_tab):
    with served("photos") as server:
        first = open_tab(server).line("1", 3).line("2", 30).predicted()
        second = open_tab(server).predicted()
        other = 3 - second.run("app.work.prediction.indices[56 * app.work.width + 10]")
    first.line(str(other), 56).unsaved()
    second.click("#accept")
    with served("photos") as server:
        second.saved()
        assert server.state("a.png")["statuses"]["a.png"] == "accepted"
    mask = segkit.read_labels("photos/a_classes.png")
    assert mask[56, 10] == other and mask.all()


def test_another_folder_at_the_same_address_and_a_full_storage(in_chromium, open_tab):
    shutil.copytree("photos", "others")
    with served("photos", "--port", "0") as server:
        user = open_tab(server)
    assert not user.line("1", 5).unsaved().run(WARNS_ON_LEAVING)
    user.run(FILL_STORAGE)
    user.line("2", 15)
    wait_until(lambda: "Keep this tab open" in user.text("#message"), "a warning")
    assert user.run(WARNS_ON_LEAVING)
    with served("others", "--port", str(server.parts.port)) as other:
        open_tab(other).line("1", 25).saved()
        user.run("app.folder.inTurn(() => app.folder.round())")
        assert user.text("#saved") == "Not saved"
        assert names_at("a", 5, 15, 25, folder="others") == [None, None, "object"]
    with served("photos"):
        assert not user.saved().run(WARNS_ON_LEAVING)
    assert names_at("a", 5, 15, 25) == ["object", "background", None]


def test_work_that_is_refused_is_named_and_holds_up_classify(in_chromium, open_tab):
    Path("photos/b_classes.png").write_text("the user's own")
    with served("photos") as server:
        for image in "bc":
            refused = open_tab(server, image)
            Path("photos/c_classes.png").write_text("the user's own")
            refused.line("1", 5).unsaved().tab.close()
        user = open_tab(server).line("1", 3).line("2", 30).unsaved()
        wait_until(lambda: not user.of("#classify", "it.disabled")[0], "a model of the work that could be saved")
        user.click("#classify")
        user.run("app.folder.turn")
        assert "b.png is not saved" in user.text("#message") and server.state("a.png")["batch"] is None
        Path("photos/b_classes.png").rename("mine.txt")
        wait_until(lambda: "c.png is not saved" in user.text("#message"), "the next refusal")
        user.run("void (window.confirm = () => true)")
        user.click("#discard")
        user.saved()
    assert names_at("b", 5) == ["object"] and Path("photos/c_classes.png").read_text() == "the user's own"


def test_unsaved_work_in_a_history_of_the_first_release(in_chromium, open_tab):
    """It kept no changes, but the place in the history up to which the file had the work."""
    with served("photos") as server:
        user = open_tab(server).line("1", 5).saved()
    user.line("2", 15).unsaved().run("app.folder.outbox.list().then((all) => app.folder.outbox.remove(all))")
    user.run(f"app.folder.file.history.write(app.work, {json.dumps({'position': 1, 'isBehind': True})})")
    user.tab.close()
    with served("photos") as server:
        open_tab(server).saved()
    assert names_at("a", 5, 15) == ["object", "background"]


def test_a_folder_keeps_its_port_and_says_when_that_is_taken(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    Image.new("RGB", (9, 9)).save("photos/a.png")
    with served("photos", "--port", "0") as first:
        pass
    with socket.create_server(("127.0.0.1", first.parts.port)), served("photos") as second:
        assert f"port {first.parts.port}" in capfd.readouterr().err
    with served("photos") as third:
        assert first.parts.port != second.parts.port == third.parts.port
        assert first.ask("GET")[0] == 403  # and not a closed port: tabs that are open there can reconnect
        assert len({first.parts.path, second.parts.path, third.parts.path}) == 3
