"""The public calls for clicking: load the network, show it an image, and ask for masks."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from segkit import defaults
from segkit._support import checks
from segkit._support.files import PathLike
from segkit.composites import prepare
from segkit.errors import FeatureError, SegkitError
from segkit.features.loading import load_sam
from segkit.features.sam import Sam
from segkit.io.rasters.opening import as_raster
from segkit.io.resampling import eight_bit
from segkit.io.windows import Window
from segkit.methods.clicks.borders import Outline
from segkit.methods.clicks.places import checked_box, pixels_at
from segkit.methods.clicks.view import Clicks, View, closer_window
from segkit.metrics import Luv

_TINY = 0.001  # of the image, which is 8 x 8 of the network's cells
_MOST_GROWTH = 2  # of the area, at a closer look. More comes from taking in a neighbour.
_HIDDEN_GREY = 128  # what the network sees of pixels that are transparent or masked out


class SeenImage:
    """An image that a `ClickModel` has looked at, so that each click on it is quick."""

    def __init__(self, sam: Sam, pixels: np.ndarray, valid: np.ndarray) -> None:
        if not valid.any():
            raise SegkitError("every pixel of the image is transparent or masked out")
        self._sam, self._pixels, self._hidden = sam, eight_bit(pixels[..., :3]), None if valid.all() else ~valid
        self._pixels[~valid] = _HIDDEN_GREY
        self._whole = View(sam, self._pixels, Window.whole(valid.shape))

    def masks(
        self,
        inside: Any = (),
        outside: Any = (),
        box: Sequence[float] | None = None,
        *,
        start: int = 0,
        closer: bool = False,
    ) -> list[np.ndarray]:
        """Outline one object. Give all its clicks each time, in the order in which they were made.

        Parameters
        ----------
        inside, outside : (row, column) pairs on the object, and off it.
        box : (top, left, bottom, right) round it, the last two exclusive.
        start : which of the alternatives for the box, or else for the first click inside, the other clicks correct.
        closer : if the object is small, look again at its surroundings, as `grow` does. That is as slow as `look`.

        Returns
        -------
        (H, W) bool masks, the likeliest first: up to three for one click or a box, and one for more.
        """
        shape = self._whole.window.shape
        clicks = Clicks(
            pixels_at(inside, "inside", shape),
            pixels_at(outside, "outside", shape),
            None if box is None else checked_box(box, shape),
        )
        if not len(clicks.inside) and not clicks.box:
            raise SegkitError("an object needs a point inside it, or a box round it")
        outlines = self.outlines(clicks, checks.whole_number("start", start, 0), closer=closer)
        masks = [outline.mask(shape) for outline in outlines]
        for mask in masks:
            mask[tuple(clicks.inside.T)], mask[tuple(clicks.outside.T)] = True, False
        return masks if self._hidden is None else [mask & ~self._hidden for mask in masks]

    def outlines(self, clicks: Clicks, start: int = 0, *, closer: bool) -> Iterator[Outline]:
        """For segkit's own use: each alternative."""
        for outline in self._whole.outlines(clicks, start):
            window = closer_window(outline, clicks, self._whole.window.shape) if closer else None
            if window is None:
                yield outline
                continue
            # The whole image tells better which thing is meant, unless that is tiny.
            nearest = max(View(self._sam, self._pixels, window).outlines(clicks, start), key=outline.iou)
            area = max(outline.area, _TINY * self._whole.window.size)
            yield nearest if nearest.area <= _MOST_GROWTH * area else outline


class ClickModel:
    """A network that outlines what is clicked. Get one from `load_click_model`.

    Attributes
    ----------
    name : the short name, Hugging Face id or folder that loads it again.
    """

    def __init__(self, sam: Sam) -> None:
        self.name, self.sam = sam.name, sam  # the second for segkit's own use

    def look(self, image: Any, *, mask: Any = None, max_pixels: int = defaults.MAX_PIXELS) -> SeenImage:
        """Run the slow part of the network. Other threads may click on other images meanwhile.

        Parameters
        ----------
        image, mask, max_pixels : as for `segment`.

        Returns
        -------
        A `SeenImage`.
        """
        pixels, valid, *_ = prepare(as_raster(image, max_pixels=max_pixels), Luv(), mask)
        return SeenImage(self.sam, pixels, valid)

    def fingerprint(self) -> str:
        """For segkit's own use: a hash of the weights."""
        return self.sam.weights

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker loads its own copy, once."""
        return load_click_model, (self.name, str(self.sam.device))

    def __repr__(self) -> str:
        return f"<ClickModel {self.name!r}>"


def load_click_model(model: PathLike | ClickModel = "sam", device: str | None = None) -> ClickModel:
    """Get a network that outlines what is clicked. It needs the `networks` extra, and is downloaded on its first use.

    Parameters
    ----------
    model : "sam", which is SAM 2.1 tiny; or the Hugging Face id or the folder of another SAM 2.
    device : where torch runs it, such as "cuda" or "mps". The default is "cpu".

    Returns
    -------
    A `ClickModel`.
    """
    if isinstance(model, ClickModel):
        checks.refuse("is for a model that is given by its name or folder", device=device)
        return model
    if not isinstance(model, str | os.PathLike):
        raise FeatureError(f'a model for clicks is a name, such as "sam", or a folder, not {type(model).__name__}')
    return ClickModel(load_sam(model, device or "cpu"))
