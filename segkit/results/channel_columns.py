"""The columns that say which frame a table is of, and those that are named for its channels."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from segkit.io.rasters.raster import Raster
from segkit.results.region_table import Columns

_BAND = re.compile(r"band_(\d+)_")


def _column_names(channel_names: tuple[str, ...]) -> list[str]:
    """With only letters, digits and underscores. Names that would be alike, even but for their case, are numbered."""
    names = [re.sub(r"\W+", "_", name).strip("_") for name in channel_names]
    uses = Counter(name.casefold() for name in names)
    return [f"{name}_{band}" if name and uses[name.casefold()] > 1 else name for band, name in enumerate(names, 1)]


def with_channel_names(table: Columns, raster: Raster) -> Columns:
    """Each column of a named band, such as `band_1_mean`, is repeated under its name, as `DAPI_mean`."""
    names, named = _column_names(raster.channel_names), {}
    for column, values in table.items():
        if (band := _BAND.search(column)) and (name := names[int(band[1]) - 1]):
            named[column.replace(band[0], f"{name}_")] = values
    return table | {column: values for column, values in named.items() if column not in table}


def with_position(table: Columns, position: Mapping[str, Any]) -> Columns:
    n_rows = len(next(iter(table.values())))
    return {axis: np.full(n_rows, place) for axis, place in position.items()} | table
