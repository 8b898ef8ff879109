"""How the files made from an image are named: `<stem><ending>.<suffix>`."""

OUTPUT_SUFFIXES = {
    "labels": ".png",
    "classes": ".png",
    "confidence": ".png",
    "overlay": ".png",
    "means": ".png",
    "regions": ".csv",
    "contours": ".png",
    "ucm2": ".mat",
}
OUTPUT_ENDINGS = {kind: f"_{kind}" for kind in OUTPUT_SUFFIXES}

# `ucm2` again, as `<stem>.mat`: the only name that the official BSDS benchmark opens.
OFFICIAL_UCM2 = "bsds"
_AFTER_STEM = {
    **{kind: OUTPUT_ENDINGS[kind] + suffix for kind, suffix in OUTPUT_SUFFIXES.items()},
    OFFICIAL_UCM2: ".mat",
    "table": "_table.csv",
    "geojson": ".geojson",
    "gpkg": ".gpkg",
    "coco": "_coco.json",
    "labelme": "_labelme.json",
}

# Each command offers some of these.
OUTPUT_KINDS = tuple(_AFTER_STEM)
MAP_KINDS = ("labels", "classes")  # the label map itself
POLYGON_KINDS = ("geojson", "gpkg", "coco", "labelme")
SEGMENT_KINDS = ("labels", "overlay", "means", "regions", *POLYGON_KINDS)
TILED_KINDS = (*MAP_KINDS, "overlay", "confidence", "table", "geojson", "gpkg")
HIERARCHY_KINDS = ("contours", "ucm2", OFFICIAL_UCM2)


def output_name(stem: str, kind: str) -> str:
    return stem + _AFTER_STEM[kind]
