"""Random points over all of a batch's class maps, as files for a person to fill in.

What the maps say of each point goes into a separate *key*, so that the person does not see it. The key keeps every
sample that was drawn in its folder, so that answers outlive a later run.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from segkit._support.archive import digest
from segkit._support.files import (
    as_written,
    file_digest,
    published_together,
    relative_path,
    to_json,
    write_csv,
    write_text,
)
from segkit._support.progress import track
from segkit.composites import Composite
from segkit.errors import DataError, SegkitError
from segkit.formats.ownership import check_replaceable, holds_something
from segkit.formats.qupath import plane_entry
from segkit.io.notes import VERSION_KEY
from segkit.io.rasters.opening import open_with
from segkit.io.resampling import eight_bit
from segkit.io.windows import Window
from segkit.io.writing import write_png
from segkit.results.class_pictures import font
from segkit.results.object_pictures import picture_sheet
from segkit.results.points import Point, PointSample, SavedClassMap, draw_points
from segkit.running.frames import position_of
from segkit.running.job import Job, Record

KEY_NAME = "points_key.json"
MOST_POINTS = 2000
_FORMAT_VERSION = 1
_REACH, _ZOOM, _ACROSS = 45, 2, 8  # of a point's picture: pixels to each side, and how many stand in a row


class Drawn(NamedTuple):
    """A sample, as the key holds it."""

    sample: PointSample
    places: list[list[float]]  # each point's x and y in GeoJSON
    are_degrees: bool
    maps: dict[str, str]  # each class map's hash, by its path from the key
    written: list[str]  # the hashes of the files, before anybody filled them in


def read_key(path: Path) -> list[Drawn]:
    """The latest first."""
    try:
        key = json.loads(path.read_bytes())
        if key[VERSION_KEY] <= _FORMAT_VERSION:
            return [Drawn(**each | {"sample": PointSample.from_json(each["sample"])}) for each in key["samples"]]
    except (ValueError, LookupError, TypeError):
        raise DataError(f"{path} is damaged, or was not written by segkit") from None
    raise DataError(f"{path} has a newer format than this segkit reads: upgrade segkit")


def _picture(composite: Composite, point: Point, number: int) -> np.ndarray:
    """The point's surroundings, with four ticks that aim at it."""
    around = Window(point.row - _REACH, point.column - _REACH, point.row + _REACH + 1, point.column + _REACH + 1)
    shown, pixels = around.overlap(Window.whole(composite.raster.shape)), np.full((*around.shape, 3), 128, np.uint8)
    pixels[shown.inside(around)] = eight_bit(composite.read(shown)[0])
    picture = Image.fromarray(pixels.repeat(_ZOOM, axis=0).repeat(_ZOOM, axis=1))
    pen, middle = ImageDraw.Draw(picture), np.full(2, _REACH * _ZOOM)
    for colour, rim in (("black", 1), ("yellow", 0)):
        for direction in np.array([(0, 1), (1, 0), (0, -1), (-1, 0)]):
            first, last = np.sort([middle + 5 * direction, middle + 16 * direction], axis=0)
            pen.rectangle([*(first - rim).tolist(), *(last + _ZOOM - 1 + rim).tolist()], colour)
    pen.text((4, 2), str(number), "white", font(15), stroke_width=2, stroke_fill="black")
    return np.pad(np.asarray(picture), ((2, 2), (2, 2), (0, 0)), constant_values=255)


class _Shown(NamedTuple):
    """A point, in each of the files."""

    row: dict[str, Any]
    geometry: dict[str, Any]
    picture: np.ndarray
    is_in_degrees: bool


def _composite(job: Job) -> Composite:
    return job.settings.method.composite(open_with(job.files.image, job.reading))


def _shown(record: Record, composite: Composite, point: Point, number: int) -> _Shown:
    placement = composite.raster.placement
    [[x, y]] = placement.apply(np.array([[point.column, point.row]]) + 0.5).tolist()
    row = {"point": number, "image": str(record["image"])} | position_of(record)
    row |= {"row": point.row, "column": point.column}
    row |= {} if placement.is_plain else {"x": x, "y": y}
    if placement.crs:
        from rasterio import warp

        [x], [y] = warp.transform(placement.crs, "EPSG:4326", [x], [y])
    geometry = {"type": "Point", "coordinates": [x, y], **plane_entry(composite.raster.place_in_stack)}
    return _Shown(row, geometry, _picture(composite, point, number), bool(placement.crs))


def _geojson(points: Sequence[_Shown]) -> str:
    """QuPath keeps the `name`, and a GIS the other properties."""
    features = [
        {
            "type": "Feature",
            "properties": {"point": number, "name": str(number), "class": "", "objectType": "annotation"},
            "geometry": point.geometry,
        }
        for number, point in enumerate(points, 1)
    ]
    return to_json({VERSION_KEY: _FORMAT_VERSION, "type": "FeatureCollection", "features": features}, None)


@dataclass(frozen=True)
class PointFiles:
    folder: Path
    count: int
    overwrite: bool

    @property
    def paths(self) -> list[Path]:
        return [self.folder / name for name in ("points.csv", "points.geojson", "points.png", KEY_NAME)]

    def _earlier(self) -> list[Drawn]:
        try:
            return read_key(self.folder / KEY_NAME) if holds_something(self.folder / KEY_NAME) else []
        except DataError:
            if self.overwrite:
                return []
            raise

    def check(self) -> None:
        table, geojson, sheet, _ = self.paths
        unfilled = {each for drawn in self._earlier() for each in drawn.written}
        for path in () if self.overwrite else (table, geojson):
            if holds_something(path) and file_digest(path) not in unfilled:
                raise SegkitError(f"{path} may hold somebody's answers: rename it, or give --overwrite")
        check_replaceable([sheet], overwrite=self.overwrite)

    def write(self, jobs: Sequence[Job], records: Sequence[Record]) -> list[Path]:
        """The files for the person. GeoJSON can hold several images' points only if all are on the map."""
        table, geojson, sheet, key = self.paths
        images = [(job, record) for job, record in zip(jobs, records, strict=True) if "outputs" in record]
        if not images:
            return []
        files = [record["outputs"]["classes"] for _, record in images]
        maps = {relative_path(file, key).as_posix(): file_digest(file) for file in files}
        # So a model that has learned from one sample is checked on another.
        seed = int(digest(maps.values())[:12], 16)
        rasters = (open_with(job.files.image, job.reading) for job, _ in track("Drawing points", images))
        class_names = getattr(getattr(jobs[0].settings.method, "model", None), "names", None)
        class_maps = map(partial(SavedClassMap, names=class_names), files, rasters)
        sample, by_number = draw_points(class_maps, self.count, seed), {}
        for index in sorted({point.image for point in sample.points}):
            job, record = images[index]
            composite = _composite(job)
            for number, point in enumerate(sample.points, 1):
                if point.image == index:
                    by_number[number] = _shown(record, composite, point, number)
        points = [by_number[number] for number in sorted(by_number)]
        are_degrees = all(point.is_in_degrees for point in points)
        filled_in = [table, geojson] if are_degrees or len(images) == 1 else [table]

        self.check()  # again, since the batch may have taken hours
        with published_together([self.folder]):
            names = list(dict.fromkeys(name for point in points for name in point.row))
            rows = ([*map(point.row.get, names), "", _FORMAT_VERSION] for point in points)
            write_csv(table, [*names, "class", "format_version"], rows)
            if geojson in filled_in:
                write_text(geojson, _geojson(points))
            write_png(sheet, picture_sheet([point.picture for point in points], _ACROSS), {"job": "points"})
            places = [point.geometry["coordinates"] for point in points]
            drawn = Drawn(sample, places, are_degrees, maps, [file_digest(as_written(path)) for path in filled_in])
            samples = [drawn, *(each for each in self._earlier() if each != drawn)]
            write_text(
                key, to_json({VERSION_KEY: _FORMAT_VERSION, "samples": [each._asdict() for each in samples]}, None)
            )
        if geojson not in filled_in:
            geojson.unlink(missing_ok=True)
        return [*filled_in, sheet]
