"""A training's verdict as rows of text."""

from typing import Any

from segkit.report.tables import Table


def verdict_table(verdict: dict[str, Any]) -> Table:
    folds = f", in {verdict['folds']} folds" if verdict["folds"] > 1 else ""
    rows = [
        [
            each["measure"],
            f"{each['learned']:.3f}",
            f"{each['default']:.3f}",
            f"{each['difference']:+.3f} [{each['low']:+.3f}, {each['high']:+.3f}]",
            each["outcome"],
        ]
        for each in verdict["comparisons"]
    ]
    header = ["measure", "trained", "default", "difference [95%]", "outcome"]
    return Table(f"On {verdict['images']} held-out image{'s' * (verdict['images'] > 1)}{folds}", header, rows)
