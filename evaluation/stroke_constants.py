"""Chooses `grow`'s constants on strokes simulated from BSDS train, and prints them. People's strokes play no part."""

from typing import NamedTuple

import numpy as np
from reference import arguments
from simulated_strokes import (
    BACKGROUND,
    boxed_thing,
    every_segment,
    flat_colours,
    one_object,
    pointed_thing,
    whole_thing,
)

import segkit
from segkit._support.jobs import map_jobs
from segkit.learning.blas import one_blas_thread
from segkit.methods.strokes.api import features_of
from segkit.methods.strokes.cues import Cues, find_cues
from segkit.methods.strokes.marks import gather_marks
from segkit.methods.strokes.nodes import find_nodes
from segkit.methods.strokes.spreading import WITH_FEATURES, WITHOUT_FEATURES, Constants, spread

# Each kind of strokes, and whose segmentation of each image it is simulated from.
KINDS = (
    (one_object, 0),
    (one_object, 1),
    (one_object, 2),
    (whole_thing, -1),
    (whole_thing, -2),
    (boxed_thing, -1),
    (pointed_thing, -3),
    (every_segment, 0),
    (flat_colours, 0),
)
# Strokes are the main use. Points swing so far with the constants that, counted alike, they would decide everything.
WEIGHTS = {"boxed_thing": 0.5, "pointed_thing": 0.25, "flat_colours": 0.25}
GENERATIONS, PAIRS, STEP, BATCH = 30, 6, 0.25, 300


class Case(NamedTuple):
    kind: str
    cues: Cues
    counts: np.ndarray  # (nodes, labels) pixels of the truth
    scored: np.ndarray  # among the labels


def cases_of(sample, features):
    image, truth = sample.load()
    of_photograph, cases = segkit.build_hierarchy(image, features=features), []
    for number, (simulate, person) in enumerate(KINDS):
        if task := simulate(
            sample.name, image, truth[person % len(truth)], np.random.default_rng([int(sample.name), number])
        ):
            tree = of_photograph if task.image is image else segkit.build_hierarchy(task.image, features=features)
            marks = gather_marks(task.seeds.shape, task.seeds, None, task.box, task.box and BACKGROUND)
            nodes = find_nodes(tree, marks)
            counts = [
                np.bincount(nodes.labels[task.truth == label], minlength=nodes.n_nodes + 1)[1:]
                for label in marks.labels
            ]
            cues = find_cues(nodes, tree.image, marks, tree.source and features_of(tree, tree.source))
            cases.append(
                Case(simulate.__name__, cues, np.transpose(counts), np.searchsorted(marks.labels, task.scored))
            )
    return cases


def ious(cases, constants):
    def iou(case):
        is_given = spread(case.cues, constants).argmax(axis=1)[:, None] == case.scored
        right = (case.counts[:, case.scored] * is_given).sum(axis=0)
        return np.mean(right / (case.counts[:, case.scored].sum(axis=0) + case.counts.sum(axis=1) @ is_given - right))

    return np.array([iou(case) for case in cases])


def improved(cases, constants):
    """An evolution strategy: try random factors on all constants at once, and move towards the better half."""
    random, values = np.random.default_rng(0), np.array(constants)
    weights = np.log(PAIRS + 0.5) - np.log(np.arange(1, PAIRS + 1))
    chances = np.array([WEIGHTS.get(case.kind, 1) for case in cases])
    for generation in range(GENERATIONS):
        batch = [cases[index] for index in random.choice(len(cases), BATCH, replace=False, p=chances / chances.sum())]
        steps = STEP * random.normal(size=(PAIRS, len(values)))
        steps = np.vstack([steps, -steps])
        tried = [Constants(*values * np.exp(step)) for step in steps]
        scores = map_jobs("Trying", lambda each, batch=batch: ious(batch, each).mean(), tried)
        pace = 1 - generation / GENERATIONS  # so that the last batches do not have the last word
        values = values * np.exp(pace * weights @ steps[np.argsort(scores)[::-1][:PAIRS]] / weights.sum())
    return Constants(*(float(f"{value:.2g}") for value in values))


@one_blas_thread()
def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--features", help="choose those for this feature source")
    options = parser.parse_args()
    samples = segkit.evaluation.load_dataset(options.data / "BSDS500", split="train")
    cases = [
        case for own in map_jobs("Strokes", lambda each: cases_of(each, options.features), samples) for case in own
    ]
    present, kinds = WITH_FEATURES if options.features else WITHOUT_FEATURES, np.array([case.kind for case in cases])
    for constants in (present, improved(cases, present)):
        scores = ious(cases, constants)
        print(
            constants,
            {str(kind): round(float(scores[kinds == kind].mean()), 3) for kind in np.unique(kinds)},
            len(cases),
        )


if __name__ == "__main__":
    main()
