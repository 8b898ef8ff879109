"""Planning a batch: what each image's outputs are called."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path, PurePath

from segkit._support.files import PathLike, file_identity
from segkit._support.scratch import remove_abandoned
from segkit.errors import SegkitError
from segkit.formats.outputs import OUTPUTS, output_name
from segkit.running.frames import Choice
from segkit.running.result_files import ResultFiles

_LONGEST_STEM = 180


def _as_stored(name: str) -> str:
    """Some file systems ignore case and Unicode form."""
    return unicodedata.normalize("NFC", name).casefold()


def distinguishing_parts(folders: Sequence[PurePath]) -> list[list[str]]:
    """Each absolute folder's names below the one that all share. Folders on different drives share none."""
    if len({folder.anchor.lower() for folder in folders}) != 1:
        return [[*re.findall(r"\w+", folder.anchor), *folder.parts[1:]] for folder in folders]
    lineage = (folders[0], *folders[0].parents)
    root = next(above for above in lineage if all(folder.is_relative_to(above) for folder in folders))
    return [list(folder.relative_to(root).parts) for folder in folders]


def output_stems(paths: Sequence[Path]) -> list[str]:
    """A distinct stem for each path. Equal stems gain their folders and suffix: `a_png`, `a_jpg`, `x_a_png`."""
    uses = Counter(_as_stored(path.stem) for path in paths)
    absolute = [Path(os.path.normpath(path.absolute())) for path in paths]
    clashing = sorted((path, i) for i, path in enumerate(absolute) if uses[_as_stored(path.stem)] > 1)
    stems, taken = [path.stem for path in paths], {name for name, count in uses.items() if count == 1}
    folders = distinguishing_parts([path.parent for path, _ in clashing])
    for (path, index), parts in zip(clashing, folders, strict=True):
        stem = base = "_".join([*parts, path.stem, path.suffix[1:]])[-_LONGEST_STEM:]
        copy = 1
        while _as_stored(stem) in taken:
            copy += 1
            stem = f"{base}_{copy}"
        taken.add(_as_stored(stem))
        stems[index] = stem
    return stems


def _destination(path: Path) -> str:
    """The same for all spellings of a file that need not exist yet."""
    return _as_stored(os.path.realpath(path))


def _obstacles(outputs: Sequence[Path], inputs: Iterable[PathLike | None]) -> dict[Path, str]:
    """Why some may not be written: they are an input or another of the outputs, however they are spelled."""
    taken, uses = {file_identity(path) for path in inputs if path} - {None}, Counter(map(_destination, outputs))
    obstacles = {}
    for path in outputs:
        if file_identity(path) in taken:
            obstacles[path] = f"{path} is an input, and would be overwritten: choose another output"
        elif uses[_destination(path)] > 1:
            obstacles[path] = f"{path} is also the name of another output: give each its own"
    return obstacles


def plan_outputs(
    choices: Mapping[Path, Sequence[Choice]],
    kinds: Sequence[str],
    folder: Path,
    *,
    task: str,
    labels: Path | None = None,
    other_inputs: Iterable[PathLike | None] = (),
    overwrite: bool = False,
    as_tiff: Collection[Path] = (),
    gathered_coco: Path | None = None,
) -> list[ResultFiles]:
    """Name each image's files, and clear the folder of what killed runs left.

    `labels` is the user's own name for the first of the `kinds`, which is then one of `MAP_KINDS`. The images in
    `as_tiff` get their maps as TIFF. Each of a file's `choices` gets files of its own.
    """
    remove_abandoned(folder)
    plans, stems = [], dict(zip(choices, output_stems(list(choices)), strict=True))
    for image, choice in [(file, each) for file, own in choices.items() for each in own]:
        stem = stems[image] + choice.ending
        paths = {kind: folder / output_name(stem, kind) for kind in kinds}
        if image in as_tiff:
            paths |= {kind: paths[kind].with_suffix(".tif") for kind in paths if OUTPUTS[kind].is_map}
        if gathered_coco and _destination(paths["coco"]) == _destination(gathered_coco):
            paths["coco"] = folder / output_name(f"{stem}_{image.suffix[1:]}", "coco")
        if labels:
            paths[kinds[0]] = labels
        plans.append(ResultFiles(image, folder, stem, paths, labels, overwrite, task, choice))
    obstacles = _obstacles([path for plan in plans for path in plan.possible_paths], [*choices, *other_inputs])
    for plan in plans:
        plan.obstacles.update((path, obstacles[path]) for path in plan.possible_paths if path in obstacles)
    return plans


def check_distinct(gathered: Sequence[Path], plans: Sequence[ResultFiles], other_inputs: Iterable[PathLike]) -> None:
    """Refuse a file for the whole batch that is also an input or another output."""
    outputs = [*gathered, *(path for plan in plans for path in plan.possible_paths)]
    obstacles = _obstacles(outputs, [*(plan.image for plan in plans), *other_inputs])
    for path in gathered:
        if path in obstacles:
            raise SegkitError(obstacles[path])
        if path.is_dir():
            raise SegkitError(f"cannot write {path}: it is a folder")
