"""`segkit label`: checking a random sample. The images are simulated, and so is the person."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from browsers import wait_until
from label_user import Labeller, served
from made_fields import FIELDS
from made_nuclei import nuclei
from page_files import put_classes, put_objects
from scipy import ndimage

import segkit
from segkit.evaluation import estimate_areas_from_strata, estimate_count


def rows_of(path):
    with Path(path).open() as file:
        return list(csv.DictReader(file))


@pytest.mark.slow
def test_areas_are_corrected_point_by_point(photos, new_user):
    put_classes("photos/a.png", FIELDS["a"][1] * (np.arange(60)[:, None] % 9 == 0), {1: "soil", 2: "plant"})
    with served("photos") as server:
        user = Labeller(new_user().tab).enter(server.address).predicted()
        user.classify()
        user.press("Escape")
        user.click("#check-areas")
        mapped, true = [], []

        def next_point():
            wait_until(lambda: user.run("app.folder.checking.isPointShown"), "the point")
            return user.run("app.folder.checking.areas.state.question")

        for number in range(55):
            if number == 20:
                server.ask("PUT", "class?value=2&name=crop")
            question = next_point()
            assert question.keys() == {"image", "row", "column"}
            name, pixel = question["image"][0], (question["row"], question["column"])
            mapped.append(segkit.read_labels(f"photos/classified/{name}_classes.png")[pixel])
            # The sample differs in every run, so this person disagrees by turn: every fifth point of soil is a plant.
            true.append(2 if mapped.count(1) % 5 == 0 else mapped[-1])
            user.press(str(true[-1]))
        last = next_point()
        user.press("0")
        assert next_point() != last
        user.press("Backspace")
        wait_until(lambda: user.text("#points-title").startswith("Point 56"), "the point again")
        assert len(user.boxes("#points polygon")) == 2 and not user.text("#points .doubt")
        shown = user.of("#points .interval", "it.textContent")[1]
    maps = np.array([segkit.read_labels(f"photos/classified/{name}_classes.png") for name in FIELDS])
    expected = estimate_areas_from_strata({value: (maps == value).sum() for value in (1, 2)}, mapped, true)
    plant = rows_of("photos/classified/check_of_areas.csv")[1]
    ends = [expected[end][1] for end in ("estimate", "low", "high")]
    assert [float(plant[end]) for end in ("estimate", "low", "high")] == pytest.approx(ends)
    assert shown == "plant: {:.1%}, from {:.1%} to {:.1%}".format(*np.divide(ends, maps.size))
    assert ends[0] > (maps == 2).sum()


@pytest.mark.slow
def test_counts_are_corrected_image_by_image(cli, new_user):
    Path("cells").mkdir()
    for seed in range(6):
        tifffile.imwrite(f"cells/{seed}.tif", nuclei(seed)[0])
    put_objects("cells/0.tif", nuclei(0)[1] * (nuclei(0)[1] < 3))
    counts = {f"{seed}.tif": len(segkit.count(nuclei(seed)[0])) for seed in range(1, 6)}
    with served("cells", "--count", "nuclei") as server:
        user, checked = Labeller(new_user().tab).enter(server.address).predicted(), {}
        assert server.ask("POST", "check?kind=counts")[0] == 400  # there are no results yet
        user.classify()
        user.press("Escape")
        user.go("#check-counts")
        for deletes in (True, False, True):
            objects = user.predicted().objects()
            if deletes:
                user.paint("d", tuple(map(round, ndimage.center_of_mass(objects == 1)[::-1])))
            checked[list(counts).index(user.text("h1"))] = int(objects.max()) - deletes
            user.go("#counted")
        wait_until(lambda: "3 of 5" in user.text("#count-check .doubt"), "the note that they are too few")

        def now():
            check, results = (json.loads(server.ask("GET", path)[1]) for path in ("check?kind=counts", "results"))
            return len(check["history"]), "check_of_counts.csv" in results["tables"]

        server.ask("PUT", "settings", b'{"min_size": 400}')
        assert now() == (0, False)
        server.ask("PUT", "settings", b'{"min_size": 1}')
        assert now() == (3, True)
        last = list(counts)[checked.popitem()[0]]
        put_objects(f"cells/{last}", nuclei(0)[1])
        server.ask("GET", "")
        assert now() == (2, True)
    with pytest.warns(segkit.SegkitWarning, match="too small"):
        expected = estimate_count(list(counts.values()), checked)
    [row] = rows_of("cells/counted/check_of_counts.csv")
    ends = ("estimate", "low", "high")
    assert [float(row[end]) for end in ends] == pytest.approx([expected[end] + 2 for end in ends])
    assert float(row["mean"]) == pytest.approx(float(row["estimate"]) / 6)


def test_version_1_of_the_checks(photos):
    with served("photos", "-o", Path(__file__).parent / "formats/checks-1") as server:
        for kind, answers in (("areas", 3), ("counts", 2)):
            check = json.loads(server.ask("GET", f"check?kind={kind}")[1])
            assert len(check["history"]) == answers and check["question"] and "too small" in check["doubt"]
