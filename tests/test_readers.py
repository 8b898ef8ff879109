"""A file is parsed once, and its rasters are safe to share. The images are simulated."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import GifImagePlugin, Image

import segkit

STACKS = {
    "plain": {"metadata": None},
    "compressed": {"compression": "zlib"},
    "imagej": {"imagej": True, "metadata": {"axes": "TYX"}},
    "ome": {"ome": True, "metadata": {"axes": "ZYX", "PhysicalSizeX": 0.5}},
}


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def counted(monkeypatch, kind, name):
    calls, method = [], getattr(kind, name)
    monkeypatch.setattr(kind, name, lambda *args, **options: calls.append(name) or method(*args, **options))
    return calls


@pytest.mark.parametrize("layout", STACKS)
def test_a_batch_parses_a_stack_once(tmp_path, monkeypatch, layout):
    tifffile.imwrite(tmp_path / "a.tif", noise(30, 12, 16), **STACKS[layout])
    files = counted(monkeypatch, tifffile.TiffFile, "__init__")
    pages = counted(monkeypatch, tifffile.TiffPage, "__init__")
    batch = segkit.run_batch("segment", tmp_path / "a.tif", tmp_path, frame="all", threshold=8, save="labels,regions")
    assert [record["status"] for record in batch.images] == ["done"] * 30
    assert len(files) == 1 and len(pages) <= 2 * 30


def test_an_animation_is_gone_through_once(tmp_path, monkeypatch):
    first, *rest = (Image.new("L", (5, 4), shade) for shade in range(30))
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest)
    assert segkit.read_image(tmp_path / "a.gif", frame=0).max() == 0
    steps = counted(monkeypatch, GifImagePlugin.GifImageFile, "load_end")
    for frame in np.arange(1, 29).reshape(-1, 2)[:, ::-1].flat:  # out of order, as threads may ask
        assert (segkit.read_image(tmp_path / "a.gif", frame=frame) == frame).all()
    assert len(steps) == 28
    assert (segkit.read_image(tmp_path / "a.gif", frame=7) == 7).all()


@pytest.mark.parametrize("disposal", [0, 1, 2])
def test_an_animated_pngs_frames_do_not_depend_on_the_order_of_reading(tmp_path, disposal):
    frames = np.zeros((8, 8, 8, 4), np.uint8)
    frames[range(8), range(8)] = 255
    first, *rest = map(Image.fromarray, frames)
    first.save(tmp_path / "a.png", save_all=True, append_images=rest, disposal=disposal, blend=1)
    for frame in (0, 1, 2, 4, 3, 7, 5):
        with Image.open(tmp_path / "a.png") as alone:
            alone.seek(frame)
            np.testing.assert_array_equal(segkit.read_image(tmp_path / "a.png", frame=frame), alone)


@pytest.mark.parametrize("coding", [{}, {"tile": (16, 16), "compression": "zlib"}, {"truncate": True}], ids=str)
def test_threads_and_pickled_copies_read_the_right_pixels(tmp_path, coding):
    tifffile.imwrite(tmp_path / "a.tif", stack := noise(6, 200, 300), **coding)

    def is_right(turn):
        raster = segkit.open_raster(tmp_path / "a.tif", frame=turn % 6)
        pickled = pickle.dumps(raster)
        assert len(pickled) < stack[0].size / 10
        part = pickle.loads(pickled).read((turn, 7, 90, 99))[..., 0]
        return (part == stack[turn % 6, turn:90, 7:99]).all() and (raster.read()[..., 0] == stack[turn % 6]).all()

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(24)))


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="open files are listed only on Linux")
@pytest.mark.parametrize("name", ["a.tif", "a.gif", "a.png"])
def test_a_raster_keeps_no_file_open(tmp_path, name):
    first, second = map(Image.fromarray, noise(2, 20, 30))
    first.save(tmp_path / name, save_all=True, append_images=[second])
    raster = segkit.open_raster(tmp_path / name, frame=1)
    part = raster.read((0, 0, 5, 5))
    assert part.shape == (5, 5, 3)
    assert os.path.realpath(tmp_path / name) not in map(os.path.realpath, Path("/proc/self/fd").iterdir())


def test_a_file_that_changes_is_noticed(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", noise(5, 20, 30))
    raster = segkit.open_raster(path, frame=1)
    tifffile.imwrite(path, other := noise(6, 30, 20))
    for stale in (raster, pickle.loads(pickle.dumps(raster))):
        with pytest.raises(segkit.ImageError, match=r"a\.tif: it has changed"):
            stale.read()
    np.testing.assert_array_equal(segkit.read_image(path, frame=5)[..., 0], other[5])


@pytest.mark.parametrize("has_companion", [False, True])
def test_an_ome_set_opens_whole_from_any_of_its_files(tmp_path, has_companion):
    planes = "".join(
        f'<TiffData FirstC="{n}" IFD="0"><UUID FileName="{n}.ome.tif">urn:uuid:{n}</UUID></TiffData>' for n in (0, 1)
    )
    image = (
        '<Image ID="Image:0"><Pixels DimensionOrder="XYCZT" Type="uint8" SizeX="8" SizeY="6" SizeC="2" SizeZ="1" '
        f'SizeT="1">{planes}</Pixels></Image>'
    )
    whole = '<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{}">{}</OME>'
    channels = noise(2, 6, 8)
    for n, channel in enumerate(channels):
        text = whole.format(n, '<BinaryOnly MetadataFile="0.ome.tif"/>' if has_companion and n else image)
        tifffile.imwrite(tmp_path / f"{n}.ome.tif", channel, description=text, metadata=None, ome=False)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "0.ome.tif"), channels)
    for n in (0, 1):
        np.testing.assert_array_equal(
            segkit.open_raster(tmp_path / f"{n}.ome.tif").stored().values, np.dstack(channels)
        )
