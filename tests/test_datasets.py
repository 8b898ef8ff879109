import functools
import hashlib
import http.server
import json
import shutil
import tarfile
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.io import savemat

import segkit
from segkit.datasets import download
from segkit.evaluation import evaluate, load_dataset, read_ground_truth
from segkit.io.labels import write_noted_labels

LABELS = np.array([[1, 1, 2], [3, 3, 2]], np.uint16)
SEG = "format ascii cr\n# a comment\nheight 2\nsegments 3\nwidth 3\ndata\n0 0 0 1\n1 0 2 2\n2 1 0 1\n1 1 2 2\n"


def put(path, content=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".mat":
        person = {"Segmentation": LABELS, "Boundaries": LABELS == 1}
        savemat(path, {"groundTruth": np.array([[person, person]], object)})
    elif content is None:
        Image.fromarray(LABELS.astype(np.uint8)).save(path)
    else:
        path.write_text(content)


@pytest.fixture
def bsds500(tmp_path):
    for split, name in (("train", "1"), ("train", "2"), ("val", "3")):
        put(tmp_path / f"BSR/BSDS500/data/images/{split}/{name}.jpg")
        put(tmp_path / f"BSR/BSDS500/data/groundTruth/{split}/{name}.mat")
    for stray in ("Thumbs.db", "._1.jpg"):
        put(tmp_path / "BSR/BSDS500/data/images/train" / stray, "stray")
    put(tmp_path / "BSR/bench/data/images/9.jpg")
    put(tmp_path / "BSR/bench/data/groundTruth/9.mat")
    return tmp_path


@pytest.mark.parametrize(
    "folder",
    [
        "",
        "BSR",
        *(
            f"BSR/BSDS500/{inner}"
            for inner in ("", "data", "data/images", "data/images/train", "data/groundTruth", "data/groundTruth/train")
        ),
    ],
)
def test_bsds500_from_any_folder(bsds500, folder):
    samples = load_dataset(bsds500 / folder)
    assert [sample.name for sample in samples] == ["1", "2"]
    np.testing.assert_array_equal(list(samples[0].load()[1]), [LABELS, LABELS])


def test_splits(bsds500):
    val = bsds500 / "BSR/BSDS500/data/images/val"
    assert [sample.name for sample in load_dataset(val) + load_dataset(bsds500, split="val")] == ["3", "3"]
    for folder, split, cause in (
        (bsds500, "test", "it has train, val"),
        (val, "train", "is the val split"),
        (bsds500 / "x", None, "not exist"),
    ):
        with pytest.raises(segkit.DataError, match=cause):
            load_dataset(folder, split=split)


@pytest.mark.parametrize("folder", ["", "BSDS300", "BSDS300/images/train", "BSDS300/human", "BSDS300/human/color"])
def test_bsds300_takes_the_colour_segmentations(tmp_path, folder):
    for name in ("1102", "7"):
        put(tmp_path / f"BSDS300/images/train/{name}.jpg")
    for path in ("color/1102/7", "color/1103/7", "color/1103/1102", "gray/1102/7"):
        put(tmp_path / f"BSDS300/human/{path}.seg", SEG)
    assert {sample.name: len(sample.load()[1]) for sample in load_dataset(tmp_path / folder)} == {"1102": 1, "7": 2}


def test_own_folders(tmp_path):
    for name in (
        "images/a.png",
        "images/a_2.png",
        "images/b.PNG",
        "images/lonely.png",
        "masks/a.png",
        "masks/a_2.png",
        "masks/b/x.png",
        "masks/b_y.png",
    ):
        put(tmp_path / name)
    with pytest.warns(segkit.SegkitWarning, match="lonely"):
        found = {sample.name: [path.name for path in sample.truth_paths] for sample in load_dataset(tmp_path)}
    assert found == {"a": ["a.png"], "a_2": ["a_2.png"], "b": ["x.png", "b_y.png"]}


def test_results_find_their_own_ground_truth(tmp_path):
    for name in (
        "truth/img_1.png",
        "truth/img_2_mask.png",
        "out/img_1_labels.png",
        "out/img_1_overlay.png",
        "out/img_2_labels.png",
    ):
        put(tmp_path / name)
    assert evaluate(tmp_path / "out", tmp_path / "truth").names == ["img_1", "img_2"]
    put(tmp_path / "out/img_7_labels.png")
    with pytest.raises(segkit.DataError, match=r"no ground truth for .*img_7"):
        evaluate(tmp_path / "out", tmp_path / "truth")


@pytest.mark.parametrize("suffix", [".png", ".tif", ".npy"])
def test_evaluate_command(cli, bsds500, suffix):
    segkit.write_labels(f"3{suffix}", np.array([[0, 0, 0], [9, 9, 9]]))
    summary = json.loads(cli("evaluate", f"3{suffix}", bsds500 / "BSR", "--json").out)["summary"]
    assert summary["pri"]["ods"] == pytest.approx(10 / 15)
    segkit.write_labels(f"3{suffix}", LABELS.T)
    assert "(3, 2) but the ground truth has shape (2, 3)" in cli("evaluate", f"3{suffix}", bsds500 / "BSR").errors[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SEG[:-8], "truncated"),
        (SEG + "0 5 0 0", "line 11"),
        (SEG + "0 x 0 0", "line 11"),
        ("width 3", "no line 'data'"),
        ("width 999999\nheight 999999\ndata", "over the limit"),
    ],
)
def test_seg_faults(tmp_path, text, cause):
    put(tmp_path / "a.seg", text)
    with pytest.raises(segkit.SegkitError, match=cause):
        read_ground_truth(tmp_path / "a.seg")


@given(
    st.integers(0, len(SEG)),
    st.integers(0, 3),
    st.binary(max_size=3) | st.text("0123456789 -\n#²", max_size=3).map(str.encode),
)
def test_any_seg_gives_labels_or_our_error(tmp_path_factory, at, removed, inserted):
    path = tmp_path_factory.getbasetemp() / "fuzzed.seg"
    path.write_bytes(SEG.encode()[:at] + inserted + SEG.encode()[at + removed :])
    with suppress(segkit.SegkitError):
        assert read_ground_truth(path)[0].min() >= 1


@pytest.fixture
def server(bsds500, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with tarfile.open(bsds500 / "good.tgz", "w:gz") as archive:
        archive.add(bsds500 / "BSR", "BSR")
        archive.add(bsds500 / "BSR/bench/data/images/9.jpg", "BSDS500/../../../escaped.jpg")
    (bsds500 / "cut.tgz").write_bytes((bsds500 / "good.tgz").read_bytes()[:300])
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=bsds500)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        contents = download.Contents({"train": 2, "val": 1}, download.truth_hash(bsds500 / "BSR"))
        yield f"http://127.0.0.1:{httpd.server_port}", contents, httpd
        httpd.shutdown()


@pytest.mark.parametrize("first", ["good.tgz", "gone.tgz", "cut.tgz"])
def test_download_falls_back_on_the_mirror(server, bsds500, first):
    address, contents, _ = server
    checksum = hashlib.sha256((bsds500 / "good.tgz").read_bytes()).hexdigest()
    mirror = "gone.tgz" if first == "good.tgz" else "good.tgz"
    sources = [download.Source(f"{address}/{first}", checksum), download.Source(f"{address}/{mirror}", None)]
    folder = download.fetch(bsds500 / "data", sources, contents)
    assert len(load_dataset(folder)) == 2
    assert list(folder.parent.iterdir()) == [folder]
    assert not list(bsds500.rglob("escaped.jpg"))
    assert download.fetch(bsds500 / "data", [], contents) == folder
    shutil.rmtree(folder / "data/images/val")
    with pytest.raises(segkit.DataError, match="not a whole copy"):
        download.fetch(bsds500 / "data", [], contents)


def test_download_refuses_other_data_and_advises_when_offline(server, cli, bsds500):
    address, _, httpd = server
    wrong = cli("download", "--url", f"{address}/good.tgz")
    assert "non-commercial" in wrong.err
    assert "has 2 images, not 200" in wrong.errors[0]
    httpd.shutdown()
    httpd.server_close()
    assert "(no connection). If this machine is offline" in cli("download", "--url", f"{address}/good.tgz").errors[0]
    assert not list((bsds500 / "data").iterdir())


def test_the_real_data(reference_data):
    assert download.truth_hash(reference_data / "BSDS500") == download.BSDS500.truth_hash


@pytest.mark.parametrize("photos", ["photos", "downloads/photos"])
def test_masks_elsewhere_and_results_among_the_images(cli, photo, photos):
    for folder in (photos, "downloads"):
        Path(folder).mkdir(parents=True, exist_ok=True)
    Image.fromarray(photo).save(f"{photos}/a.png")
    segkit.write_labels("downloads/a_classes.png", photo[..., 0] // 128)
    if photos == "photos":  # a copy of the download
        write_noted_labels("photos/a_classes.png", photo[..., 0] // 128, {"task": "explorer"})
    for run in ("first", "second"):
        assert cli("segment", f"{photos}/a.png", "-o", f"{photos}/{run}").status == 0
    [sample] = load_dataset(photos, ground_truth="downloads")
    assert (sample.name, [path.name for path in sample.truth_paths]) == ("a", ["a_classes.png"])
