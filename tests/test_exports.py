"""Annotations and folders as other tools export them."""

import numpy as np
import pytest
import roifile
from made_labels import (
    COLOURS,
    SHAPE,
    assert_read_rightly,
    boxes,
    coco,
    mask,
    named,
    picture,
    ring,
    save,
    save_pictures,
    true_names,
)
from PIL import Image
from raster_helpers import TRANSFORM, write_geotiff

import segkit
from segkit.evaluation import evaluate_classes, evaluate_objects, load_dataset
from segkit.learning import train_classifier

pytestmark = [pytest.mark.usefixtures("cli"), pytest.mark.filterwarnings("error::segkit.SegkitWarning")]


def warns(pattern):
    return pytest.warns(segkit.SegkitWarning, match=pattern)


@pytest.mark.parametrize(
    ("outline", "warning"),
    [([], "1 objects have only a box"), ([[*ring(*boxes(2)["fruit"]), 7]], "1 polygons are malformed")],
)
def test_an_object_without_an_outline_is_not_taught_as_background(outline, warning):
    contents = coco()
    contents["annotations"][-1] |= {"segmentation": outline, "bbox": [40, 22, 12, 12]}
    save_pictures(".")
    save("a.json", contents)
    with warns(warning):
        sample = load_dataset(".")[2]
    assert (named(sample) == np.where(mask(2) == 2, "", true_names(2))).all()


def test_ids_match_as_text_or_number_and_must_not_repeat():
    contents = coco()
    save_pictures(".")
    for each in contents["annotations"]:
        each |= {"image_id": str(each["image_id"]), "category_id": float(each["category_id"])}
    save("a.json", contents)
    assert_read_rightly()
    contents["annotations"].append({**contents["annotations"][0], "image_id": 99})
    save("a.json", contents)
    with warns("1 annotations have the id of no image"):
        assert_read_rightly()
    contents["images"][1]["id"] = 0
    save("a.json", contents)
    with pytest.raises(segkit.DataError, match=r"image id 0 is given to both 'p0\.png' and 'p1\.png'"):
        load_dataset(".")


def test_an_image_that_is_listed_twice_keeps_all_its_shapes():
    contents = coco()
    contents["images"].append({**contents["images"][0], "id": 7})
    contents["annotations"][0]["image_id"] = 7
    save_pictures(".")
    save("a.json", contents)
    with warns("1 images are listed twice"):
        assert_read_rightly()


def test_a_background_category_and_the_pixels_in_no_shape_are_one_class():
    contents = coco(ids={"Background": 1, "leaf": 2, "fruit": 3})
    contents["annotations"].append({"image_id": 0, "category_id": 1, "segmentation": [ring(0, 40, 64, 48)]})
    save_pictures(".")
    save("a.json", contents)
    assert (load_dataset(".")[0].read_class_mask().labels == mask(0) + 1).all()


@pytest.mark.parametrize(("more", "is_crowd"), [({}, True), ({"attributes": {"occluded": False}}, False)])
def test_a_crowd_is_its_class_but_no_object_unless_cvat_meant_a_mask(more, is_crowd):
    contents = coco([0])
    contents["annotations"][0] |= {"iscrowd": 1, **more}
    save_pictures(".", [0])
    save("a.json", contents)
    assert_read_rightly(numbers=[0])
    found = mask(0)
    found[6:16, 4:24] = 3  # two leaves where the crowd is
    segkit.write_labels(".out/p0.png", found)
    scores = evaluate_objects(".out/p0.png", "a.json")
    assert (scores.n_found, scores.n_true) == ((1, 1) if is_crowd else (3, 2))


def test_training_and_scoring_go_by_name(cli):
    for folder, numbers, ids in (("a", [0, 1], {"fruit": 0, "leaf": 1}), ("b", [2, 3], {"leaf": 0, "fruit": 5})):
        save_pictures(folder, numbers)
        save(f"{folder}/result.json", coco(numbers, ids))
    model = train_classifier([*load_dataset("a"), *load_dataset("b")], metric="luv")
    assert {each["name"]: each["pixels"] for each in model.info["classes"]} == {
        "leaf": 4 * 400, "fruit": 4 * 144, "background": 4 * (48 * 64 - 544),
    }  # fmt: skip
    segkit.run_batch("classify", "b", "out", model=model)
    assert evaluate_classes("out", "b").accuracy == 1


def test_training_prints_what_it_understood_and_names_stay_text(cli):
    contents = coco()
    contents["categories"][0]["name"] = "\x1b]0;leaf\x07"
    save_pictures("data")
    save("data/a.json", contents)
    printed = cli("train-classes", "data", "--metric", "luv", "-o", "m.npz").out + cli("describe", "m.npz").out
    assert "\x1b" not in printed and "\x07" not in printed
    assert ["1", r"\x1b]0;leaf\x07", "3", "1,200"] in map(str.split, printed.splitlines())


def test_a_turned_photograph_names_exif_and_the_flag(cli):
    exif = Image.Exif()
    exif[274] = 6
    for number in range(3):
        save(f"p{number}.png", picture(mask(number)), exif=exif)
    save("a.json", coco())
    [error] = cli("train-classes", ".").errors
    assert "EXIF" in error and "--no-upright" in error
    assert cli("train-classes", ".", "--no-upright", "--metric", "luv").status == 0


@pytest.mark.parametrize("layout", ["{kind}/{split}", "{split}/{kind}"])
def test_yolo_polygons(layout):
    save("data.yaml", "names: [leaf, fruit]")
    for split, numbers in (("train", [0, 1]), ("valid", [2])):
        save_pictures(layout.format(kind="images", split=split), numbers)
        for number in numbers:
            shares = (np.divide(ring(*box), SHAPE[::-1] * 4) for box in boxes(number).values())
            lines = (" ".join(map(str, [index, *each])) for index, each in enumerate(shares))
            save(layout.format(kind="labels", split=split) + f"/p{number}.txt", "\n".join(lines))
    assert_read_rightly(numbers=[0, 1])
    assert_read_rightly(numbers=[2], split="val")


def test_imagej_roi_sets():
    save_pictures(".", suffix=".tif")
    for number in range(3):
        rois = [
            roifile.ImagejRoi.frompoints(np.reshape(ring(*box), (4, 2)), name=f"{name}-1")
            for name, box in boxes(number).items()
        ]
        roifile.roiwrite(f"p{number}_RoiSet.zip", rois)
    assert_read_rightly()


def test_labelme_without_a_size_with_a_vast_circle_and_a_hidden_shape():
    save_pictures(".", [0])
    shapes = [
        {"label": "fruit", "shape_type": "rectangle", "points": [[40, 20], [51, 31]]},
        {"label": "leaf", "shape_type": "circle", "points": [[0, 0], [3e6, 0]]},
    ]
    save("p0.json", {"imagePath": "p0.png", "shapes": shapes})
    assert (named(load_dataset(".")[0]) == np.where(mask(0) == 2, "fruit", "leaf")).all()


def qupath(name, box, **more):
    outline = np.reshape([*ring(*box), *box[:2]], (5, 2)).tolist()
    geometry = {"type": "Polygon", "coordinates": [outline], **more}
    return {"type": "Feature", "geometry": geometry, "properties": {"classification": {"name": name}}}


@pytest.mark.parametrize("suffix", [".geojson", ".json"])
def test_qupaths_lists_planes_and_nested_shapes(suffix):
    pytest.importorskip("pyogrio")
    save_pictures(".", suffix=".tif")
    for number in range(3):
        features = [*(qupath(*each) for each in boxes(number).items()), qupath("background", (0, 0, 64, 48))]
        save(f"p{number}{suffix}", features if number else {"type": "FeatureCollection", "features": features})
    assert_read_rightly()
    save(f"p2{suffix}", [*features, qupath("leaf", (0, 0, 9, 9), plane={"c": -1, "z": 1, "t": 0})])
    with warns("1 shapes are on other planes"):
        [block] = load_dataset("p2.tif", ground_truth=f"p2{suffix}")
        assert (named(block) == true_names(2)).all()


def test_training_areas_of_one_class_each():
    pytest.importorskip("pyogrio")
    labels = np.repeat([0, 1, 2], 64)[None].repeat(128, axis=0)
    write_geotiff("scene.tif", picture(labels))
    areas = np.zeros(labels.shape, np.uint8)
    for top in (20, 84):
        for value in range(3):
            areas[top : top + 20, 64 * value + 20 : 64 * value + 40] = value + 1
    write_geotiff("areas.tif", areas, nodata=0, transform=TRANSFORM)
    blocks = load_dataset("scene.tif", ground_truth="areas.tif")
    model = train_classifier(blocks, seed=1)
    assert model.info["held_out"]["distances"].keys() == {"luv", "space"}
    assert all(
        (segkit.classify(block.raster(), model).labels == labels[block.window.slices] + 1).all() for block in blocks
    )
    space = segkit.learning.train_space(blocks, verdict=False)
    assert space(COLOURS[0], COLOURS[1]) > 5 * space(COLOURS[0], COLOURS[0] + 3)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("via.json", '{"p0": {"regions": [{"shape_attributes": {}}]}}', r"\(VIA\).*export as COCO"),
        ("annotations.xml", "<annotations><version>1.1</version></annotations>", "CVAT.*Segmentation mask"),
        ("project.ilp", "", "ilastik.*TIFF"),
    ],
)
def test_other_formats_are_named(name, content, words):
    save_pictures("data")
    save(f"data/{name}", content)
    for options in ({}, {"ground_truth": f"data/{name}"}):
        with pytest.raises(segkit.DataError, match=words):
            load_dataset("data", **options)
