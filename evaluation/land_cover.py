"""Land-cover accuracy on the five-band Landsat scene, with spatially separate folds.

The labels are patches. Each belongs to the quarter of the scene that holds its centre, and each quarter is held out in
turn, so no patch is both trained and tested on. The peer is a random forest on each pixel's five bands.
"""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import rasterio
from reference import arguments, save
from scipy import ndimage
from skimage.measure import label
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import accuracy_score, jaccard_score

import segkit

SEEDS = range(3)
METHODS = {
    "bands 3,2,1": {"bands": [3, 2, 1], "metric": "luv"},
    "bands 4,3,2": {"bands": [4, 3, 2], "metric": "luv"},
    "principal components": {"bands": None, "metric": "luv"},
    "learned space": {"bands": None, "metric": "space"},
}


def quarters(truth):
    """Each labelled pixel's fold, from 0 to 3, and -1 elsewhere."""
    patches, count = label(truth, return_num=True, connectivity=2)
    centres = np.array(ndimage.center_of_mass(patches > 0, patches, range(1, count + 1)))
    is_low, is_right = (centres > np.median(centres, axis=0)).T
    return np.append(-1, 2 * is_low + is_right)[patches]


def with_segkit(scene, labels_file, bands, metric, seed):
    samples = segkit.evaluation.load_dataset(scene, ground_truth=labels_file, bands=bands)
    model = segkit.learning.train_classifier(samples, metric=metric, seed=seed)
    return segkit.classify(segkit.open_raster(scene), model).labels


def with_pixel_forest(values, training, seed):
    forest = RandomForestClassifier(100, random_state=seed).fit(values[training > 0], training[training > 0])
    return forest.predict(values.reshape(-1, values.shape[2])).reshape(training.shape)


def main():
    folder = arguments(__doc__).parse_args().data / "rasters"
    scene = folder / "landsat-5-bands.tif"
    with rasterio.open(scene) as image, rasterio.open(folder / "landsat-5-bands-classes.tif") as labels:
        values, profile = np.moveaxis(image.read(), 0, 2), labels.profile | {"dtype": "uint8", "nodata": 0}
        truth = labels.read(1, masked=True).filled(0).astype(np.uint8) * (image.dataset_mask() > 0)
    folds, is_labelled = quarters(truth), truth > 0
    warnings.simplefilter("ignore", segkit.SegkitWarning)
    results = {}
    for name in [*METHODS, "pixel forest"]:
        scores = []
        for seed in SEEDS:
            predicted = np.zeros_like(truth)
            for fold in range(4):
                training = np.where(folds == fold, 0, truth)
                with tempfile.TemporaryDirectory() as scratch:
                    labels_file = Path(scratch, "labels.tif")
                    with rasterio.open(labels_file, "w", **profile) as file:
                        file.write(training, 1)
                    if name in METHODS:
                        classes = with_segkit(scene, labels_file, **METHODS[name], seed=seed)
                    else:
                        classes = with_pixel_forest(values, training, seed)
                predicted[folds == fold] = classes[folds == fold]
            pair = truth[is_labelled], predicted[is_labelled]
            scores.append([accuracy_score(*pair), jaccard_score(*pair, average="macro")])
        accuracy, mean_iou = np.transpose(scores)
        results[name] = {"accuracy": accuracy.tolist(), "mean_iou": mean_iou.tolist()}
        print(
            f"{name:22} accuracy {accuracy.mean():.3f} {accuracy.round(3)}  mean IoU {mean_iou.mean():.3f}", flush=True
        )
    patches = int(label(truth, connectivity=2).max())
    save("land-cover", {"labelled_pixels": int(is_labelled.sum()), "patches": patches, "methods": results})


if __name__ == "__main__":
    main()
