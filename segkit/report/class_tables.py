"""Class scores as rows, for the terminal and for CSV files."""

import math
from typing import Any

from segkit.evaluation import ClassScores
from segkit.report.tables import Table


def _caption(label: int, name: str) -> str:
    return name if name == str(label) else f"{label} {name}"


def iou_table(title: str, summary: dict[str, Any]) -> Table:
    """From `ClassScores.summary`."""
    rows = [
        [_caption(each["label"], each["name"]), f"{each['iou']:.4f}", f"{each['true_area']:,}", f"{each['area']:,}"]
        for each in summary["classes"]
    ]
    title = f"{title}: accuracy {summary['accuracy']:.4f}, mean IoU {summary['mean_iou']:.4f}"
    return Table(title, ["class", "IoU", "true pixels", "given pixels"], rows)


def confusion_table(scores: ClassScores) -> Table:
    rows = [
        [_caption(label, name), *(f"{count:,}" for count in counts)]
        for (label, name), counts in zip(scores.names.items(), scores.confusion.tolist(), strict=True)
    ]
    return Table("Confusion: pixels of each true class, by the class given", ["true", *map(str, scores.names)], rows)


def image_records(scores: ClassScores) -> list[dict[str, Any]]:
    """A class that is in neither of an image's two maps has no IoU there."""
    return [
        {
            "image": name,
            "accuracy": own.accuracy,
            "mean_iou": own.mean_iou,
            **{f"iou_{label}": own.iou.get(label, math.nan) for label in scores.names},
        }
        for name, own in scores.images.items()
    ]
