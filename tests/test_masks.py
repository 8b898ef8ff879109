"""Masks that are not simply class numbers."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from made_labels import NAMES, assert_read_rightly, mask, named, picture, save, save_pictures, true_names
from PIL import Image
from scipy import ndimage

import segkit
from segkit.evaluation import evaluate_classes, load_dataset
from segkit.learning import train_classifier

pytestmark = [pytest.mark.usefixtures("cli"), pytest.mark.filterwarnings("error::segkit.SegkitWarning")]
GREYS, PAINTS = np.uint8([0, 255, 128]), np.uint8([[0, 0, 0], [0, 200, 0], [255, 0, 0]])


def warns(pattern):
    return pytest.warns(segkit.SegkitWarning, match=pattern)


def blurred(values):
    return ndimage.gaussian_filter(values, (1, 1, 0)[: values.ndim])


@pytest.mark.parametrize("paints", [GREYS, GREYS.clip(0, 1) * 255, PAINTS], ids=["greys", "binary", "colours"])
@pytest.mark.parametrize(("suffix", "spoil"), [(".png", blurred), (".jpg", np.array)])
def test_smoothed_masks_give_their_own_classes(paints, suffix, spoil):
    save_pictures("images")
    for number in range(3):
        save(f"masks/p{number}{suffix}", spoil(paints[mask(number)]), quality=80)
    with warns("smoothed or JPEG"):
        read = np.array([sample.read_class_mask().labels for sample in load_dataset(".")])
    truth = np.array([mask(number) for number in range(3)])
    values = np.array([np.median(read[truth == value]) for value in range(3)])
    assert len(np.unique(read)) == len(np.unique(paints, axis=0)) == len(set(values)) and values[0] == 0
    assert (read == values[truth]).mean() > 0.99


@pytest.mark.parametrize("seed", range(5))
def test_crisp_masks_are_never_changed(seed):
    random, (y, x) = np.random.default_rng(seed), np.indices((48, 64))
    centres = random.uniform(0, (48, 64), (random.integers(3, 60), 2))
    cells = np.hypot(y[..., None] - centres[:, 0], x[..., None] - centres[:, 1]).argmin(axis=2)
    lines = np.where(y % 8 == 0, y * 6, 0)
    lined = np.where(ndimage.binary_dilation(mask(0) > 0) & (mask(0) == 0), 128, (mask(0) > 0) * 255)
    for labels in (random.permutation(256)[cells], cells * 4, lines, lined):
        save_pictures("images", [0])
        save("masks/p0.png", labels.astype(np.uint8))
        assert (load_dataset(".")[0].read_class_mask().labels == labels).all()


@pytest.mark.parametrize("pattern", ["p{0}-{1}-0.png", "p{0}/{1}.png", "{1}/p{0}.png", "p{0}_{1}_mask.png"])
def test_a_file_for_each_class(pattern):
    save_pictures("images")
    for number in range(3):
        for value in (1, 2):
            save("masks/" + pattern.format(number, NAMES[value]), np.uint8(255) * (mask(number) == value))
    assert_read_rightly()
    if pattern.startswith("{1}"):
        return
    for number, value in enumerate((1, 2, 1)):
        Path("masks", pattern.format(number, NAMES[value])).unlink()
    with warns("the one class in its name"):
        assert [set(named(sample).flat) - {"background"} for sample in load_dataset(".")] == [
            {"fruit"}, {"leaf"}, {"fruit"},
        ]  # fmt: skip


@pytest.mark.parametrize("pattern", ["{kind}s/{site}/p{n}.png", "{kind}s/{kind}_{site}_{n}.png"])
def test_binary_masks_of_several_sites_stay_one_class(pattern):
    for number, site in enumerate(("north", "south")):
        save(pattern.format(kind="image", site=site, n=number), picture(mask(number)))
        save(pattern.format(kind="mask", site=site, n=number), np.uint8(255) * (mask(number) > 0))
    assert [sample.read_class_mask().labels.max() for sample in load_dataset(".")] == [255, 255]


def test_two_peoples_binary_masks_stay_two_opinions():
    save_pictures("images", [0])
    for shift, person in enumerate(("first", "second")):
        save(f"masks/p0_{person}.png", np.uint8(255) * (mask(shift) > 0))
    assert len(load_dataset(".")[0].read_truth()) == 2


def test_numbered_objects_name_the_flag_and_a_pickle_is_passed_over(cli):
    y, x = np.indices((48, 64))
    numbers = np.where((y % 16 > 5) & (x % 16 > 5), 1 + y // 16 * 2 + x // 16, 0) * (x < 32)
    numbers = numbers.astype(np.uint16)  # six of them
    for number in range(2):
        save(f"w{number}.tif", picture((numbers > 0).astype(int), number))
        save(f"w{number}_masks.tif", numbers)
        np.save(f"w{number}_seg.npy", {"masks": numbers})
    with warns("--objects"):
        train_classifier(".", metric="luv")


def with_palette(labels, colours):
    image = Image.fromarray(labels)
    image.putpalette([*colours.ravel(), *[0] * (765 - colours.size), 224, 224, 192])
    return image


@pytest.mark.parametrize("style", ["colours", "palette", "grey"])
def test_voc_and_cvat(style):
    save_pictures("JPEGImages", suffix=".jpg")
    lines = (f"{name}:{','.join(map(str, PAINTS[value]))}::" for value, name in NAMES.items())
    save("labelmap.txt", "# label:color_rgb:parts:actions\n" + "\n".join(lines))
    for number in range(3):
        labels = mask(number)
        picture = {"colours": PAINTS[labels], "palette": with_palette(labels, PAINTS), "grey": labels}[style]
        save(f"SegmentationClass/p{number}.png", picture)
    assert_read_rightly()
    save("ImageSets/Segmentation/train.txt", "p0\np1\n")
    save("ImageSets/Segmentation/val.txt", "p2\n")
    assert_read_rightly(numbers=[0, 1])
    assert_read_rightly(numbers=[2], split="val")


def test_vocs_void_and_objects():
    labels, objects = mask(0), mask(0)
    labels[:3], objects[6:16][labels[6:16] == 1] = 255, 3
    save_pictures("JPEGImages", [0], ".jpg")
    save("SegmentationClass/p0.png", with_palette(labels, PAINTS))
    save("SegmentationObject/p0.png", with_palette(objects, PAINTS))
    [sample] = load_dataset(".")
    assert (sample.read_class_mask().counted == (labels != 255)).all()
    assert np.bincount(sample.read_objects().numbers.ravel())[1:].tolist() == [200, 144, 200]


def test_roboflows_splits(cli):
    for split, numbers in (("train", [0, 1]), ("valid", [2, 3])):
        save_pictures(split, numbers, ".jpg")
        save(f"{split}/_classes.csv", "Pixel Value, Class\n0, background\n1, leaf\n2, fruit")
        for number in numbers:
            save(f"{split}/p{number}_mask.png", mask(number))
    assert_read_rightly(numbers=[0, 1])
    assert_read_rightly(numbers=[2, 3], split="val")
    assert "2 done" in cli("segment", "valid", "--threshold", 8, "-o", "out").err


def test_small_things_are_not_taken_for_strokes():
    specks = np.zeros((48, 64), np.uint8)
    specks[4::12, 4:20], specks[5::12, 4:20], specks[4::12, 40:56], specks[5::12, 40:56] = 1, 1, 2, 2
    train_classifier([(picture(specks, seed), specks) for seed in range(2)], metric="luv")
    halves = np.repeat([1, 2], 32)[None].repeat(48, axis=0)
    with warns("--ignore 0"):
        train_classifier([(picture(halves, seed), specks) for seed in range(2)], metric="luv")


def test_other_tools_results_are_paired_and_their_values_compared():
    for number in range(2):
        save(f"truth/p{number}.png", np.uint8(255) * (mask(number) > 0))
        save(f"binary/p{number}_Simple Segmentation.tiff", mask(number).clip(0, 1))
        save(f"from-one/p{number}_Simple Segmentation.tiff", mask(number).clip(0, 1) + 1)
    assert evaluate_classes("binary", "truth").mean_iou == 1
    with warns("values 1, 2, but the ground truth 0, 255"):
        evaluate_classes("from-one", "truth")


def test_predictions_are_never_truth_unannounced():
    model = train_classifier([(picture(mask(n), n), mask(n)) for n in range(2)], metric="luv", names=NAMES)
    save_pictures("data")
    for number in range(2):
        save(f"data/p{number}_mask.png", mask(number))
    segkit.run_batch("classify", "data", "data", model=model)
    with warns("1 images have only a prediction and are left out, such as p2"):
        assert len(load_dataset("data")) == 2
    segkit.run_batch("classify", "data", "out", model=model)
    for path in Path("out").glob("*_classes.png"):
        shutil.copy(path, "data")
    samples = load_dataset("data")
    assert [path.name for each in samples for path in each.truth_paths] == [
        "p0_mask.png",
        "p1_mask.png",
        "p2_classes.png",
    ]
    assert (named(samples[2]) == true_names(2)).all()
    with warns("1 of the label files are segkit's own unedited predictions"):
        train_classifier(samples, metric="luv")
    save_pictures("other/images")
    segkit.run_batch("classify", "other/images", "other/masks", model=model)
    with warns("3 of the label files are segkit's own"):
        train_classifier("other", metric="luv")
