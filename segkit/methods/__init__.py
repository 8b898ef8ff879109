"""The ways of labelling an image, a folder for each."""

from typing import Any

# Each command's `Method`, as "module:class" so that none is imported before it is needed.
METHODS: dict[str, Any] = {
    "segment": "segkit.methods.segment_method:Segment",
    "superpixels": "segkit.methods.superpixels.method:Superpixels",
    "grow": "segkit.methods.strokes.method:Grow",
    "count": "segkit.methods.counting.method:Count",
    "classify": "segkit.methods.classes.method:Classify",
}
