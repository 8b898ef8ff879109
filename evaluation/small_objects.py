"""How many small, flat objects the default cut finds in simulated scenes, and whether textures stay whole."""

import numpy as np
from object_scenes import found_objects, largest_share, object_scene, textures
from reference import arguments, save

import segkit
from segkit._support.jobs import map_jobs

MODELS = ("learned-v2", "learned-v1", "plain", "dinov2-v1")
SEEDS = range(1000, 1240)  # those under 1000 were looked at while the model was designed


def judge(seed):
    scene = object_scene(seed)
    results = {model: segkit.segment(scene.image, merge_model=model) for model in MODELS}
    found = {model: int(found_objects(result.labels, scene.objects).sum()) for model, result in results.items()}
    spare = {model: result.n_segments - 1 - found[model] for model, result in results.items()}
    return scene.settings | {"objects": int(scene.objects.max()), "found": found, "spare": spare}


def summary(rows, model):
    found, spare = (np.array([row[name][model] for row in rows]) for name in ("found", "spare"))
    objects = np.array([row["objects"] for row in rows])
    return {
        "objects": objects.sum(),
        "share_found": found.sum() / objects.sum(),
        "mean_share_by_scene": (found / objects).mean(),
        "scenes_with_95_percent": (found >= 0.95 * objects).mean(),
        "other_segments_per_object": spare.sum() / objects.sum(),
    }


def main() -> None:
    data = arguments(__doc__).parse_args().data
    rows = map_jobs("Scenes", judge, SEEDS)
    pictures = textures() | {"384-discs": segkit.read_image(data / "faults/384-discs.png")}
    results = {"scenes": len(rows)}
    for model in MODELS:
        cuts = {name: segkit.segment(picture, merge_model=model) for name, picture in pictures.items()}
        results[model] = summary(rows, model) | {
            "segments": {name: cut.n_segments for name, cut in cuts.items()},
            "largest_share": {name: largest_share(cut.labels) for name, cut in cuts.items()},
        }
    results["learned-v2, share found by setting"] = {
        f"{setting}: {value}": summary([row for row in rows if row[setting] == value], MODELS[0])["share_found"]
        for setting in object_scene(0).settings
        for value in sorted({row[setting] for row in rows})
    }
    print(*results.items(), sep="\n")
    save("small-objects", results)


if __name__ == "__main__":
    main()
