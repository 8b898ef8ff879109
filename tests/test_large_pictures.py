"""The steps that go by bands or runs on a large picture, against the plain way of doing each."""

import io

import imagecodecs
import numpy as np
import pytest
from helpers import shared_sides
from PIL import Image, ImageCms
from scipy import ndimage
from skimage.measure import label

import segkit
from segkit.io.labels import write_noted_labels
from segkit.io.pixels import compact_copy
from segkit.io.resampling import shrunk, shrunk_with_mask
from segkit.methods.hierarchy.fitting import fitted_labels
from segkit.methods.meanshift.first_regions import FirstRegions
from segkit.metrics import RGB
from segkit.regions.runs import HIDDEN, find_components, painted, runs_of
from segkit.results.segmentation import draw_boundaries


@pytest.fixture(scope="module")
def large():
    """Just over two megapixels, with odd sides."""
    patches = np.random.default_rng(0).integers(0, 256, (90, 120, 3), np.uint8)
    return np.array(Image.fromarray(patches).resize((1703, 1201), Image.Resampling.BICUBIC))


@pytest.mark.parametrize("seed", range(30))
def test_components_of_runs(seed):
    random = np.random.default_rng(seed)
    labels = random.integers(HIDDEN, 3, random.integers(1, 14, 2)).repeat(1 + seed % 3, axis=1)
    expected = label(labels, background=HIDDEN, connectivity=1)
    components = find_components(runs_of(labels), labels.shape[1])
    np.testing.assert_array_equal(painted(components.runs, labels.shape), expected)
    np.testing.assert_array_equal(components.areas, np.bincount(expected.ravel()))
    np.testing.assert_array_equal(components.origins[expected], labels.clip(0))
    assert dict(zip(map(tuple, components.pairs.tolist()), components.sides, strict=True)) == shared_sides(expected)


@pytest.mark.parametrize("shape", [(7, 9), (40, 57), (23, 190)])
def test_each_pixel_goes_to_the_region_nearest_in_place_and_colour(shape):
    random = np.random.default_rng(0)
    labels = random.integers(1, 5, (5, 7), np.int32)
    colours = random.uniform(0, 255, (3, 5, 7)).astype(np.float32)
    pixels, valid = random.integers(0, 256, (*shape, 3), np.uint8), random.random(shape) > 0.1
    small = FirstRegions(pixels, valid, RGB(), colours, labels, 4)
    fitted = painted(fitted_labels(labels, small, pixels, valid), shape)

    def score(region, y, x):
        at = (np.array([y, x]) + 0.5) * labels.shape / shape - 0.5
        low = np.floor(at)
        own = np.argwhere(labels == region)
        own = own[(np.abs(own - low - 0.5) < 2).all(axis=1)]
        if not len(own):
            return -1
        falloffs = [np.exp(-((own - centre) ** 2) / (2 * 0.6**2)) for centre in (low, low + 1)]
        claim = ((1 - (at - low)) * falloffs[0] + (at - low) * falloffs[1]).prod(axis=1).sum()
        distance = np.linalg.norm(colours[:, *own.T].mean(axis=1) - pixels[y, x])
        return claim / (1 + (distance / (0.5 * small.metric.scale)) ** 2)

    assert (fitted[~valid] == HIDDEN).all()
    for y, x in random.permutation(np.argwhere(valid))[:300]:
        assert fitted[y, x] == max(range(1, 5), key=lambda region: score(region, y, x))


@pytest.mark.parametrize("shape", [(330, 468), (100, 141), (37, 53), (1, 3)])
def test_shrinking_is_pillows(large, shape):
    expected = Image.fromarray(large).resize(shape[::-1], Image.Resampling.LANCZOS, reducing_gap=4)
    np.testing.assert_array_equal(shrunk_with_mask(large, np.ones(large.shape[:2], bool), shape)[0], expected)


def test_a_classifier_sees_a_tall_tile_as_pillow_shrinks_it(large):
    tile = large[:, :300]
    expected = Image.fromarray(tile).resize((100, 400), Image.Resampling.LANCZOS, (0.9, 0.3, 299.6, 1200.1), 4)
    np.testing.assert_array_equal(shrunk(tile, (400, 100), (0.3, 0.9, 1200.1, 299.6)), expected)


def test_thick_lines_cross_the_bands():
    labels = np.random.default_rng(0).integers(0, 2, (357, 100), np.uint8).repeat(7, axis=0).repeat(26, axis=1)
    thin = (np.diff(labels, axis=0, append=labels[-1:]) | np.diff(labels, axis=1, append=labels[:, -1:])) != 0
    drawn = draw_boundaries(np.zeros((*labels.shape, 3), np.uint8), labels)
    np.testing.assert_array_equal(drawn[..., 0] > 0, ndimage.maximum_filter(thin, 3))  # at 6.5 megapixels


def test_pillow_reads_our_png_files_and_their_notes(tmp_path):
    labels = np.random.default_rng(0).integers(0, 65536, (70, 81))[::-1]
    write_noted_labels(tmp_path / "a.png", labels, {"plain": "größe", "other": "写真"})
    with Image.open(tmp_path / "a.png") as image:
        assert image.text == {"segkit_format_version": "1", "plain": "größe", "other": "写真"}
        np.testing.assert_array_equal(image, labels)


@pytest.mark.parametrize("options", [{}, {"progressive": True, "subsampling": 1}, {"keep_rgb": True}], ids=str)
@pytest.mark.parametrize("trailer", [b"", b"a camera's own data"])
def test_a_large_jpeg_is_read_as_by_pillow(tmp_path, large, options, trailer):
    path, exif = tmp_path / "a.jpg", Image.Exif()
    exif[274] = 6
    Image.fromarray(large).save(path, exif=exif, **options)
    path.write_bytes(path.read_bytes() + trailer)
    np.testing.assert_array_equal(segkit.read_image(path), np.rot90(Image.open(path), -1))
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(segkit.SegkitError, match="truncated"):
        segkit.read_image(path)


def test_a_large_pictures_profile_is_applied_throughout(tmp_path, large):
    Image.fromarray(large).save(tmp_path / "a.jpg", icc_profile=imagecodecs.cms_profile("adobergb"))
    stored = Image.open(tmp_path / "a.jpg")
    expected = ImageCms.profileToProfile(stored, io.BytesIO(stored.info["icc_profile"]), ImageCms.createProfile("sRGB"))
    assert np.abs(segkit.read_image(tmp_path / "a.jpg").astype(int) - expected).max() <= 1


def test_compact_copies(large):
    for view in (large, large[::-1], np.rot90(large), large[::2, ::-1, :2]):
        copy = compact_copy(view)
        assert copy.flags.c_contiguous and not np.shares_memory(copy, large)
        np.testing.assert_array_equal(copy, view)
