"""How often the intervals of areas and counts hold the truth, and how wide they are. Masks stand in for the person."""

import warnings

import numpy as np
from reference import RUNS, arguments, save
from scipy import stats

import segkit
from segkit.evaluation import count_in_windows, load_dataset, sample_images
from segkit.evaluation.areas import area_table
from segkit.evaluation.totals import count_table
from segkit.learning import train_classifier
from segkit.results.points import draw_points

ROUNDS, POINTS, CHECKED, WINDOW = 3000, (200, 50), (10, 20), 128
CLASSES = {"cwfid": ("cwfid", None), "cwfid-weeds": ("cwfid/images", "cwfid-weeds"), "camvid": ("camvid", None)}
CAMVID_VOID = 11  # the model never gives it, so it stands for a class that the map lacks
COUNTED = dict.fromkeys((f"nuclei/{name}" for name in ("fluorescent", "stained", "bowl")), "nuclei")
COUNTED |= {"particles": "particles"}


def cached(name, compute):
    """Pairs of a result and its truth."""
    path = RUNS / "intervals" / f"{name.replace('/', '-')}-labels.npz"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez_compressed(path, *compute())
    return list(np.load(path).values())


def classified(data, name):
    folder, truth = CLASSES[name]
    train, val = (
        load_dataset(data / folder, ground_truth=truth and data / truth, split=split) for split in ("train", "val")
    )
    model = train_classifier(train, quick=True, ignore=CAMVID_VOID if name == "camvid" else None)
    return [(segkit.classify(each.read_image(), model).labels, each.read_class_mask().labels) for each in val]


def counted(data, name):
    val = load_dataset(data / name, split="val")
    return [
        (segkit.count(each.read_image()[..., :3], COUNTED[name]).labels, each.read_objects().numbers) for each in val
    ]


def figures(truth, estimates, lows, highs):
    """Widths are shares of `truth`'s unit. No interval can be narrower than the `spread` of its estimate."""
    return {
        "coverage": np.mean((lows <= truth) & (truth <= highs), axis=0),
        "width": np.mean(highs - lows, axis=0),
        "least_width": np.min(highs - lows, axis=0),
        "spread": np.ptp(np.percentile(estimates, [2.5, 97.5], axis=0), axis=0),
    }


def area_figures(maps, truths, n_points, rounds):
    """The strata's order is that of `sample_points`. Each round draws new pixels in them."""
    mapped, true = (np.concatenate([each.ravel() for each in side]) for side in (maps, truths))
    random, labels, sample = np.random.default_rng(0), np.unique(true), draw_points(maps, n_points, seed=0)
    in_stratum = {stratum.label: true[mapped == stratum.label] for stratum in sample.strata}
    # So that a class of which no point is drawn has its row too
    absent = [
        sample.strata[0]._replace(label=each, name=str(each), pixels=0) for each in set(labels) - in_stratum.keys()
    ]
    sample = sample._replace(strata=sample.strata + absent)
    answers = np.transpose([random.choice(in_stratum[point.label], rounds) for point in sample.points])
    tables = [area_table(sample, each.tolist()) for each in answers]
    estimates, lows, highs, errors = (
        np.array([table[name][np.isin(table["label"], labels)] for table in tables]) / true.size
        for name in ("estimate", "low", "high", "standard_error")
    )
    shares = np.array([np.mean(true == label) for label in labels])
    normal = np.mean(np.abs(estimates - shares) <= 1.96 * errors, axis=0)
    return {"share": shares, **figures(shares, estimates, lows, highs), "coverage_of_normal_interval": normal}


def areas(pairs):
    maps, truths = zip(*pairs, strict=True)
    found = {f"{n} points": area_figures(maps, truths, n, ROUNDS if n == POINTS[0] else ROUNDS // 3) for n in POINTS}
    blank = [np.zeros_like(each) for each in maps]
    return found | {"no model": area_figures(blank, truths, POINTS[0], ROUNDS // 10)}


def counts(found, true):
    results = {"images": len(true), "total": true.sum(), "model": found.sum()}
    for n in (n for n in CHECKED if n < len(true)):
        samples = np.array([sample_images(len(true), seed=seed)[:n] for seed in range(ROUNDS)])
        tables = [count_table(found, dict(zip(each, true[each], strict=True))) for each in samples]
        ends = (np.array([table[name] for table in tables]) / true.sum() for name in ("estimate", "low", "high"))
        means = true[samples].mean(axis=1) / true.mean()
        margins = (
            stats.t.ppf(0.975, n - 1) * stats.sem(true[samples], axis=1) * (1 - n / len(true)) ** 0.5 / true.mean()
        )
        results[f"{n} checked"] = figures(1, *ends)
        results[f"{n} with no model"] = figures(1, means, means - margins, means + margins)
    return results


def in_windows(numbers):
    table = segkit.measure(numbers, numbered=True, background=0)
    return count_in_windows(table, numbers.shape, WINDOW)[1]


def main():
    data, results = arguments(__doc__).parse_args().data, {"areas": {}, "counts": {}}
    warnings.simplefilter("ignore", segkit.SegkitWarning)
    objects = {name: cached(name, lambda name=name: counted(data, name)) for name in COUNTED}
    for name, pairs in objects.items():
        found, true = np.transpose([[np.count_nonzero(np.unique(each)) for each in pair] for pair in pairs])
        results["counts"][name] = counts(found, true)
    windows = [np.concatenate(list(map(in_windows, side))) for side in zip(*objects["nuclei/bowl"], strict=True)]
    results["counts"]["nuclei/bowl, in windows"] = counts(*windows)

    maps = {name: cached(name, lambda name=name: classified(data, name)) for name in CLASSES}
    maps["nuclei/bowl"] = [np.minimum(pair, 1) for pair in objects["nuclei/bowl"]]
    for name, pairs in maps.items():
        results["areas"][name] = areas(pairs)
    save("intervals", results)


if __name__ == "__main__":
    main()
