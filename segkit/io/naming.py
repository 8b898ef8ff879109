"""How the files made from an image are named: `<stem><ending>.<suffix>`."""

LABELS_ENDING = "_labels"
OUTPUT_ENDINGS = {kind: f"_{kind}" for kind in ("labels", "overlay", "means", "regions", "contours", "ucm2")}
