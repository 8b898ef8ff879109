"""Prints what pyproject.toml admits: its `extras`, its `oldest` or `newest` Python, or the `lowest` libraries."""

import re
import sys
import tomllib
from itertools import chain
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
extras = project["optional-dependencies"]
oldest, too_new = map(int, re.findall(r"3\.(\d+)", project["requires-python"]))
bounded = sorted({each for each in chain(project["dependencies"], *extras.values()) if ">=" in each})
answers = {
    "extras": ",".join(extra for extra in extras if extra not in ("napari", "networks")),  # their own tests add those
    "oldest": f"3.{oldest}",
    "newest": f"3.{too_new - 1}",
    "lowest": "\n".join(re.sub(r"(\[.*\])?>=", "==", each) for each in bounded if not each.startswith("torch")),
}
print(answers[sys.argv[1]])
