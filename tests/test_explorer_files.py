"""What the explorer saves and opens, read by the real readers, in each browser."""

import json
import re
import shlex
import struct
import zlib
from functools import partial
from pathlib import Path

import imagecodecs
import imageio.v3 as iio
import numpy as np
import pytest
import shapely
import tifffile
from made_fields import plants_on_soil
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms
from pycocotools.coco import COCO
from scipy import ndimage

import segkit
from segkit.evaluation import load_dataset, read_ground_truth
from segkit.formats.ownership import written_by_segkit
from segkit.io.labels import write_noted_labels
from segkit.io.notes import read_class_names
from segkit.learning.classes.examples import survey_classes

ROOT = Path(__file__).parent.parent
SHAPE = (24, 36)
V1_CLASSES = [[1, 1, 2, 2], [1, 1, 2, 2], [0, 1, 2, 1]]
pytestmark = [
    pytest.mark.filterwarnings("ignore:.* images have no ground truth"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools"),
]


def data_of(page):
    return json.loads(re.search('<script id="data"[^>]*>(.*?)</script>', Path(page).read_text("utf-8"))[1])


@pytest.fixture(scope="module")
def small_page(tmp_path_factory, photo):
    folder = tmp_path_factory.mktemp("small")
    iio.imwrite(folder / "cup.png", photo[20 : 20 + SHAPE[0], 50 : 50 + SHAPE[1]])
    iio.imwrite(folder / "saucer.png", photo[60:80, :30])
    segkit.explore(folder / "cup.png", folder / "cup.html")
    return folder / "cup.html"


def assert_training_reads(files):
    samples = load_dataset("photos", ground_truth="photos", ignore=0)
    assert [Path(path).name for sample in samples for path in sample.truth_paths] == files
    assert survey_classes(samples, None).names == {1: "soil", 2: "plant"}


def test_the_tutorial(new_user, each_browser, cli):
    """The commands are the manual's, and after the first they must also be the page's."""
    tutorial = (ROOT / "docs/explorer.md").read_text("utf-8").split("## Tutorial")[1].split("\n## ")[0]
    first, *manual = [shlex.split(line)[1:] for line in re.findall(r"^ *(segkit .*)$", tutorial, re.MULTILINE)]
    Path("photos").mkdir()
    fields = dict(zip("abc", map(plants_on_soil, range(3)), strict=True))
    for name, (image, _, _) in fields.items():
        iio.imwrite(f"photos/{name}.jpg", image, quality=98)

    user, command = new_user(), first
    for name in "ab":
        assert command in (first, manual[0])
        assert cli(*command).status == 0
        user.visit(f"{name}.html")
        assert len(user.boxes(".picture")) == 1
        user.drag((3, 3), (86, 3), (86, 56), (3, 56))
        for x, y in fields[name][2]:
            user.paint("2", (x - 4, y), (x + 4, y))
        for kind in ("classes", "strokes", "coco", "cutout"):  # the others must not get in the way
            user.save(kind, user.text("#folder"))
        command = user.command("explore")
    assert [user.command(name) for name in ("train", "classify", "space")] == manual[1:]
    assert_training_reads(["a_classes.png", "b_classes.png"])

    assert cli(*user.command("grow")).status == cli(*user.command("segment")).status == 0
    assert_array_equal(segkit.read_labels("grown/b_classes.png"), segkit.read_labels("photos/b_classes.png"))
    assert_array_equal(segkit.read_labels("segmented/b_labels.png") > 0, user.mask() == 2)
    assert "made by another command" in cli(*user.command("grow")[:-1], "photos").errors[0]
    assert cli("explore", "photos/c.jpg").status == 0
    assert data_of("c.html")["names"] == {"1": "soil", "2": "plant"}
    if each_browser.name != "chromium":
        return  # training is slow, and has now been given the same files

    for command in manual[1:]:
        assert cli(*command, *["--no-verdict"] * (command[0] == "train")).status == 0
    assert sorted(path.name for path in Path("classified").glob("*_classes.png")) == [f"{n}_classes.png" for n in "abc"]
    assert (segkit.read_labels("classified/c_classes.png") == fields["c"][1]).mean() > 0.98
    assert read_class_names(Path("classified/c_classes.png")) == {1: "soil", 2: "plant"}
    assert segkit.load_metric("learned.npz").info["images"] == 2

    for name in "ab":
        Path(f"photos/{name}_classes.png").unlink()
    assert_training_reads(["strokes_a.png", "strokes_b.png"])
    for name in "ab":
        Path(f"photos/strokes_{name}.png").unlink()
    assert_training_reads(["a_coco.json", "b_coco.json"])


def test_strokes_grow_as_in_python(new_user, photo):
    """Random strokes cross each other's regions, so that those are split. Some are single points."""
    random, visible = np.random.default_rng(0), np.ones(photo.shape[:2], bool)
    visible[:, 100:104] = False
    segkit.explore(photo, "page.html", mask=visible)
    tree, user = segkit.build_hierarchy(photo, mask=visible), new_user().visit("page.html")
    for labels, length in ((2, 0), (2, 60), (3, 20), (7, 40)):
        seeds = np.zeros(visible.shape, int)
        for label in [*range(1, labels + 1)] * 2:
            start = random.uniform(0, visible.shape)
            line = np.linspace(start, start + random.uniform(-length, length, 2), 100)
            seeds[tuple(line.clip(0, np.array(visible.shape) - 1).astype(int).T)] = 3 * label
        segkit.write_labels("seeds.png", seeds)
        assert user.open("seeds.png", "strokes").startswith("Opened")
        assert (user.mask() == segkit.grow(tree, seeds).labels).mean() > 0.999
    assert_array_equal(user.saved_labels("strokes"), seeds)

    user.paint("e", (10, 50), (90, 50))
    user.paint("b1", (10, 70), (90, 70))
    edited, path = user.mask(), user.save("classes")
    user.click("#clear")
    assert "strokes go on growing" in user.open(path)
    assert_array_equal(user.mask(), edited)
    assert_array_equal(user.saved_labels("strokes"), seeds * (edited > 0))
    user.paint("u]]", (10, 70), (90, 70))
    assert (user.mask() != edited).any()


def test_the_outlines_of_a_frame_name_qupaths_plane(new_user):
    tifffile.imwrite("stack.tif", np.zeros((3, 2, *SHAPE), np.uint8), imagej=True, metadata={"axes": "TZYX"})
    segkit.explore("stack.tif", "stack.html", frame=4)
    segkit.write_labels("ones.png", np.ones(SHAPE, np.uint8))
    user = new_user().visit("stack.html")
    user.open("ones.png")
    [feature] = json.loads(user.save("geojson").read_text())["features"]
    assert feature["geometry"]["plane"] == {"c": -1, "z": 0, "t": 2}


def test_polygons_fill_back_to_the_mask(new_user, small_page):
    """Noise has holes, islands, and parts that meet at corners."""
    labels = np.random.default_rng(1).choice([0, 1, 300], SHAPE, p=[0.15, 0.65, 0.2])
    labels[:3, :4], labels[-2:, -3:] = 7, 7
    segkit.write_labels("noise.png", labels)
    user = new_user().visit(small_page)
    user.open("noise.png")
    user.type("#classes .name", "größe <b>")
    names = {1: "größe <b>", 7: "7", 300: "300"}
    assert user.classes() == names

    coco = COCO(user.save("coco"))
    assert {number: each["name"] for number, each in coco.cats.items()} == names
    assert {type(each["segmentation"]) for each in coco.anns.values()} == {dict, list}
    for each in coco.anns.values():
        area = labels == each["category_id"]
        assert_array_equal(coco.annToMask(each), area)
        [(rows, columns)] = ndimage.find_objects(area.astype(int))
        assert each["area"] == area.sum()
        assert each["bbox"] == [columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start]
    assert_array_equal(read_ground_truth("cup_coco.json")[0], labels)

    features = json.loads(user.save("geojson").read_text())["features"]
    assert {each["properties"]["label"]: each["properties"]["classification"]["name"] for each in features} == names
    y, x = np.indices(SHAPE) + 0.5
    for each in features:
        shape, area = shapely.geometry.shape(each["geometry"]), labels == each["properties"]["label"]
        assert shape.is_valid
        assert shape.area == area.sum()
        assert_array_equal(shapely.contains_xy(shape, x, y), area)
    assert not written_by_segkit(Path("cup.geojson"))  # so no command replaces it unasked
    assert read_class_names(user.save("classes")) == {1: "größe <b>"}

    iio.imwrite("blank.png", np.zeros(SHAPE, np.uint8))
    segkit.explore("blank.png", "again.html", classes="cup_coco.json")
    assert_array_equal(user.visit("again.html").mask(), labels)
    assert user.classes() == names


def interlaced_png(values):
    """Of 8-bit grey. Pillow cannot write one."""
    passes = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]
    rows = b"".join(b"\0" + row.tobytes() for x, y, dx, dy in passes for row in values[y::dy, x::dx])
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", *values.shape[::-1], 8, 0, 0, 0, 1),
        b"IDAT" + zlib.compress(rows),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def masks_of_every_kind():
    indices = np.random.default_rng(2).integers(0, 4, SHAPE, np.uint8)
    colours = np.uint8([[0, 0, 0, 255], [200, 30, 7, 3], [1, 2, 254, 128], [9, 250, 9, 0]])[indices]
    palette = Image.fromarray(indices)
    palette.putpalette([9, 9, 9, 255, 0, 0, 255, 0, 0, 0, 0, 255])  # two entries look alike
    palette.save("palette.png", bits=2, transparency=2)
    Image.fromarray(indices > 1).save("bits.png")
    Image.fromarray(np.uint16([0, 1, 256, 65535])[indices]).save("deep.png")
    Image.fromarray(colours).save("alpha.png")
    Image.fromarray(colours[..., [0, 3]]).save("grey-alpha.png")
    Image.fromarray(colours[..., [0, 0, 0]]).save("grey-as-colour.png")
    Image.fromarray(colours[..., :3]).save("keyed.png", transparency=(1, 2, 254))
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(colours[..., :3]).save("profiled.png", icc_profile=profile)
    Path("deep-colour.png").write_bytes(imagecodecs.png_encode(colours[..., :3] * np.uint16(251)))
    Path("interlaced.png").write_bytes(interlaced_png(indices))
    for orientation in (2, 6, 7):
        exif = Image.Exif()
        exif[274] = orientation
        Image.fromarray(indices.T.copy() if orientation > 4 else indices).save(f"turned{orientation}.png", exif=exif)
    return sorted(Path().glob("*.png"))


def test_any_png_opens_exactly_and_a_wrong_file_changes_nothing(new_user, small_page, photo):
    user = new_user().visit(small_page)
    for path in masks_of_every_kind():
        assert user.open(path).startswith("Opened"), path
        assert_array_equal(user.mask(), segkit.read_labels(path), err_msg=path.name)
        if path.stem in ("alpha", "deep-colour"):
            assert_array_equal(user.saved_labels(), segkit.read_labels(path))

    good, before = Path("palette.png").read_bytes(), (user.mask().tolist(), user.classes())
    Path("short.png").write_bytes(good[:-30])
    Path("flipped.png").write_bytes(good[:-30] + bytes([good[-30] ^ 1]) + good[-29:])
    Path("nothing.png").touch()
    iio.imwrite("photo.jpg", photo)
    iio.imwrite("large.png", photo)
    iio.imwrite("black.png", np.zeros(SHAPE, np.uint8))
    iio.imwrite("full.png", np.ones(SHAPE, np.uint8))
    causes = {
        "short.png": "is damaged",
        "flipped.png": "is damaged",
        "nothing.png": "is not a PNG",
        "photo.jpg": "is not a PNG",
        "large.png": "has 150 × 100 pixels, but this image has 36 × 24",
        "black.png": "is empty",
        "full.png": "marks every pixel",
        small_page.with_suffix(".png"): "holds more than 254 values",
    }
    for path, cause in causes.items():
        assert user.open(path, "strokes").startswith(f"{Path(path).name} {cause}")
    assert (user.mask().tolist(), user.classes()) == before

    files = f"new DataTransfer(), files.items.add(new File([new Uint8Array({list(good)})], 'dropped.png'))"
    user.run(f"(window.files = {files}, dispatchEvent(new DragEvent('drop', {{dataTransfer: files}})))")
    assert_array_equal(user.mask(), segkit.read_labels("palette.png"))


def test_pngsuite(new_user, reference_data):
    segkit.explore(np.zeros((32, 32, 3), np.uint8), "page.html")
    user, opened = new_user().visit("page.html"), 0
    for path in sorted((reference_data / "pngsuite").glob("[bet]*.png")):
        labels = segkit.read_labels(path)
        if np.count_nonzero(np.unique(labels)) <= 254:
            assert user.open(path).startswith("Opened"), path
            assert_array_equal(user.mask(), labels, err_msg=path.name)
            opened += 1
    assert opened >= 8


def test_a_mask_on_the_command_line_and_files_of_version_1(new_user, cli):
    version1 = ROOT / "tests/formats/v1"
    iio.imwrite("a.png", np.uint8([[0, 0, 250, 250]] * 3))
    user = new_user()
    labels = np.array([[0, 0, 70_000, 70_000], [0, 255, 255, 9], [0, 0, 0, 9]])
    write_noted_labels("earlier.tif", labels, {"left_out": "255", "class_names": '{"0":"soil","9":"weed"}'})
    assert cli("explore", "a.png", "--classes", "earlier.tif").status == 0
    assert user.visit("a.html").classes() == {9: "weed", 255: "left out", 70_000: "70000"}
    assert_array_equal(user.saved_labels(), labels)
    assert "--ignore" not in user.command("train")
    assert survey_classes(load_dataset("."), None).names == {0: "soil", 9: "weed", 70_000: "70000"}
    user.paint("e", (3, 2))
    edited = user.mask()
    assert_array_equal(user.reload().mask(), edited)  # the file is not opened again over the work

    assert "another image" in user.open(version1 / "explorer_classes.png")
    assert user.mask().tolist() == segkit.read_labels(version1 / "explorer_classes.png").tolist() == V1_CLASSES
    assert user.classes().items() >= {1: "soil", 2: "plant"}.items()
    assert_array_equal(user.saved_labels("strokes"), segkit.read_labels(version1 / "strokes_explorer.png"))


def test_names_are_checked_and_shared_where_the_browser_allows(new_user, each_browser, small_page):
    other = small_page.with_name("saucer.png")
    segkit.explore(other, "saucer.html")
    user = new_user().visit(small_page)
    user.type("#classes .name", "it's soil")
    for field, text, complaint in ((".name", "background", "already called"), (".value", "0", "from 1 up")):
        user.type(f"#classes {field}", text)
        assert complaint in user.text("#message")
    assert user.classes() == {1: "it's soil", 2: "background"}
    assert user.command("explore")[1:] == [str(other), "--name", "1=it's soil", "--name", "2=background"]
    user.type("#folder", "~/my masks")
    assert "--ground-truth ~/'my masks' --ignore 0" in user.text("#train-command code")
    user.click("#background")
    assert "--ignore" not in user.command("train")
    user.click("#background")
    user.of(".colour", "it.value === '#466ee6' && (it.value = '#123456', it.onchange())")  # a picker cannot be driven
    user.drag((5, 5))
    assert Image.open(user.save("classes")).getpalette()[3:6] == [0x12, 0x34, 0x56]
    assert "--ignore" in user.command("train") and user.boxes("#one-class-note")
    if each_browser.name == "chromium":
        assert user.visit("saucer.html").classes() == {1: "it's soil", 2: "background"}


@pytest.fixture(scope="module")
def large(tmp_path_factory, photo):
    image = np.array(Image.fromarray(photo).resize((4242, 2828), Image.Resampling.BILINEAR)) // 16 * 15
    image += np.random.default_rng(0).integers(0, 16, image.shape, np.uint8)
    image[1400:1430, 2030:2070:2] = 255  # stripes one pixel wide, across the border of two tiles
    segkit.explore(image, page := tmp_path_factory.mktemp("large") / "page.html", merge_model="plain")
    return page, image


@pytest.mark.slow
def test_twelve_megapixels(new_user, large):
    page, image = large
    assert page.stat().st_size < 8e6
    user = new_user().visit(page)
    user.paint("s1", (1700, 1000), (2400, 1050))
    user.paint("2", (150, 300), (150, 2500))
    labels = user.saved_labels()
    assert labels.shape == image.shape[:2]
    assert (labels[1025, 2050], labels[1400, 400], labels.min()) == (1, 2, 1)
    user.tab.mouse(*user.places((2050, 1415)))
    user.press("a", "+", "+")
    user.tab.mouse((5, 5))
    user.tab.keys(("down", "h"))
    assert np.abs(user.sees(*[(x, 1415) for x in range(2030, 2070)]) - image[1415, 2030:2070]).mean() < 12
    user.tab.keys(("up", "h"))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--name", "1=a", "--name", "2=a"], "two classes are called 'a'"),
        (["--name", "-1=a"], "count from 1"),
        (["--classes", "small.png"], "small.png has 4 x 3 pixels, but the image has 150 x 100"),
        (["--classes", "photo.png"], "more than 254 values"),
        (["--classes", "absent.png"], "absent.png"),
        (["--classes", "small.png", "-o", "small.png"], "is an input"),
    ],
)
def test_bad_arguments(cli, photo, flags, cause):
    iio.imwrite("photo.png", photo)
    iio.imwrite("small.png", np.ones((3, 4), np.uint8))
    [error] = cli("explore", "photo.png", *flags).errors
    assert cause in error
    assert not Path("photo.html").exists()


@pytest.mark.parametrize(
    ("image", "folder"),
    [("a.png", "."), ("set/images/a.png", "set/masks"), ("images/val/a.png", "masks/val"), ("p/class1.png", "p/masks")],
)
def test_masks_go_where_training_finds_them(cli, image, folder):
    Path(image).parent.mkdir(parents=True, exist_ok=True)
    iio.imwrite(image, np.uint8([[0, 0, 250, 250]]))
    assert cli("explore", image, "-o", "page.html").status == 0
    commands = data_of("page.html")["commands"]
    assert Path(commands["maskFolder"]) == Path(folder)
    segkit.write_labels(Path(folder, f"{Path(image).stem}_classes.png"), np.uint8([[1, 1, 2, 2]]))
    [sample] = load_dataset(commands["imageFolder"], ground_truth=commands["maskFolder"])
    assert sample.image_path == Path(image).absolute()


def test_new_names_replace_unused_ones_and_a_clash_is_told(new_user, photo):
    iio.imwrite("a.png", photo[:20, :30])
    segkit.explore("a.png", "a.html")
    user = new_user().visit("a.html")
    user.paint("b1", (5, 5))
    painted = user.mask()
    segkit.explore("a.png", "a.html", names={1: "soil", 2: "plant"})
    assert user.reload().classes() == {1: "object", 2: "plant"}
    assert "not 1=soil." in user.text("#message")
    assert_array_equal(user.mask(), painted)


def test_a_scenes_work_outlives_its_bands_and_its_polygons_are_on_the_map(new_user):
    rasterio, pyogrio, shapely = map(pytest.importorskip, ("rasterio", "pyogrio", "shapely"))
    place = {"crs": "EPSG:32617", "transform": rasterio.Affine(30, 0, 500_000, 0, -30, 4_000_000)}
    with rasterio.open("a.tif", "w", "GTiff", 30, 20, 5, dtype="float32", **place) as scene:
        scene.write(np.random.default_rng(0).uniform(0, 900, (5, 20, 30)).astype(np.float32))
    explore = partial(segkit.explore, "a.tif", "a.html", merge_model="plain", value_range=(0, 900))
    explore(bands=[3, 2, 1])
    user = new_user().visit("a.html")
    user.paint("b2", (4, 5), (9, 5))
    painted, saved = user.mask(), user.save("classes")
    explore(bands=[4, 3, 2])
    assert_array_equal(user.reload().mask(), painted)
    assert "in the place of your work, which Undo brings back" in user.open(saved)

    facts, _, [shape], _ = pyogrio.raw.read(polygons := user.save("geojson"))
    assert rasterio.CRS.from_user_input(facts["crs"]).to_epsg() == 32617
    assert shapely.from_wkb(shape).bounds == (500_120, 3_999_820, 500_300, 3_999_850)
    assert shapely.from_wkb(shape).exterior.is_ccw

    with rasterio.open("labels.tif", "w", "GTiff", 30, 20, 1, dtype="float32", nodata=-99999, **place) as labels:
        labels.write(np.where(painted, 7, -99999).astype(np.float32), 1)
    for earlier, expected in (("labels.tif", 7 * (painted > 0)), (polygons, painted)):
        explore(bands=[4, 3, 2], classes=earlier)
        assert_array_equal(user.reload().mask(), expected)
