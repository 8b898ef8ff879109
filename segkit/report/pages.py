"""What the self-contained HTML pages share."""

import base64
import html
from importlib.resources import files

import imageio.v3 as iio
import numpy as np
from PIL import Image

from segkit._version import __version__

FORMAT_VERSION = 1


def asset(name: str) -> str:
    return files("segkit.report").joinpath(name).read_text("utf-8")


def data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def jpeg_url(picture: np.ndarray, longest_side: int) -> str:
    image = Image.fromarray(picture)
    image.thumbnail((longest_side, longest_side), Image.Resampling.LANCZOS)
    encoded = iio.imwrite("<bytes>", np.asarray(image), plugin="pillow", extension=".jpg", quality=88, subsampling=0)
    return data_url("image/jpeg", encoded)


def page(title: str, body: str, *, style: str = "") -> str:
    """`style` is CSS for this kind of page alone."""
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="segkit {__version__}">
<meta name="segkit-format-version" content="{FORMAT_VERSION}">
<link rel="icon" href="data:,">
<title>{html.escape(title)}</title>
<style>{asset("page.css")}{style}</style>
</head>
<body>
<h1>{html.escape(title)}</h1>
{body}
</body>
</html>
"""
