"""`segkit describe` on every kind of model file."""

import json
from pathlib import Path

import pytest

import segkit

FORMATS = Path(__file__).parent / "formats"


@pytest.mark.parametrize("path", sorted(FORMATS.glob("v*/*.npz")), ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_every_stored_model_is_described(cli, path):
    assert cli("describe", path).out.split()[:2] == ["name", path.stem]
    facts = json.loads(cli("describe", path, "--json").out)
    if path.stem.startswith("classifier"):
        assert facts["names"] == {str(value): name for value, name in segkit.load_classifier(path).names.items()}
        assert facts["has_objects"] == ("objects" in path.stem)
        assert (facts["features"] is not None) == ("features" in path.stem)
    if path.stem == "merge":
        assert (facts["holds"], facts["level"]) == ("merge model", segkit.load_merge_model(path).level)


def test_a_merge_model_by_name(cli):
    facts = json.loads(cli("describe", "dinov2-v1", "--json").out)
    assert (facts["kind"], facts["level"], facts["features"]) == ("features-v1", 0.3, "dinov2")
    assert "only a distance can be drawn" in cli("describe", "learned", "--contours", "c.png").errors[0]
