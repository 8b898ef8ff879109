"""One table for a whole batch, gathered from each image's own, so that images done in earlier runs are in it too."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from segkit._support.files import protect_inputs, write_csv
from segkit.errors import SegkitError
from segkit.formats.outputs import output_name
from segkit.running.inputs import find_inputs
from segkit.running.planning import output_stems


class Summary:
    """Made before the batch runs, so that a bad name is refused before the work."""

    def __init__(self, path: Path, images: Sequence[str], companions: Mapping[str, Path], folder: Path) -> None:
        if path.suffix.lower() != ".csv":  # no input is a CSV file, so none can be overwritten
            raise SegkitError(f"cannot write {path}: the summary's file name must end in .csv")
        found = find_inputs(images, companions).images
        self._path = path
        self._tables = {
            image: folder / output_name(stem, "table") for image, stem in zip(found, output_stems(found), strict=True)
        }

    def _rows(self) -> Iterator[dict[str, str]]:
        for image, table in self._tables.items():
            with table.open(encoding="utf-8", newline="") as file:
                yield from ({"image": str(image), **row} for row in csv.DictReader(file))

    def write(self) -> None:
        protect_inputs([self._path], self._tables.values())
        rows = list(self._rows())
        # As text, a negative label would be taken for a formula.
        rows_by_name = [row | {"label": int(row["label"])} for row in rows]
        header = max((list(row) for row in rows), key=len)  # georeferenced images have a column more
        write_csv(self._path, header, ([row.get(name) for name in header] for row in rows_by_name))
