import ast
from pathlib import Path

import pytest

import segkit

PACKAGE = Path(segkit.__file__).parent
EVERYONES = {"_support", "_version", "defaults", "errors"}
MAY_IMPORT = {
    "_support": set(),
    "io": set(),
    "metrics": set(),
    "segmentation": {"io", "metrics"},
    "evaluation": {"io", "metrics", "segmentation"},
    "learning": {"io", "metrics", "segmentation", "evaluation"},
    "report": {"io", "metrics", "segmentation", "evaluation", "learning"},
}


def imported_names(layer):
    for path in (PACKAGE / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                yield from (f"{getattr(node, 'module', '')}.{name.name}".strip(".") for name in node.names)


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_follow_the_data(layer):
    used = {name.split(".")[1] for name in imported_names(layer) if name.startswith("segkit.")}
    assert used
    assert used <= MAY_IMPORT[layer] | EVERYONES | {layer}


def test_the_segmenter_knows_forms_and_not_distances():
    classes = set(segkit.metrics.__all__) - {"Metric", "load_metric"}
    assert not classes & {name.rpartition(".")[2] for name in imported_names("segmentation")}
