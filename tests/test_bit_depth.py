"""Data that uses fewer bits than its numbers have."""

import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

import segkit
from segkit import read_image, read_labels, to_colours

pytestmark = pytest.mark.filterwarnings("error::segkit.SegkitWarning")

RGB = np.random.default_rng(0).integers(0, 256, (16, 24, 3), np.uint8)
DARK = RGB // 6  # would pass for two bits fewer


def at_depth(pixels, depth, dtype=np.uint16):
    return np.rint(pixels * ((2**depth - 1) / 255)).astype(dtype)


def assert_shows(image, picture):
    np.testing.assert_array_equal(np.rint(to_colours(image)), to_colours(picture))


def png_with_significant_bits(path, values, depth):
    content, chunk = imagecodecs.png_encode(values), b"sBIT" + bytes([depth] * 3)
    path.write_bytes(content[:33] + struct.pack(">I", 3) + chunk + struct.pack(">I", zlib.crc32(chunk)) + content[33:])


def tiff_with_largest_value(path, values, depth):
    tifffile.imwrite(path, values, photometric="rgb", extratags=[(281, "H", 3, [2**depth - 1] * 3, True)])


def ome_tiff(path, values, depth):
    tifffile.imwrite(path, values, photometric="rgb", ome=True, metadata={"SignificantBits": depth})


def jpeg2000(path, values, depth, **options):
    path.write_bytes(imagecodecs.jpeg2k_encode(values, bitspersample=depth, **options))


DECLARING = {
    "sBIT": png_with_significant_bits,
    "MaxSampleValue": tiff_with_largest_value,
    "SignificantBits": ome_tiff,
    "jp2": jpeg2000,
    "j2k": lambda path, values, depth: jpeg2000(path, values, depth, codecformat="j2k"),
}
SILENT = {
    "png": lambda path, values: path.write_bytes(imagecodecs.png_encode(values)),
    "tiff": lambda path, values: tifffile.imwrite(path, values, photometric="rgb"),
    "uint32 tiff": lambda path, values: tifffile.imwrite(path, values.astype(np.uint32), photometric="rgb"),
    "ppm": lambda path, values: path.write_bytes(b"P6 24 16 65535 " + values.astype(">u2").tobytes()),
    "overstepped tag": lambda path, values: tiff_with_largest_value(path, values, 7),
}


@pytest.mark.parametrize("depth", [10, 12, 14, 16])
@pytest.mark.parametrize("name", DECLARING)
def test_a_declared_depth_is_used(tmp_path, name, depth):
    for picture in (RGB, DARK):
        DECLARING[name](tmp_path / "a", at_depth(picture, depth), depth)
        image = read_image(tmp_path / "a")
        assert (type(image), image.dtype) == (np.ndarray, np.uint16)
        assert_shows(image, picture)


@pytest.mark.parametrize("depth", [8, 10, 12, 14])
@pytest.mark.parametrize("name", SILENT)
def test_an_undeclared_depth_is_guessed_with_a_warning(tmp_path, name, depth):
    SILENT[name](tmp_path / "scan", at_depth(RGB, depth))
    with pytest.warns(segkit.SegkitWarning, match=f"scan .* 0-{2**depth - 1}: .*--bit-depth") as caught:
        assert_shows(read_image(tmp_path / "scan"), RGB)
    assert len(caught) == 1
    assert_shows(read_image(tmp_path / "scan", bit_depth=depth), RGB)


def test_bit_depth_overrules_the_file(tmp_path):
    jpeg2000(tmp_path / "a", at_depth(RGB, 12), 16)
    with pytest.warns(segkit.SegkitWarning, match="nearly black"):
        assert read_image(tmp_path / "a").max() == 4095
    assert_shows(read_image(tmp_path / "a", bit_depth=12), RGB)
    for bit_depth, cause in ((10, "10 bits do not hold"), (0, "bit_depth must be")):
        with pytest.raises(segkit.SegkitError, match=cause):
            read_image(tmp_path / "a", bit_depth=bit_depth)


def test_a_png_that_was_stretched_as_the_standard_asks_is_left_alone(tmp_path):
    stretched = np.rint(at_depth(RGB // 5, 14) * (65535 / 16383)).astype(np.uint16)
    png_with_significant_bits(tmp_path / "a", stretched, 14)
    assert stretched.max() < 2**14
    np.testing.assert_array_equal(read_image(tmp_path / "a"), stretched)


def test_what_read_image_gives_is_never_stretched_again(tmp_path):
    values = at_depth(DARK, 12)
    values[0, 0] = 4095
    tiff_with_largest_value(tmp_path / "a", values, 12)
    assert_shows(read_image(tmp_path / "a")[4:, ::2], DARK[4:, ::2])
    tifffile.imwrite(tmp_path / "a", (DARK / 256).astype(np.float32), photometric="rgb")
    assert_shows(read_image(tmp_path / "a"), DARK)


def test_alpha_has_no_say_in_the_depth(tmp_path):
    alpha = np.where(RGB[..., 0] > 99, 65535, 0).astype(np.uint16)
    SILENT["png"](tmp_path / "a", np.dstack([at_depth(RGB, 12), alpha]))
    with pytest.warns(segkit.SegkitWarning, match="12-bit"):
        image = read_image(tmp_path / "a")
    assert_shows(image, RGB)
    np.testing.assert_array_equal(image[..., 3], alpha)


@pytest.mark.parametrize(("dtype", "depth"), [(np.int16, 12), (np.int32, 16), (np.uint32, 16), (np.uint32, 24)])
def test_other_integer_tiffs(tmp_path, dtype, depth):
    tifffile.imwrite(tmp_path / "a", at_depth(RGB, depth, dtype), photometric="rgb")
    with pytest.warns(segkit.SegkitWarning, match=f"{depth}-bit"):
        assert_shows(read_image(tmp_path / "a"), RGB)


def test_full_and_negative_32_bit_tiffs(tmp_path):
    tifffile.imwrite(tmp_path / "a", at_depth(RGB, 32, np.uint32), photometric="rgb")
    assert_shows(read_image(tmp_path / "a"), RGB)
    tifffile.imwrite(tmp_path / "a", np.int32([[-1000, 3000]]))
    with pytest.warns(segkit.SegkitWarning, match="spans -1000 to 3000"):
        assert read_image(tmp_path / "a")[0, :, 0].tolist() == [0, 65535]


def test_white_is_zero_at_twelve_bits(tmp_path):
    tifffile.imwrite(tmp_path / "a", np.uint16([[0, 1365, 4095]]), photometric="miniswhite")
    assert read_image(tmp_path / "a", bit_depth=12)[0, :, 0].tolist() == [65535, 43690, 0]


@pytest.mark.parametrize(("depth", "dtype"), [(4, np.uint8), (12, np.uint16), (16, np.uint16), (12, np.int16)])
def test_jpeg2000_labels_are_as_stored(tmp_path, depth, dtype):
    labels = (RGB[..., 0] % 16).astype(dtype)
    jpeg2000(tmp_path / "a", labels, depth)
    np.testing.assert_array_equal(read_labels(tmp_path / "a"), labels)


def test_deep_cmyk_jpeg2000(tmp_path):
    inks = np.array(Image.fromarray(RGB).convert("CMYK"))
    jpeg2000(tmp_path / "a", at_depth(inks, 12), 12, colorspace=imagecodecs.JPEG2K.CLRSPC.CMYK, mct=False)
    assert_shows(read_image(tmp_path / "a"), RGB)


def test_signed_jpeg2000_is_centred_on_grey(tmp_path):
    jpeg2000(tmp_path / "a", at_depth(RGB, 12, np.int16) - 2048, 12)
    assert_shows(read_image(tmp_path / "a"), RGB)


@pytest.mark.parametrize("depth", [10, 12])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_deep_avif_keeps_every_level(tmp_path, depth, channels):
    values = np.random.default_rng(0).integers(0, 2**depth, (16, 24, channels), np.uint16)
    (tmp_path / "a").write_bytes(imagecodecs.avif_encode(values.squeeze(), bitspersample=depth, speed=10))
    image = read_image(tmp_path / "a")
    np.testing.assert_array_equal(np.rint(image[..., :channels] * ((2**depth - 1) / 65535)), values)


@pytest.mark.parametrize(("depth", "dtype"), [(8, "u2"), (10, "u2"), (12, ">u2"), (14, "u2"), (16, "u4")])
def test_arrays_get_the_same_care(depth, dtype):
    with pytest.warns(segkit.SegkitWarning, match=f"0-{2**depth - 1}: .*floats"):
        assert_shows(at_depth(RGB, depth, dtype), RGB)


def test_arrays_that_need_no_guess():
    assert_shows(DARK * np.uint16(257), DARK)
    assert_shows(DARK / 256, DARK)
    assert not to_colours(np.zeros((4, 4), np.uint16)).any()
    assert to_colours(np.uint16([[0, 1000, 4095]])) == pytest.approx(np.array([[0, 1000, 4095]]) / 257)


def test_pillow_images_in_mode_i():
    grey = RGB[..., 0]
    assert_shows(Image.fromarray(grey).convert("I"), grey)
    for depth in (12, 16):
        with pytest.warns(segkit.SegkitWarning, match=f"{depth}-bit"):
            assert_shows(Image.fromarray(at_depth(grey, depth, np.int32)), grey)


def test_twelve_bits_give_the_segments_of_eight(cli, photo):
    values = at_depth(photo, 12)
    with pytest.warns(segkit.SegkitWarning, match="12-bit"):
        labels = segkit.segment(values).labels
    assert segkit.evaluation.pri(labels, [segkit.segment(photo).labels]) > 0.9
    tifffile.imwrite("a.tif", values, photometric="rgb")
    assert cli("segment", "a.tif", "--bit-depth", 12).status == 0
    np.testing.assert_array_equal(read_labels("a_labels.png"), labels)
