"""Held-out error against the number of regions: Figure 2 of Perrot et al."""

from collections.abc import Sequence

from segkit._support.files import PathLike
from segkit.learning.validation import Validation
from segkit.report.figures import line_style, new_figure, save_figure, tidy

_UNSEEN = {"patch": "Unseen colours", "camera": "Unseen cameras", "pair": "Unseen pairs"}
_MODELS = {"local": "local", "c2lm": "C2LM", "global": "global", "ciede2000": "ΔE00 of the RGB values"}


def draw_validation(validations: Sequence[Validation], path: PathLike) -> None:
    """One row of mean error and STRESS per result of `cross_validate`."""
    figure = new_figure(10, 3.4 * len(validations) + 0.5)
    for row, validation in zip(figure.subplots(len(validations), 2, squeeze=False), validations, strict=True):
        for axes, criterion, name in zip(row, ("mean_error", "stress"), ("Mean absolute error", "STRESS"), strict=True):
            for index, (model, label) in enumerate(_MODELS.items()):
                points = [(score["k"], score[criterion]) for score in validation.scores if score["model"] == model]
                if model in ("global", "ciede2000"):
                    axes.axhline(points[0][1], color=line_style(index)["color"], linestyle="--", label=label)
                elif points:
                    axes.plot(*zip(*points, strict=True), label=label, **line_style(index))
            axes.set(xlabel="K", ylabel=name, title=_UNSEEN[validation.by])
            axes.xaxis.get_major_locator().set_params(integer=True)
            tidy(axes)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    save_figure(figure, path)
