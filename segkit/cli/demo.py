"""`segkit demo`."""

from pathlib import Path

from segkit.cli import options as o
from segkit.cli.console import working


def demo(output: o.OutputFolder = Path("demo")) -> None:
    """Segment a photograph that comes with scikit-image."""
    import time

    from skimage import data

    from segkit.io.labels import write_labels
    from segkit.io.writing import write_png
    from segkit.report.explorer import explore
    from segkit.segmentation.api import segment

    photo = data.coffee()
    with working(hierarchy=True):
        segment(photo)  # so that the time below is without loading or compiling
        start = time.perf_counter()
        result = segment(photo)
        seconds = time.perf_counter() - start
        write_png(output / "coffee.png", photo)
        write_png(output / "coffee_overlay.png", result.overlay())
        write_png(output / "coffee_means.png", result.mean_colours())
        write_labels(output / "coffee_labels.png", result.labels)
        explore(output / "coffee.png", output / "coffee.html", ["luv", "c2lm"])
    print(f"{result.n_segments} segments in {seconds:.2f} s (photograph by Rachel Michetti, CC0)")
    print(f"Look at {output / 'coffee_overlay.png'}, and open {output / 'coffee.html'} in a browser.")
