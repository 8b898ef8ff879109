import numpy as np
import pytest
from PIL import Image

import segkit

SAME_PICTURE = {
    "uint16": lambda x: x.astype(np.uint16) * 257,
    "big-endian": lambda x: (x.astype(np.uint16) * 257).astype(">u2"),
    "int64": lambda x: x.astype(np.int64),
    "float64": lambda x: x / 255,
    "float32": lambda x: (x / np.float32(255)).astype(">f4"),
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x[::-1], 2, axis=1)[::-1, ::2],
    "opaque": lambda x: np.dstack([x, np.full(x.shape[:2], 255, np.uint8)]),
    "pillow": Image.fromarray,
}


@pytest.mark.parametrize("mode", [{"threshold": 6}, {}, {"detail": 0.2}], ids=str)
@pytest.mark.parametrize("name", SAME_PICTURE)
def test_the_same_picture_gives_the_same_labels(photo, name, mode):
    image = SAME_PICTURE[name](photo)
    before = np.array(image)
    np.testing.assert_array_equal(segkit.segment(image, **mode).labels, segkit.segment(photo, **mode).labels)
    np.testing.assert_array_equal(image, before)


def test_grey_and_bool(photo):
    grey = photo[..., 1]
    for image, same in (
        (grey, grey),
        (grey[..., None], grey),
        (Image.fromarray(grey), grey),
        (grey > 99, (grey > 99) * np.uint8(255)),
    ):
        np.testing.assert_array_equal(segkit.segment(image).labels, segkit.segment(np.dstack([same] * 3)).labels)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.full((5, 5, 3), 200.0), "divide by 255"),
        (np.full((5, 5, 3), -0.5), "0-1"),
        (np.full((5, 5, 3), np.nan), "NaN"),
        (np.zeros((3, 8, 9), np.uint8), "channels-first"),
        (np.zeros((0, 5, 3), np.uint8), "empty"),
        (np.zeros((2, 5, 5, 3), np.uint8), "shape"),
        (np.zeros((5_000_000, 1), np.uint8), "no side"),
        (np.full((5, 5), 300), "uint16"),
        (np.zeros((5, 5), complex), "complex"),
        (np.ma.masked_all((3, 3)), "masked"),
        ("photo.jpg", "read_image"),
    ],
)
def test_unusable_arrays_are_named(image, cause):
    for call in (segkit.segment, segkit.mean_shift_filter, segkit.build_hierarchy):
        with pytest.raises(segkit.ImageError, match=cause):
            call(image)


def test_to_colours():
    assert segkit.to_colours(np.uint16([0, 257, 65535])).tolist() == [0, 1, 255]
    assert segkit.to_colours(np.array([[0, 0.2, 1]])).tolist() == [[0, 51, 255]]
    assert segkit.to_colours(np.ones((2, 5), bool)).shape == (2, 5, 3)
