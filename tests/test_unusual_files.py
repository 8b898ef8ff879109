"""Valid files that a plain reader gets wrong or refuses."""

import struct
import sys
from pathlib import Path

import imagecodecs
import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps, PngImagePlugin

import segkit
from segkit import read_image, read_labels, to_colours

pytestmark = pytest.mark.filterwarnings("error::segkit.SegkitWarning")

MASK = np.tri(32, 48, dtype=bool)
STACK = np.random.default_rng(0).integers(0, 256, (5, 9, 13), np.uint8)
IMAGEJ_STACK = {"imagej": True, "metadata": {"axes": "ZYX"}}


def error(image, picture):
    return np.abs(to_colours(image) - picture).mean()


def orientation_tag(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    return exif


@pytest.mark.parametrize(
    "write",
    [
        tifffile.imwrite,
        iio.imwrite,
        lambda path, mask: Image.fromarray(mask).save(path, compression="packbits"),
        lambda path, mask: tifffile.imwrite(path, mask.astype(np.uint8), photometric="miniswhite"),
        lambda path, mask: tifffile.imwrite(path, mask.astype(np.uint16), photometric="miniswhite"),
    ],
)
def test_tiff_masks_are_as_written(tmp_path, write):
    write(tmp_path / "a.tif", MASK)
    np.testing.assert_array_equal(read_labels(tmp_path / "a.tif"), MASK)


def with_pillow(kind, mode="RGB", **options):
    return lambda path, pixels: Image.fromarray(pixels).convert(mode).save(path, kind, **options)


def as_tiff(compression, **options):
    return lambda path, pixels: tifffile.imwrite(path, pixels, compression=compression, compressionargs=options)


LOSSY = {
    "jpeg": with_pillow("JPEG"),
    "webp": with_pillow("WEBP"),
    "webp with metadata": with_pillow("WEBP", "RGBA", icc_profile=b"odd", exif=orientation_tag(1)),
    "animated webp": with_pillow("WEBP", save_all=True, append_images=[Image.new("RGB", (48, 32))]),
    "avif": with_pillow("AVIF", speed=10),
    "jpeg 2000": with_pillow("JPEG2000", irreversible=True),
    "jpeg tiff": as_tiff("jpeg"),
    "webp tiff": as_tiff("webp", lossless=False, level=50),
    "jpeg 2000 tiff": as_tiff("jpeg2000", reversible=False, level=40),
}
LOSSLESS = {
    "webp": with_pillow("WEBP", lossless=True),
    "jpeg 2000": with_pillow("JPEG2000"),
    "webp tiff": as_tiff("webp", lossless=True),
    "jpeg 2000 tiff": as_tiff("jpeg2000", reversible=True),
}


@pytest.mark.parametrize("name", LOSSY)
def test_lossy_masks_warn(tmp_path, name):
    LOSSY[name](tmp_path / "mask", np.dstack([MASK * np.uint8(255)] * 3))
    with pytest.warns(segkit.SegkitWarning, match="mask is lossy"):
        read_labels(tmp_path / "mask", frame=0)


@pytest.mark.parametrize("name", LOSSLESS)
def test_lossless_masks_do_not(tmp_path, name):
    LOSSLESS[name](tmp_path / "mask", np.dstack([MASK * np.uint8(255)] * 3))
    np.testing.assert_array_equal(read_labels(tmp_path / "mask"), MASK * 255)


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("options", [{}, {"compression": "lzw", "bigtiff": True}, {"compression": "jpeg"}], ids=str)
def test_ycbcr_tiff(tmp_path, photo, planar, options):
    stored = np.array(Image.fromarray(photo).convert("YCbCr"))
    stored, layout = (np.moveaxis(stored, 2, 0), "separate") if planar else (stored, "contig")
    tifffile.imwrite(tmp_path / "a", stored, photometric="ycbcr", planarconfig=layout, **options)
    assert error(read_image(tmp_path / "a"), photo) < (4 if "jpeg" in options.values() else 1)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_ycbcr_tiff_is_turned_once(tmp_path, photo, orientation):
    picture = Image.fromarray(photo)
    picture.convert("YCbCr").save(tmp_path / "a.tif", exif=orientation_tag(orientation))
    picture.getexif()[274] = orientation
    assert error(read_image(tmp_path / "a.tif"), np.array(ImageOps.exif_transpose(picture))) < 1
    assert error(read_image(tmp_path / "a.tif", upright=False), photo) < 1


def test_subsampled_ycbcr_tiff(tmp_path):
    # Each 2 x 2 block is four lumas, Cb and Cr: here one red block and one grey. No writer at hand makes these.
    blocks = np.uint8([76, 76, 76, 76, 85, 255, 10, 20, 30, 40, 128, 128])
    tifffile.imwrite(tmp_path / "a", np.resize(blocks, (2, 4, 3)), photometric="ycbcr")
    with tifffile.TiffFile(tmp_path / "a", mode="r+") as tiff:
        tiff.pages.first.tags["YCbCrSubSampling"].overwrite((2, 2))
        tiff.pages.first.tags["StripByteCounts"].overwrite(len(blocks))
    red = [255, 0, 0]
    expected = np.array([[red, red, [10] * 3, [20] * 3], [red, red, [30] * 3, [40] * 3]])
    assert np.abs(read_image(tmp_path / "a") - expected).max() <= 1


@pytest.mark.parametrize("preview", [{"subfiletype": 1, "subifds": 1}, {"subifds": 1}, {"subfiletype": 1}], ids=str)
@pytest.mark.parametrize("model", ["RGB", "YCbCr"])
def test_a_leading_thumbnail_is_not_the_image(tmp_path, photo, preview, model):
    with tifffile.TiffWriter(tmp_path / "a") as tiff:
        tiff.write(photo[::4, ::4], metadata=None, **preview)
        tiff.write(np.array(Image.fromarray(photo).convert(model)), photometric=model.lower(), metadata=None)
    assert error(read_image(tmp_path / "a"), photo) < 1


@pytest.mark.parametrize("options", [IMAGEJ_STACK, {}, {"byteorder": ">"}], ids=str)
def test_a_stack_with_a_single_page(tmp_path, options):
    stack = STACK * np.uint16(257)
    tifffile.imwrite(tmp_path / "a", stack, truncate=True, **options)
    with pytest.raises(segkit.ImageError, match="5 frames"):
        read_image(tmp_path / "a")
    np.testing.assert_array_equal([read_image(tmp_path / "a", frame=i)[..., 0] for i in range(5)], stack)


@pytest.mark.parametrize(
    "options", [IMAGEJ_STACK, {**IMAGEJ_STACK, "truncate": True}, {"truncate": True}, {"metadata": None}], ids=str
)
def test_a_stack_that_was_cut_short_is_never_a_single_image(tmp_path, options):
    tifffile.imwrite(tmp_path / "whole", STACK, **options)
    content = (tmp_path / "whole").read_bytes()
    for length in range(8, len(content), 23):
        (tmp_path / "cut").write_bytes(content[:length])
        with pytest.raises(segkit.ImageError, match=r"truncated|frames"):
            read_image(tmp_path / "cut")
    (tmp_path / "cut").write_bytes(content[: content.index(STACK[2].tobytes())])
    np.testing.assert_array_equal(read_image(tmp_path / "cut", frame=0)[..., 0], STACK[0])
    with pytest.raises(segkit.ImageError):
        read_image(tmp_path / "cut", frame=2)


@pytest.mark.parametrize("widening", [1, 256, 257])
def test_tiff_colour_maps(tmp_path, widening):
    palette = np.random.default_rng(0).integers(0, 256, (256, 3), np.uint16)
    tifffile.imwrite(tmp_path / "a", STACK[0], photometric="palette", colormap=palette.T * widening)
    np.testing.assert_array_equal(read_image(tmp_path / "a"), palette[STACK[0]])


@pytest.mark.parametrize("after_pixels", [False, True])
def test_a_png_with_megabytes_of_text(tmp_path, after_pixels):
    text, limit = PngImagePlugin.PngInfo(), PngImagePlugin.MAX_TEXT_CHUNK
    text.add_itxt("XML:com.adobe.xmp", '<x tiff:Orientation="3"/>' + " " * 3 * limit, zip=True)
    Image.fromarray(STACK[0]).save(tmp_path / "a.png", pnginfo=text)
    if after_pixels:
        content = (tmp_path / "a.png").read_bytes()
        end = 33 + 12 + struct.unpack_from(">I", content, 33)[0]
        (tmp_path / "a.png").write_bytes(content[:33] + content[end:-12] + content[33:end] + content[-12:])
    np.testing.assert_array_equal(read_image(tmp_path / "a.png")[..., 0], STACK[0, ::-1, ::-1])
    assert limit == PngImagePlugin.MAX_TEXT_CHUNK


def test_broken_exif_is_ignored(tmp_path, photo):
    Image.fromarray(photo).save(tmp_path / "a.webp", lossless=True, exif=b"Exif\0\0not a table of tags")
    np.testing.assert_array_equal(read_image(tmp_path / "a.webp"), photo)


def test_avif(tmp_path, photo):
    Image.fromarray(photo).save(tmp_path / "a.avif", quality=95, speed=10, exif=orientation_tag(6))
    assert error(read_image(tmp_path / "a.avif"), np.rot90(photo, -1)) < 3


@pytest.fixture
def write_heic():
    pillow_heif = pytest.importorskip("pillow_heif", reason="no HEIC encoder is installed")

    def write(path, mode, pixels, **options):
        picture = pillow_heif.from_bytes(mode, pixels.shape[1::-1], pixels.tobytes())
        picture.save(path, quality=-1, chroma=444, enc_params={"preset": "ultrafast"}, **options)

    return write


def test_heic(tmp_path, photo, write_heic):
    odd = photo[:75, :99]
    write_heic(tmp_path / "turned.heic", "RGB", odd, exif=orientation_tag(6).tobytes())
    write_heic(tmp_path / "deep.heic", "RGB;16", odd * np.uint16(257))
    assert error(read_image(tmp_path / "turned.heic"), np.rot90(odd, -1)) < 1
    assert error(read_image(tmp_path / "turned.heic", upright=False), odd) < 1
    assert error(deep := read_image(tmp_path / "deep.heic"), odd) < 1
    assert len(np.unique(deep)) > 256
    with pytest.raises(segkit.ImageError, match="over the limit"):
        read_image(tmp_path / "deep.heic", max_pixels=100)


@pytest.mark.filterwarnings("ignore:.*related API features", "ignore:invalid value encountered in log")
@pytest.mark.parametrize("suffix", [".heic", ".avif"])
@pytest.mark.parametrize(
    ("primaries", "curve"), [(12, 13), (9, 14), (1, 1), (5, 5), (6, 6), (4, 4), (11, 8), (22, 13), (9, 16), (9, 18)]
)
def test_nclx_colours_are_as_colour_science_gives_them(tmp_path, write_heic, suffix, primaries, curve):
    with np.printoptions():  # which importing it changes
        import colour
        from colour.models.rgb import itut_h_273 as h273

    path, flat = tmp_path / f"a{suffix}", np.full((64, 64, 3), (130, 105, 90), np.uint8)
    if suffix == ".heic":
        write_heic(path, "RGB", flat, color_primaries=1, transfer_characteristics=13)
    else:
        Image.fromarray(flat).save(path, quality=100)
    stored, content = read_image(path), path.read_bytes()
    at = content.index(b"colrnclx") + 8
    path.write_bytes(content[:at] + struct.pack(">HH", primaries, curve) + content[at + 4 :])
    to_signal, light = h273.TRANSFER_CHARACTERISTICS_ITUTH273[curve], np.linspace(0, 1, 200_001)
    if curve in (4, 5):
        signals = light ** (1 / {4: 2.2, 5: 2.8}[curve])
    else:  # paper white is 203 nits in PQ, and 0.265 of the scene's light in HLG
        signals = to_signal(light * {16: 203, 18: 0.265}.get(curve, 1))
    own = colour.RGB_Colourspace(
        "own", h273.COLOUR_PRIMARIES_ITUTH273[primaries], h273.CCS_WHITEPOINTS_ITUTH273[primaries]
    )
    linear = np.interp(stored[0, 0] / 255, signals, light)
    expected = colour.RGB_to_RGB(linear, own, "sRGB", "Bradford", apply_cctf_encoding=True) * 255
    assert read_image(path)[0, 0].tolist() == pytest.approx(expected, abs=1.5)


@pytest.mark.parametrize("fault", [KeyError("channel"), NotImplementedError("byte_range"), ValueError("axes")])
def test_a_librarys_own_fault_is_not_called_damage(tmp_path, photo, monkeypatch, fault):
    def fail(*_):
        raise fault

    tifffile.imwrite(tmp_path / "a.tif", photo, compression="zlib")
    monkeypatch.setattr(tifffile.TiffPage, "asarray", fail)
    with pytest.raises(segkit.ImageError, match=f"could not be read: .* raised {type(fault).__name__}") as caught:
        read_image(tmp_path / "a.tif")
    assert ("is damaged" in str(caught.value), str(caught.value).count("a.tif")) == (False, 1)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".webp", ".ppm", ".tif", ".heic", ".npy"])
def test_a_file_that_was_cut_short_is_called_so(tmp_path, photo, write_heic, suffix):
    path = tmp_path / f"a{suffix}"
    writers = {".heic": lambda: write_heic(path, "RGB", photo), ".npy": lambda: np.save(path, photo[..., 0])}
    writers.get(suffix, lambda: Image.fromarray(photo).save(path))()
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(segkit.ImageError, match="truncated"):
        read_labels(path)


def test_reference_cases(reference_data):
    cases = reference_data / "cases/rasters"
    for name in ("channels.ome.tif", "channels-imagej.tif"):
        assert segkit.open_raster(cases / name).n_bands == 4
    planar = read_image(cases / "planar-ycbcr.tif")
    assert (planar.shape, planar[0, 0].tolist()) == ((100, 150, 3), [165, 107, 70])  # as libtiff converts it
    np.testing.assert_array_equal(read_image(cases / "planar-ycbcr.tif", window=(3, 4, 50, 60)), planar[3:50, 4:60])
    pytest.importorskip("pillow_heif", reason="the heic extra is not installed")
    assert read_image(cases / "display-p3.heic")[-1, -1].tolist() == pytest.approx((216, 81, 49), abs=2)


def test_heic_without_its_extra(cli, photo, write_heic, monkeypatch):
    write_heic("a.heic", "RGB", photo)
    Path("b.png").write_bytes(imagecodecs.png_encode(photo))
    assert "2 done" in cli("segment", ".", "-o", ".out").err
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    assert 'pip install ".[heic]"' in cli("segment", "a.heic").errors[0]
    run = cli("segment", ".")
    assert run.status == 0
    assert "passed over a.heic (HEIC needs the heic extra" in run.err


@pytest.fixture
def faults(reference_data):
    if not (reference_data / "faults").is_dir():
        pytest.skip("the reference data has no faults folder")
    return reference_data / "faults"


@pytest.mark.parametrize(
    ("name", "loss"),
    [("12-bit-declared.tif", 0.5), ("16-bit.jp2", 0), ("thumbnail-first.tif", 0), ("ycbcr.tif", 1), ("phone.heic", 3)],
)
def test_reference_pictures(faults, name, loss):
    if name.endswith(".heic"):
        pytest.importorskip("pillow_heif", reason="the heic extra is not installed")
    assert error(read_image(faults / name), read_image(faults / "clean.png")) <= loss


def test_reference_warnings_and_masks(faults):
    with pytest.warns(segkit.SegkitWarning, match="0-4095"):
        assert error(read_image(faults / "12-bit-undeclared.tif"), read_image(faults / "clean.png")) < 0.5
    with pytest.warns(segkit.SegkitWarning, match="invents labels"):
        read_labels(faults / "mask-lossy.webp")
    assert np.count_nonzero(read_labels(faults / "mask-bool.tif")) == 200
