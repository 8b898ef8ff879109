"""`segkit simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from segkit import defaults
from segkit.cli import options as o
from segkit.cli.console import show

_DEFAULT_OUTPUT = Path("pairs.csv")


def simulate(
    output: Annotated[Path | None, o.file_option("The pair file", _DEFAULT_OUTPUT)] = None,
    pairs: Annotated[int, typer.Option(help="How many captures.")] = defaults.SIMULATED_PAIRS,
    cameras: Annotated[list[Path] | None, typer.Option(help="A file or folder of more camera sensitivities.")] = None,
    reflectances: Annotated[list[Path] | None, typer.Option(help="A file of more reflectances.")] = None,
    harshness: Annotated[float, typer.Option(help="Scales every random disturbance.")] = defaults.HARSHNESS,
    dullness: Annotated[
        float, typer.Option(help="Draws the patches towards grey. Use 1.5 to learn a distance for photographs.")
    ] = defaults.DULLNESS,
    seed: o.Seed = defaults.SEED,
    overwrite: o.Overwrite = False,
) -> None:
    """Simulate photographs of colour pairs with known differences, to train on."""
    from segkit import learning
    from segkit._support.files import protect_inputs

    cameras, reflectances = cameras or [], reflectances or []
    output, record_inputs = o.output_of(cameras + reflectances, output, _DEFAULT_OUTPUT, overwrite)
    protect_inputs([output], [*cameras, *reflectances, *(path for folder in cameras for path in folder.rglob("*"))])
    simulated = learning.simulate(
        pairs, cameras=cameras, reflectances=reflectances, harshness=harshness, dullness=dullness, seed=seed
    )
    simulated.save(output)
    record_inputs()
    baseline = learning.errors("ciede2000", simulated)
    show(f"Wrote {len(simulated):,} simulated pairs to {output}.")
    show(f"ΔE00 of their RGB values has mean error {baseline['mean_error']:.2f} and STRESS {baseline['stress']:.1f}.")
