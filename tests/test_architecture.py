import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import segkit

PACKAGE = Path(segkit.__file__).parent
EVERYONES = {"_support", "_version", "defaults", "errors"}
EXTENDS_NUMBA = "segkit._support.kernel_cache"
# Each may import those before it.
LAYERS = [
    "_support", "io", "metrics", "composites", "regions", "formats", "results", "features", "tiling", "methods",
    "running", "tiled", "measures", "datasets", "evaluation", "learning", "report", "explorer", "labelling",
    "cli",
]  # fmt: skip
FROZEN = "legacy"


def imported_names(layer):
    for path in [*(PACKAGE / layer).rglob("*.py"), *PACKAGE.glob(f"{layer}.py")]:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                yield from (f"{getattr(node, 'module', '')}.{name.name}".strip(".") for name in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_follow_the_data(layer):
    used = {name.split(".")[1] for name in imported_names(layer) if name.startswith("segkit.")}
    assert used
    assert used <= {*LAYERS[: LAYERS.index(layer) + 1], *EVERYONES, FROZEN} | ({"warm_up"} if layer == "cli" else set())


def test_the_segmenter_knows_forms_and_not_distances():
    classes = set(segkit.metrics.__all__) - {"Metric", "load_metric"}
    for folder in ("methods/meanshift", "methods/hierarchy", "methods/superpixels"):
        assert not classes & {name.rpartition(".")[2] for name in imported_names(folder)}


def test_the_plug_in_uses_only_the_public_api():
    inner = [name for name in imported_names("napari_plugin") if name.startswith("segkit.")]
    assert not [name for name in inner if not name.startswith("segkit.napari_plugin.")]
    text = "".join(path.read_text("utf-8") for path in (PACKAGE / "napari_plugin").glob("*.py"))
    assert set(re.findall(r"\bsegkit\.(\w+)", text)) <= {*segkit.__all__, "napari_plugin"}


def test_only_the_readers_of_old_files_use_frozen_code(modules):
    users = {
        name for name, nodes in modules.items() for node in nodes if FROZEN in (getattr(node, "module", None) or "")
    }
    assert {name for name in users if FROZEN not in name} == {"segkit.methods.hierarchy.merging.loading"}


def is_for_type_checkers(node):
    return isinstance(node, ast.If) and ast.unparse(node.test).startswith("TYPE_CHECKING")


@pytest.fixture(scope="module")
def modules():
    """Each module's nodes, by its name."""
    nodes = {}
    for path in sorted(PACKAGE.rglob("*.py")):
        name = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
        tree = ast.parse(path.read_text("utf-8"))
        tree.body = [node for node in tree.body if not is_for_type_checkers(node)]
        nodes[name] = list(ast.walk(tree))
    return nodes


def test_no_imports_run_in_a_circle(modules):
    """Imports inside functions count too."""
    needs = {name: set() for name in modules}
    for name, found in modules.items():
        for node in found:
            if isinstance(node, ast.ImportFrom):
                inner = (f"{node.module}.{each.name}" for each in node.names)
                needs[name] |= {each if each in modules else node.module for each in inner} & modules.keys()
    assert "segkit.methods.hierarchy.building" in needs["segkit.methods.segment"]
    TopologicalSorter(needs).prepare()  # raises on a circle, and names it


def test_private_names_stay_in_their_file(modules):
    public_despite_underscore = {"_asdict", "_fields", "_replace", "_repr_png_"}  # of NamedTuple and IPython
    trespasses = []
    for name, nodes in modules.items():
        if name == EXTENDS_NUMBA:
            continue
        own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        own |= {node.attr for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)}
        for node in nodes:
            if isinstance(node, ast.ImportFrom):
                used = [each.name for each in node.names]
            elif isinstance(node, ast.Attribute) and ast.unparse(node.value) not in ("self", "os"):
                used = {node.attr} - own - public_despite_underscore
            else:
                continue
            trespasses += [(name, each) for each in used if each.startswith("_") and not each.startswith("__")]
    assert trespasses == []
