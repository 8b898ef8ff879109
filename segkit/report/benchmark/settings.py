"""What a benchmark ran on, and how: the part of its page that lets a reader repeat it."""

import os
import re
from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from segkit.evaluation.runs import Benchmark, versions
from segkit.methods.meanshift.first_regions import FIRST_BANDWIDTH
from segkit.report.benchmark import wording


def _literal(value: Any) -> str:
    """Python for a value. An object that has no such text is a name in angle brackets."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, str | os.PathLike):
        return repr(os.fspath(value))
    if isinstance(value, int | float):
        return repr(value)
    name = getattr(value, "name", None) or getattr(value, "__name__", type(value).__name__)
    return f"<{str(name).strip('<>')}>"


def python_call(dataset: Any, metrics: list[Any], merge_models: list[Any], options: dict[str, Any]) -> str:
    words = [_literal(dataset) if isinstance(dataset, str | os.PathLike) else "<samples>", _literal(metrics)]
    options = {"merge_models": merge_models or None, **options}
    words += [f"{name}={_literal(value)}" for name, value in options.items() if value is not None]
    return f"segkit.benchmark({', '.join(words)})"


def _common_folder(files: Iterable[Any]) -> str:
    """The folder that holds them all, from the current one if it lies inside that."""
    folders = [Path(file).absolute().parent for file in files]
    try:
        folder = Path(os.path.commonpath(folders))
    except ValueError:  # on different drives
        return "several folders"
    return str(folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder)


def image_folder(benchmark: Benchmark) -> str:
    if benchmark.samples[0].image is not None:
        return "memory"
    return _common_folder(sample.image_path for sample in benchmark.samples)


def _data_rows(benchmark: Benchmark) -> dict[str, str]:
    samples = benchmark.samples
    people = next(iter(benchmark.scores.values())).values("people")
    per_image = " to ".join(dict.fromkeys(f"{count:.0f}" for count in (people.min(), people.max())))
    truths = [path for sample in samples for path in sample.truth_paths]
    truth_folder = _common_folder(truths) if Path(truths[0]).is_file() else "memory"
    rows = {
        "Data set": f"{wording.counted(len(samples), 'image')} from {image_folder(benchmark)}",
        "Ground truth": f"{per_image} for each image, from {truth_folder}",
    }
    if samples[0].ignore:
        rows["Labels left out (ignore)"] = wording.listed(map(str, samples[0].ignore))
    return rows | {f"Reading ({name})": str(value) for name, value in samples[0].reading.changes().items()}


def _sweep_rows(benchmark: Benchmark) -> dict[str, str]:
    rows = {
        "Mode": "Hierarchy: each image's regions are merged into a tree, which is cut at each level from fine to coarse"
        if benchmark.is_hierarchy
        else "Threshold: neighbours are joined if their colours are closer than a threshold, in the distance's units"
    }
    for name, scores in benchmark.scores.items():
        levels = ", ".join(f"{level:.4g}" for level in scores.levels)
        rows[f"{wording.level_word(benchmark).capitalize()}s swept for {name}"] = (
            f"{levels} (average segment size {wording.swept_sizes(scores)} pixels)"
        )
    return rows


def _option_rows(benchmark: Benchmark) -> dict[str, str]:
    """Only the options that had an effect."""
    settings, rows = next(iter(benchmark.methods.values())).settings, {}
    if settings.fixed_bandwidth:
        rows["Colour bandwidth (fixed_bandwidth)"] = f"{settings.fixed_bandwidth:g} × each distance's scale"
    elif benchmark.is_hierarchy:
        rows["Colour bandwidth"] = f"{FIRST_BANDWIDTH:g} × each distance's scale"
    else:
        rows["Colour bandwidth (ratio)"] = f"{settings.ratio:g} × the threshold"
    rows["Filter radius (spatial_radius)"] = f"{settings.spatial_radius:g} pixels"
    rows["Filter weights (kernel)"] = settings.kernel
    rows["Kind of mean shift (variant)"] = settings.variant
    rows["Filter without shortcuts (exact)"] = "yes" if settings.exact else "no"
    if not benchmark.is_hierarchy:
        rows["What is compared (grouping)"] = settings.grouping
        rows["Neighbours of a pixel (connectivity)"] = str(settings.connectivity)
    if settings.min_size:
        rows["Smallest segment (min_size)"] = wording.counted(settings.min_size, "pixel")
    return rows


def settings_section(benchmark: Benchmark, command: str | None) -> str:
    rows = _data_rows(benchmark) | _sweep_rows(benchmark) | _option_rows(benchmark)
    rows["Versions"] = ", ".join(f"{name} {version}" for name, version in versions().items())
    items = "".join(f"<dt>{escape(name)}</dt><dd>{escape(value)}</dd>" for name, value in rows.items())
    if command:
        copy = '<button type="button" id="copy">Copy</button>'
        words = re.sub(r"(?<= )--[\w-]+", r"<span>\g<0></span>", escape(command))  # so that no line breaks in a flag
        items = f'<dt>Command</dt><dd class="command"><code id="command">{words}</code>{copy}</dd>{items}'
    return f'<section id="settings"><h2>Settings</h2><dl>{items}</dl></section>'
