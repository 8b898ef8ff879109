"""Runs the manual. Python and `sh` blocks run in order, page by page; `bash` blocks need a network or hours."""

import doctest
import importlib
import pkgutil
import re
import runpy
import shutil
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import skimage.data
from helpers import MANUAL_BLOCK, run_manual_page
from made_microscopes import write_manuals_examples
from raster_helpers import write_examples

import segkit
from segkit.cli.app import make_app
from segkit.formats.annotations import ANNOTATION_FORMATS
from segkit.formats.outputs import OUTPUTS
from segkit.io.readers.registry import IMAGE_FORMATS
from segkit.methods import METHODS

ROOT = Path(__file__).parent.parent
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("[dem]*/*.md")])
NEEDS_A_NETWORK = ROOT / "docs/features.md"  # test_networks.py runs it
TUTORIAL = ROOT / "docs/objects.md"
VOLUMES = ROOT / "docs/volumes.md"  # test_volumes.py runs it
TRAIN_AND_JUDGE = (ROOT / "README.md", ROOT / "docs/training.md")  # a verdict trains again for each fold

pytestmark = pytest.mark.filterwarnings("ignore::segkit.SegkitWarning")


def page_name(page):
    return str(page.relative_to(ROOT))


def pages_with_code():
    for page in sorted(set(PAGES)):
        if MANUAL_BLOCK.search(page.read_text("utf-8")) and page not in (NEEDS_A_NETWORK, TUTORIAL, VOLUMES):
            yield pytest.param(page, id=page_name(page), marks=[pytest.mark.slow] if page in TRAIN_AND_JUDGE else [])


@pytest.mark.parametrize("page", list(pages_with_code()))
@mock.patch.dict(METHODS)  # the architecture page adds to the registries
@mock.patch.dict(IMAGE_FORMATS)
@mock.patch.dict(OUTPUTS)
@mock.patch.dict(ANNOTATION_FORMATS)
def test_snippets(page, cli, photo, own_dataset):
    if page.name in ("rasters.md", "tiles.md"):
        write_examples(photo)
    if page.name == "microscopes.md":
        write_manuals_examples()
    run_manual_page(page, cli, photo, own_dataset)


@pytest.mark.slow
def test_the_tutorial_on_real_nuclei(cli, reference_data):
    source = reference_data / "nuclei/fluorescent"
    for kind, new in (("images", "new"), ("masks", "new-masks")):
        shutil.copytree(source / kind / "train", f"nuclei/{kind}")
        Path(new).mkdir()
        for path in sorted((source / kind / "val").iterdir())[::4]:
            shutil.copy(path, new)
    text = TUTORIAL.read_text("utf-8")
    runs = [cli(*line.split()) for line in re.findall(r"^ +segkit (.*)$", text, re.MULTILINE)]
    assert [run.status for run in runs] == [0, 0, 0, 0]
    assert float(re.search(r"F1 is ([\d.]+\d)", runs[1].out)[1]) > 0.93
    assert segkit.evaluation.evaluate_objects("taught", "new-masks").f1() > 0.93
    true_areas = np.concatenate(
        [np.bincount(segkit.read_labels(path).ravel())[1:] for path in Path("new-masks").iterdir()]
    )
    areas = np.genfromtxt("nuclei.csv", delimiter=",", names=True)["area_um2"]
    assert len(areas) == pytest.approx(np.count_nonzero(true_areas), rel=0.05)
    assert np.median(areas) == pytest.approx(np.median(true_areas) * 0.65**2, rel=0.15)
    [(_, code)] = MANUAL_BLOCK.findall(text)
    exec(code, {})


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=page_name)
def test_examples(example, cli, capsys):
    runpy.run_path(str(example), run_name="__main__")
    assert "segments" in capsys.readouterr().out


MODULES = [
    each.name
    for each in pkgutil.walk_packages(segkit.__path__, "segkit.")
    if not re.search("__main__|napari", each.name)
]


@pytest.mark.parametrize("name", [name for name in MODULES if ">>>" in Path(find_spec(name).origin).read_text("utf-8")])
def test_docstring_examples(name, cli, own_dataset):
    """They may use `np`, `segkit`, `skimage.data` and the data set `my-data`."""
    shutil.copytree(own_dataset, "my-data")
    failed, tried = doctest.testmod(
        importlib.import_module(name), globs={"np": np, "segkit": segkit, "skimage": skimage}
    )
    assert tried > failed == 0


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))]
    assert links
    assert not [(page.name, link) for page, link in links if not (page.parent / link).exists()]


def test_the_api_page_lists_every_public_name():
    text = (ROOT / "docs/api.md").read_text("utf-8")
    for module in (segkit, segkit.metrics, segkit.evaluation, segkit.learning, segkit.report, segkit.tiled):
        assert all(getattr(module, name) is not None for name in module.__all__)
        assert not [name for name in module.__all__ if not re.search(rf"`(segkit\.)?{name}\b", text)]
    commands = [command.name for command in make_app().registered_commands]
    assert not [name for name in commands if f"`{name}`" not in text]
