"""Class and object scores as rows, for the terminal and for CSV files."""

import math
from typing import Any

from segkit.evaluation import ClassScores
from segkit.report.tables import Table

_OVERALL = {"accuracy": "accuracy", "mean_iou": "mean IoU", "kappa": "kappa"}


def _share(value: float | None) -> str:
    return "–" if value is None or math.isnan(value) else f"{value:.4f}"


def _caption(label: int, name: str) -> str:
    return name if name == str(label) else f"{label} {name}"


def classes_table(classes: list[dict[str, Any]], unit: str) -> Table:
    """From a classifier's `info["classes"]`."""
    rows = [[_caption(each["label"], each["name"]), f"{each['images']:,}", f"{each['pixels']:,}"] for each in classes]
    return Table("The labels, as they were understood", ["class", unit, "pixels"], rows)


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


def areas_table(classes: list[dict[str, Any]]) -> Table:
    """From the rows of `estimate_areas`."""
    unit = next(
        (name.removeprefix("low") for name in classes[0] if name.startswith("low_") and name != "low_share"), ""
    )
    rows = []
    for each in classes:
        area, estimate, low, high = (_amount(each[name + unit]) for name in ("area", "estimate", "low", "high"))
        share = f"{each['estimate_share']:.1%} [{each['low_share']:.1%}, {each['high_share']:.1%}]"
        rows.append([_caption(each["label"], each["name"]), area, f"{estimate} [{low}, {high}]", share])
    title = f"Areas in {unit[1:] or 'pixels'}, from {sum(each['points'] for each in classes)} random points"
    return Table(title, ["class", "on the map", "corrected [95%]", "share [95%]"], rows)


def iou_table(title: str, summary: dict[str, Any]) -> Table:
    """From `ClassScores.summary`."""
    rows = [
        [
            _caption(each["label"], each["name"]),
            *(_share(each[name]) for name in ("iou", "producers_accuracy", "users_accuracy")),
            *(f"{each[name]:,}" for name in ("true_area", "area")),
        ]
        for each in summary["classes"]
    ]
    overall = ", ".join(f"{word} {_share(summary[name])}" for name, word in _OVERALL.items())
    return Table(f"{title}: {overall}", ["class", "IoU", "producer's", "user's", "true pixels", "given pixels"], rows)


def objects_table(title: str, summary: dict[str, Any]) -> Table:
    """From `ObjectScores.summary`."""
    rows = [[f"{each['iou']:.2f}", *map(_share, list(each.values())[1:])] for each in summary["by_iou"]]
    return Table(title, ["IoU over", "precision", "recall", "F1"], rows)


def counts_line(summary: dict[str, Any]) -> str:
    found = f"{summary['n_found']:,} objects were found, of {summary['n_true']:,}"
    if summary["n_true"]:
        found += f" ({summary['count_error']:+.1%}; "
        found += f"an image's count is off by {summary['mean_count_error']:.1%} on average)"
    return f"{found}. F1 is {_share(summary['f1'])}, and panoptic quality {_share(summary['panoptic_quality'])}."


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
            "kappa": own.kappa,
        }
        for name, own in scores.images.items()
    ]
