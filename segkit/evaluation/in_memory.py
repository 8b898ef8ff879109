"""Pairing results and ground truth where either is a list of arrays."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from segkit.datasets.loading import as_samples, load_dataset
from segkit.datasets.samples import Sample
from segkit.datasets.truths import as_source
from segkit.errors import DataError
from segkit.measures.truth import Ignore


def _as_sample(truth: Any, number: int) -> Any:
    """A tuple of two is an image and its labels. Several people's labels come in a list."""
    if isinstance(truth, Sample) or (isinstance(truth, tuple) and len(truth) == 2):
        return truth
    name = f"image {number}"
    return Sample(name, Path(name), (as_source(truth, f"the labels of {name}"),))


def with_samples(results: Any, ground_truth: Any, ignore: Ignore, **options: Any) -> dict[str, tuple[Any, Sample]]:
    """Each result and its sample, by name. A dict of results goes by the samples' names, and a list by their order."""
    if isinstance(results, str | os.PathLike):
        raise DataError("ground truth in memory needs the results in memory too: read them with segkit.read_labels")
    if not isinstance(results, Mapping | list | tuple):
        raise DataError(f"the results are a path, a list or a dict, not a {type(results).__name__}: put one in a list")
    if isinstance(ground_truth, str | os.PathLike):
        samples = load_dataset(ground_truth, ignore=ignore, **options)
    else:
        items = ground_truth.values() if isinstance(ground_truth, Mapping) else ground_truth
        samples = as_samples([_as_sample(truth, number) for number, truth in enumerate(items)], ignore=ignore)
    if isinstance(ground_truth, Mapping):
        samples = [replace(sample, name=name) for name, sample in zip(ground_truth, samples, strict=True)]
    by_name = {sample.name: sample for sample in samples}
    if len(by_name) < len(samples):  # files of one name in several folders
        by_name = {f"{sample.name} ({number})": sample for number, sample in enumerate(samples)}
    if not isinstance(results, Mapping):
        if len(results) != len(samples):
            raise DataError(f"there are {len(results)} results, but ground truth for {len(samples)} images")
        results = dict(zip(by_name, results, strict=True))
    if not results:
        raise DataError("there are no results")
    if missing := [name for name in results if name not in by_name]:
        raise DataError(f"there is no ground truth for {missing[0]!r} ({len(missing)} of {len(results)} lack it)")
    return {str(name): (result, by_name[name]) for name, result in results.items()}


def are_files(results: Any, ground_truth: Any) -> bool:
    return isinstance(results, str | os.PathLike) and isinstance(ground_truth, str | os.PathLike)
