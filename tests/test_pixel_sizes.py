"""A pixel size belongs to its own image, axis and unit. The images are simulated."""

import csv
import re
from pathlib import Path

import numpy as np
import pytest
import tifffile
from scipy import constants

import segkit

BLANK = np.zeros((32, 48), np.uint8)


def size_of(path, **reading):
    size = segkit.open_raster(path, **reading).pixel_size
    return size and tuple(size.in_micrometres()[:2])


def ome_size(size):
    return {} if size is None else {"PhysicalSizeX": size, "PhysicalSizeY": 2 * size}


@pytest.mark.parametrize(("axes", "leading", "frames"), [("YX", (), 1), ("CYX", (2,), 1), ("ZYX", (2,), 2)])
def test_each_ome_series_has_its_own_size(tmp_path, axes, leading, frames):
    sizes = [0.5, None, 0.25]
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        for size in sizes:
            file.write(np.zeros((*leading, 32, 48), np.uint8), metadata={"axes": axes, **ome_size(size)})
    for frame, size in enumerate(np.repeat(sizes, frames)):
        assert size_of(tmp_path / "a.ome.tif", frame=frame) == (size and (size, 2 * size))


def test_a_pyramid_level_of_a_later_series(cli):
    with tifffile.TiffWriter("a.ome.tif") as file:
        for size in (0.5, 0.25):
            file.write(BLANK, subifds=1, metadata={"axes": "YX", **ome_size(size)})
            file.write(BLANK[::2, ::2], subfiletype=1)
    assert size_of("a.ome.tif", frame=1, pyramid_level=1) == (0.5, 1)
    tifffile.imwrite("labels.tif", np.pad(np.ones((8, 8), np.uint8), ((4, 20), (4, 36))))
    for level in (0, 1):
        for flags, area in (([], 8), (["--pixel-size", "3um"], 576)):
            place = ["--image", "a.ome.tif", "--frame", 1, "--pyramid-level", level]
            assert cli("measure", "labels.tif", *place, *flags, "-o", "t.csv").status == 0
            [row] = csv.DictReader(Path("t.csv").read_text().splitlines())
            assert float(row["area_um2"]) == area


@pytest.mark.parametrize("has_companion", [False, True])
def test_each_file_of_an_ome_set_has_its_own_size(tmp_path, has_companion):
    images = "".join(
        f'<Image ID="Image:{n}"><Pixels DimensionOrder="XYCZT" Type="uint8" SizeX="48" SizeY="32" SizeC="1" SizeZ="1" '
        f'SizeT="1" PhysicalSizeX="{n}"><TiffData IFD="0"><UUID FileName="{n}.ome.tif">urn:uuid:{n}</UUID></TiffData>'
        "</Pixels></Image>"
        for n in (1, 2)
    )
    whole = '<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{}">{}</OME>'
    (tmp_path / "all.companion.ome").write_text(whole.format(0, images))
    for n in (1, 2):
        text = whole.format(n, '<BinaryOnly MetadataFile="all.companion.ome"/>' if has_companion else images)
        tifffile.imwrite(tmp_path / f"{n}.ome.tif", BLANK, description=text, metadata=None, ome=False)
    assert [size_of(tmp_path / f"{n}.ome.tif") for n in (1, 2)] == [(1, 1), (2, 2)]


METRES = {
    **{"Å": constants.angstrom, "thou": constants.mil, "li": constants.inch / 12, "in": constants.inch},
    **{"ft": constants.foot, "yd": constants.yard, "mi": constants.mile, "pt": constants.point, "ua": constants.au},
    **{"ly": constants.light_year, "pc": constants.parsec, "µm": 1e-6, "pm": 1e-12, "Pm": 1e15, "mm": 1e-3},
    **{"Mm": 1e6, "dm": 0.1, "dam": 10, "m": 1, "ym": 1e-24, "Ym": 1e24},
}


def test_omes_units(tmp_path):
    for unit, metres in {**METRES, "pixel": None, "reference frame": None}.items():
        stated = {"PhysicalSizeX": 3, "PhysicalSizeY": 5, "PhysicalSizeYUnit": unit}
        tifffile.imwrite(tmp_path / "a.ome.tif", BLANK, metadata=stated)
        assert size_of(tmp_path / "a.ome.tif") == (metres and pytest.approx((3, 5e6 * metres), rel=1e-9, abs=0)), unit


@pytest.mark.parametrize(
    ("units", "resolution", "size"),
    [
        ({"unit": "um", "yunit": "nm"}, (2, 1 / 250), (0.5, 0.25)),
        ({"unit": "um", "yunit": "sec"}, (2, 2), None),
        ({"unit": "meter"}, (1000, 1000), (1000, 1000)),
        ({"unit": "Nanometers"}, (2, 2), (5e-4, 5e-4)),
        ({"unit": "\\u00C5"}, (2, 2), (5e-5, 5e-5)),
        ({"unit": "\\u212B"}, (2, 2), (5e-5, 5e-5)),
        ({"unit": "inches"}, (100, 100), (254, 254)),
        ({"unit": "inch"}, (101.6, 101.6), (250, 250)),
        ({"unit": "inch"}, (300, 300), None),
    ],
)
def test_imagejs_units(tmp_path, units, resolution, size):
    tifffile.imwrite(tmp_path / "a.tif", BLANK, imagej=True, resolution=resolution, metadata=units)
    assert size_of(tmp_path / "a.tif") == (size and pytest.approx(size))


def test_width_and_height_turn_with_the_picture(tmp_path):
    tifffile.imwrite(tmp_path / "a.ome.tif", BLANK, metadata=ome_size(1), extratags=[(274, "H", 1, 6)])
    assert (size_of(tmp_path / "a.ome.tif"), size_of(tmp_path / "a.ome.tif", upright=False)) == ((2, 1), (1, 2))


@pytest.mark.parametrize("microns", ["0.4990", "0,4990"])
def test_a_slides_size(tmp_path, microns):
    text = f"Aperio Image Library v12\r\n48x32 RAW|MPP = {microns}|Left = 1"
    tifffile.imwrite(tmp_path / "a.svs", np.dstack([BLANK] * 3), tile=(16, 16), metadata=None, description=text)
    assert size_of(tmp_path / "a.svs") == (0.499, 0.499)


@pytest.mark.parametrize("size", ["1e200um", "1e-200um", "1x1e200um", "1e999um", "nan", "infum", "1e35km"])
def test_an_impossible_size_gets_a_message(cli, size):
    tifffile.imwrite("a.tif", np.eye(4, dtype=np.uint8))
    run = cli("measure", "a.tif", "--pixel-size", size)
    assert run.status == 1 and re.search("a pixel size is .* lies between", run.errors[0])


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("size", ["1e-30um", "1e40um", "1e-30x1e40um"])
def test_any_accepted_size_gives_finite_numbers(size):
    table = segkit.measure(np.eye(4, dtype=int), pixel_size=size)
    assert all(np.isfinite(column).all() for column in table.values()) and table["area_um2"] > 0
