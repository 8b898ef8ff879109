"""Joining the page's markup, style, scripts and data into one file.

Of the scripts' folders, `editing` has the classes, layers, tools and undo; `growing` a port of `methods/strokes`;
`drawing` the views; `files` the formats; `controls` the buttons and keys; and `folder` what `segkit label` adds.
"""

import html
from importlib.resources import files
from string import Template
from typing import Any

from segkit._support.files import to_json
from segkit._version import __version__

FORMAT_VERSION = 1

# In the order in which they run. They share one scope, and only `main` does anything when it is loaded.
_SHARED_SCRIPTS = ("basics", "runs")
_PAGE_SCRIPTS = (
    "hierarchy",
    "photo",
    *(f"editing/{name}" for name in ("classes", "work", "tools", "storage")),
    *(f"drawing/{name}" for name in ("viewport", "segments", "overlays", "panel", "stage")),
    *(f"files/{name}" for name in ("png", "png_reading", "masks", "outlines", "annotations", "saving", "opening")),
    *(f"controls/{name}" for name in ("messages", "commands", "class_list", "toolbar", "actions")),
    *(f"controls/{name}" for name in ("pointer", "keyboard")),
)
# Only `segkit label` serves these.
_FOLDER_SCRIPTS = tuple(
    f"folder/{name}"
    for name in (
        *("server", "classes", "changes", "outbox", "mask_file", "prediction"),
        *("objects", "corrector", "selection", "tools", "stage"),
        *("panel", "measuring", "viewing", "results", "checking", "folder"),
    )
)
# Only the offline page grows strokes. These run in a worker, so that drawing never waits for them.
_WORKER_SCRIPTS = tuple(
    f"growing/{name}" for name in ("nodes", "random_walk", "cues", "spreading", "flooding", "worker")
)


def _asset(name: str) -> str:
    return files("segkit.explorer").joinpath(name).read_text("utf-8")


def _scripts(names: tuple[str, ...], attributes: str = "") -> list[str]:
    return [f'<script data-name="{name}"{attributes}>\n{_asset(f"scripts/{name}.js")}</script>' for name in names]


def assemble(title: str, data: dict[str, Any]) -> str:
    is_served = "folder" in data
    scripts = [
        *_scripts(_SHARED_SCRIPTS, " data-worker"),
        *_scripts(() if is_served else _WORKER_SCRIPTS, ' data-worker type="text/plain"'),
        *_scripts((*_PAGE_SCRIPTS, *(_FOLDER_SCRIPTS if is_served else ("editing/grower",)), "main")),
    ]
    return Template(_asset("page.html")).substitute(
        version=__version__,
        format_version=FORMAT_VERSION,
        image=" ".join(str(data[key]) for key in ("fileHash", "filePlace", "frame") if data[key] is not None),
        mode="served" if is_served else "offline",
        title=html.escape(title),
        style=_asset("page.css") + (_asset("folder.css") if is_served else ""),
        folder=_asset("folder.html") if is_served else "",
        data=to_json(data, None).replace("<", "\\u003c"),  # with no "<" left, no name can end the script element
        scripts="\n".join(scripts),
    )
