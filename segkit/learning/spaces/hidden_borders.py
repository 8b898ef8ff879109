"""Making up for masks whose borders no colour shows, such as that between a road and its pavement.

The fit gives up on such borders. What is left of the masks then names too few of the images' visible edges, and the
space lets segments leak across the others. So the teacher's borders take over the weight of the hidden ones.
"""

from collections.abc import Sequence

import numpy as np

from segkit.learning.spaces.pixel_pairs import PixelPairs
from segkit.metrics import Metric

_LIKE_SAME = 90  # a percentile of the same pairs' distances. A different pair that is closer is hidden.
_HIDDEN, _TAUGHT = (0.1, 0.2), (0, 0.7)  # from none to most, as these shares of the stakes are hidden


def taught_share(images: Sequence[PixelPairs], space: Metric) -> float:
    """The teacher's share of the stakes, from those that a space fitted to the masks alone cannot part."""
    same, different, stakes, _ = map(np.concatenate, zip(*images, strict=True))
    is_hidden = space(different[:, 0], different[:, 1]) <= np.percentile(space(same[:, 0], same[:, 1]), _LIKE_SAME)
    hidden = float(np.average(is_hidden, weights=stakes))
    return float(np.interp(hidden, _HIDDEN, _TAUGHT))


def with_taught_borders(own: PixelPairs, taught: PixelPairs, share: float) -> PixelPairs:
    if not taught.stakes.any():
        return own
    stakes = np.append((1 - share) * own.stakes, taught.stakes * (share * own.stakes.sum() / taught.stakes.sum()))
    return own._replace(different=np.vstack([own.different, taught.different]), stakes=stakes)
