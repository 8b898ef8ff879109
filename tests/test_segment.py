import csv
import io

import numpy as np
import plain_numpy
import pytest
from helpers import FORMS, assert_well_formed, same_partition
from PIL import Image
from skimage import measure, segmentation

import segkit

MODES = [
    {"threshold": 6},
    {"threshold": 6, "grouping": "pixels", "min_size": 5},
    {},
    {"n_segments": 3},
    {"merge_model": "plain"},
]


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize(
    ("grouping", "plain"), [("pixels", plain_numpy.link_pixels), ("regions", plain_numpy.join_regions)]
)
@pytest.mark.parametrize("name", FORMS)
def test_grouping_is_the_plain_algorithm(photo, name, grouping, plain, connectivity):
    metric, threshold = FORMS[name], 1.5 * FORMS[name].scale
    image = photo[20:29, 98:108].astype(np.uint16) * 250 + np.random.default_rng(0).integers(
        0, 250, (9, 10, 3), np.uint16
    )
    # At radius 1 a window holds only its own pixel, so the filter changes nothing.
    result = segkit.segment(
        image, metric, threshold=threshold, spatial_radius=1, grouping=grouping, connectivity=connectivity
    )
    colours = metric.form.space.from_rgb(segkit.to_colours(image).T).T
    assert 1 < result.n_segments < 80
    assert same_partition(result.labels, plain(colours, plain_numpy.working_distance(metric), threshold, connectivity))
    assert_well_formed(result, connectivity)


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("by_threshold", [True, False])
def test_labels_are_connected_and_the_same_on_any_threads(photo, name, by_threshold):
    mode = {"threshold": 2 * FORMS[name].scale} if by_threshold else {}
    one, many = (segkit.segment(photo, FORMS[name], threads=threads, **mode) for threads in (1, 5))
    assert_well_formed(one)
    assert one.n_segments > 1
    np.testing.assert_array_equal(one.labels, many.labels)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 1), (2, 2), (40, 30), (1, 400_000), (700, 500)])
@pytest.mark.filterwarnings("ignore:asked for 3 segments")
def test_flat_images_are_one_segment(mode, shape):
    result = segkit.segment(np.full((*shape, 3), 77, np.uint8), **mode)
    assert result.n_segments == 1
    np.testing.assert_array_equal(result.labels, np.ones(shape))


@pytest.mark.parametrize("mode", [{"threshold": 6}, {}, {"merge_model": "plain"}])
@pytest.mark.parametrize("repeats", [(1, 20), (4, 4), (30, 40), (160, 240), (500, 700)])
def test_blocks_of_colour_are_found_exactly(mode, repeats):
    blocks = np.kron([[0, 1], [2, 3]], np.ones(repeats, int))
    image = np.uint8([[220, 40, 40], [40, 180, 60], [40, 60, 200], [240, 220, 60]])[blocks]
    np.testing.assert_array_equal(segkit.segment(image, **mode).labels, blocks + 1)


@pytest.mark.parametrize(
    "mode", [{"threshold": 3}, {"threshold": 3, "grouping": "pixels"}, {"level": 0}, {"level": 0, "detail": 0.15}]
)
@pytest.mark.parametrize("min_size", [2, 40, 700])
def test_min_size_holds_but_for_islands(photo, mode, min_size):
    mask = np.ones(photo.shape[:2], bool)
    mask[:3, :3], mask[0, 0] = False, True
    result = segkit.segment(photo, min_size=min_size, mask=mask, **mode)
    areas = np.bincount(result.labels.ravel())
    assert areas[1] == 1
    assert areas[2:].min() >= min_size
    assert result.n_segments > 4
    assert_well_formed(result)


def test_min_size_is_off_by_default_with_a_threshold(photo):
    assert segkit.segment(photo, threshold=6).regions()["area"].min() == 1


@pytest.mark.parametrize("mode", [*MODES, {"detail": 0.15}])
@pytest.mark.filterwarnings("ignore:asked for 3 segments")
def test_hidden_pixels_are_label_0_and_have_no_say(photo, mode):
    y, x = np.mgrid[:100, :150]
    mask = np.hypot(y - 50, x - 70) < 45
    result = segkit.segment(photo, mask=mask, **mode)
    np.testing.assert_array_equal(result.labels > 0, mask)
    transparent = np.dstack([np.where(mask[..., None], photo, 255 - photo), mask.astype(np.uint8)])
    np.testing.assert_array_equal(segkit.segment(transparent, **mode).labels, result.labels)
    nothing = segkit.segment(photo, mask=np.zeros_like(mask), **mode)
    assert (nothing.n_segments, nothing.labels.max(), len(nothing.regions()["area"])) == (0, 0, 0)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"threshold": 1, "n_segments": 2}, "exclude"),
        ({"level": 0.5, "n_segments": 2}, "exclude"),
        ({"threshold": 0}, "threshold"),
        ({"threshold": np.nan}, "threshold"),
        ({"level": 1.5}, "level"),
        ({"n_segments": 0}, "n_segments"),
        ({"n_segments": 2.5}, "n_segments"),
        ({"bandwidth": -1}, "bandwidth"),
        ({"spatial_radius": 1e6}, "spatial_radius"),
        ({"min_size": -1}, "min_size"),
        ({"kernel": "box"}, "kernel"),
        ({"grouping": "pixels"}, "only be used with a threshold"),
        ({"threshold": 1, "detail": 2}, "cannot be used with a threshold"),
        ({"mask": np.ones((150, 100))}, "EXIF"),
        ({"max_pixels": 1000}, "over the limit"),
    ],
)
def test_bad_options_are_named(photo, options, cause):
    with pytest.raises(segkit.SegkitError, match=cause):
        segkit.segment(photo, **options)


def test_region_table_matches_regionprops(photo, tmp_path):
    result = segkit.segment(photo, n_segments=9)
    ours, theirs = result.regions(), measure.regionprops(result.labels, photo)
    for columns, name in (
        (["area"], "area"),
        (["row", "column"], "centroid"),
        (["top", "left", "bottom", "right"], "bbox"),
        (["red", "green", "blue"], "intensity_mean"),
    ):
        np.testing.assert_allclose(
            np.squeeze([ours[column] for column in columns]).T, [region[name] for region in theirs]
        )
    result.save_regions(tmp_path / "regions.csv")
    rows = list(csv.DictReader((tmp_path / "regions.csv").read_text().splitlines()))
    assert [int(row["area"]) for row in rows] == ours["area"].tolist()


def test_pictures(photo):
    image = photo.copy()
    result = segkit.segment(image, n_segments=5)
    image[:] = 0  # a reused frame buffer must not change the result
    drawn = (result.overlay() != photo).any(axis=2)
    marked = (segmentation.mark_boundaries(photo, result.labels, mode="thick") == (1, 1, 0)).all(axis=2)
    assert 0.4 * marked.sum() < drawn.sum() == (drawn & marked).sum()
    np.testing.assert_array_equal(result.mean_colours()[0, 0], photo[result.labels == 1].mean(axis=0).round())
    np.testing.assert_array_equal(Image.open(io.BytesIO(result._repr_png_())), result.overlay())
