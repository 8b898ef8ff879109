import struct
import warnings
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import segkit
from segkit import read_image, read_labels, to_colours, write_labels

with warnings.catch_warnings(action="ignore"), np.printoptions():
    import colour

RGB = np.random.default_rng(0).integers(0, 256, (9, 13, 3), np.uint8)
DEEP = np.random.default_rng(1).integers(0, 65536, (9, 13, 3), np.uint16)


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def png(width, height, depth, colour_type, rows, interlaced=0, extra=b""):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, interlaced))
    return b"\x89PNG\r\n\x1a\n" + header + extra + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def interlaced_png(pixels):
    adam7 = ((0, 8, 0, 8), (0, 8, 4, 8), (4, 8, 0, 4), (0, 4, 2, 4), (2, 4, 0, 2), (0, 2, 1, 2), (1, 2, 0, 1))
    stored = pixels.astype(pixels.dtype.newbyteorder(">"))
    rows = b"".join(b"\0" + row.tobytes() for y, dy, x, dx in adam7 for row in stored[y::dy, x::dx])
    return png(13, 9, 8 * pixels.itemsize, 2, rows, 1)


def pillow(kind, **options):
    return lambda path, pixels: Image.fromarray(pixels).save(path, kind, **options)


def tiff(convert=lambda pixels: pixels, **options):
    return lambda path, pixels: tifffile.imwrite(path, convert(pixels), **{"photometric": "rgb", **options})


def netpbm(path, pixels):
    path.write_bytes(
        b"P6 # note\n13 9\n%d\n" % np.iinfo(pixels.dtype).max + pixels.astype(pixels.dtype.newbyteorder(">")).tobytes()
    )


ANY_DEPTH = {
    "png": lambda path, pixels: path.write_bytes(imagecodecs.png_encode(pixels)),
    "interlaced": lambda path, pixels: path.write_bytes(interlaced_png(pixels)),
    "lzw": tiff(compression="lzw", predictor=True),
    "big-endian": tiff(byteorder=">"),
    "planar": tiff(lambda pixels: np.moveaxis(pixels, 2, 0), planarconfig="separate"),
    "float": tiff(lambda pixels: (pixels / np.iinfo(pixels.dtype).max).astype(np.float32)),
    "ppm": netpbm,
    "text ppm": lambda path, pixels: path.write_text(
        f"P3 13 9 {np.iinfo(pixels.dtype).max}\n" + " ".join(map(str, pixels.flat))
    ),
}
EIGHT_BIT = {
    "webp": pillow("WEBP", lossless=True),
    "bmp": pillow("BMP"),
    "palette": lambda path, pixels: Image.fromarray(pixels).quantize(256).save(path, "PNG"),
    "cmyk": lambda path, pixels: Image.fromarray(pixels).convert("CMYK").save(path, "TIFF"),
    "tiff palette": lambda path, pixels: Image.fromarray(pixels).quantize(256).save(path, "TIFF"),
    "srgb profile": pillow("PNG", icc_profile=imagecodecs.cms_profile("srgb")),
}


@pytest.mark.parametrize(
    ("pixels", "name"), [*((RGB, name) for name in ANY_DEPTH | EIGHT_BIT), *((DEEP, name) for name in ANY_DEPTH)]
)
def test_lossless_files_give_the_same_colours(tmp_path, pixels, name):
    path = tmp_path / "größe 写真.JPG"
    (ANY_DEPTH | EIGHT_BIT)[name](path, pixels)
    np.testing.assert_array_equal(to_colours(read_image(path)), to_colours(pixels))


@pytest.mark.parametrize(("mode", "options"), [("RGB", {}), ("RGB", {"progressive": True}), ("CMYK", {})])
def test_jpeg(tmp_path, photo, mode, options):
    Image.fromarray(photo).convert(mode).save(tmp_path / "a.jpg", quality=100, subsampling=0, **options)
    assert np.abs(read_image(tmp_path / "a.jpg").astype(int) - photo).mean() < 1


def test_pngsuite_matches_libpng(reference_data):
    files = sorted((reference_data / "pngsuite").glob("*.png"))
    assert len(files) > 20
    for path in files:
        expected = np.atleast_3d(imagecodecs.png_decode(path.read_bytes()))
        expected = expected[..., [0, 0, 0, 1][: expected.shape[2] + 2]] if expected.shape[2] < 3 else expected
        np.testing.assert_array_equal(read_image(path), expected, str(path), strict=True)
        assert segkit.segment(read_image(path)).labels.shape == expected.shape[:2]


def test_odd_depths_and_conventions(tmp_path):
    path = tmp_path / "a"
    path.write_bytes(png(4, 1, 2, 0, b"\0\x1b"))
    assert (read_image(path)[0, :, 0].tolist(), read_labels(path).tolist()) == ([0, 85, 170, 255], [[0, 1, 2, 3]])
    path.write_bytes(b"P2 3 1 1023 0 341 1023 ")
    assert (read_image(path)[0, :, 0].tolist(), read_labels(path).tolist()) == ([0, 21845, 65535], [[0, 341, 1023]])
    tifffile.imwrite(path, np.uint8([[0, 200]]), photometric="miniswhite")
    assert read_image(path)[0, :, 0].tolist() == [255, 55]
    tifffile.imwrite(path, np.uint8([[[20, 10, 0, 51]]]), photometric="rgb", extrasamples=["assocalpha"])
    assert read_image(path).tolist() == [[[100, 50, 0, 51]]]


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(tmp_path, kind, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(RGB).save(tmp_path / "a", kind, exif=exif)
    with Image.open(tmp_path / "a") as image:
        np.testing.assert_array_equal(read_image(tmp_path / "a"), ImageOps.exif_transpose(image))
    with Image.open(tmp_path / "a") as image:
        np.testing.assert_array_equal(to_colours(image), read_image(tmp_path / "a"))
    assert read_image(tmp_path / "a", upright=False).shape == RGB.shape
    if kind == "PNG":
        np.testing.assert_array_equal(read_labels(tmp_path / "a") % 256, read_image(tmp_path / "a")[..., 2])


@pytest.mark.filterwarnings("ignore:invalid value encountered in power")
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("name", ["Adobe RGB (1998)", "Display P3"])
def test_profiles_match_colour_science(tmp_path, name, dtype):
    space, white = colour.RGB_COLOURSPACES[name], np.iinfo(dtype).max
    curve = space.cctf_decoding(np.linspace(0, 1, 1024)).astype(np.float32)
    primaries = np.column_stack([space.primaries, np.ones(3)]).ravel().tolist()
    profile = imagecodecs.cms_profile(
        "rgb", whitepoint=[*space.whitepoint, 1.0], primaries=primaries, transferfunction=curve
    )
    wide = colour.RGB_to_RGB(RGB / 255, "sRGB", space, apply_cctf_decoding=True, apply_cctf_encoding=True)
    stored = np.rint(np.nan_to_num(wide).clip(0, 1) * white).astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", iccprofile=profile)
    (tmp_path / "a.png").write_bytes(
        png(
            13,
            9,
            8 * stored.itemsize,
            2,
            b"".join(b"\0" + row.byteswap().tobytes() for row in stored),
            extra=chunk(b"iCCP", b"p\0\0" + zlib.compress(profile)),
        )
    )
    assert np.abs(to_colours(stored) - RGB).mean() > 5
    for file in ("a.tif", "a.png"):
        assert np.abs(to_colours(read_image(tmp_path / file)) - RGB).mean() < (0.6 if dtype == np.uint8 else 0.15)


def test_a_broken_profile_warns(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.png", icc_profile=b"nonsense" * 30)
    with pytest.warns(segkit.SegkitWarning, match="ICC"):
        np.testing.assert_array_equal(read_image(tmp_path / "a.png"), RGB)


@pytest.mark.parametrize("kind", ["GIF", "TIFF", "PNG", "WEBP"])
def test_frames(tmp_path, kind):
    first, second = (Image.new("RGB", (5, 4), (shade, 0, 0)) for shade in (10, 200))
    first.save(tmp_path / "a", kind, save_all=True, append_images=[second], lossless=True)
    with pytest.raises(segkit.ImageError, match="2 frames"):
        read_image(tmp_path / "a")
    assert read_image(tmp_path / "a", frame=1)[0, 0, 0] == 200
    with pytest.raises(segkit.ImageError, match="from 0 to 1"):
        read_image(tmp_path / "a", frame=2)


@pytest.mark.parametrize(
    "write", [pillow("JPEG"), pillow("BMP"), pillow("WEBP"), pillow("PNG"), tiff(), tiff(compression="lzw"), netpbm]
)
@pytest.mark.parametrize("share", [0, 0.03, 0.7])
def test_truncated_files(tmp_path, write, share):
    write(path := tmp_path / "cut", RGB)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(segkit.ImageError, match="cut"):
        read_image(path)


def test_the_pixel_limit_comes_from_the_header(tmp_path):
    for content in (png(60_000, 60_000, 8, 2, b""), b"P6 60000 60000 255 "):
        (tmp_path / "huge").write_bytes(content)
        with pytest.raises(segkit.ImageError, match="over the limit of 200,000,000"):
            read_image(tmp_path / "huge")
    # Past Pillow's own limit but within ours, the complaint is about the missing data.
    (tmp_path / "large").write_bytes(png(14_000, 14_000, 1, 0, b"\0" * 10)[:-20])
    with pytest.raises(segkit.ImageError, match="truncated"):
        read_image(tmp_path / "large")
    tifffile.imwrite(tmp_path / "a.tif", RGB)
    with pytest.raises(segkit.ImageError, match="over the limit of 100"):
        read_image(tmp_path / "a.tif", max_pixels=100)


def test_labels_keep_their_identities(tmp_path):
    path = tmp_path / "a.png"
    indexed = Image.fromarray(np.uint8([[0, 1, 2]]))
    indexed.putpalette([9, 9, 9] * 3)
    indexed.save(path)
    assert read_labels(path).tolist() == [[0, 1, 2]]
    Image.fromarray(np.uint8([[[0, 0, 1], [0, 1, 0], [1, 0, 0]]])).save(path)
    assert read_labels(path).tolist() == [[1, 256, 65536]]
    Image.fromarray(np.uint8([[[0, 0, 0, 255], [7, 7, 7, 0], [7, 7, 7, 255]]])).save(path)
    assert read_labels(path).tolist() == [[8, 0, 7]]


@pytest.mark.parametrize(("suffix", "largest"), [(".png", 65_535), (".TIF", 2**31 - 1), (".npy", 2**31 - 1)])
def test_labels_are_written_without_loss(tmp_path, suffix, largest):
    labels = np.int32([[0, 1, 256], [257, largest - 1, largest]])
    write_labels(tmp_path / f"a{suffix}", labels)
    np.testing.assert_array_equal(read_labels(tmp_path / f"a{suffix}"), labels)


def test_lossy_label_files_are_refused(tmp_path):
    for name, cause in (("a.png", "65,535"), ("a.jpg", "lossless")):
        with pytest.raises(segkit.ImageError, match=cause):
            write_labels(tmp_path / name, np.array([[70_000]]))
    assert not list(tmp_path.iterdir())
