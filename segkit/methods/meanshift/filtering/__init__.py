"""The mean-shift filter. It has two implementations.

- By *windows* (`window_*.py`): one pixel at a time, reading the window where it has moved to. This is the filter as
  published, and serves every option.
- By *stencils* (`stencil*.py`): eight pixels at a time, each reading at the same few offsets from where it started.
  It is several times as fast, and is the default.
"""

import numpy as np

from segkit.methods.meanshift.filtering.settings import PASSES, FilterSettings
from segkit.methods.meanshift.filtering.stencil_passes import shift_by_stencils
from segkit.methods.meanshift.filtering.window_passes import shift_by_windows
from segkit.metrics.forms import Form
from segkit.regions.working import working_colours

__all__ = ["PASSES", "FilterSettings", "filtered_colours"]


def _suits_stencils(settings: FilterSettings, passes: int) -> bool:
    if settings.exact or settings.on_lattice or settings.kernel != "normal":
        return False
    # In the first pass no window has moved. Later, "classic" windows move too far, and small ones are read whole.
    return passes == 1 or (settings.variant == "colour" and settings.is_sparse)


def filtered_colours(
    pixels: np.ndarray, valid: np.ndarray, form: Form, settings: FilterSettings, passes: int = PASSES
) -> np.ndarray:
    """An image's (3, H, W) float32 working colours after mean shift. Pixels outside `valid` neither move nor count."""

    def convert(rows: slice, out: np.ndarray) -> None:
        working_colours(pixels[rows], form.space, out)

    with form.callback() as callback:
        if _suits_stencils(settings, passes):
            return shift_by_stencils(convert, valid, form, callback, settings, passes)
        return shift_by_windows(working_colours(pixels, form.space), valid, form, callback, settings, passes)
