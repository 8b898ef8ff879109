"""Costs that must not outgrow their jobs. Their times are in evaluation/growth.py."""

import numpy as np

import segkit
from segkit.learning.merging import fitting


def test_a_strips_legend_is_one_row():
    classes = segkit.grow(np.zeros((3, 60_000), np.uint8), points={1: [(0, 0)], 2: [(2, 59_999)]})
    assert len(classes.overlay()) < 30


def test_a_merge_model_learns_from_examples_that_do_not_fit_in_memory(own_dataset, monkeypatch):
    def trained():
        return segkit.learning.train_merge_model(own_dataset, views=2, members=1, verdict=False)

    whole = trained()
    monkeypatch.setattr(fitting, "_MOST_KEPT_EXAMPLES", 0)
    assert trained().fingerprint() == whole.fingerprint()
    monkeypatch.setattr(fitting, "_MOST_ROWS_EACH", 150)
    partly = trained()
    assert partly.fingerprint() != whole.fingerprint()
    assert partly.info["covering"] > whole.info["covering"] - 0.1
