"""The demo's picture: strokes on a photograph, and its segments before and after learning from them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from segkit._support.files import PathLike
from segkit.report.figures import new_figure, plain, save_figure
from segkit.results.segmentation import Segmentation

_STROKE_COLOURS = np.array([(0, 220, 120), (60, 170, 255)], np.uint8)


def draw_demo(photo: np.ndarray, strokes: np.ndarray, results: Mapping[str, Segmentation], path: PathLike) -> None:
    marked = photo.copy()
    marked[strokes > 0] = _STROKE_COLOURS[strokes[strokes > 0] - 1]
    pictures = {"A few strokes": marked}
    pictures |= {f"{name}: {result.n_segments} segments": result.mean_colours() for name, result in results.items()}
    figure = new_figure(5 * len(pictures), 5 * photo.shape[0] / photo.shape[1] + 0.4)
    panels: Any = figure.subplots(1, len(pictures))
    for panel, (title, picture) in zip(panels, pictures.items(), strict=True):
        panel.imshow(picture)
        panel.set_title(plain(title), fontsize=15)
        panel.set_axis_off()
    save_figure(figure, path)
