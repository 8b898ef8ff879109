"""How the files made from an image are named: `<stem><ending>.<suffix>`."""

OUTPUT_SUFFIXES = {
    "labels": ".png",
    "overlay": ".png",
    "means": ".png",
    "regions": ".csv",
    "contours": ".png",
    "ucm2": ".mat",
}
OUTPUT_ENDINGS = {kind: f"_{kind}" for kind in OUTPUT_SUFFIXES}
