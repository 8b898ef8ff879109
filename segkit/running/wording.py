"""What a paper should say of a batch: the models and their terms, a methods paragraph, and the works to cite."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from segkit._support.files import file_digest, without_folders
from segkit._version import __version__
from segkit.io.pixel_size import PixelSize
from segkit.methods.method import Method
from segkit.running.job import Record

# By the first author and the year, as the paragraph and the models' notes name them.
_WORKS = {
    "Arbelaez et al. 2011": "P. Arbeláez, M. Maire, C. Fowlkes and J. Malik. Contour detection and hierarchical image "
    "segmentation. IEEE TPAMI 33(5), 2011.",
    "Bitsakos et al. 2010": "K. Bitsakos, C. Fermüller and Y. Aloimonos. An experimental study of color-based "
    "segmentation algorithms based on the mean-shift concept. ECCV 2010.",
    "Caicedo et al. 2019": "J. C. Caicedo et al. Nucleus segmentation across imaging experiments: the 2018 Data "
    "Science Bowl. Nature Methods 16, 2019.",
    "Comaniciu and Meer 2002": "D. Comaniciu and P. Meer. Mean shift: a robust approach toward feature space "
    "analysis. IEEE TPAMI 24(5), 2002.",
    "Geurts et al. 2006": "P. Geurts, D. Ernst and L. Wehenkel. Extremely randomized trees. Machine Learning 63, 2006.",
    "Grady 2006": "L. Grady. Random walks for image segmentation. IEEE TPAMI 28(11), 2006.",
    "Martin et al. 2001": "D. Martin, C. Fowlkes, D. Tal and J. Malik. A database of human segmented natural images "
    "and its application to evaluating segmentation algorithms and measuring ecological statistics. ICCV 2001.",
    "Olofsson et al. 2014": "P. Olofsson et al. Good practices for estimating area and assessing accuracy of land "
    "change. Remote Sensing of Environment 148, 2014.",
    "Oquab et al. 2023": "M. Oquab et al. DINOv2: learning robust visual features without supervision. 2023.",
    "Perrot et al. 2014": "M. Perrot, A. Habrard, D. Muselet and M. Sebban. Modeling perceptual color differences by "
    "local metric learning. ECCV 2014.",
    "Ravi et al. 2024": "N. Ravi et al. SAM 2: segment anything in images and videos. 2024.",
    "Ronneberger et al. 2015": "O. Ronneberger, P. Fischer and T. Brox. U-Net: convolutional networks for biomedical "
    "image segmentation. MICCAI 2015.",
    "Yildirim and Cole 2021": "B. Yildirim and J. M. Cole. Bayesian particle instance segmentation for electron "
    "microscopy image quantification. Journal of Chemical Information and Modeling 61(3), 2021.",
    "Zantedeschi et al. 2016": "V. Zantedeschi, R. Emonet and M. Sebban. Metric learning as convex combinations of "
    "local models with generalization guarantees. CVPR 2016.",
}
_DISTANCE_SOURCES = {"local": " (Perrot et al. 2014)", "c2lm": " (Zantedeschi et al. 2016)"}
_NETWORK_TERMS = {
    "dinov2": "DINOv2 (Oquab et al. 2023) is under Apache-2.0.",
    "sam": "SAM 2 (Ravi et al. 2024) is under Apache-2.0.",
}

Model = dict[str, Any]


def is_model(value: Any) -> bool:
    return hasattr(value, "fingerprint")


def _shipped(name: str) -> str:
    """The pinned name, since a bare one may move to a better model."""
    from segkit.methods.counting.model import LATEST as COUNTERS
    from segkit.methods.hierarchy.merging.loading import LATEST as MERGE_MODELS
    from segkit.metrics.loading import LATEST as DISTANCES

    return (COUNTERS | MERGE_MODELS | DISTANCES).get(name, name)


def _network(name: str, weights: str) -> Model:
    terms = _NETWORK_TERMS.get(name, "Its makers' terms apply.") if weights else None
    return {
        "role": "network",
        "name": without_folders(name),
        "hash": weights,
        "terms": terms,
    }


def _described(role: str, model: Any, given: Any) -> Iterator[Model]:
    """The model, and any that it builds on. `given` is the name or file that it was loaded from, if any."""
    if not hasattr(model, "info"):
        yield _network(model.name, model.fingerprint())
        return
    facts = {"role": role, "name": _shipped(getattr(model, "name", "unnamed")), "hash": model.fingerprint()}
    if isinstance(given, str | os.PathLike) and Path(given).suffix and Path(given).is_file():  # no built-in has a dot
        facts |= {"name": Path(given).name, "sha256": file_digest(given)}
    elif isinstance(given, str) and role != "merge_model":  # which features may have changed
        facts["name"] = _shipped(without_folders(given))
    note = model.info.get("note")
    yield facts | {"terms": note if isinstance(note, str) else None}
    parts = getattr(model, "parts", None)
    if parts and parts.finder and parts.finder.pretrained:
        from segkit.methods.counting.model import counter_names, shipped_counter

        own = parts.finder.pretrained.counter.graph.array().tobytes()
        names = [name for name in counter_names() if shipped_counter(name).graph.array().tobytes() == own]
        yield from _described("network", shipped_counter(names[0]), names[0]) if names else ()
    if source := getattr(parts.probe if parts else model, "source", None):
        yield _network(source.name, source.fingerprint())


def models_of(method: Method, options: Mapping[str, Any]) -> list[Model]:
    """Each with its `role`, `name`, `hash` and `terms`, and a file with its `sha256`. `options` are as given."""
    models: list[Model] = []
    for each in fields(method):
        if is_model(model := getattr(method, each.name)):
            models += _described(each.name, model, options.get(each.name) or each.default)
    if type(method).__name__ == "Grow" and not is_model(getattr(method, "model", None)):
        from segkit.methods.hierarchy.merging.loading import default_merge_model

        models += _described("merge_model", default_merge_model(getattr(method, "features", None)), None)
    return list({model["hash"]: model for model in models}.values())


def _how_grown(method: Any, has_strokes: bool, regions: str) -> str:
    """As `strokes.api.grow` decides it."""
    labels, background = set(method.points or ()), method.background or 0
    if not has_strokes and method.box is not None and labels <= {background}:
        return f"In a box drawn by hand, {regions} were judged by their place, colour and enclosure."
    if not has_strokes and method.box is None and len(labels) == 1:
        return f"Points placed by hand chose the likeliest segments in the hierarchy of {regions}."
    return f"Marks made by hand were grown by a random walk (Grady 2006) over {regions}."


def _how(method: Any, settings: Mapping[str, Any], names: Mapping[str, str]) -> str:
    """The method's own sentence. `names` are the models', by role."""
    kind, distance = type(method).__name__, f"the colour distance {names.get('metric')}"
    distance += _DISTANCE_SOURCES.get(getattr(getattr(method, "metric", None), "kind", ""), "")
    if kind == "Segment" and method.threshold is not None:
        return (
            f"Each was filtered by mean shift (Comaniciu and Meer 2002) under {distance}, and neighbours closer than "
            f"{method.threshold:g} were joined into segments (Bitsakos et al. 2010)."
        )
    if kind == "Segment":
        level = method.merge_model.level if method.level is None else method.level
        cut = f"into {method.n_segments} segments" if method.n_segments else f"at level {level:g}"
        return f"Regions found under {distance} were merged by {names['merge_model']}, and the hierarchy was cut {cut}."
    if kind == "Superpixels":
        return f"Each was divided into {method.n_segments} superpixels under {distance}."
    if kind == "Grow" and "merge_model" in names:
        regions = f"the regions that {names['merge_model']} finds under {distance}"
        return _how_grown(method, bool(settings.get("seeds")), regions)
    if kind == "Grow":
        return f"Marks made by hand were given as prompts to the network {names['network']}."
    if kind == "Count" and not hasattr(method.model, "parts"):
        size = f"a diameter of {_with_unit(method.diameter)}" if method.diameter else "a size estimated for each image"
        return f"Objects were found by {names['model']}, a U-Net (Ronneberger et al. 2015), at {size}."
    if kind in ("Count", "Classify"):
        count = _training_images(method.model)
        trained = f", trained on {count} labelled image{'s' * (count != 1)}" if count else ""
        network = f", with the features of the network {names['network']}" if "network" in names else ""
        model = f"the model {names['model']}{trained}{network}"
        trees = "extremely randomised trees (Geurts et al. 2006)"
        if not method.model.has_objects:
            return f"Pixels were classified by {trees} in {model}."
        found = f"Objects were found by small neural networks in {model}."
        return f"{found} They were classified by {trees}." if method.model.needs_votes else found
    return f"The method was {kind}."


def _training_images(model: Any) -> Any:
    """`images` counts the blocks of a scene."""
    files = model.info.get("files")
    return len(files) if isinstance(files, list) and files else model.info.get("images")


def _with_unit(length: Any) -> str:
    return length.as_typed() if isinstance(length, PixelSize) else f"{length:g} pixels"


def _steps(settings: Mapping[str, Any], method: Any, n_corrected: int) -> Iterator[str]:
    """What was done to the method's result."""
    if settings.get("sieve", 1) > 1:
        yield f"Specks and holes of under {settings['sieve']} pixels were removed."
    if settings.get("split") and not getattr(getattr(method, "model", None), "has_objects", False):
        yield "Objects that touched were parted by a watershed."
    if settings.get("volume"):
        yield "Objects were found in each slice, joined in depth by their overlap, and parted where that narrowed."
    if "objects" in method.gives and settings["min_size"] > 1:
        unit = "voxels" if settings.get("volume") else "pixels"
        yield f"Objects of under {settings['min_size']} {unit} were not counted."
    if n_corrected:
        yield f"In {n_corrected:,} of the images, a person's labels took the place of the model's results."
    if settings.get("expand"):
        yield f"Each object was expanded by {_with_unit(method.expand)} to give its cell."
    if settings.get("mask"):
        yield "Pixels outside a mask were left out."
    if settings.get("zones"):
        yield "A pixel belonged to each zone that held its centre, and an object to each that held its centroid."
    if settings.get("pixel_size"):
        yield f"The pixel size was {settings['pixel_size']}."
    if settings.get("n_points"):
        yield "Points were drawn at random, stratified by class, to correct the areas (Olofsson et al. 2014)."


def methods_text(
    method: Method, settings: Mapping[str, Any], models: list[Model], done: list[Record]
) -> dict[str, Any]:
    n_images, n_corrected = len(done), sum("corrected" in record for record in done)
    names = {model["role"]: model["name"] for model in models}
    opening = f"{n_images:,} {'image was' if n_images == 1 else 'images were'} analysed with segkit {__version__}."
    terms = [f"{model['name']}: {model['terms']}" for model in models if model["terms"]]
    paragraph = " ".join([opening, _how(method, settings, names), *_steps(settings, method, n_corrected)])
    said = " ".join([paragraph, *terms])
    cited = [work for mention, work in _WORKS.items() if mention in said]
    return {"methods": paragraph, "cite": cited, "terms": terms}
