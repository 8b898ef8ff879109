"""`segkit train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from segkit import defaults
from segkit._support import checks
from segkit.cli import options as o
from segkit.cli.console import working
from segkit.errors import SegkitError

_DEFAULT_OUTPUT = Path("learned.npz")


def train(
    data: Annotated[Path, typer.Argument(help="A CSV file of pairs, or a data set of images and masks.")],
    model: Annotated[str, typer.Option(help="global, local or c2lm.")] = defaults.LEARNER,
    k: Annotated[int, typer.Option("-k", help="The number of colour regions.")] = defaults.COLOUR_REGIONS,
    output: Annotated[Path | None, o.file_option("The distance", _DEFAULT_OUTPUT)] = None,
    lam: o.Lambda = None,
    lambda1: o.Lambda1 = None,
    lambda2: o.Lambda2 = None,
    seed: o.Seed = defaults.SEED,
    search: Annotated[
        int | None, typer.Option(metavar="ROUNDS", help="With images: then search directly on PRI.")
    ] = None,
    split: o.Split = None,
    ground_truth: o.GroundTruth = None,
    limit: o.Limit = None,
    note: Annotated[str | None, typer.Option(help="Provenance or terms, kept in the file.")] = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Learn a colour distance from pairs with known differences, or from segmented images."""
    from segkit import learning
    from segkit._support.files import protect_inputs
    from segkit.evaluation import load_dataset

    output = o.output_file(output, _DEFAULT_OUTPUT, overwrite)
    checks.one_of("--model", model, ("global", "local", "c2lm"))
    lambdas = o.regularisers(lam=lam, lam1=lambda1, lam2=lambda2)
    if model != "c2lm" and lambdas.keys() - {"lam"}:
        raise SegkitError("--lambda1 and --lambda2 belong to --model c2lm")
    protect_inputs([output], [data])
    metric: Any
    with working():
        if data.is_dir():
            if model == "c2lm" or lambdas.get("lam") == "cv":
                raise SegkitError("C2LM and --lambda cv need pairs with known differences, not segmented images")
            samples = load_dataset(data, split=split, ground_truth=ground_truth, limit=limit)
            protect_inputs([output], [path for each in samples for path in (each.image_path, *each.truth_paths)])
            pairs = learning.sample_segment_pairs(samples, seed=seed)
            k = 1 if model == "global" else k
            metric = learning.train_from_similarity(*pairs, k=1 if search else k, seed=seed, **lambdas)
            metric.info["images"] = len(samples)
            if search:
                metric = learning.search_on_pri(metric, samples, k=k, rounds=search, seed=seed)
        elif unused := o.given(search=search, split=split, ground_truth=ground_truth, limit=limit):
            raise SegkitError(
                f"--{next(iter(unused)).replace('_', '-')} needs a folder of images, and {data} is not one"
            )
        elif model == "global":
            metric = learning.train_global(data, seed=seed, **lambdas)
        else:
            metric = (learning.train_c2lm if model == "c2lm" else learning.train_local)(data, k=k, seed=seed, **lambdas)
    metric.info |= o.given(data=data.resolve().name, note=note)
    metric.save(output)
    print(f"Wrote {output}. Its typical distance is {metric.scale:.3g}; try --threshold {2 * metric.scale:.2g}.")
    if scores := metric.info.get("training_scores"):
        print(f"On the training pairs: mean error {scores['mean_error']:.3f}, STRESS {scores['stress']:.1f}.")
