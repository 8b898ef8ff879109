"""Objects in three dimensions: their scores, the choice of the linking's constants, and how the costs grow."""

import tempfile
import warnings
from collections import defaultdict
from functools import partial
from itertools import product
from pathlib import Path
from unittest import mock

import numpy as np
import tifffile
from growth import cost
from reference import arguments, save
from scipy.sparse import coo_array, csgraph
from simulated_volumes import KINDS, image_of, sliced, volume

import segkit
from segkit.io.slices import label_slices
from segkit.measures.objects import match_objects
from segkit.regions.volumes.linking import RULE, Sections, link, linked_slices
from segkit.regions.volumes.sections import section_numbers

SPACINGS = (1, 2, 3, 4, 6)  # in pixels. The objects' radii are 5 to 11.
SLICINGS = {
    "true": {},
    "missed": {"missed": 0.06},
    "rough": {"missed": 0.03, "roughness": 0.5},
    "faulty": {"faults": 0.03},
}
FOR_CHOOSING, FOR_SCORING = (0, 1000), (5000, 6000)  # the first seeds
CANDIDATES = {
    "neck": (0.7, 0.9),
    "lone_neck": (0.4, 0.8),
    "slack": (0.0, 1.0),
    "gap": (0.8, 1.0),
    "within": (0.6, 0.85),
    "crumb_slices": (0, 3),
}


def simulated(first_seeds):
    for first, (index, kind), spacing in product(first_seeds, enumerate(KINDS), SPACINGS):
        seed = first + 10 * index + spacing
        radius = np.random.default_rng(seed).uniform(5 + spacing / 2, 11)
        yield kind, spacing, seed, volume(KINDS[kind], spacing, radius, seed)


def f1(found, truth):
    return match_objects(found, truth.astype(np.int64), np.ones(truth.shape, bool)).f1()


def by_plain_overlap(slices):
    """The baseline joins all sections of neighbouring slices whose IoU is over a quarter."""
    numbers = label_slices(slices)[0].mapped(section_numbers)
    places, areas, _, (earlier, later, pixels) = Sections.of(numbers)
    is_joined = (places[later] - places[earlier] == 1) & (pixels > 0.25 * (areas[earlier] + areas[later] - pixels))
    graph = coo_array((pixels[is_joined], (earlier[is_joined], later[is_joined])), 2 * areas.shape)
    objects = csgraph.connected_components(graph, directed=False)[1] + 1
    return np.array([np.append(0, objects[places == z])[plane] for z, plane in enumerate(numbers)])


def volume_ratio(found, truth):
    """The median over true objects: the volume of the one found that covers most of it, over its own."""
    shared = coo_array((np.ones(truth.size), (truth.ravel(), found.ravel()))).toarray()
    is_covered = shared[1:, 1:].max(axis=1, initial=0) > shared[1:].sum(axis=1) / 2
    found_sizes = shared.sum(axis=0)[1:][shared[1:, 1:][is_covered].argmax(axis=1)]
    return np.median(found_sizes / shared[1:].sum(axis=1)[is_covered])


def scored(truth, image, seed):
    scores = {name: f1(segkit.link_slices(sliced(truth, seed, **how)), truth) for name, how in SLICINGS.items()}
    found = segkit.count_volume(image)
    plain = f1(by_plain_overlap(sliced(truth, seed)), truth)
    return scores | {"plain": plain, "image": f1(found, truth), "image_volume_ratio": volume_ratio(found, truth)}


def scores(data):
    truth, image = (tifffile.imread(data / "stacks" / name) for name in ("volume-objects.tif", "volume.tif"))
    groups = defaultdict(list, stacks=[scored(truth, image, 0)])
    for kind, spacing, seed, truth in simulated(FOR_SCORING):
        own = scored(truth, image_of(truth, spacing, seed), seed)
        for group in ("simulated", kind, f"spacing {spacing}"):
            groups[group].append(own)
    return {
        group: {name: round(float(np.mean([each[name] for each in own])), 3) for name in own[0]}
        | {"true_lowest": round(min(each["true"] for each in own), 3)}
        for group, own in groups.items()
    }


def constants(_):
    """Each is moved both ways from its chosen value."""
    rules = {f"{name} {value}": RULE._replace(**{name: value}) for name, own in CANDIDATES.items() for value in own}
    found = defaultdict(lambda: defaultdict(list))
    for (_, _, seed, truth), (slicing, how) in product(simulated(FOR_CHOOSING), SLICINGS.items()):
        numbers = label_slices(list(map(section_numbers, sliced(truth, seed, **how))))[0]
        sections = Sections.of(numbers)
        for name, rule in ({"chosen": RULE} | rules).items():
            found[name][slicing].append(f1(np.array(list(linked_slices(numbers, link(sections, 1, rule)))), truth))
    for (_, spacing, seed, truth), faded in product(simulated(FOR_CHOOSING[:1]), (0.0, 0.5, RULE.faded, 0.8)):
        with mock.patch("segkit.methods.counting.volume.link", partial(link, rule=RULE._replace(faded=faded))):
            labels = segkit.count_volume(image_of(truth, spacing, seed))
        found[f"faded {faded}"]["image"].append(f1(labels, truth))
        found[f"faded {faded}"]["image_volume_ratio"].append(volume_ratio(labels, truth))
    return {name: {key: round(float(np.mean(each)), 3) for key, each in own.items()} for name, own in found.items()}


def costs_of(labels, image, folder):
    """From files to files. The arrays that `link_slices` and `measure` get are mapped, so they are not counted."""
    tifffile.imwrite(folder / "a.tif", image, imagej=True, metadata={"axes": "ZYX"})
    np.save(folder / "slices.npy", labels)
    slices, out = np.load(folder / "slices.npy", "r"), np.memmap(folder / "linked", np.int32, "w+", shape=labels.shape)
    return {
        "link_slices": cost(lambda: segkit.link_slices(slices, out=out), runs=5),
        "measure": cost(lambda: segkit.measure(out, folder / "a.tif"), runs=5),
        "count --volume": cost(
            lambda: segkit.run_batch("count", folder / "a.tif", folder, volume=True, overwrite=True)
        ),
        "objects": int(out.max()),
        "stack_megabytes": round((labels.nbytes + image.nbytes) / 1e6, 1),
    }


def growth(_):
    """Of 24 and 240 slices of 384 x 384."""
    truth = np.tile(volume(KINDS["balls"], 3, 12, 0, extent=(6, 16, 16)), (1, 2, 2))
    labels, image, results = sliced(truth, 0), image_of(truth, 3, 0), {}
    for depth in (24, 240):
        with tempfile.TemporaryDirectory() as folder:
            chosen = np.arange(depth) % len(labels)
            results[f"{depth} slices"] = costs_of(labels[chosen], image[chosen], Path(folder))
    return results


def main():
    parser, studies = arguments(__doc__), {study.__name__: study for study in (scores, constants, growth)}
    parser.add_argument("study", choices=studies)
    options = parser.parse_args()
    warnings.simplefilter("ignore", segkit.SegkitWarning)
    results = studies[options.study](options.data)
    for name, figures in results.items():
        print(name, figures)
    save(f"volumes-{options.study}", results)


if __name__ == "__main__":
    main()
