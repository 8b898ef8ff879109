"""Video, against PyAV's own decoding."""

import sys
from pathlib import Path

import numpy as np
import pytest

import segkit

av = pytest.importorskip("av")

pytestmark = pytest.mark.usefixtures("cli")
FRAMES = np.stack([np.roll(np.indices((32, 48, 3)).sum(axis=0) * 3, step, axis=1) for step in range(30)]).astype("u1")
KINDS = {"a.mp4": "libx264", "a.avi": "mpeg4", "b.avi": "libx264", "a.mkv": "libx264", "a.mov": "mjpeg"}


def write_video(path, codec, frames=FRAMES, layout="rgb24", steps=range(30), seconds_of_sound=0, **options):
    """`steps` are the frames' times, in tenths of a second."""
    with av.open(path, "w", options=options) as container:
        container.metadata["title"] = "Zellen"
        stream = container.add_stream(codec, rate=10)
        stream.codec_context.height, stream.codec_context.width = frames.shape[1:3]
        stream.codec_context.pix_fmt = {"mjpeg": "yuvj420p", "ffv1": layout}.get(codec, "yuv420p")
        if seconds_of_sound:
            sound = container.add_stream("aac", rate=8000)
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * seconds_of_sound), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux([*sound.encode(silence), *sound.encode(None)])
        for values, step in zip(frames, steps, strict=False):
            frame = av.VideoFrame.from_ndarray(values, format=layout)
            frame.pts = step
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


@pytest.mark.parametrize("name", KINDS)
def test_frames_in_any_order(name):
    write_video(name, KINDS[name])
    with av.open(name) as container:
        expected = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    for t in (3, 1, 29, 25, 0, 17, 18, 2):
        np.testing.assert_array_equal(segkit.read_image(name, t=t), expected[t])
    assert segkit.open_raster(name, frame=0).sizes == {"T": 30, "C": 3, "Y": 32, "X": 48}


@pytest.mark.parametrize(
    ("name", "options", "count"),
    [
        ("a.mp4", {"seconds_of_sound": 5}, 30),
        ("a.mkv", {"seconds_of_sound": 5, "steps": range(0, 90, 3)}, 30),
        ("a.avi", {"steps": [0, 1, 2, 9, 10, 30]}, 6),
        ("a.mp4", {"steps": range(-10, 20)}, 20),  # trimmed, as a phone does it: the first ten are kept but not shown
    ],
)
def test_the_count_is_of_the_frames_that_are_shown(name, options, count):
    write_video(name, KINDS[name], **options)
    Path(name).write_bytes(Path(name).read_bytes().replace(b"Zellen", "Zellé_".encode("latin-1")))
    assert segkit.open_raster(name, t=count - 1).sizes["T"] == count


def test_deep_grey_keeps_its_values():
    frames = FRAMES[:3, ..., 0] * np.uint16(201)
    write_video("a.mkv", "ffv1", frames, "gray16le")
    np.testing.assert_array_equal(segkit.open_raster("a.mkv", t=2).stored().values[..., 0], frames[2])


def test_a_phones_video_is_turned_upright():
    write_video("a.mp4", "libx264", FRAMES[:1])
    as_stored, content = segkit.read_image("a.mp4"), bytearray(Path("a.mp4").read_bytes())
    matrix = content.index(b"tkhd") + 44  # that of a phone held upright: a quarter turn clockwise
    content[matrix : matrix + 20] = np.array([0, 1 << 16, 0, -1 << 16, 0], ">i4").tobytes()
    Path("b.mp4").write_bytes(content)
    np.testing.assert_array_equal(segkit.read_image("b.mp4"), np.rot90(as_stored, -1))


@pytest.mark.parametrize(("name", "options"), [*((name, {}) for name in KINDS), ("a.mov", {"movflags": "faststart"})])
def test_a_cut_video_is_not_taken_for_a_short_one(name, options):
    write_video(name, KINDS[name], np.random.default_rng(0).integers(0, 256, FRAMES.shape, np.uint8), **options)
    whole = Path(name).read_bytes()
    Path(name).write_bytes(whole[: len(whole) * 2 // 3])
    with pytest.raises(segkit.ImageError, match="truncated"):
        segkit.read_image(name, t=0)


def test_a_folders_videos_are_done_only_when_frames_are_asked_for(cli):
    write_video("a.mp4", "libx264", FRAMES[:3])
    assert "videos, which need --t" in cli("superpixels", ".").errors[0]
    assert cli("superpixels", ".", "--segments", 4, "--t", "all", "--save", "labels", "-o", "out").status == 0
    assert sorted(path.name for path in Path("out").glob("*.png")) == [f"a_t{t}_labels.png" for t in range(3)]


def test_without_the_extra(cli, monkeypatch):
    write_video("a.mp4", "libx264", FRAMES[:3])
    monkeypatch.setitem(sys.modules, "av", None)
    assert 'video needs the video extra: run pip install ".[video]"' in cli("count", "a.mp4", "--t", "all").errors[0]
