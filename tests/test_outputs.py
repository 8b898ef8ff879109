"""No command loses a file, or takes a stale one for done."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path, PureWindowsPath

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from scipy.io import loadmat, savemat

import segkit
from segkit._support import scratch
from segkit._support.files import atomic_file, protect_inputs
from segkit.cli import interrupts
from segkit.formats.ownership import check_replaceable, written_by_segkit
from segkit.report.figures import save_figure
from segkit.running.planning import distinguishing_parts

V1 = Path(__file__).parent / "formats/v1"
NAMES = {
    "labels": "a_labels.png",
    "overlay": "a_overlay.png",
    "means": "a_means.png",
    "contours": "a_contours.png",
    "regions": "a_regions.csv",
    "ucm2": "a_ucm2.mat",
    "bsds": "a.mat",
}


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def segment(cli, photo):
    """Runs `segkit segment` into `out`, in a folder that holds two different images called a.png."""
    for folder, picture in (("d1", photo[:50, :60]), ("d2", photo[50:, 60:])):
        Path(folder).mkdir()
        Image.fromarray(picture).save(f"{folder}/a.png")
    Path("out").mkdir()
    return lambda *arguments: cli("segment", *arguments, "-o", "out")


def write_own(path):
    if path.suffix == ".mat":
        savemat(path, {"groundTruth": np.eye(3)})
    elif path.suffix == ".csv":
        path.write_text("label,name\n1,cup\n")
    else:
        Image.new("L", (4, 4)).save(path)


@pytest.mark.parametrize("kind", NAMES)
def test_the_users_own_file_is_kept(segment, kind):
    write_own(own := Path("out", NAMES[kind]))
    before, everything = contents(), ("d1/a.png", "--save", ",".join(NAMES))
    run = segment(*everything)
    assert (run.status, contents()) == (1, before)
    assert run.errors == [f"error: {own} was not written by segkit: choose another output, or give --overwrite"]
    assert segment(*everything, "--overwrite").status == 0
    assert written_by_segkit(own)


def test_a_named_file_is_replaced_but_an_input_never(segment):
    write_own(Path("mine.png"))
    assert segment("d1/a.png", "--labels", "mine.png").status == 0
    assert segkit.read_labels("mine.png").shape == (50, 60)
    assert "is an input" in segment("d1/a.png", "--labels", "d1/a.png", "--overwrite").errors[0]


@pytest.mark.parametrize("kinds", [*NAMES, "labels,regions"])
def test_another_images_results_are_kept(segment, kinds):
    assert segment("d1/a.png", "--save", kinds).status == 0
    before = contents()
    assert "another image" in segment("d2/a.png", "--save", kinds.split(",")[-1], "--skip-existing").errors[0]
    assert contents() == before
    assert segment("d2/a.png", "--save", kinds, "--overwrite").status == 0
    assert segment("d2/a.png", "--save", kinds, "--segments", 3).status == 0
    assert segment("d1/a.png", "--save", kinds).status == 1


def test_an_edited_or_moved_image_replaces_its_own_results(segment, cli):
    assert segment("d1/a.png").status == 0
    Path("d1").rename("moved")
    assert segment("moved/a.png").status == 0
    Path("project").mkdir()
    for folder in ("moved", "out"):
        Path(folder).rename(f"project/{folder}")
    shutil.copy("d2/a.png", "project/moved/a.png")
    assert cli("segment", "project/moved/a.png", "-o", "project/out").status == 0
    assert segkit.read_labels("project/out/a_labels.png").shape == (50, 90)


def test_the_first_releases_results_are_segkits_own(segment):
    for name in ("labels.png", "regions.csv", "ucm2.mat"):
        shutil.copy(V1 / name, f"out/a_{name}")
    Path("out/a_overlay.png").touch()  # as a power cut leaves it
    assert segment("d1/a.png", "--save", "labels,overlay,regions,ucm2").status == 0
    assert segkit.read_labels("out/a_labels.png").shape == (50, 60)
    assert [path.name for path in V1.iterdir() if not written_by_segkit(path)] == []


@pytest.mark.parametrize("spelling", ["out/../out/a_overlay.png", "link/a_overlay.png", "out/A_overlay.png"])
def test_two_outputs_never_share_a_file(segment, spelling):
    Path("link").symlink_to("out")
    assert "another output" in segment("d1/a.png", "--labels", spelling, "--overwrite").errors[0]
    assert not contents("out")


def test_two_images_never_share_a_file(segment):
    Path("d2/a.png").rename("d1/a_ucm2.png")
    run = segment("d1", "--save", "ucm2,bsds")
    assert "another output" in run.errors[0] and "2 failed" in run.err


def test_a_merge_models_level_is_a_setting(segment):
    model, counts = segkit.load_merge_model("learned"), []
    for model.level in (0.5, 0.05, 0.05):
        model.save("model.npz")
        [record] = json.loads(segment("d1/a.png", "--merge-model", "model.npz", "--skip-existing", "--json").out)[
            "images"
        ]
        counts.append((record["status"], record["n_segments"]))
    fresh = segkit.segment(segkit.read_image("d1/a.png"), level=0.05).n_segments
    assert counts[1:] == [("done", fresh), ("skipped", fresh)]


@pytest.mark.parametrize("kind", ["regions", "ucm2", "contours", "means"])
@pytest.mark.parametrize("beside", ["labels,", ""])
def test_an_output_rewritten_with_other_settings_is_not_done(segment, kind, beside):
    wanted = ("d1/a.png", "--save", beside + kind, "--skip-existing")
    assert "already done" not in segment(*wanted).out
    assert "already done" in segment(*wanted).out
    assert segment("d1/a.png", "--save", kind, "--metric", "rgb", "--segments", 9).status == 0
    run = segment(*wanted)
    assert run.status == 0
    assert "already done" not in run.out


def test_labels_that_change_format_leave_no_stale_file(segment):
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (260, 260, 3), np.uint8)).save("a.png")

    def files_after(threshold):
        status = segment("a.png", "--threshold", threshold, "--spatial-radius", 1, "--save", "labels").status
        return status, sorted(path.name for path in contents("out") if path.stem != "segkit_record")

    assert files_after(60) == (0, ["a_labels.png"])
    assert files_after(0.01) == (0, ["a_labels.tif"])
    assert files_after(60) == (0, ["a_labels.png"])
    write_own(Path("out/a_labels.tif"))
    assert files_after(60) == (0, ["a_labels.png", "a_labels.tif"])
    assert files_after(0.01) == (1, ["a_labels.png", "a_labels.tif"])
    assert segkit.read_labels("out/a_labels.tif").shape == (4, 4)


def test_the_official_benchmarks_name(segment):
    assert segment("d1/a.png", "--save", "bsds").status == 0
    expected = segkit.build_hierarchy(segkit.read_image("d1/a.png")).ucm2()
    np.testing.assert_array_equal(loadmat("out/a.mat")["ucm2"], expected)


def test_a_folder_search_says_what_it_passed_over(segment):
    for name in ("d1/b.cr2", "d1/.hidden", *(f"d2/{index}.txt" for index in range(7))):
        Path(name).touch()
    assert "passed over d1/b.cr2 (no image suffix)" in segment("d1").err
    run = segment("d1", "d2/*.*", "out", "--json")
    assert "and 3 more (no image suffix)" in run.err
    assert "out/a_labels.png, out/a_overlay.png (earlier outputs)" in run.err
    assert len(json.loads(run.out)["passed_over"]) == 10
    assert "no images in d2/*.txt; passed over d2/0.txt" in segment("d2/*.txt").errors[0]


@pytest.mark.skipif(os.name != "posix", reason="elsewhere, only their age shows that files are abandoned")
def test_what_a_killed_run_left_is_removed(segment):
    killed = "import os\nfrom segkit._support.files import atomic_file\nwith atomic_file('out/a'): os._exit(1)"
    subprocess.run([sys.executable, "-c", killed], check=False)
    [dead] = Path("out").iterdir()
    elsewhere, old, users = (
        Path("out", name) for name in (f".00000000-1-{'a' * 32}.part", f".{'b' * 32}.part", ".a.part")
    )
    for path in (elsewhere, old, users):
        path.touch()
    for path in (old, users):
        os.utime(path, (time.time() - 7200,) * 2)
    with atomic_file("out/live") as file:
        assert segment("d1/a.png").status == 0
        assert set(Path("out").glob(".*")) == {elsewhere, users, Path(file.name)}
    assert dead.suffix == ".part"


def test_a_drive_that_numbers_no_files(segment, monkeypatch):
    real_stat = Path.stat

    def stat(path, **options):
        mode, _, *rest = real_stat(path, **options)
        return os.stat_result((mode, 0, *rest))

    monkeypatch.setattr(Path, "stat", stat)
    assert [segment("d1/a.png").status for _ in range(2)] == [0, 0]
    with pytest.raises(segkit.SegkitError, match="is an input"):
        protect_inputs(["out/../d1/a.png"], ["d1/a.png"])


def test_equal_names_on_different_drives():
    def parts(*folders):
        return distinguishing_parts([PureWindowsPath(folder) for folder in folders])

    assert parts("C:/in", "D:/in", "//host/share/x") == [["C", "in"], ["D", "in"], ["host", "share", "x"]]
    assert parts("C:/in/x", "c:/IN") == [["x"], []]


def test_an_interrupt_ends_the_process_though_an_open_file_cannot_be_deleted(tmp_path, monkeypatch, capfd):
    def refuse(path, **_):
        raise PermissionError(13, "in use", str(path))

    with scratch.scratch_path(tmp_path) as path, path.open("wb"), monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", refuse)
        patch.setattr(os, "_exit", sys.exit)
        with pytest.raises(SystemExit, match="130"):
            interrupts.end_now()
    assert capfd.readouterr().err == "interrupted\n"


def test_compare_keeps_the_users_figure_and_draws_the_same_each_time(cli, own_dataset):
    compare = ("compare", own_dataset / "images/cells0.png", "--metric", "luv")
    Figure((1, 1)).savefig("comparison.png")
    assert "--overwrite" in cli(*compare).errors[0]
    assert cli(*compare, "--overwrite").status == cli(*compare).status == 0
    for suffix in ("svg", "pdf"):
        assert cli(*compare, "-o", f"1.{suffix}").status == cli(*compare, "-o", f"2.{suffix}").status == 0
        assert Path(f"1.{suffix}").read_bytes() == Path(f"2.{suffix}").read_bytes()
    assert b"CreationDate" not in Path("1.pdf").read_bytes()
    assert written_by_segkit(Path("1.svg"))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_compare_with_a_name_that_is_not_utf8(cli, own_dataset):
    name = os.fsdecode(b"caf\xe9.png")
    shutil.copy(own_dataset / "images/cells0.png", name)
    run = cli("compare", name, "--ground-truth", own_dataset / "masks/cells0.png", "--metric", "luv", "-o", "a.svg")
    assert run.status == 0
    assert r"caf\xe9" in Path("a.svg").read_text()


def test_our_figures_are_told_from_the_users(tmp_path):
    for path in (tmp_path / "curves.png", tmp_path / "curves.svg"):
        save_figure(Figure((1, 1)), path)
        check_replaceable([path], overwrite=False)
        Figure((1, 1)).savefig(path)
        assert not written_by_segkit(path)
