"""What the scripts here share: where the reference data is, and the authors' published metric."""

import argparse
import json
import platform
import re
import sys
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


def is_present(path: Path) -> bool:
    """For the authors' files, which the scripts can do without."""
    if not path.exists():
        print(f"{path} is absent, so the comparison with it is left out (see data/README.md)", file=sys.stderr)
    return path.exists()


def published_metrics(data: Path) -> list[LocalMetric]:
    """The K = 20 metric of Perrot et al., or nothing if its file is absent."""
    path = data / "reference/perrot-published-metrics.json"
    if not is_present(path):
        return []
    metric = LocalMetric(**json.loads(path.read_text())["20"])
    metric.name = "published"
    return [metric]


def cpu_name() -> str:
    described = Path("/proc/cpuinfo")
    named = described.exists() and re.search(r"model name\s*: (.*)", described.read_text())
    return named[1] if named else platform.processor()


def save(name: str, results: dict[str, Any]) -> None:
    machine = {"threads": thread_count(), "architecture": platform.machine(), "cpu": cpu_name()}
    write_json(RESULTS / f"{name}.json", {"format_version": 1, "versions": versions(), "machine": machine, **results})
