"""`segkit demo`."""

from pathlib import Path
from typing import TYPE_CHECKING

from segkit.cli import options as o
from segkit.cli.console import show, working

if TYPE_CHECKING:
    import numpy as np

# Model-labelled strokes on scikit-image's photograph of a cup. Each is a line through (x, y) points.
_STROKES = {
    "table": [
        [(30, 130), (150, 40), (230, 12)],
        [(420, 20), (560, 60), (530, 220), (570, 370), (440, 370)],
        [(20, 230), (45, 380), (160, 378), (112, 335)],
    ],
    "red glaze": [
        [(140, 130), (105, 220), (170, 290), (215, 345), (330, 362), (440, 290), (450, 190)],
        [(250, 225), (330, 222), (300, 300), (235, 325)],
    ],
}
_STROKE_WIDTH = 5
_SEGMENTS = 2
_FILES = (
    "coffee.png", "coffee_overlay.png", "coffee_means.png", "coffee_labels.png", "coffee.html",
    "labelled/images/coffee.png", "labelled/masks/coffee.png", "cup.npz", "learning.png",
)  # fmt: skip


def _draw_strokes(height: int, width: int) -> "np.ndarray":
    """0 where unmarked, and a label from 1 for each kind of thing."""
    import numpy as np
    from PIL import Image, ImageDraw

    strokes = Image.new("L", (width, height))
    for label, lines in enumerate(_STROKES.values(), 1):
        for line in lines:
            ImageDraw.Draw(strokes).line(line, label, _STROKE_WIDTH, joint="curve")
    return np.array(strokes)


def _segment_by_default(photo: "np.ndarray", output: Path) -> str:
    import time

    from segkit.io.labels import write_labels
    from segkit.io.writing import write_png
    from segkit.methods.segment import segment

    segment(photo)  # so that the time below is without loading or compiling
    start = time.perf_counter()
    result = segment(photo)
    seconds = time.perf_counter() - start
    write_png(output / "coffee.png", photo)
    write_png(output / "coffee_overlay.png", result.overlay())
    write_png(output / "coffee_means.png", result.mean_colours())
    write_labels(output / "coffee_labels.png", result.labels)
    return f"{result.n_segments} segments in {seconds:.2f} s"


def _learn_from_strokes(photo: "np.ndarray", output: Path) -> None:
    from segkit.io.labels import write_labels
    from segkit.io.writing import write_png
    from segkit.learning import train_space
    from segkit.methods.segment import segment
    from segkit.report.demo_figure import draw_demo

    strokes = _draw_strokes(*photo.shape[:2])
    image_path, strokes_path = (output / "labelled" / folder / "coffee.png" for folder in ("images", "masks"))
    write_png(image_path, photo)
    write_labels(strokes_path, strokes)
    space = train_space([(photo, strokes)], ignore=0, verdict=False)
    space.save(output / "cup.npz")
    results = {
        name: segment(photo, metric, n_segments=_SEGMENTS, merge_model="plain")
        for name, metric in (("L*u*v*", "luv"), ("The learned distance", space))
    }
    draw_demo(photo, strokes, results, output / "learning.png")


def demo(output: o.OutputFolder = Path("demo"), overwrite: o.Overwrite = False) -> None:
    """Segment a photograph that comes with scikit-image, learn a distance from a few strokes on it, and compare."""
    from skimage import data

    from segkit.explorer import explore
    from segkit.formats.ownership import check_replaceable

    check_replaceable([output / name for name in _FILES], overwrite=overwrite)
    photo = data.coffee()
    with working():
        timing = _segment_by_default(photo, output)
        _learn_from_strokes(photo, output)
        explore(output / "coffee.png", output / "coffee.html", ["luv", str(output / "cup.npz")], merge_model="plain")
    show(f"With no labels: {timing}, in {output / 'coffee_overlay.png'} (photograph by Rachel Michetti, CC0).")
    show(f"From a few model-labelled strokes in {output / 'labelled'}, it learned {output / 'cup.npz'}.")
    show(f"{output / 'learning.png'} shows that distance beside L*u*v*, on the photograph that it learned from.")
    show(f"Open {output / 'coffee.html'} in a browser to cut both at any number of segments.")
