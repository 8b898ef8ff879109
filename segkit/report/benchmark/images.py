"""Each method's worst and best images, for a benchmark's page."""

import base64
import io
import math
from html import escape
from typing import NamedTuple

import numpy as np
from PIL import Image

from segkit._support.jobs import map_jobs
from segkit.composites import shown
from segkit.evaluation.runs import Benchmark
from segkit.evaluation.scores import Scores
from segkit.io.resampling import eight_bit
from segkit.measures.truth import GroundTruth
from segkit.report.benchmark import wording
from segkit.report.benchmark.outlines import area_path, outline_path, without_specks
from segkit.results.segmentation import Segmentation

_WORST = ("Worst", "Second worst", "Third worst")
_LONGEST_SIDE = 1200
# The threshold with the best score makes segments of a few pixels, which show nothing. So sweeps are drawn near
# this size, or in a large image near this many segments.
_USEFUL_SIZE, _USEFUL_COUNT = 200, 750
# In a result with more segments than the first, those under this share of the image get no outline.
_MOST_OUTLINES, _SPECK_SHARE = 100, 1 / 2000


class _Example(NamedTuple):
    method: str
    step: int  # of the sweep
    image: int  # among the samples
    title: str


def _useful_size(scores: Scores) -> float:
    return max(_USEFUL_SIZE, scores.values("pixels").mean() / _USEFUL_COUNT)


def _drawn_steps(benchmark: Benchmark, method: str) -> np.ndarray:
    """For each image. One threshold would give the worst ones a few vast segments, and the best ones specks."""
    scores = benchmark.scores[method]
    if benchmark.is_hierarchy:
        return np.full(len(scores.names), np.argmax(scores.curve("covering")))
    sizes = scores.values("pixels") / scores.values("n_segments")
    return np.abs(np.log(sizes / _useful_size(scores))).argmin(axis=1)


def _examples(benchmark: Benchmark, method: str) -> list[_Example]:
    """Worst first."""
    steps = _drawn_steps(benchmark, method)
    values = benchmark.scores[method].values(wording.main_measure(benchmark))[np.arange(len(steps)), steps]
    order = np.argsort(values, kind="stable").tolist()
    titles = dict(zip(order, _WORST, strict=False)) | {order[-1]: "Best" if len(order) > 1 else "The only image"}
    return [_Example(method, int(steps[image]), image, title) for image, title in titles.items()]


def _stride(shape: tuple[int, ...]) -> int:
    """Pictures hold every so many rows and columns of an image."""
    return math.ceil(max(shape[:2]) / _LONGEST_SIDE)


def _reduced(array: np.ndarray) -> np.ndarray:
    stride = _stride(array.shape)
    return array[::stride, ::stride]


def data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _image_element(picture: np.ndarray, attributes: str = "") -> str:
    height, width = _reduced(picture).shape[:2]
    jpeg = io.BytesIO()
    small = Image.fromarray(picture).resize((width, height), Image.Resampling.LANCZOS, reducing_gap=2)
    small.save(jpeg, "JPEG", quality=88, subsampling=0)
    source = data_url("image/jpeg", jpeg.getvalue())
    return f'<image {attributes} width="{width}" height="{height}" preserveAspectRatio="none" href="{source}"/>'


def _truth_drawing(name: str, truth: GroundTruth) -> str:
    """Everyone's lines lie on top of each other, so they are brightest where people agree."""
    paths = [
        outline_path(_reduced(labels), None if counted is None else _reduced(counted))
        for labels, counted in truth.people
    ]
    ignored = (
        f'<path class="ignored" d="{area_path(_reduced(~np.any(truth.counted, axis=0)))}"/>' if truth.counted else ""
    )
    return ignored + _outlines(name, paths)


def _outlines(name: str, paths: list[str]) -> str:
    """Light lines over wider dark ones, so that they show on any colour. `name` is unique in the page."""
    lines = "".join(f'<path vector-effect="non-scaling-stroke" d="{path}"/>' for path in paths)
    return (
        f'<g class="outlines{" several" * (len(paths) > 1)}"><use class="dark" href="#{name}"/>'
        f'<g class="light"><g id="{name}">{lines}</g></g></g>'
    )


def _shared_drawings(benchmark: Benchmark, index: int) -> str:
    """An image and its ground truth, which the page holds once however many methods show them."""
    image, truth = benchmark.samples[index].load()
    photo = _image_element(eight_bit(shown(image)), f'id="photo{index}"')
    return f'{photo}<g id="truth{index}">{_truth_drawing(f"people{index}", truth)}</g>'


def _figure(drawing: str, shape: tuple[int, ...], caption: str) -> str:
    height, width = shape
    return (
        f'<figure><button type="button" class="picture" aria-label="Enlarge: {caption}">'
        f'<svg viewBox="0 0 {width} {height}" style="--shape: {width / height:.5f}">{drawing}</svg>'
        f"</button><figcaption>{caption}</figcaption></figure>"
    )


def _outlined_segments(name: str, result: Segmentation) -> tuple[str, str]:
    """The outlines, and their caption."""
    labels, caption = _reduced(result.labels), wording.counted(result.n_segments, "segment")
    smallest = math.ceil(labels.size * _SPECK_SHARE)
    if result.n_segments > _MOST_OUTLINES:
        labels = without_specks(labels, smallest)
        if len(np.unique(labels)) < result.n_segments:
            caption += f"; specks under {smallest * _stride(result.labels.shape) ** 2:,} px not outlined"
    return _outlines(name, [outline_path(labels)]), caption


def _row(benchmark: Benchmark, example: _Example) -> str:
    sample, scores = benchmark.samples[example.image], benchmark.scores[example.method]
    image, truth = sample.load()
    result = next(benchmark.methods[example.method].cuts(image, [scores.levels[example.step]]))
    shape, photo = _reduced(result.labels).shape, f'<use href="#photo{example.image}"/>'
    index = list(benchmark.scores).index(example.method)
    outlines, outlines_caption = _outlined_segments(f"segments{index}-{example.image}", result)
    if not benchmark.is_hierarchy:
        outlines_caption += f", at {wording.level_word(benchmark)} {scores.levels[example.step]:.4g}"
    truth_caption = "Ground truth" + f": {len(truth)} people, brightest where they agree" * (len(truth) > 1)
    truth_caption += "; ignored pixels are darkened" * bool(truth.counted)
    figures = [
        _figure(photo + outlines, shape, outlines_caption),
        _figure(_image_element(result.mean_colours()), shape, "Every segment in its mean colour"),
        _figure(f'{photo}<use href="#truth{example.image}"/>', shape, truth_caption),
    ]
    measure = wording.main_measure(benchmark)
    value = wording.score(measure, scores.values(measure)[example.image, example.step])
    heading = f"{example.title}: {sample.name}, {wording.MEASURES[measure].short} {value}"
    return f'<article><h4>{escape(heading)}</h4><div class="gallery">{"".join(figures)}</div></article>'


def _introduction(benchmark: Benchmark, example: _Example) -> str:
    scores, measure = benchmark.scores[example.method], wording.main_measure(benchmark)
    if not benchmark.is_hierarchy:
        return (
            f"Each image is ranked and drawn at the {wording.level_word(benchmark)} at which its own average segment "
            f"is nearest {wording.size_text(_useful_size(scores))} pixels."
        )
    return (
        f"At {wording.level_word(benchmark)} {scores.levels[example.step]:.4g}, its best for covering. "
        f"There the average segment has {wording.size_text(scores.curve('size')[example.step])} "
        f"pixels, and the data set's {wording.MEASURES[measure].short} is "
        f"{wording.score(measure, scores.curve(measure)[example.step])}."
    )


def image_links(benchmark: Benchmark) -> list[str]:
    return [f'<a href="#images{index}">{escape(name)}</a>' for index, name in enumerate(benchmark.scores)]


def images_section(benchmark: Benchmark) -> str:
    by_method = {name: _examples(benchmark, name) for name in benchmark.scores}
    examples = [example for own in by_method.values() for example in own]
    rows = dict(zip(examples, map_jobs("Report", lambda example: _row(benchmark, example), examples), strict=True))
    shared = "".join(_shared_drawings(benchmark, index) for index in sorted({each.image for each in examples}))
    parts = [
        '<section id="images"><h2>Worst images</h2>',
        '<p class="hint">Each method\'s worst come first, and its best last. Click or tap a picture to enlarge it.</p>',
        f'<svg class="shared" aria-hidden="true"><defs>{shared}</defs></svg>',
    ]
    for index, (name, own) in enumerate(by_method.items()):
        parts.append(f'<section id="images{index}"><h3>{escape(name)}</h3><p>{_introduction(benchmark, own[0])}</p>')
        parts += [*(rows[example] for example in own), "</section>"]
    return "\n".join([*parts, "</section>"])
