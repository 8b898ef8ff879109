"""Held-out error against the number of regions: Figure 2 of Perrot et al."""

from collections.abc import Sequence

from segkit._support.files import PathLike
from segkit.learning.distances.learners import LEARNERS
from segkit.learning.distances.validation import BASELINE, Validation
from segkit.report.figures import line_style, new_figure, save_figure, tidy

_UNSEEN = {"patch": "Unseen colours", "camera": "Unseen cameras", "pair": "Unseen pairs"}
_LABELS = {name: learner.label for name, learner in LEARNERS.items()} | {BASELINE: "ΔE00 of the RGB values"}


def draw_validation(validations: Sequence[Validation], path: PathLike) -> None:
    """Draw held-out mean error and STRESS against K.

    Parameters
    ----------
    validations : results of `learning.cross_validate`. Each gets a row.
    path : a PNG, SVG or PDF file.

    Examples
    --------
    >>> pairs = segkit.learning.simulate(400)
    >>> found = segkit.learning.cross_validate(pairs, ks=[2], c2lm_ks=[], space=False, n_folds=2)
    >>> segkit.report.draw_validation([found], "validation.png")
    """
    figure = new_figure(10, 3.4 * len(validations) + 0.5)
    for row, validation in zip(figure.subplots(len(validations), 2, squeeze=False), validations, strict=True):
        for axes, criterion, name in zip(row, ("mean_error", "stress"), ("Mean absolute error", "STRESS"), strict=True):
            for index, (model, label) in enumerate(_LABELS.items()):
                points = [(score["k"], score[criterion]) for score in validation.scores if score["model"] == model]
                if points and (model == BASELINE or not LEARNERS[model].has_regions):
                    axes.axhline(points[0][1], color=line_style(index)["color"], linestyle="--", label=label)
                elif points:
                    axes.plot(*zip(*points, strict=True), label=label, **line_style(index))
            axes.set(xlabel="K", ylabel=name, title=_UNSEEN[validation.by])
            axes.xaxis.get_major_locator().set_params(integer=True)
            tidy(axes)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=len(_LABELS), frameon=False)
    save_figure(figure, path)
