"""Counting with no labels. The images are simulated, unless they come from the reference data."""

import csv
import io
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
import skimage.data
import tifffile
from made_nuclei import nuclei
from onnx.external_data_helper import convert_model_to_external_data
from onnx.reference import ReferenceEvaluator
from PIL import Image, ImageDraw, ImageFont
from pycocotools.coco import COCO
from raster_helpers import read_features, write_geotiff

import segkit
from segkit.evaluation import evaluate_objects, load_dataset, object_scores
from segkit.methods.counting import survey
from segkit.methods.counting.model import shipped_counter

pytestmark = pytest.mark.filterwarnings("error::segkit.SegkitWarning", "ignore::DeprecationWarning:pycocotools")
SHIPPED = Path(segkit.__file__).parent / "methods/counting/shipped"
MODELS = ["nuclei", "particles"]


def field(seed=0, shape=(150, 260)):
    """12-bit nuclei of 18 pixels, many in touching pairs, without the specks."""
    image, labels = nuclei(seed, shape)
    for row in range(0, shape[0], 46):
        image[row : row + 5] = np.random.default_rng(row).normal(400, 40, image[row : row + 5].shape)
    return image, labels


IMAGE, TRUTH = field()
EIGHT_BIT = (IMAGE // 16).astype(np.uint8)


def zoomed(values, zoom, method):
    return np.array(Image.fromarray(values).resize([round(side * zoom) for side in values.shape[1::-1]], method))


def as_jpeg(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=50)
    return file


def rows_of(path):
    with Path(path).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "image",
    [
        IMAGE,
        EIGHT_BIT,
        np.dstack([EIGHT_BIT] * 3),
        IMAGE * 1e-3,
        IMAGE.astype(np.int16) - 1000,
        IMAGE + np.uint16(30_000),
    ],
    ids=["12-bit", "8-bit", "RGB", "float", "signed", "offset"],
)
def test_touching_objects_are_parted_at_any_depth(image, model):
    objects = segkit.count(image, model)
    assert object_scores(objects, TRUTH).f1(0.7) == 1 and objects.is_unfamiliar is False
    own = np.atleast_3d(image)[..., 0][objects.labels == 1]
    assert objects.table()["band_1_mean"][0] == pytest.approx(own.mean())


def test_a_negative_has_the_same_objects():
    assert object_scores(segkit.count(255 - EIGHT_BIT), segkit.count(EIGHT_BIT)).f1(0.99) == 1


@pytest.mark.parametrize("zoom", [0.5, 2, 3, 8])
def test_the_size_is_found(zoom):
    image, truth = zoomed(EIGHT_BIT, zoom, Image.BICUBIC), zoomed(TRUTH.astype(np.int32), zoom, Image.NEAREST)
    assert object_scores(segkit.count(image), truth).f1(0.6) > 0.97  # one of 24 may be missed


def test_a_diameter_in_pixels_or_in_micrometres_and_oblong_pixels():
    image = segkit.open_raster(zoomed(EIGHT_BIT, 4, Image.BICUBIC), pixel_size="0.25um")
    by_pixels, by_length = (segkit.count(image, diameter=each) for each in (72, "18um"))
    assert len(by_pixels) == TRUTH.max() and (by_pixels.labels == by_length.labels).all()
    oblong = segkit.count(segkit.open_raster(EIGHT_BIT.repeat(4, axis=1), pixel_size="0.25x1um"))
    assert object_scores(oblong, TRUTH.repeat(4, axis=1)).f1(0.7) > 0.97


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("seed", range(3))
def test_blank_and_noisy_frames_hold_nothing(model, seed):
    random, shape = np.random.default_rng(seed), (200 + 60 * seed, 300)
    frames = [
        np.full(shape, 127 * seed, np.uint8),
        random.normal(500, 20, shape).astype(np.uint16),
        random.poisson(0.3 * 10**seed, shape).astype(np.uint16),
        random.integers(0, 256, (*shape, 3), np.uint8),
        np.array(Image.open(as_jpeg(random.normal(50, 4, shape).astype(np.uint8)))),
        120 - np.square(np.indices(shape).T / shape - 0.5).sum(axis=2) * 100 + random.normal(0, 2, shape[::-1]),
        (np.linspace(50, 120, 300) + random.normal(0, 2, shape)).astype(np.uint8),
    ]
    assert [len(segkit.count(frame, model)) for frame in frames] == [0] * len(frames)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("dimming", [1, 3])
def test_a_scale_bar_and_a_caption_are_no_objects(model, dimming):
    picture = Image.fromarray(np.vstack([EIGHT_BIT, EIGHT_BIT[:5].repeat(10, axis=0)]) // dimming)
    pen = ImageDraw.Draw(picture)
    pen.rectangle((170, 186, 245, 192), 255)
    pen.text((176, 162), "50 um", 255, ImageFont.load_default(20))
    pen.text((6, 165), "(b) Control", 255, ImageFont.load_default(24))
    assert object_scores(segkit.count(np.array(picture), model), np.pad(TRUTH, ((0, 50), (0, 0)))).f1() == 1


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (17, 15)])
def test_tiny_images(shape):
    assert segkit.count(np.zeros(shape, np.uint8)).labels.shape == shape


def test_a_mask_and_a_least_size():
    is_left = np.arange(260) < 128 + np.zeros((150, 1))
    assert object_scores(segkit.count(IMAGE, mask=is_left), TRUTH * is_left).f1() == 1
    assert len(segkit.count(IMAGE, mask=np.zeros_like(is_left))) == 0
    areas = segkit.count(IMAGE).table()["area"]
    least = int(np.median(areas))
    assert segkit.count(IMAGE, min_size=least).table()["area"].tolist() == areas[areas >= least].tolist()


@pytest.mark.parametrize("zoom", [0.5, 1, 3])
def test_tiles_and_threads_change_nothing(zoom, monkeypatch):
    image = zoomed(field(1, (330, 350))[0].astype(np.int32), zoom, Image.BICUBIC).astype(np.uint16)
    whole, tiled = segkit.count(image, threads=2).labels, np.zeros(image.shape, np.int32)
    segkit.tiled.count(image, tiled, tile=128)
    assert (segkit.count(image, threads=1).labels == whole).all()
    assert tiled.max() == whole.max() and (tiled != whole).mean() < 1e-4
    monkeypatch.setattr(survey, "WHOLE_PIXELS", 10_000)  # as for an image that the network cannot take at once
    monkeypatch.setattr(survey, "_SIDE", 192)
    assert object_scores(segkit.count(image), whole).f1(0.8) == 1


@pytest.mark.parametrize("tile", [0, 128])
def test_a_folder_gives_every_output(cli, tile):
    Path("new").mkdir()
    tifffile.imwrite("new/a.tif", IMAGE, imagej=True, resolution=(2, 2), metadata={"unit": "um"})
    write_geotiff("new/b.tif", field(1)[0][..., None])
    saved = "objects,geojson,gpkg,coco,yolo,labelme"
    command = (
        "count",
        "new",
        "--summary",
        "nuclei.csv",
        "--save",
        saved,
        "--tile",
        tile,
        "--skip-existing",
        "-o",
        "out",
    )
    run, counts = cli(*command), [TRUTH.max(), field(1)[1].max()]
    assert run.status == 0 and f"a.tif: {counts[0]} objects" in run.out and "warning" not in run.err
    assert cli(*command).out.count("already done") == 2
    numbers, rows = segkit.read_labels("out/a_objects.tif"), rows_of("nuclei.csv")
    assert len(rows) == len(COCO("out/objects_coco.json").anns) == sum(counts)
    assert [float(row["area_um2"]) for row in rows[: counts[0]]] == (np.bincount(numbers.ravel())[1:] / 4).tolist()
    assert {(row["name"], row["unfamiliar"]) for row in rows} == {("nucleus", "False")}
    assert len(read_features("out/b.gpkg")[0]) == len(Path("out/b.txt").read_text().splitlines()) == counts[1]
    assert '0: "nucleus"' in Path("out/objects_yolo.yaml").read_text()
    assert evaluate_objects("out/a_objects.tif", "out/a.geojson").panoptic_quality == 1


def test_a_stack_and_a_choice_of_bands(cli):
    stack = np.array([[np.zeros_like(IMAGE), field(seed)[0]] for seed in range(2)])
    tifffile.imwrite("a.tif", stack, imagej=True, metadata={"axes": "TCYX"})
    [error] = cli("count", "a.tif", "--frame", 0).errors
    assert "2 bands" in error and "--bands" in error
    assert cli("count", "a.tif", "--frame", "all", "--bands", 2).status == 0
    frames = [int(row["frame"]) for row in rows_of("a_frames_objects.csv")]
    assert np.bincount(frames).tolist() == [field(seed)[1].max() for seed in range(2)]


@pytest.mark.parametrize("name", ["astronaut", "coffee", "chelsea"])
def test_a_photograph_is_flagged(name):
    with pytest.warns(segkit.SegkitWarning, match="unlike what the model knows"):
        objects = segkit.count(getattr(skimage.data, name)()[::2, ::2])
    assert objects.is_unfamiliar and objects.table()["unfamiliar"].all()


def test_onnxruntime_agrees_with_the_reference_evaluator():
    graph, planes = shipped_counter("nuclei").graph, np.random.default_rng(0).random((3, 16, 32), np.float32)
    [expected] = ReferenceEvaluator(graph.code).run(["estimates"], {"image": planes[None]})
    np.testing.assert_allclose(graph.run(planes, "estimates")[0], expected[0], atol=2e-3)


def with_graph(code):
    np.savez("model.npz", **dict(np.load(SHIPPED / "nuclei-v1.npz")) | {"graph": np.frombuffer(code, np.uint8)})


def graph_with_weights_in_another_file():
    graph = onnx.load_from_string(shipped_counter("nuclei").graph.code)
    convert_model_to_external_data(graph, location="weights.bin")
    onnx.save(graph, "graph.onnx")
    with_graph(Path("graph.onnx").read_bytes())


def graph_of_another_network():
    graph = onnx.load_from_string(shipped_counter("nuclei").graph.code)
    for part in (*graph.graph.node, *graph.graph.output):
        swapped = {"fine": "coarse", "coarse": "fine"}
        for names in (part.input, part.output) if hasattr(part, "input") else ():
            names[:] = [swapped.get(name, name) for name in names]
    with_graph(graph.SerializeToString())


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: None, "it is no file, and none of nuclei, particles"),
        (lambda: Path("model.npz").write_text("weights"), "not a segkit-counter file"),
        (lambda: segkit.load_metric("c2lm").save("model.npz"), "is a segkit-metric file"),
        (lambda: Path("model.npz").write_bytes((SHIPPED / "nuclei-v1.npz").read_bytes()[:9999]), "damaged"),
        (lambda: with_graph(shipped_counter("nuclei").graph.code[:9999]), "damaged: its graph cannot be run"),
        (graph_of_another_network, "damaged: its graph"),
        (graph_with_weights_in_another_file, "refers to another file"),
        (
            lambda: shutil.copy(Path(__file__).parent / "formats/v3/classifier.npz", "model.npz"),
            "not trained on objects",
        ),
    ],
)
def test_a_bad_model_gets_one_line(cli, make, cause):
    tifffile.imwrite("a.tif", IMAGE)
    make()
    run = cli("count", "a.tif", "--model", "model.npz")
    assert run.status == 1 and len(run.err.splitlines()) == 1 and cause in run.err


@pytest.mark.parametrize("diameter", ["0", "-5", "nan", "1e9", "wide", "1x2um", "900", "1nm", "12km", "12um"])
def test_an_absurd_diameter_gets_one_line(cli, diameter):
    tifffile.imwrite("a.tif", IMAGE)
    run = cli("count", "a.tif", "--diameter", diameter, *(["--pixel-size", "1um"] if diameter != "12um" else []))
    assert run.status == 1 and len(run.err.splitlines()) == 1 and "diameter" in run.err


@pytest.mark.filterwarnings("ignore::segkit.SegkitWarning")
def test_a_trained_classifier_counts_too(cli):
    folder = Path(__file__).parent / "formats/v3"
    assert cli("count", folder / "nuclei.tif", "--model", folder / "classifier-of-objects.npz").status == 0
    assert evaluate_objects("nuclei_objects.tif", folder / "nuclei_objects.tif").f1(0.95) == 1


def test_the_bowls_own_layout(cli):
    for seed, name in enumerate(("0a1b", "f3c9")):
        image, labels = field(seed)
        for kind in ("images", "masks"):
            Path("stage1_train", name, kind).mkdir(parents=True)
        Image.fromarray((image // 16).astype(np.uint8)).convert("RGBA").save(f"stage1_train/{name}/images/{name}.png")
        for number in range(1, labels.max() + 1):
            Image.fromarray(np.uint8(255) * (labels == number)).save(f"stage1_train/{name}/masks/{number**5:x}.png")
    for folder in (".", "stage1_train"):
        samples = load_dataset(folder)
        assert [sample.name for sample in samples] == ["0a1b", "f3c9"]
        assert object_scores(samples[0].read_objects().numbers, TRUTH).panoptic_quality == 1
    assert cli("count", "stage1_train", "-o", "out").out.count("->") == 2
    assert evaluate_objects("out", "stage1_train").f1() == 1


@pytest.mark.filterwarnings("ignore::segkit.SegkitWarning")
@pytest.mark.parametrize(
    ("model", "name", "least"),
    [("nuclei", "nuclei/fluorescent", 0.95), ("nuclei", "nuclei/stained", 0.75), ("particles", "particles", 0.75)],
)
def test_real_images(reference_data, model, name, least):
    samples = load_dataset(reference_data / name, split="val", limit=15)
    assert evaluate_objects([segkit.count(each.read_image(), model) for each in samples], samples).f1() > least


def test_the_grain_of_large_nuclei_is_not_counted(reference_data):
    samples = load_dataset(reference_data / "nuclei/bowl", split="val")
    truths = [sample.read_objects().numbers for sample in samples]
    largest = np.argmax([np.median(np.bincount(truth.ravel())[1:]) for truth in truths])
    image = zoomed(samples[largest].read_image()[..., :3], 3, Image.BICUBIC)
    assert len(segkit.count(image)) == pytest.approx(truths[largest].max(), rel=0.3)


def test_one_nucleus_that_fills_the_frame(reference_data):
    assert len(segkit.count(segkit.open_raster(reference_data / "microscopes/xy_8bit__nucleus_calibrated.tif"))) == 1
