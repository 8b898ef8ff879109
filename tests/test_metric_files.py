import copy
import io
import pickle
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from helpers import FORMS
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import segkit
from segkit import load_metric

A, B = np.random.default_rng(0).uniform(0, 255, (2, 50, 3))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("metric") / "good.npz"
    FORMS["c2lm"].save(path)
    return path


def altered(saved, **changes):
    path = saved.with_name("altered.npz")
    np.savez(path, **{key: value for key, value in {**np.load(saved), **changes}.items() if value is not None})
    return path


@pytest.mark.parametrize("name", ["luv", "ciede2000", "global", "singular", "local", "c2lm"])
def test_round_trip(tmp_path, name):
    FORMS[name].save(tmp_path / "copy")
    np.testing.assert_array_equal(load_metric(tmp_path / "copy")(A, B), FORMS[name](A, B))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": None}, "foreign"),
        ({"format": "segkit-merge-model"}, "is a segkit-merge-model file"),
        ({"format_version": 2}, "newer"),
        ({"kind": "future"}, "unknown kind"),
        ({"weights": None}, "lacks weights"),
        ({"info": "[1"}, "damaged"),
        ({"centres": np.full((4, 3), np.inf)}, "non-finite"),
        ({"matrices": np.tile(np.diag([1, 1, -0.1]), (4, 1, 1))}, "indefinite"),
        ({"matrices": np.tile(np.triu(np.ones((3, 3))), (4, 1, 1))}, "not symmetric"),
        ({"matrices": np.zeros((4, 3, 3))}, "is zero"),
        ({"kind": "global", "matrix": np.zeros((3, 3))}, "is zero"),
        ({"kind": "local", "matrices": np.zeros((4, 3, 3)), "global_matrix": np.zeros((3, 3))}, "is zero"),
        ({"weights": np.ones((4, 4, 4))}, "sum to 1"),
        ({"centres": np.zeros((5000, 3))}, "from 1 to 256"),
        ({"centres": np.array([{}])}, "pickled"),
    ],
)
def test_each_fault_is_named(saved, changes, cause):
    with pytest.raises(segkit.MetricError, match=cause):
        load_metric(altered(saved, **changes))


def test_truncated_and_other_files(saved, tmp_path):
    for content, cause in ((saved.read_bytes()[:-40], "truncated"), (b"r,g,b", "not an .npz"), (b"", "not an .npz")):
        (tmp_path / "bad.npz").write_bytes(content)
        with pytest.raises(segkit.MetricError, match=cause):
            load_metric(tmp_path / "bad.npz")


def test_huge_claims_are_refused_from_the_header(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**5,) * 3})
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        archive.writestr("weights.npy", header.getvalue())
    with pytest.raises(segkit.MetricError, match="too large"):
        load_metric(tmp_path / "huge.npz")


def test_a_name_wins_over_a_file(saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "luv").write_bytes(saved.read_bytes())
    assert (load_metric("luv").kind, load_metric("./luv").kind) == ("luv", "c2lm")
    with pytest.raises(ValueError, match="none of rgb, luv"):
        load_metric("hsv")


@given(st.lists(st.tuples(st.integers(0, 10_000), st.integers(0, 255)), max_size=4))
def test_any_bytes_give_the_metric_or_our_error(saved, edits):
    content = bytearray(saved.read_bytes())
    for at, value in edits:
        content[at % len(content)] = value
    saved.with_name("fuzzed.npz").write_bytes(content)
    with suppress(segkit.MetricError):
        np.testing.assert_array_equal(load_metric(saved.with_name("fuzzed.npz"))(A, B), FORMS["c2lm"](A, B))


@given(
    st.sampled_from(["format", "format_version", "kind", "info", "centres", "matrices", "weights"]),
    arrays.arrays(
        arrays.scalar_dtypes() | arrays.byte_string_dtypes(), st.sampled_from([(), (0,), (4, 3), (4, 3, 3), (4, 4, 4)])
    ),
)
def test_any_array_gives_a_distance_or_our_error(saved, key, value):
    with suppress(segkit.MetricError):
        assert np.isfinite(load_metric(altered(saved, **{key: value}))(A, B)).all()


@pytest.mark.parametrize("name", ["global", "local", "c2lm"])
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda metric: pickle.loads(pickle.dumps(metric))])
def test_copies_stay_read_only(name, duplicate):
    held = [value for value in vars(duplicate(FORMS[name])).values() if isinstance(value, np.ndarray)]
    assert held
    assert not any(array.flags.writeable for array in held)
