"""Channels by name, and images that are kept in several files."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile

import segkit

pytestmark = pytest.mark.usefixtures("cli")
ROWS, COLUMNS = np.indices((64, 80))
DISCS = sum(n * ((ROWS - 30) ** 2 + (COLUMNS - 22 * n + 4) ** 2 <= 49) for n in (1, 2, 3)).astype(np.uint8)
DAPI, GFP = np.where(DISCS, 200, 10).astype(np.uint8), (ROWS * 20 + DISCS * np.uint16(500)).astype(np.uint16)
GFP_MEANS = [GFP[n == DISCS].mean() for n in (1, 2, 3)]


def rows_of(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write(**images):
    for name, values in images.items():
        Path(name).parent.mkdir(exist_ok=True)
        tifffile.imwrite(f"{name}.tif", values, photometric="minisblack")


def write_named(path, names):
    values = np.stack([GFP, DAPI, GFP][: len(names)])
    tifffile.imwrite(path, values, photometric="minisblack", metadata={"axes": "CYX", "Channel": {"Name": names}})


def test_objects_are_found_in_one_channel_and_measured_in_all(cli):
    write_named("a.ome.tif", ["Alexa Fluor 488", "DAPI"])
    assert "1 is Alexa Fluor 488, 2 is DAPI" in cli("count", "a.ome.tif").errors[0]
    assert cli("count", "a.ome.tif", "--channel", "dapi", "--diameter", 14).status == 0
    rows, labels = rows_of("a.ome_objects.csv"), segkit.read_labels("a.ome_objects.tif")
    assert len(rows) == 3
    for row in rows:
        assert float(row["Alexa_Fluor_488_mean"]) == pytest.approx(GFP[labels == int(row["label"])].mean())
        assert (row["Alexa_Fluor_488_mean"], row["DAPI_max"]) == (row["band_1_mean"], "200.0")


@pytest.mark.parametrize(
    ("names", "columns"),
    [
        (["GFP", "gfp", "=1+1"], ["GFP_1_mean", "gfp_2_mean", "1_1_mean"]),
        (["band 2", "", "Kernfärbung"], ["Kernfärbung_mean"]),
    ],
)
def test_names_never_take_another_channels_column(names, columns):
    write_named("a.ome.tif", names)
    table = segkit.measure(DISCS, segkit.open_raster("a.ome.tif"))
    assert [name for name in table if name.endswith("_mean")] == ["band_1_mean", "band_2_mean", "band_3_mean", *columns]
    assert table["band_2_mean"].tolist() == [200] * 3


def test_a_band_by_its_name():
    write_named("a.ome.tif", ["GFP", "405", "GFP"])
    read = lambda bands: segkit.read_image("a.ome.tif", bands=bands, value_range=(0, 255))  # noqa: E731
    for bands in ("405", [405]):
        np.testing.assert_array_equal(read(bands), read([2]))
    with pytest.raises(segkit.ImageError, match="several bands are called 'GFP'"):
        read("GFP")
    with pytest.raises(segkit.ImageError, match=r"no band is called 'RFP'.*2 is 405"):
        read("RFP")


@pytest.mark.parametrize(
    ("source", "options", "name"),
    [
        (["A01_w1.tif", "A01_w2.tif"], {}, "w2"),
        ({"DAPI": "A01_w1.tif", "GFP": Path("A01_w2.tif")}, {}, "GFP"),
        ("A01_w2.tif", {"channel_files": "DAPI=w1, GFP=w2"}, "GFP"),
        ("A01_w1.tif", {"channel_files": ["w1", "w2"]}, "w2"),
    ],
)
def test_files_as_channels_keep_their_values(source, options, name):
    write(A01_w1=DAPI, A01_w2=GFP)
    table = segkit.measure(DISCS, segkit.open_raster(source, **options))
    assert table["band_1_mean"].tolist() == [200] * 3
    np.testing.assert_allclose([table["band_2_mean"], table[f"{name}_mean"]], [GFP_MEANS] * 2)


@pytest.mark.parametrize(
    ("other", "message"),
    [(GFP[1:], "differ in size: 80 x 64 and 80 x 63"), (np.stack([GFP] * 2), "differ in frames")],
)
def test_files_that_do_not_fit_together(other, message):
    write(a=DAPI, b=other)
    with pytest.raises(segkit.ImageError, match=message):
        segkit.open_raster(["a.tif", "b.tif"])
    with pytest.raises(segkit.ImageError, match="given twice"):
        segkit.open_raster(["a.tif", "a.tif"])


@pytest.mark.parametrize(
    ("first", "second", "marks"),
    [
        ("plate/w1_{}_w1", "plate/w1_{}_w10", "A=w1,B=w10"),
        ("plate/{}_s1_w1E3F2", "plate/{}_s1_w20A{}", "A=_w1*,B=_w2*"),
        ("plate/r{}f01-ch1sk1fk1", "plate/r{}f01-ch2sk1fk1", "A=ch1,B=ch2"),
        ("plate/{} (wv DAPI - DAPI)", "plate/{} (wv FITC - GFP)", "A=DAPI - DAPI,B=FITC - GFP"),
        ("plate/DAPI/{}", "plate/GFP/{}", "A=DAPI,B=GFP"),
    ],
)
def test_a_plate_by_the_marks_in_its_names(cli, first, second, marks):
    Path("plate").mkdir()
    for well in (1, 2, 3):
        write(**{first.format(well): DAPI}, **({second.format(well, well): GFP + well} if well < 3 else {}))
    write(**{"plate/overview": DAPI})
    flags = "--channel-files", marks, "--channel", "A", "--diameter", 14
    run = cli("count", "plate", *flags, "--summary", "all.csv", "-o", "out")
    assert "passed over plate/overview.tif" in run.err.replace("\\", "/")
    assert len(run.errors) == 1 and "is missing" in run.errors[0]
    rows = [row for row in rows_of("all.csv") if not row["error"]]
    assert [Path(row["image"]) for row in rows] == [Path(f"{first.format(well)}.tif") for well in (1, 1, 1, 2, 2, 2)]
    assert float(rows[3]["B_mean"]) - float(rows[0]["B_mean"]) == pytest.approx(1)


def test_a_change_to_any_channel_is_noticed():
    write(**{"in/a_w1": DAPI, "in/a_w2": GFP})

    def run():
        options = {"channel_files": "w1,w2", "bands": 1, "bit_depth": 8, "n_segments": 4, "skip_existing": True}
        return [record["status"] for record in segkit.run_batch("superpixels", "in", "out", **options).images]

    assert (run(), run()) == (["done"], ["skipped"])
    raster = segkit.open_raster(["in/a_w1.tif", "in/a_w2.tif"])
    tifffile.imwrite("in/a_w2.tif", GFP + 1, compression="zlib")
    assert run() == ["done"]
    with pytest.raises(segkit.ImageError, match="has changed"):
        raster.read()


def test_bare_pages_are_channels_to_whoever_chooses_bands(cli):
    tifffile.imwrite("pages.tif", np.stack([DAPI, GFP]), metadata=None)
    table = segkit.measure(DISCS, segkit.open_raster("pages.tif", bands=[1, 2]))
    np.testing.assert_allclose(table["band_2_mean"], GFP_MEANS)
    assert cli("superpixels", "pages.tif", "--bands", 1, "--z", "all", "--segments", 4).err.count("2 done") == 1
    tifffile.imwrite("slices.tif", np.stack([DAPI, GFP]), imagej=True, metadata={"axes": "ZYX"})
    with pytest.raises(segkit.ImageError, match="2 frames"):
        segkit.open_raster("slices.tif", bands=[1, 2])


def write_ome_set(values, file_of):
    """Of (T, Z, C, Y, X) values. `file_of` names each plane's file."""
    files, planes = {}, ""
    for t, z, c in np.ndindex(values.shape[:3]):
        name = f"{file_of(t, z, c)}.ome.tif"
        pages = files.setdefault(name, [])
        link = f'<UUID FileName="{name}">urn:uuid:{name}</UUID>'
        planes += (
            f'<TiffData FirstT="{t}" FirstZ="{z}" FirstC="{c}" IFD="{len(pages)}" PlaneCount="1">{link}</TiffData>'
        )
        pages.append(values[t, z, c])
    sizes = " ".join(f'Size{axis}="{length}"' for axis, length in zip("TZCYX", values.shape, strict=True))
    Path("set").mkdir()
    for name, pages in files.items():
        text = (
            f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{name}">'
            '<Image ID="Image:0">'
            f'<Pixels DimensionOrder="XYCZT" Type="uint8" {sizes} PhysicalSizeX="0.5" PhysicalSizeZ="3">'
            f'<Channel Name="DAPI"/><Channel Name="GFP"/>{planes}</Pixels></Image></OME>'
        )
        tifffile.imwrite(
            f"set/{name}", np.array(pages), photometric="minisblack", description=text, metadata=None, ome=False
        )
    return sorted(Path("set").iterdir())


SET = np.random.default_rng(0).integers(0, 256, (2, 3, 2, 8, 9), np.uint8)


@pytest.mark.parametrize("name", ["c{2}", "t{0}", "t{0}z{1}c{2}"])
def test_an_ome_tiff_in_several_files_is_one_image(name):
    files = write_ome_set(SET, name.format)
    np.testing.assert_array_equal(tifffile.imread(files[0]), SET)
    for t, z in np.ndindex(2, 3):
        raster = segkit.open_raster(files[-1], t=t, z=z)
        np.testing.assert_array_equal(raster.stored().values, np.dstack(SET[t, z]))
    assert (raster.channel_names, raster.z_spacing, raster.pixel_size.width) == (("DAPI", "GFP"), 3, 0.5)
    batch = segkit.run_batch("superpixels", "set", "out", save="labels", n_segments=2, frame="all")
    assert [(record["t"], record["z"]) for record in batch.images] == list(np.ndindex(2, 3))
    assert list(batch.passed_over.values()) == [files[1:]]


def test_a_volume_in_a_file_for_each_plane_is_counted_once_and_again_when_one_changes():
    files = write_ome_set(np.broadcast_to(DAPI, (1, 3, 2, *DAPI.shape)), "z{1}c{2}".format)

    def run():
        batch = segkit.run_batch("count", "set", "out", volume=True, bands="DAPI", diameter=14, skip_existing=True)
        return [record["status"] for record in batch.images]

    assert (run(), run()) == (["done"], ["skipped"])
    files[-1].write_bytes(files[-1].read_bytes().replace(DAPI[30].tobytes(), DAPI[0].tobytes()))
    assert run() == ["done"]


def test_measure_takes_an_image_for_each_channel(cli):
    write(A01_w1=DAPI, A01_w2=GFP, labels=DISCS)
    assert cli("measure", "labels.tif", "--image", "A01_w1.tif", "--image", "A01_w2.tif").status == 0
    found = [(float(row["band_1_mean"]), float(row["w2_mean"])) for row in rows_of("labels_measured.csv")]
    np.testing.assert_allclose(found, [(200, mean) for mean in GFP_MEANS])


def test_one_of_an_ome_sets_files_counts_its_own_frames_first():
    files = write_ome_set(SET, "t{0}".format)
    assert segkit.open_raster(files[1], frame=2).position == {"t": 1, "z": 2}
    shutil.rmtree("set")
    files = write_ome_set(SET, "t{0}z{1}c{2}".format)
    assert segkit.open_raster(files[-1]).position == {"t": 1, "z": 2}
    files[-2].unlink()
    with pytest.raises(segkit.ImageError, match=r"t1z2c0\.ome\.tif, which is missing"):
        segkit.open_raster(files[-1])
    for file in files[:-2]:
        file.unlink()
    np.testing.assert_array_equal(segkit.read_image(files[-1], frame=0)[..., 0], SET[1, 2, 1])


@pytest.mark.filterwarnings("error::segkit.SegkitWarning")
def test_a_model_finds_its_channel_by_name_in_other_files():
    Path("data").mkdir()
    write(**{"data/images/a_w1": DAPI, "data/images/a_w2": DAPI[::-1], "data/masks/a_w1": np.uint8(DISCS > 0)})
    samples = segkit.evaluation.load_dataset("data", channel_files="DAPI=w1,GFP=w2", bands="DAPI")
    model = segkit.learning.train_classifier(samples, metric="luv", quick=True)
    values = np.stack([DAPI[::-1], DAPI[::-1], DAPI])
    names = {"axes": "CYX", "Channel": {"Name": ["RFP", "GFP", "DAPI"]}}
    tifffile.imwrite("b.ome.tif", values, photometric="minisblack", metadata=names)
    assert (segkit.classify(segkit.open_raster("b.ome.tif"), model).labels == (DISCS > 0)).mean() > 0.99
