import csv
import html
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import city_block

import segkit
from segkit.evaluation import Scores, load_dataset, pri
from segkit.evaluation.comparison import matched_table
from segkit.evaluation.counts import count_large, match_count
from segkit.evaluation.runs import run_benchmark
from segkit.evaluation.sweeps import Sweep, SweepSettings
from segkit.metrics import Mahalanobis
from segkit.report.curves import legend_names


def test_files_of_a_run(cli, own_dataset, tmp_path):
    Mahalanobis(np.eye(3)).save("=<b>&.npz")
    run = cli(
        "benchmark", own_dataset, "--metric", "luv", "--metric", "=<b>&.npz", "--steps", 4, "--boundaries", "-o", "out"
    )
    assert run.status == 0, run.err
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        *("rows.csv", "summary.csv", "summary.json", "matched.csv", "report.html", "parts"),
        *(f"{name}.{suffix}" for name in ("curves", "other_measures") for suffix in ("png", "svg", "pdf")),
    }
    rows = list(csv.DictReader((tmp_path / "out/rows.csv").read_text().splitlines()))
    assert len(rows) == 2 * 6 * 4
    assert rows[-1]["method"] == "'=<b>&"
    image, truth = load_dataset(own_dataset)[0].load()
    assert float(rows[1]["pri"]) == pri(segkit.segment(image, threshold=float(rows[1]["level"])), truth)
    point = json.loads((tmp_path / "out/summary.json").read_text())["methods"]["luv"]["curve"][1]
    counts = np.array([int(row["n_segments"]) for row in rows[1:24:4]])
    assert [point["size"], point["mean_size"]] == pytest.approx([72 * 96 / counts.mean(), np.mean(72 * 96 / counts)])
    page = (tmp_path / "out/report.html").read_text()
    assert "<b>" not in page
    assert all(
        text in page for text in ("=&lt;b&gt;&amp;", "Best: cells", "Worst: cells", "Ground truth", "spatial_radius")
    )


def test_the_figure_is_fit_for_a_paper(cli, own_dataset):
    def texts():
        return {each.text for each in ElementTree.parse("out/curves.svg").iter("{http://www.w3.org/2000/svg}text")}

    command = ("benchmark", own_dataset, "--limit", 1, "--steps", 2, "-o", "out")
    assert cli(*command).status == 0
    assert texts() >= {"RGB", "L*u*v*", "(a)", "Average segment size (pixels)"}
    assert b"/FontFile2" in Path("out/curves.pdf").read_bytes()  # TrueType
    assert cli(*command, "--legend", "_mine", "--legend", "$5 or $6").status == 0
    assert {text.strip() for text in texts()} >= {"_mine", "$5 or $6"}
    assert "a name for each of the 2 curves" in cli(*command, "--legend", "one").errors[0]
    Path("out/curves.pdf").write_bytes(b"%PDF-1.4 edited elsewhere")
    assert "curves.pdf was not written by segkit" in cli(*command).errors[0]


@pytest.mark.parametrize(
    ("methods", "names"),
    [
        (["luv, learned", "my, own, learned"], ["L*u*v*", "my, own"]),
        (["luv, learned", "luv, plain"], ["learned merging", "plain merging"]),
        (["luv, learned", "c2lm, plain"], ["L*u*v*, learned merging", "C2LM, plain merging"]),
    ],
)
def test_legends_say_only_what_differs(methods, names):
    assert legend_names(methods) == names


@pytest.mark.parametrize("distance", ["luv", lambda a, b: 1e-4 * city_block(a, b) ** 2])
def test_sweeps_span_the_sizes_in_any_units(own_dataset, distance):
    [scores] = segkit.benchmark(load_dataset(own_dataset, limit=2), distance, steps=4).scores.values()
    sizes = scores.curve("size")
    assert 2 < sizes[0] < 4
    assert sizes[-2] < np.sqrt(109 * 680) < sizes[-1]  # between the last two aims: five cells make size jump


def test_work_is_reused_only_when_nothing_changed(own_dataset, tmp_path, monkeypatch):
    dataset = shutil.copytree(own_dataset, tmp_path / "data")

    def reused(matrix=1, **settings):
        method = Sweep(Mahalanobis(matrix * np.eye(3)), None, SweepSettings(**settings))
        return run_benchmark(load_dataset(dataset), [method], 0, levels=[10, 20], store=tmp_path / "parts").reused

    assert [reused(), reused(), reused(spatial_radius=7.0)] == [0, 6, 6]
    next((tmp_path / "parts").iterdir()).write_text("{")
    assert reused() == 5
    assert [reused(matrix=2), reused(kernel="epanechnikov"), reused(ratio=2)] == [0, 0, 0]
    shutil.copy(dataset / "masks/cells0.png", dataset / "masks/cells1.png")
    assert reused() == 5
    monkeypatch.setattr("segkit.evaluation.runs.source_digest", lambda: "the same version with another filter")
    assert reused() == 0


@pytest.mark.slow
def test_a_killed_run_resumes(own_dataset, tmp_path):
    metrics = ["luv", "ciede2000", "lab"]
    expected = segkit.benchmark(own_dataset, metrics)
    command = [
        sys.executable,
        "-m",
        "segkit",
        "benchmark",
        own_dataset,
        *(f"--metric={name}" for name in metrics),
        "-o",
        tmp_path,
    ]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while len(list(tmp_path.glob("parts/*.json"))) < 6 and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    finished = len(list(tmp_path.glob("parts/*.json"))) - len(metrics)
    resumed = segkit.benchmark(own_dataset, metrics, output=tmp_path)
    assert 0 < finished == resumed.reused < 18
    call = f"segkit.benchmark({str(own_dataset)!r}, {metrics}, output={str(tmp_path)!r})"
    assert html.escape(call) in (tmp_path / "report.html").read_text("utf-8")
    assert resumed.summary()["methods"] == expected.summary()["methods"]


def test_hierarchies_under_both_costs(own_dataset):
    run = segkit.benchmark(own_dataset, ["luv", "luv"], merge_models=["learned", "plain"], steps=3)
    assert list(run.scores) == ["luv, learned", "luv, learned (2)", "luv, plain", "luv, plain (2)"]
    image, truth = run.samples[2].load()
    assert run.scores["luv, plain"].values("pri")[2, 0] == pri(
        segkit.segment(image, merge_model="plain", level=0.25), truth
    )


def test_intervals_are_paired_and_sizes_interpolate_on_a_log_scale():
    quality = np.random.default_rng(0).normal(0.6, 0.1, 100)

    def scores(bonus):
        rows = [
            [
                {"pixels": 1000, "people": 1, "n_segments": n, "pri": q + bonus + step}
                for n, step in ((100, 0), (1, 0.2))
            ]
            for q in quality
        ]
        return Scores(list(map(str, range(100))), [1, 2], rows)

    first, beyond, _, _, difference, _ = matched_table({"a": scores(0), "b": scores(0.01)}, [100, 5000])
    assert first["value"] == pytest.approx(quality.mean() + 0.1)
    assert first["high"] - first["low"] == pytest.approx(2 * 1.96 * quality.std() / 10, rel=0.1)
    assert [difference[key] for key in ("value", "low", "high")] == pytest.approx([0.01] * 3)
    assert np.isnan(beyond["value"])


def test_threshold_search_matches_the_count(photo):
    """The count jumps, and not always down, as the threshold rises. So the search may miss by one."""
    misses = []
    for wanted in (3, 4, 6, 8, 10, 12):
        result, threshold = match_count(photo, segkit.load_metric("luv"), wanted)
        misses.append(abs(count_large(result.labels) - wanted))
        np.testing.assert_array_equal(segkit.segment(photo, threshold=threshold).labels, result.labels)
    assert max(misses) <= 1 and sum(misses) <= 2


@pytest.mark.parametrize("match", ["hierarchy", "threshold"])
def test_compare_command(cli, own_dataset, tmp_path, match):
    assert (
        cli("compare", own_dataset / "images/cells0.png", "--metric", "luv", "--match", match, "-o", "f.svg").status
        == 0
    )
    assert ("luv: 5" if match == "hierarchy" else "luv at ") in (tmp_path / "f.svg").read_text()
