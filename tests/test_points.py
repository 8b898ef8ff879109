"""Random points that go out to a person as files, and come back named."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from made_fields import FIELDS
from raster_helpers import TRANSFORM, UTM, read_features, write_geotiff

import segkit
from segkit.evaluation import estimate_areas, evaluate_points

NAMES = {1: "soil", 2: "-plänt"}
TRUTH = {name: np.roll(truth, 3, axis=1) for name, (_, truth, _) in FIELDS.items()}  # so that the model is wrong
STORED = Path(__file__).parent / "formats/points-1"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.npz"
    segkit.learning.train_classifier([FIELDS["a"][:2]], quick=True, names=NAMES).save(path)
    return path


@pytest.fixture
def classify(cli, photos, model):
    def run(*flags, images="photos"):
        return cli("classify", images, "--model", model, "-o", "out", "--save", "points", *flags)

    return run


def named_rows():
    with Path("out/points.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        row["class"] = NAMES[TRUTH[Path(row["image"]).stem][int(row["row"]), int(row["column"])]]
    return rows


def write_rows(rows, path="named.csv", encoding="utf-8", **dialect):
    with Path(path).open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def test_points_over_a_folder_correct_its_areas(cli, classify):
    assert classify("--pixel-size", "2mm").errors == []
    assert not Path("out/points.geojson").exists() and "soil" not in Path("out/points.csv").read_text()
    rows = named_rows()
    run = cli("evaluate", "out", write_rows(rows), "--json", "-o", "areas.csv")
    plant = json.loads(run.out)["classes"][1]
    assert (len(rows), run.err) == (200, "")

    points = [("abcd".index(Path(row["image"]).stem), int(row["row"]), int(row["column"])) for row in rows]
    table = estimate_areas([f"out/{name}_classes.png" for name in "abcd"], points, [row["class"] for row in rows])
    assert [plant[name] for name in ("estimate", "low", "high")] == [
        table[name][1] for name in ("estimate", "low", "high")
    ]
    assert plant["high_mm2"] == pytest.approx(4 * plant["high"]) and plant["users_accuracy"] < 0.98
    assert f"{plant['estimate_mm2']:,.0f} [{plant['low_mm2']:,.0f}, " in cli("evaluate", "out", "named.csv").out
    assert "is an input" in cli("evaluate", "out", "named.csv", "-o", "named.csv").errors[0]

    # Each picture has its point in the middle.
    sheet = segkit.read_image("out/points.png")
    for number in (0, 9, 199):
        image, row, column = points[number]
        middle = np.multiply(divmod(number, 8), 186) + 92
        assert sheet[tuple(middle)].tolist() == FIELDS["abcd"[image]][0][row, column].tolist()


def test_a_table_as_spreadsheets_save_it_gives_the_same(classify):
    classify("--points", 80)
    rows = named_rows()
    expected = evaluate_points("out", write_rows(rows[:60]))["high"].tolist()
    typed = [{name.title(): f" {text.upper()} " for name, text in row.items()} for row in rows[:60]]
    numbers = [row | {"row": f"{row['row']},00", "class": "2.0" if "pl" in row["class"] else "1"} for row in rows[:60]]
    by_image = sorted([*rows[:60], *(row | {"class": ""} for row in rows[60:])], key=lambda row: row["image"])
    for own, options in (
        (typed, {"encoding": "utf-16", "delimiter": "\t"}),
        (numbers, {"encoding": "utf-8-sig", "delimiter": ";"}),
        (by_image, {"encoding": "cp1252"}),
    ):
        assert evaluate_points("out", write_rows(own, **options))["high"].tolist() == expected


def test_what_is_no_random_sample_is_refused(cli, classify):
    classify()
    rows = named_rows()
    for changed, message in (
        ([row for row in rows if row["image"].endswith("a.png")], "so the rest are not a random sample"),
        ([rows[0] | {"row": "999"}, *rows[1:]], "line 2 was moved, or was not drawn in out"),
        ([*rows, rows[0] | {"point": "201"}], "line 202 was moved"),
        ([*rows, rows[0] | {"class": "other"}], "point 1 has another class already"),
        ([rows[0] | {"class": "siol"}], "'siol' is none of soil, -plänt"),
        ([rows[0] | {"point": "#REF!"}, *rows[1:]], "line 2: point is '#REF!'"),
        ([rows[0] | {"class": ""}], "has its class filled in"),
        ([{"x": 1, "y": 2, "class": "soil"}], "no header row with the columns point, row"),
    ):
        assert message in cli("evaluate", "out", write_rows(changed)).errors[0]
    assert (
        "the sample is too small: 19 points"
        in cli("evaluate", "out", write_rows([*rows[:19], rows[19] | {"class": "?"}])).err
    )
    assert "only the random points of classify" in cli("evaluate", "photos", "named.csv").errors[0]
    assert "3 other" in cli("evaluate", "out", write_rows([*rows[1:], rows[0] | {"class": "Other"}])).out


def test_answers_outlive_later_runs(cli, classify):
    classify("--points", 60)
    rows = named_rows()
    assert classify("--points", 100).errors == []
    assert named_rows()[:60] == rows

    before = evaluate_points("out", write_rows(rows, "out/points.csv"))
    assert "may hold somebody's answers" in classify().errors[0]
    shutil.move("out/points.csv", "named.csv")
    assert classify("--sieve", 300).errors == []
    assert named_rows()[:60] != rows
    with pytest.warns(segkit.SegkitWarning, match="the class maps in out have changed"):
        assert evaluate_points("out", "named.csv")["high"].tolist() == before["high"].tolist()


def test_a_class_that_was_never_predicted_may_be_named(cli, photos):
    segkit.learning.train_classifier([FIELDS["a"][:2]], quick=True).save("m.npz")
    cli("classify", "photos/b.png", "--model", "m.npz", "--window", "0,80,60,90", "--points", 50, "-o", "out")
    rows = [row | {"class": 1 + (row["point"] == "1")} for row in named_rows()]
    table = evaluate_points("out", write_rows(rows))
    assert (table["area"].tolist(), table["estimate"].tolist()) == ([600, 0], [588, 12])


def test_points_come_back_from_qupath(cli, classify):
    classify("--window", "10,20,60,90", images="photos/b.png")
    features = json.loads(Path("out/points.geojson").read_bytes())["features"]
    for feature in features:
        x, y = feature["geometry"]["coordinates"]
        name = NAMES[TRUTH["b"][int(y), int(x)]]
        feature["properties"] = {"name": feature["properties"]["name"], "classification": {"name": name}}
    Path("named.geojson").write_text(json.dumps(features[::-1]))
    plant = json.loads(cli("evaluate", "out", "named.geojson", "--json").out)["classes"][1]
    assert plant["users_accuracy"] > 0.7 and plant["estimate"] == pytest.approx(
        (TRUTH["b"][10:, 20:] == 2).sum(), rel=0.3
    )


def test_points_on_tiled_scenes_are_on_the_map(cli, classify):
    pyproj = pytest.importorskip("pyproj", reason="the geo extra is not installed")
    Path("scenes").mkdir()
    for index, name in enumerate("ab"):
        write_geotiff(
            f"scenes/{name}.tif", FIELDS[name][0], transform=(10, 0, TRANSFORM[2] + 900 * index, *TRANSFORM[3:])
        )
    assert classify("--tile", 64, images="scenes").errors == []
    rows, (shapes, columns) = named_rows(), read_features("out/points.geojson")
    xs, ys = pyproj.Transformer.from_crs(4326, UTM, always_xy=True).transform(
        *np.transpose([(each.x, each.y) for each in shapes])
    )
    assert xs == pytest.approx(
        [500_005 + 10 * int(row["column"]) + 900 * row["image"].endswith("b.tif") for row in rows], abs=1e-3
    )
    assert ys == pytest.approx([float(row["y"]) for row in rows], abs=1e-3) and columns["point"].tolist() == list(
        range(1, 201)
    )

    contents = json.loads(Path("out/points.geojson").read_bytes())
    for feature, row in zip(contents["features"], rows, strict=True):
        feature["properties"]["class"] = row["class"]
    Path("out/points.geojson").write_text(json.dumps(contents))
    table = evaluate_points("out", "out/points.geojson")
    assert table["high_m2"].tolist() == evaluate_points("out", write_rows(rows))["high_m2"].tolist()
    assert table["area_m2"].sum() == pytest.approx(2 * 600 * 900, rel=1e-3)


@pytest.mark.filterwarnings("error")
def test_stored_points_still_open():
    stored = json.loads((STORED / "areas.json").read_bytes())["classes"]
    table = evaluate_points(STORED, STORED / "points.csv")
    assert table["estimate"] == pytest.approx([each["estimate"] for each in stored])
