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

# `ucm2` again, as `<stem>.mat`: the only name that the official BSDS benchmark opens.
OFFICIAL_UCM2 = "bsds"
OUTPUT_KINDS = (*OUTPUT_SUFFIXES, OFFICIAL_UCM2)
HIERARCHY_KINDS = ("contours", "ucm2", OFFICIAL_UCM2)


def output_name(stem: str, kind: str) -> str:
    if kind == OFFICIAL_UCM2:
        return f"{stem}{OUTPUT_SUFFIXES['ucm2']}"
    return f"{stem}{OUTPUT_ENDINGS[kind]}{OUTPUT_SUFFIXES[kind]}"
