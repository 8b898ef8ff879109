import json
import warnings

import numpy as np
import pytest
import tifffile
from helpers import random_space, same_partition
from raster_helpers import fields, write_geotiff
from skimage.measure import label
from sklearn.decomposition import PCA

import segkit
from segkit import open_raster, read_image, segment
from segkit.metrics.band_map import fit_band_map

pytestmark = pytest.mark.filterwarnings("error::segkit.SegkitWarning")
SCENE, CROPS = fields()
LAYOUTS = {
    "interleaved": lambda path, x: tifffile.imwrite(path, x, photometric="minisblack", planarconfig="contig"),
    "planar": lambda path, x: tifffile.imwrite(
        path, x.transpose(2, 0, 1), photometric="minisblack", planarconfig="separate", tile=(32, 32), compression="zlib"
    ),
    "ome": lambda path, x: tifffile.imwrite(
        path, x.transpose(2, 0, 1), photometric="minisblack", ome=True, metadata={"axes": "CYX"}
    ),
    "imagej": lambda path, x: tifffile.imwrite(path, x.transpose(2, 0, 1), imagej=True, metadata={"axes": "CYX"}),
    "imagej on one page": lambda path, x: tifffile.imwrite(
        path, x.transpose(2, 0, 1), imagej=True, truncate=True, metadata={"axes": "CYX"}
    ),
    "big-endian": lambda path, x: tifffile.imwrite(
        path, x, photometric="minisblack", planarconfig="contig", byteorder=">"
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_bands(tmp_path, layout):
    LAYOUTS[layout](tmp_path / "a", SCENE)
    np.testing.assert_allclose(read_image(tmp_path / "a"), SCENE, atol=1e-5)
    picked = read_image(tmp_path / "a", bands=[5, 1, 3], window=(7, 40, 70, 101))
    np.testing.assert_allclose(picked / 65535, SCENE[7:70, 40:101, [4, 0, 2]], atol=1e-5)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"])
def test_every_type_in_files_and_arrays(tmp_path, dtype):
    low = 0 if dtype[0] == "u" else -50
    stored = (np.rint(SCENE * 100) + low).astype(dtype)
    LAYOUTS["interleaved"](tmp_path / "a", stored)
    expected = segment(np.rint(SCENE * 100).astype(float) / 100, threshold=3).labels
    for image in (stored, stored.transpose(2, 0, 1), open_raster(tmp_path / "a")):
        np.testing.assert_array_equal(segment(image, threshold=3, value_range=(low, low + 100)).labels, expected)


def test_later_bands_count():
    assert same_partition(segment(SCENE, threshold=2, min_size=5).labels, label(CROPS, connectivity=1))
    assert segment(SCENE, threshold=3, bands=[1], min_size=20).n_segments == 1


@pytest.mark.parametrize("bands", [2, 4, 5, 30])
def test_components_are_scikit_learns(bands):
    colours = np.random.default_rng(0).normal(0, 1, (2000, bands)) @ np.random.default_rng(1).normal(
        0, 20 / bands**0.5, (bands, bands)
    )
    pixels = np.rint((colours + 128).clip(0, 255) * 257).astype(np.uint16)
    peer = PCA(min(bands, 3)).fit(pixels / 257)
    band_map = fit_band_map(segkit.load_metric("luv"), pixels / 257)
    assert band_map.variance_kept == pytest.approx(peer.explained_variance_ratio_.sum())
    picture, expected = band_map.picture(pixels[None])[0] / 257, peer.transform(pixels / 257) * 100 / 255 / bands**0.5
    np.testing.assert_allclose(
        band_map.metric(picture[1:], picture[:-1]), np.linalg.norm(np.diff(expected, axis=0), axis=1), atol=0.01
    )
    result = segment(pixels.reshape(40, 50, bands), bands=range(1, bands + 1), threshold=5)
    assert result.variance_kept == pytest.approx(band_map.variance_kept)


def test_a_learned_space_keeps_its_distances():
    space, pixels = random_space(5), np.rint(SCENE.reshape(-1, 5) * 65535).astype(np.uint16)
    band_map = fit_band_map(space, pixels / 257)
    picture = band_map.picture(pixels[None])[0] / 257
    np.testing.assert_allclose(
        band_map.metric(picture[1:], picture[:-1]), space(pixels[1:] / 257, pixels[:-1] / 257), atol=0.01
    )
    assert segment(SCENE, space, threshold=3).variance_kept is None


@pytest.mark.parametrize("call", [segment, segkit.build_hierarchy, segkit.superpixels, segkit.mean_shift_filter])
def test_every_call_takes_bands_and_refuses_a_wrong_distance(call, photo):
    assert np.shape(getattr(result := call(SCENE), "labels", result))[:2] == SCENE.shape[:2]
    for name in ("ciede2000", "bsds", "rgb"):
        with pytest.raises(segkit.MetricError, match=f"'{name}' takes 3 bands, but the image has 5"):
            call(SCENE, name)
    with pytest.raises(segkit.MetricError, match="takes 5 bands, but the image has 3"):
        call(photo, random_space(5))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"bands": [0, 1, 2]}, "count from 1"),
        ({"bands": []}, "count from 1"),
        ({"bands": "432"}, "no band is called '432'"),
        ({"bands": [6]}, "no band 6: the image has 5"),
        ({"value_range": (1, 1)}, "lower first"),
        ({"value_range": (0, np.inf)}, "finite"),
        ({"value_range": "automatic"}, '"auto"'),
    ],
)
def test_bad_choices_are_named(options, cause):
    with pytest.raises(segkit.ImageError, match=cause):
        segment(SCENE, **options)


def test_the_axis_of_bands_can_be_given():
    cube = np.random.default_rng(0).random((12, 20, 30))
    with pytest.raises(segkit.ImageError, match="channel_axis"):
        segment(cube)
    assert [open_raster(cube, channel_axis=axis).shape for axis in (0, 1, -1)] == [(20, 30), (12, 30), (12, 20)]


def test_a_range_comes_from_the_valid_pixels(tmp_path):
    stored = SCENE * 10_000
    stored[:30], stored[40, 40, 2] = -9999, np.nan
    valid = np.ones(CROPS.shape, bool)
    valid[:30] = valid[40, 40] = False
    low, high = np.percentile(stored[valid].astype(float), [0.1, 99.9])
    with pytest.warns(segkit.SegkitWarning, match=f"range {low:.6g} to {high:.6g} was assumed.*--range") as caught:
        image = read_image(write_geotiff(tmp_path / "a.tif", stored, nodata=-9999))
    assert len(caught) == 1
    np.testing.assert_allclose(image[valid], ((stored[valid] - low) / (high - low)).clip(0, 1), atol=1e-5)
    assert np.isnan(image[~valid]).all()
    np.testing.assert_array_equal(
        read_image(tmp_path / "a.tif", value_range="auto", window=(60, 0, 90, 9)), image[60:, :9]
    )


@pytest.mark.parametrize("level", [-3.0, 0.0, 7.0])
def test_a_flat_raster_is_one_segment(level):
    assert segment(np.full((20, 20, 6), level), value_range="auto", threshold=1).n_segments == 1


def test_nan_and_masked_values_get_label_0(photo):
    floats = photo / 255
    floats[:20, :, 1] = np.nan
    expected = segment(photo, threshold=6, mask=~np.isnan(floats[..., 1])).labels
    for image in (floats, np.ma.masked_invalid(floats), open_raster(np.nan_to_num(floats, nan=-1), nodata=-1)):
        np.testing.assert_array_equal(segment(image, threshold=6).labels, expected)


def with_infrared(photo):
    return np.dstack([photo, np.where(photo[..., 0] > 60, photo[..., 1], 0)]).astype(np.uint8)


def test_a_fourth_band_that_is_not_alpha(tmp_path, photo):
    image = with_infrared(photo)
    tifffile.imwrite(tmp_path / "a", image, photometric="rgb", extrasamples=["unassalpha"])
    for source in (image, tmp_path / "a"):
        with pytest.warns(segkit.SegkitWarning, match="band 4 .* not look like alpha.*--bands 1,2,3,4"):
            np.testing.assert_array_equal(segment(open_raster(source)).valid, image[..., 3] > 0)
        assert segment(open_raster(source), bands=[1, 2, 3, 4]).valid.all()
        assert segment(open_raster(source), bands=[1, 2, 3]).valid.all()
    four = read_image(tmp_path / "a", bands=[1, 2, 3, 4])
    assert segment(four[10:]).valid.all()


@pytest.mark.parametrize(
    "alpha", [np.linspace(0, 255, 150), np.arange(150) % 7 // 2 * 85 // 255 * 255, np.full(150, 128)]
)
def test_true_alpha_keeps_its_meaning(tmp_path, photo, alpha):
    image = np.dstack([photo, np.broadcast_to(alpha, photo.shape[:2])]).astype(np.uint8)
    tifffile.imwrite(tmp_path / "a", image, photometric="rgb", extrasamples=["unassalpha"])
    for source in (image, open_raster(tmp_path / "a", bands=[3, 2, 1])):
        np.testing.assert_array_equal(segment(source).valid, image[..., 3] > 0)


def test_no_band_is_dropped_silently(tmp_path, photo):
    tifffile.imwrite(tmp_path / "a", with_infrared(photo), photometric="rgb", extrasamples=["unspecified"])
    with pytest.warns(segkit.SegkitWarning, match="band 4 .* is not used.*--bands"):
        np.testing.assert_array_equal(read_image(tmp_path / "a"), photo)
    assert read_image(write_geotiff(tmp_path / "b.tif", SCENE[..., :4])).shape[2] == 4


@pytest.mark.parametrize("options", [{"ome": True}, {"imagej": True}], ids=str)
def test_channels_are_bands_and_times_are_frames(tmp_path, photo, options):
    planes = photo.transpose(2, 0, 1)
    tifffile.imwrite(tmp_path / "a", planes, photometric="minisblack", metadata={"axes": "CYX"}, **options)
    np.testing.assert_array_equal(read_image(tmp_path / "a"), photo)
    np.testing.assert_array_equal(read_image(tmp_path / "a", frame=1)[..., 0], planes[1])
    tifffile.imwrite(
        tmp_path / "b", np.array([planes, ~planes]), photometric="minisblack", metadata={"axes": "TCYX"}, **options
    )
    with pytest.raises(segkit.ImageError, match="2 frames"):
        read_image(tmp_path / "b")
    np.testing.assert_array_equal(read_image(tmp_path / "b", frame=1), ~photo)


@pytest.mark.parametrize("layout", ["ome", "imagej", "imagej on one page"])
def test_a_cut_file_never_loses_a_channel_silently(tmp_path, layout):
    LAYOUTS[layout](tmp_path / "whole", SCENE[:6, :8])
    content, refused = (tmp_path / "whole").read_bytes(), 0
    for length in range(8, len(content), 37):
        (tmp_path / "cut").write_bytes(content[:length])
        try:
            np.testing.assert_allclose(read_image(tmp_path / "cut"), SCENE[:6, :8], atol=1e-5)
        except segkit.ImageError:
            refused += 1
    assert refused > 20


def test_a_result_keeps_its_own_band_values():
    scene = SCENE.copy()
    result = segment(scene, n_segments=5)
    scene[:] = 0
    assert result.regions()["band_5_mean"][0] == pytest.approx(SCENE[result.labels == 1, 4].mean())


def test_the_reference_faults(cli, reference_data):
    warnings.simplefilter("always")
    folder = reference_data / "faults"
    clean = segment(read_image(folder / "clean.png"), threshold=6).labels

    def labels(name, *flags):
        run = cli("segment", folder / name, "--threshold", 6, "--labels", "out.tif", "--json", *flags)
        return segkit.read_labels("out.tif"), run.err, json.loads(run.out)["images"][0]

    for name in ("channels.ome.tif", "gdal-default-16-bit.tif"):
        np.testing.assert_array_equal(labels(name)[0], clean)
    assert "range 0 to 1.19" in labels("reflectance-over-1.tif")[1]
    assert np.flatnonzero((labels("nodata-nan.tif")[0] == 0).any(axis=1)).tolist() == list(range(20))
    assert "--bands" in labels("infrared-tagged-alpha.tif")[1]
    found, said, record = labels("infrared-tagged-alpha.tif", "--bands", "1,2,3,4")
    assert found.all()
    assert f"keep {record['variance_kept']:.1%} of the variance" in said
