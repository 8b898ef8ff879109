"""The default mode on real large pictures. It needs the `peers` extra and an idle machine, and is Unix only."""

import argparse
import resource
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


def timed(work, *arguments, **options):
    start = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - start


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
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of JPEG files; those under 8 megapixels are passed over")
    pixels = {path: np.prod(Image.open(path).size) for path in sorted(parser.parse_args().folder.glob("*.jpg"))}
    paths = [path for path, count in pixels.items() if count >= LEAST_PIXELS and not path.is_symlink()]
    corner = segkit.read_image(paths[0])[:600, :600]
    segkit.segment(corner), segkit.segment(corner, threshold=9)  # so that loading and compiling are not timed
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
    print(*rows, peak_gb, beside, sep="\n")
    save("large-photographs", {"pictures": rows, "peak_gb": peak_gb, "seconds_beside_opencv": beside})


if __name__ == "__main__":
    main()
