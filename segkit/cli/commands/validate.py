"""`segkit validate`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from segkit import defaults
from segkit.cli import options as o
from segkit.cli.console import print_json, print_table, say, working

_DEFAULT_OUTPUT = Path("validation")


def validate(
    pairs: o.PairFile,
    by: Annotated[
        list[str] | None,
        typer.Option(help="Folds by patch, camera or pair. By default, what the file's columns allow."),
    ] = None,
    k: Annotated[
        list[int] | None, typer.Option("-k", help="A number of colour regions (default 5, 10 and 20). Repeat for more.")
    ] = None,
    c2lm: Annotated[bool, typer.Option(help="Include C2LM (up to K = 32), which takes most of the time.")] = True,
    space: Annotated[bool, typer.Option(help="Include the learned space.")] = True,
    folds: Annotated[int | None, typer.Option(help="The number of folds (default 6, or 4 by camera).")] = None,
    output: o.OutputFolder = _DEFAULT_OUTPUT,
    lam: o.Lambda = None,
    lambda1: o.Lambda1 = None,
    lambda2: o.Lambda2 = None,
    seed: o.Seed = defaults.SEED,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
) -> None:
    """Cross-validate ΔE00 and every learner on pairs, with tests, bounds and curves against K."""
    from segkit import learning
    from segkit._support.files import protect_inputs, write_json
    from segkit.evaluation.runs import versions
    from segkit.formats.ownership import check_replaceable
    from segkit.report import draw_validation
    from segkit.report.tables import records_table

    files = [output / f"validation.{suffix}" for suffix in ("json", "png", "svg")]
    protect_inputs(files, [pairs])
    check_replaceable(files, overwrite=overwrite)
    record_inputs = o.folder_of([pairs], output, _DEFAULT_OUTPUT, files[-1].name, overwrite)
    data, lambdas = learning.read_pairs(pairs), o.regularisers(lam=lam, lam1=lambda1, lam2=lambda2)
    by = by or ["pair" if data.patch1 is None else "patch"] + ["camera"] * (
        data.camera is not None and len(set(data.camera)) > 1
    )
    for kind in by:
        learning.make_folds(data, kind, n_folds=folds)  # so that a bad choice fails before the work
    with working():
        results = [
            learning.cross_validate(
                data,
                by=kind,
                ks=k or (5, 10, 20),
                c2lm_ks=None if c2lm else (),
                space=space,
                n_folds=folds,
                seed=seed,
                **lambdas,
            )
            for kind in by
        ]
    summary = {
        "format_version": 1,
        "versions": versions(),
        "pairs": len(data),
        "seed": seed,
        **lambdas,
        "validations": list(map(asdict, results)),
    }
    write_json(output / "validation.json", summary)
    for suffix in ("png", "svg"):
        draw_validation(results, output / f"validation.{suffix}")
    record_inputs()
    if json:
        print_json(summary)
    for result in () if json else results:
        print_table(records_table(f"Held-out scores, {result.folds} folds by {result.by}", result.scores))
        print_table(
            records_table(
                "Significance, by pair of patches" if data.patch1 is not None else "Significance", result.tests
            )
        )
        bounds = [
            {key: bound[key] for key in ("model", "k", "name", "loss", "gap", "bound")} for bound in result.bounds
        ]
        print_table(records_table("Generalisation on the first fold", bounds))
    say(f"Wrote {output / 'validation.png'}, with SVG and JSON beside it.")
