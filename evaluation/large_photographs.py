"""Real large pictures: the default mode as a call and as a command, and threshold mode's time per pixel.

It needs the `peers` extra and an idle machine, and is Unix only.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from reference import save

import segkit
from segkit.evaluation import covering

LEAST_PIXELS = 7.9e6
SMALL_PIXELS = 481 * 321
TIMED_BESIDE_OPENCV = 12e6  # the picture nearest this size; OpenCV takes too long to do them all
CROP_SHAPE = (321, 481)
REPEATS = 3


def timed(work, *arguments, **options):
    start = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - start


def median_seconds(work, *arguments, **options):
    return float(np.median([timed(work, *arguments, **options)[1] for _ in range(REPEATS)]))


def run_command(path, folder):
    subprocess.run([sys.executable, "-m", "segkit", "segment", path, "-o", folder], check=True, capture_output=True)


def copy_with_pillow(path, folder):
    """The peer of the command: only reading the picture, and writing it as a lightly compressed PNG."""
    Image.open(path).save(folder / "copy.png", compress_level=1)


def measure_command(path):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        seconds = median_seconds(run_command, path, folder)
        written = sum(file.stat().st_size for file in folder.iterdir())
        peer_seconds = timed(copy_with_pillow, path, folder)[1]
    return {"command_seconds": seconds, "written_mb": written / 1e6, "pillow_copy_seconds": peer_seconds}


def threshold_per_pixel(path):
    """The whole picture beside crops that cover it, so that both have the same content."""
    image, (height, width) = segkit.read_image(path), CROP_SHAPE
    image = image[: len(image) // height * height, : image.shape[1] // width * width].copy()
    corners = [(top, left) for top in range(0, len(image), height) for left in range(0, image.shape[1], width)]
    crops = [image[top : top + height, left : left + width].copy() for top, left in corners]
    whole = median_seconds(segkit.segment, image, threshold=9)
    cropped = median_seconds(lambda: [segkit.segment(crop, threshold=9).n_segments for crop in crops])
    pixels = image[..., 0].size
    return {
        "name": path.name,
        "megapixels": pixels / 1e6,
        "whole_ns_per_pixel": whole / pixels * 1e9,
        "crops_ns_per_pixel": cropped / pixels * 1e9,
    }


def measure(path):
    image = segkit.read_image(path)
    result, seconds = timed(segkit.segment, image)
    size = [round(side * (SMALL_PIXELS / result.labels.size) ** 0.5) for side in image.shape[1::-1]]
    small = segkit.segment(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC))
    shrunk = np.array(Image.fromarray(result.labels).resize(size, Image.Resampling.NEAREST))
    return {
        "name": path.name,
        "megapixels": result.labels.size / 1e6,
        "seconds": seconds,
        "segments": result.n_segments,
        "small_segments": small.n_segments,
        "covering_of_small": covering(shrunk, small),
        **measure_command(path),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of JPEG files; those under 8 megapixels are passed over")
    pixels = {path: np.prod(Image.open(path).size) for path in sorted(parser.parse_args().folder.glob("*.jpg"))}
    paths = [path for path, count in pixels.items() if count >= LEAST_PIXELS and not path.is_symlink()]
    corner = segkit.read_image(paths[0])[:600, :600]
    segkit.segment(corner), segkit.segment(corner, threshold=9)  # so that loading and compiling are not timed
    with tempfile.TemporaryDirectory() as folder:
        run_command(paths[0], folder)
    rows = [measure(path) for path in paths]
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6

    chosen = min(paths, key=lambda path: abs(pixels[path] - TIMED_BESIDE_OPENCV))
    image = segkit.read_image(chosen)
    beside = {
        "name": chosen.name,
        "default": timed(segkit.segment, image)[1],
        "threshold 9": timed(segkit.segment, image, threshold=9)[1],
        "cv2.pyrMeanShiftFiltering(7, 20)": timed(cv2.pyrMeanShiftFiltering, image, 7, 20)[1],
    }
    # The very largest may be a flat drawing, so the next one is taken too.
    per_pixel = [threshold_per_pixel(path) for path in sorted(paths, key=pixels.get)[-2:]]
    print(*rows, peak_gb, beside, *per_pixel, sep="\n")
    results = {"pictures": rows, "peak_gb": peak_gb, "seconds_beside_opencv": beside, "threshold_per_pixel": per_pixel}
    save("large-photographs", results)


if __name__ == "__main__":
    main()
