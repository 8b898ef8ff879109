"""Tiles: their seams, and Orfeo ToolBox beside them. `slides.py` times large rasters.

It needs the `geo` extra, Orfeo ToolBox's programs and an idle machine, and is Unix only.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile
from reference import arguments, save

import segkit
from segkit._support.threads import thread_count
from segkit.evaluation import covering

SETTINGS = {"threshold": 8, "min_size": 20}
BLOCK = 256
OTB = ["otbcli_LargeScaleMeanShift", "-spatialr", 7, "-ranger", 20, "-minsize", SETTINGS["min_size"], "-ram", 2048]
OTB_TILE = 1024
REPEATS = 3


def write_simulated(path, slide, side):
    def mirrored(start, length):
        places = np.arange(start, start + BLOCK) % (2 * length)
        return np.minimum(places, 2 * length - 1 - places)

    corners = ((top, left) for top in range(0, side, BLOCK) for left in range(0, side, BLOCK))
    blocks = (slide[mirrored(top, len(slide))][:, mirrored(left, slide.shape[1])] for top, left in corners)
    options = {"tile": (BLOCK, BLOCK), "compression": "jpeg", "compressionargs": {"level": 90}, "bigtiff": True}
    tifffile.imwrite(path, blocks, shape=(side, side, 3), dtype="u1", **options)


def measured(*command):
    """The seconds and the peak gigabytes of a whole command. A small process starts it, whose memory it inherits."""
    starter = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    start = time.perf_counter()
    peak = subprocess.run(
        [sys.executable, "-c", starter, *map(str, command)], check=True, stdout=subprocess.PIPE
    ).stdout
    return {"seconds": time.perf_counter() - start, "peak_gb": int(peak) * 1024 / 1e9}


def segment_command(image, labels, *flags, threshold=SETTINGS["threshold"]):
    options = ["--threshold", threshold, "--min-size", SETTINGS["min_size"], "--labels", labels]
    return [sys.executable, "-m", "segkit", "segment", image, *options, *flags]


def nearest_threshold(slide, count):
    low, high = 1.0, 16.0
    for _ in range(7):
        middle = (low * high) ** 0.5
        is_finer = segkit.segment(slide, threshold=middle, min_size=SETTINGS["min_size"]).n_segments > count
        low, high = (middle, high) if is_finer else (low, middle)
    return round(middle, 2)


def beside_otb(path, slide, folder):
    """Both read the same file, use every core, and write a label raster."""
    os.environ["ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"] = str(thread_count())
    theirs, ours, tiles = folder / "otb.tif", folder / "ours.tif", ["-tilesizex", OTB_TILE, "-tilesizey", OTB_TILE]
    (image := folder / "slide.tif").symlink_to(path.absolute())  # Orfeo ToolBox goes by the suffix
    commands = {"otb": [*OTB, *tiles, "-in", image, "-mode", "raster", "-mode.raster.out", theirs, "uint32"]}
    runs = {"otb": [measured(*commands["otb"])], "whole": [], "tiles": []}
    counts = {"otb": len(np.unique(tifffile.imread(theirs)))}
    threshold = nearest_threshold(slide, counts["otb"])
    for name, tile in (("whole", 0), ("tiles", OTB_TILE)):
        commands[name] = segment_command(image, ours, "--tile", tile, threshold=threshold)
        measured(*commands[name])  # so that compiling is not timed
        counts[name] = int(segkit.read_labels(ours).max())
    while waiting := [name for name in runs if len(runs[name]) < REPEATS]:
        for name in waiting:
            runs[name].append(measured(*commands[name]))
    return [{"run": name, "threshold": threshold, "segments": counts[name], "repeats": runs[name]} for name in runs]


def seam_scores(labels, whole, tile):
    def borders(each):
        return each[1:] != each[:-1], (each[:, 1:] != each[:, :-1]).T

    ours, theirs = borders(labels), borders(whole)
    on_lines = [sum(each[tile - 1 :: tile].sum() for each in pair) for pair in (ours, theirs)]
    agreeing = sum((a == b).sum() for a, b in zip(ours, theirs, strict=True)) / sum(each.size for each in ours)
    return {
        "identical": bool((labels == whole).all()),
        "pairs_agreeing": agreeing,
        "borders_on_tile_lines": on_lines[0] / on_lines[1],
        "covering": covering(labels, whole),
    }


def seams(paths):
    cases = [("segment", {"threshold": t, "min_size": size}) for t in (4, 8, 14) for size in (0, 20)]
    cases += [("segment", {"threshold": 3, "min_size": size, "grouping": "pixels"}) for size in (0, 20)]
    cases += [("superpixels", {"n_segments": count}) for count in (5000, 20_000)]
    rows = []
    for path in paths:
        raster = segkit.open_raster(path)
        for name, options in cases:
            whole = getattr(segkit, name)(raster, **options).labels
            for tile in (tile for tile in (256, 512, 2048) if tile < min(raster.shape)):
                labels = np.empty_like(whole)
                getattr(segkit.tiled, name)(raster, labels, tile=tile, **options)
                rows.append(
                    {"image": path.name, "call": name, **options, "tile": tile, **seam_scores(labels, whole, tile)}
                )
    return rows


def main():
    parser = arguments(__doc__)
    parser.add_argument("part", choices=["otb", "seams"])
    given = parser.parse_args()
    path = given.data / "rasters/CMU-1-Small-Region.svs"
    with tempfile.TemporaryDirectory() as folder:
        if given.part == "seams":
            results = seams([path, given.data / "rasters/landsat-rgb-nodata.tif"])
        else:
            results = beside_otb(path, segkit.read_image(path), Path(folder))
    print(*results, sep="\n")
    save(f"rasters-{given.part}", {"rows": results})


if __name__ == "__main__":
    main()
