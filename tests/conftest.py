import json
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from browsers import LAPTOP, MissingBrowser, launched
from explorer_user import User
from hypothesis import settings
from made_fields import FIELDS
from PIL import Image
from skimage import data

import segkit
from segkit.cli.main import run
from segkit.learning.spaces import from_labels

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("SEGKIT_TEST_DATA")
    if not folder:
        pytest.skip("SEGKIT_TEST_DATA does not name the reference data (see data/README.md)")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def published(reference_data):
    return json.loads((reference_data / "reference/perrot-published-metrics.json").read_text())


@pytest.fixture(scope="session")
def photo():
    image = np.array(Image.fromarray(data.coffee()).resize((150, 100), Image.Resampling.LANCZOS))
    image.flags.writeable = False
    return image


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command line in this process, from an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        errors = [line for line in err.splitlines() if line.startswith("error: ")]
        return SimpleNamespace(status=status, out=out, err=err, errors=errors)

    return call


@pytest.fixture
def photos(cli):
    """A folder of that name, with four simulated photographs of plants."""
    Path("photos").mkdir()
    for name, (image, _, _) in FIELDS.items():
        Image.fromarray(image).save(f"photos/{name}.png")


@pytest.fixture(scope="session")
def own_dataset(tmp_path_factory):
    """Six synthetic images of coloured cells under uneven light, in images/ and masks/."""
    root, random = tmp_path_factory.mktemp("cells"), np.random.default_rng(0)
    (root / "images").mkdir()
    y, x = np.mgrid[:72, :96]
    for index in range(6):
        seeds = random.uniform(0, (72, 96), (5, 2))
        labels = np.hypot(y[..., None] - seeds[:, 0], x[..., None] - seeds[:, 1]).argmin(axis=2)
        tints = random.normal(0, 28, (5, 3))
        colours = 128 + (tints - tints.mean(axis=1, keepdims=True))[labels]
        colours += 35 * np.sin(x / 3 + y / 5 + index)[..., None] + random.normal(0, 3, colours.shape)
        Image.fromarray(colours.clip(0, 255).astype(np.uint8)).save(root / f"images/cells{index}.png")
        segkit.write_labels(root / f"masks/cells{index}.png", labels)
    return root


@pytest.fixture
def brief_training(monkeypatch):
    """Networks take few steps. It is for tests of what goes into a model, and never of how good the model is."""
    monkeypatch.setattr("segkit.learning.merging.networks._LEAST_STEPS", 40)
    monkeypatch.setattr("segkit.learning.merging.heads._STEPS", 40)
    monkeypatch.setattr(from_labels, "_FOR_FEW", from_labels.QUICK)


@pytest.fixture(scope="module", params=["chromium", pytest.param("firefox", marks=pytest.mark.slow)])
def each_browser(request, tmp_path_factory):
    try:
        with launched(request.param, tmp_path_factory.mktemp(request.param)) as browser:
            yield browser
    except MissingBrowser as reason:
        pytest.skip(str(reason))


@pytest.fixture
def new_user(each_browser, request, tmp_path, monkeypatch):
    """Opens a tab of the explorer. A test's tabs share their storage, and any uncaught error or dialog fails it."""
    monkeypatch.chdir(tmp_path)
    trouble = []
    with each_browser.profile(getattr(request, "param", LAPTOP), trouble) as new_tab:
        yield lambda: User(new_tab())
    assert trouble == []
