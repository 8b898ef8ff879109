import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import segkit
from segkit._support.files import atomic_file

SEGKIT = [sys.executable, "-m", "segkit"]


def names(folder="."):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file())


@pytest.fixture
def save(cli, photo):
    def save(name, image=photo):
        Path(name).parent.mkdir(exist_ok=True, parents=True)
        Image.fromarray(image).save(name)

    return save


def test_default_outputs(cli, save, photo):
    save("in/my phötö.png")
    assert cli("segment", "in/my phötö.png").status == 0
    assert names() == ["in/my phötö.png", "my phötö_labels.png", "my phötö_overlay.png", "segkit_record.json"]
    np.testing.assert_array_equal(segkit.read_labels("my phötö_labels.png"), segkit.segment(photo).labels)


def test_every_output_and_a_mask(cli, save, photo):
    save("a.png")
    save("mask.png", mask := np.tri(100, 150, dtype=np.uint8))
    run = cli(
        "segment",
        "a.png",
        "--segments",
        4,
        "--mask",
        "mask.png",
        "--metric",
        "c2lm",
        "-o",
        "out",
        "--save",
        "overlay,means,regions",
        "--save",
        "contours,ucm2",
        "--labels",
        "l.npy",
    )
    assert run.status == 0, run.err
    assert names("out") == [
        "a_contours.png",
        "a_means.png",
        "a_overlay.png",
        "a_regions.csv",
        "a_ucm2.mat",
        "segkit_record.json",
    ]
    np.testing.assert_array_equal(np.load("l.npy"), segkit.segment(photo, "c2lm", n_segments=4, mask=mask).labels)


def test_many_segments_go_to_a_tiff(cli, save):
    save("noise.png", np.random.default_rng(0).integers(0, 256, (260, 260, 3), np.uint8))
    assert "32-bit .tif" in cli("segment", "noise.png", "--threshold", 0.01).out
    np.testing.assert_array_equal(segkit.read_labels("noise_labels.tif").ravel(), np.arange(260 * 260) + 1)
    assert "already done" in cli("segment", ".", "--threshold", 0.01, "--skip-existing").out
    Path("noise.png").rename("noise.tif")
    assert "is an input" in cli("segment", "noise.tif", "--threshold", 0.01, "--labels", "noise.png").errors[0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.png"], "missing.png: No such file"),
        (["text.png"], "not an image"),
        (["a.png", "--metric", "hsv"], "no metric 'hsv'"),
        (["a.png", "b.png", "--threshold", 1, "--level", 0.5], "exclude"),
        (["a.png", "b.png", "--spatial-radius", 1e9], "spatial_radius"),
        (["a.png", "--threshold", "x"], "--threshold"),
        (["a.png", "--labels", "./a.png"], "is an input"),
        (["a.png", "--labels", "l.jpg"], "lossless"),
        (["a.png", "b.png", "--labels", "l.png"], "takes one image"),
        (["a.png", "-o", "b.png"], "cannot write"),
        (["a.png", "--max-pixels", 10], "--max-pixels"),
        (["a.png", "--threshold", 3, "--save", "ucm2"], "hierarchy"),
    ],
)
def test_errors_are_one_line_and_write_nothing(cli, save, arguments, cause):
    save("a.png")
    save("b.png")
    Path("text.png").write_text("hello")
    before = {name: Path(name).read_bytes() for name in names()}
    run = cli("segment", *arguments)
    assert run.status != 0
    assert run.err.splitlines() == run.errors[:1]
    assert cause in run.err
    assert {name: Path(name).read_bytes() for name in names()} == before


def test_a_batch(cli, save, photo):
    for name in ("in/a.png", "in/A.jpg", "in/x/a.png", "in/a_png.png", "in/mine_overlay.png"):
        save(name)
    Path("in/bad.png").write_bytes(Path("in/a.png").read_bytes()[:500])
    Path("in/notes.txt").touch()

    def batch(*arguments):
        run = cli("segment", *arguments, "-o", "in/out", "--json", "--skip-existing")
        report = json.loads(run.out)
        return run.status, report["done"], report["skipped"], report["failed"]

    assert batch("in") == (1, 5, 0, 1)
    stems = [name.removesuffix("_labels.png") for name in names("in/out") if name.endswith("_labels.png")]
    assert stems == ["A_jpg", "a_png_2", "a_png", "mine_overlay", "x_a_png"]
    Path("in/bad.png").unlink()
    assert batch("in") == batch("in/**/*.*", "in/a.png") == (0, 0, 5, 0)
    save("in/a.png", photo[::-1])
    Path("in/out/x_a_png_overlay.png").unlink()
    assert batch("in") == (0, 2, 3, 0)
    assert batch("in", "--segments", 3) == (0, 5, 0, 0)


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_file(tmp_path / "a") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a POSIX signal")
def test_progress_and_ctrl_c(save, photo):
    save("large.png", np.tile(photo, (10, 10, 1)))
    slow = ["--metric", "ciede2000", "--threshold", "5", "--spatial-radius", "60"]
    # A test run in the background would hand down an ignored SIGINT.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen([*SEGKIT, "segment", "large.png", *slow], stderr=subprocess.PIPE, text=True)
    signal.signal(signal.SIGINT, previous)
    with process:
        assert any("Filtering" in line for line in process.stderr)
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert process.stderr.read() == "interrupted\n"
    assert process.returncode == 130
    assert names() == ["large.png"]


@pytest.mark.parametrize(
    ("arguments", "more"),
    [
        (["--help"], {"numba", "imagecodecs", "PIL"}),
        (["segment", "a.png", "--metric", "c2lm"], {"sklearn"}),
    ],
)
def test_heavy_libraries_stay_unloaded(save, arguments, more):
    save("a.png")
    script = f"import sys; from segkit.cli.main import run; assert run({arguments}) == 0; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"cvxpy", "colour", "matplotlib", "tifffile", "imageio", "pillow_heif", *more} & set(
        loaded[loaded.index("sys") :]
    )


def test_version_and_demo(cli):
    assert cli("--version").out == f"segkit {segkit.__version__}\n"
    assert cli("demo").status == 0
    assert 3 <= segkit.read_labels("demo/coffee_labels.png").max() <= 50
    # The strokes say that the saucer's shadow is saucer, which L*u*v* does not know.
    photo, lit, shaded = segkit.read_image("demo/coffee.png"), (250, 130), (290, 270)
    luv, learned = (
        segkit.segment(photo, each, n_segments=2, merge_model="plain").labels for each in ("luv", "demo/cup.npz")
    )
    assert luv[lit] != luv[shaded]
    assert learned[lit] == learned[shaded] != learned[200, 550]


def test_a_file_that_ends_early_is_no_interrupt(cli, monkeypatch):
    def end_early(*_):
        raise EOFError("Ran out of input")

    monkeypatch.setattr("segkit.running.batch.find_inputs", end_early)
    run = cli("segment", "a.png")
    assert (run.status, run.errors) == (1, ["error: a file ended too early (Ran out of input)"])


def test_the_simulators_spectra_leave_numpys_printing_alone():
    script = (
        "import numpy as np; from segkit.learning.colour_pairs.spectra import builtin_reflectances\n"
        "before = np.get_printoptions(); builtin_reflectances(); print(np.get_printoptions() == before)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True\n"
