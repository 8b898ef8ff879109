import io
import json
import re
import struct
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from raster_helpers import gdal_info
from skimage import data

import segkit
from segkit import read_image
from segkit.formats.ownership import written_by_segkit

SLIDE = data.immunohistochemistry()[:384]
LEVELS = [SLIDE, SLIDE[::2, ::2], SLIDE[::4, ::4]]
MACRO = np.zeros((500, 600, 3), np.uint8)  # larger than the slide


def svs(path):
    with tifffile.TiffWriter(path) as file:
        for pixels, name, tile in (
            (LEVELS[0], "512x384", (64, 64)), (SLIDE[::8, ::8], "thumbnail", None), (LEVELS[1], "256x192", (64, 64)),
            (LEVELS[2], "128x96", (64, 64)), (MACRO[:90], "label", None), (MACRO, "macro", None),
        ):  # fmt: skip
            kind = {"label": 1, "macro": 9}.get(name, 0)
            text = f"Aperio Image Library v12\r\n{name}|AppMag = 20"
            file.write(pixels, tile=tile, description=text, subfiletype=kind, metadata=None, compression="zlib")


def jpeg_with_restarts(pixels):
    """And where each stretch between restart markers starts, by which an NDPI page is read in parts."""
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "JPEG", quality=100, subsampling=0, restart_marker_blocks=8)
    content = buffer.getvalue()
    scan = content.index(b"\xff\xda") + 14
    return content, [scan, *(scan + found.end() for found in re.finditer(b"\xff[\xd0-\xd7]", content[scan:]))]


def ndpi(path):
    """NDPI is TIFF with Hamamatsu's tags, one JPEG for each page, and 64-bit links between the pages."""
    with tifffile.TiffWriter(path, byteorder="<") as file:
        for pixels, magnification in zip([*LEVELS, MACRO], (20, 10, 5, -1), strict=True):
            content, starts = jpeg_with_restarts(pixels)
            tags = [(65420, "I", 1, 1), (65421, "f", 1, magnification), (271, "s", 0, "Hamamatsu"), (65441, "I", 1, 0)]
            tags += [(65426, "I", len(starts), starts)] * (magnification > 0)
            layout = {"shape": pixels.shape, "dtype": "u1", "rowsperstrip": len(pixels), "subsampling": (1, 1)}
            file.write(iter([content]), metadata=None, extratags=tags, compression="jpeg", **layout)
    content, pages = bytearray(path.read_bytes()), []
    offset = struct.unpack_from("<I", content, 4)[0]
    while offset:
        count = struct.unpack_from("<H", content, offset)[0]
        pages.append((count, content[offset : offset + 2 + 12 * count]))
        offset = struct.unpack_from("<I", content, offset + 2 + 12 * count)[0]
    link = 4
    for count, page in pages:
        struct.pack_into("<Q", content, link, len(content))
        link = len(content) + len(page)
        content += page + bytes(8 + 4 * count)
    path.write_bytes(content)


def ome(path, axes="YXS"):
    levels = LEVELS if axes == "YXS" else [level.transpose(2, 0, 1) for level in LEVELS]
    options = {"tile": (64, 64), "compression": "zlib", "photometric": "rgb" if axes == "YXS" else "minisblack"}
    with tifffile.TiffWriter(path, ome=True) as file:
        file.write(MACRO, metadata={"Name": "macro image"})
        file.write(levels[0], subifds=2, metadata={"axes": axes}, **options)
        for level in levels[1:]:
            file.write(level, subfiletype=1, **options)


KINDS = {"a.svs": svs, "b.ndpi": ndpi, "c.ome.tif": ome, "d.ome.tiff": lambda path: ome(path, "CYX")}


@pytest.mark.parametrize("name", KINDS)
def test_the_main_image_its_levels_and_windows(tmp_path, name):
    KINDS[name](path := tmp_path / name)
    levels = (
        [np.array(Image.open(io.BytesIO(jpeg_with_restarts(each)[0]))) for each in LEVELS] if "ndpi" in name else LEVELS
    )
    assert segkit.open_raster(path).reader.is_tiled
    for level, pixels in enumerate(levels):
        np.testing.assert_array_equal(read_image(path, pyramid_level=level), pixels)
        np.testing.assert_array_equal(
            read_image(path, pyramid_level=level, window=(9, 60, 70, 99)), pixels[9:70, 60:99]
        )
    with pytest.raises(segkit.ImageError, match=r"no pyramid level 3, only 0 \(512 x 384\), 1 \(256 x 192\)"):
        read_image(path, pyramid_level=3)
    with pytest.raises(segkit.ImageError, match="within 384 rows and 512 columns"):
        read_image(path, window=(0, 0, 512, 384))
    assert read_image(path, window=(0, 0, 10, 10), max_pixels=100).shape == (10, 10, 3)
    np.testing.assert_array_equal(segkit.open_raster(path).overview(96 * 128).read() // 257, levels[2])


def test_slides_are_found_in_folders(cli):
    Path("slides").mkdir()
    for name, write in KINDS.items():
        write(Path("slides", name))
    run = json.loads(cli("segment", "slides", "--threshold", 9, "--pyramid-level", 2, "--json").out)
    assert [segkit.read_labels(image["outputs"]["labels"]).shape for image in run["images"]] == [(96, 128)] * 4


def test_polygons_and_masks_of_a_window_are_in_the_whole_slides_pixels(cli):
    shapely = pytest.importorskip("shapely")
    svs(Path("a.svs"))
    mask = np.zeros(SLIDE.shape[:2], np.uint8)
    mask[:, 100:] = 1
    Image.fromarray(mask).save("mask.png")
    flags = ["--pyramid-level", 1, "--window", "10,20,90,120", "--mask", "mask.png", "--segments", 1]
    assert cli("segment", "a.svs", *flags, "--save", "geojson").status == 0
    [feature] = json.loads(Path("a.geojson").read_text())["features"]
    assert shapely.geometry.shape(feature["geometry"]).equals(shapely.box(100, 20, 240, 180))
    assert (feature["properties"]["objectType"], feature["properties"]["area"]) == ("annotation", 140 * 160)


@pytest.mark.parametrize("tile", [0, 80])
def test_labels_as_a_pyramid(cli, tile):
    tifffile.imwrite("a.tif", np.tile(SLIDE[:131], (1, 2, 1))[:, :1021])
    assert cli("segment", "a.tif", "--threshold", 9, "--pyramid", "--tile", tile, "--save", "labels").status == 0
    labels = segkit.read_labels("a_labels.tif")
    with tifffile.TiffFile("a_labels.tif") as file:
        assert file.is_ome
        for level, step in zip(file.series[0].levels, (1, 2, 4), strict=True):
            np.testing.assert_array_equal(level.asarray(), labels[::step, ::step])
    assert written_by_segkit(Path("a_labels.tif"))
    assert [each["size"] for each in gdal_info("a_labels.tif")["bands"][0]["overviews"]] == [[511, 66], [256, 33]]
    assert "ends in .tif" in cli("segment", "a.tif", "--pyramid", "--labels", "a.png").errors[0]


@pytest.mark.parametrize("layout", [{"tile": (32, 48)}, {"rowsperstrip": 7}, {"rowsperstrip": 999}], ids=str)
@pytest.mark.parametrize("planarconfig", ["contig", "separate"])
@pytest.mark.parametrize(
    "coding", [{}, {"compression": "jpeg"}, {"compression": "lzw", "predictor": True, "byteorder": ">"}], ids=str
)
def test_any_window_is_that_part_of_the_whole(tmp_path, monkeypatch, layout, planarconfig, coding):
    monkeypatch.setitem(sys.modules, "zarr", None)
    pixels = SLIDE[:101, :130] if coding.get("compression") == "jpeg" else SLIDE[:101, :130] * np.uint16(257)
    if "rowsperstrip" in layout and coding.get("compression") == "jpeg":
        layout = {"rowsperstrip": 16 * layout["rowsperstrip"] // 7}
    stored = np.moveaxis(pixels, 2, 0) if planarconfig == "separate" else pixels
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", planarconfig=planarconfig, **layout, **coding)
    whole, random = tifffile.imread(tmp_path / "a.tif"), np.random.default_rng(0)
    whole = np.moveaxis(whole, 0, 2) if planarconfig == "separate" else whole
    for _ in range(12):
        (top, bottom), (left, right) = (np.sort(random.choice(side + 1, 2, replace=False)) for side in (101, 130))
        part = read_image(tmp_path / "a.tif", window=(top, left, bottom, right))
        np.testing.assert_array_equal(part, whole[top:bottom, left:right])


def test_the_reference_slide(reference_data):
    path = reference_data / "rasters/CMU-1-Small-Region.svs"
    whole = read_image(path)
    assert whole.shape == (2967, 2220, 3)
    np.testing.assert_array_equal(read_image(path, window=(2000, 1900, 2967, 2220)), whole[2000:, 1900:])
    assert read_image(path, frame=1).shape == (768, 574, 3)  # its thumbnail
