"""What the scripts here share: where the reference data is, and the authors' published metric."""

import argparse
import json
import platform
from pathlib import Path
from typing import Any

from segkit._support.files import write_json
from segkit._support.threads import thread_count
from segkit.evaluation.runs import versions
from segkit.metrics import LocalMetric

RESULTS = Path(__file__).parent / "results"
# Resumable work, ignored by git.
RUNS = Path(__file__).parent.parent / "runs"


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the reference data, laid out as in data/README.md")
    return parser


def published_metric(data: Path) -> LocalMetric:
    """The K = 20 metric of Perrot et al."""
    metric = LocalMetric(**json.loads((data / "reference/perrot-published-metrics.json").read_text())["20"])
    metric.name = "published"
    return metric


def save(name: str, results: dict[str, Any]) -> None:
    machine = {"threads": thread_count(), "architecture": platform.machine()}
    write_json(RESULTS / f"{name}.json", {"format_version": 1, "versions": versions(), "machine": machine, **results})
