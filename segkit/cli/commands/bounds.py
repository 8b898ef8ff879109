"""`segkit bounds`."""

from pathlib import Path
from typing import Annotated

import typer

from segkit import defaults
from segkit.cli import options as o
from segkit.cli.console import print_json, print_table


def bounds(
    metric: o.MetricArgument,
    train: Annotated[Path, typer.Argument(help="The pairs that it was trained on.")],
    test: Annotated[Path, typer.Argument(help="Pairs that it has not seen.")],
    delta: Annotated[float, typer.Option(help="The chance that a bound fails.")] = defaults.BOUND_FAILURE,
    json: o.Json = False,
) -> None:
    """Show the papers' generalisation bounds for a trained distance, beside the measured gap."""
    from segkit.learning import generalisation_bounds
    from segkit.report.tables import records_table

    result = generalisation_bounds(metric, train, test, delta=delta)
    if json:
        print_json({"format_version": 1, **result})
        return
    if regions := result.pop("lemma_1", None):
        print_table(records_table("Lemma 1, by region (the last is the global matrix)", regions))
    print_table(records_table("The whole distance", [result]))
