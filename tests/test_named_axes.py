"""An xarray array's axes go by their names."""

import numpy as np
import pytest

import segkit

xarray = pytest.importorskip("xarray")
VALUES = np.random.default_rng(0).integers(0, 256, (7, 4, 6), np.uint8)  # no rule of shapes finds these bands


@pytest.fixture(autouse=True, params=["plain", "rioxarray"])
def with_and_without_rioxarray(request, monkeypatch):
    pytest.importorskip("rioxarray")
    if request.param == "plain":
        monkeypatch.delattr(xarray.DataArray, "rio")


def stored(array, **options):
    return np.moveaxis(segkit.open_raster(array, **options).stored().values, 2, 0)


@pytest.mark.parametrize("names", ["c y x", "band lat lon", "Channel Y X", "wl latitude longitude", "c row col"])
@pytest.mark.parametrize("order", [(0, 1, 2), (1, 2, 0), (2, 1, 0), (2, 0, 1)])
def test_any_order_of_named_axes(names, order):
    array = xarray.DataArray(VALUES, dims=names.split())
    array = array.transpose(*(array.dims[axis] for axis in order))
    np.testing.assert_array_equal(stored(array), VALUES)
    np.testing.assert_array_equal(stored(array.expand_dims(["T", "Z"])), VALUES)
    np.testing.assert_array_equal(stored(array.isel({names.split()[0]: 1})), VALUES[1:2])


@pytest.mark.parametrize("names", ["z y x", "time y x", "time lat lon", "well y x", "z a b"])
def test_a_stack_is_not_read_as_bands(names):
    array = xarray.DataArray(VALUES, dims=names.split())
    with pytest.raises(segkit.ImageError, match=f"stack of 7 images along '{array.dims[0]}'"):
        segkit.segment(array)
    np.testing.assert_array_equal(stored(array, frame=2), VALUES[2:3])
    np.testing.assert_array_equal(stored(array, channel_axis=0), VALUES)


def test_a_frame_of_a_stack_with_channels():
    array = xarray.DataArray(np.stack([VALUES, VALUES // 2], axis=1), dims=["c", "t", "y", "x"])
    np.testing.assert_array_equal(stored(array, frame=1), VALUES // 2)


def test_without_names_the_shape_decides():
    np.testing.assert_array_equal(stored(xarray.DataArray(VALUES[..., :3])), np.moveaxis(VALUES[..., :3], 2, 0))


def test_labels_and_masks_turn_with_their_image():
    image, labels = VALUES[0, :, :4], np.triu(np.ones((4, 4), int))
    turned_image, turned_labels = (xarray.DataArray(each.T, dims=["x", "y"]) for each in (image, labels))
    assert segkit.measure(turned_labels, turned_image)["band_1_mean"] == pytest.approx(image[labels > 0].mean())
    np.testing.assert_array_equal(segkit.segment(turned_image, threshold=5, mask=turned_labels).valid, labels)
    np.testing.assert_array_equal(segkit.grow(turned_image, turned_labels + 1), labels + 1)
