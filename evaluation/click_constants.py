"""Fit the weights that choose an object for one click or a box, with SAM and without. It prints them.

Each object is clicked at its deepest pixel, and at a random one well inside. All are from `train` splits, or simulated.
"""

import numpy as np
from click_objects import bsds_things, depths, iou, labelled, simulated_shapes
from PIL.Image import Resampling
from reference import arguments
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

import segkit
from segkit.composites import shown
from segkit.features.loading import load_sam
from segkit.features.sam import Prompt
from segkit.io.resampling import eight_bit, resampled
from segkit.io.windows import Window
from segkit.methods.clicks.borders import bounds
from segkit.methods.clicks.choosing import judged
from segkit.methods.strokes.alone import box_cues, segment_cues
from segkit.methods.strokes.cues import survey_of

PENALTY = 2e-5  # on the squared weights
LOOSENESS = 0.2  # the most that a loose box's side lies off, as a share of the object's size


def two_clicks(truth):
    depth = depths(truth)
    deepest = np.unravel_index(depth.argmax(), depth.shape)
    return np.array([deepest, np.random.default_rng(0).choice(np.argwhere(depth >= 0.4 * depth.max()))])


def mean_iou(choices, weights):
    """Each choice is its candidates' cues, and their IoUs."""
    return np.mean([ious[(cues @ weights).argmax()] for cues, ious in choices])


def weights_for(choices):
    """Those with the best expected IoU, if a candidate is drawn by the softmax of its weighted cues."""

    def loss(weights):
        total, slope = 0, 0
        for cues, ious in choices:
            chances = softmax(cues @ weights)
            total, slope = total + chances @ ious, slope + (chances * (ious - chances @ ious)) @ cues
        return PENALTY * weights @ weights - total / len(choices), 2 * PENALTY * weights - slope / len(choices)

    return minimize(loss, np.zeros(choices[0][0].shape[1]), jac=True).x.round(1)


def sam_choices(scenes):
    sam = load_sam("sam", "cpu")
    for scene in scenes:
        embedding = sam.embed(eight_bit(shown(scene.image)))
        for truth in scene.objects:
            prompts = [Prompt((click[None] + 0.5) / truth.shape, np.ones(1, bool)) for click in two_clicks(truth)]
            corners = np.reshape(bounds(truth), (2, 2)) / truth.shape
            for prompt in *prompts, Prompt(np.empty((0, 2)), np.ones(0, bool), corners):
                logits, traits = zip(*judged(sam.decode(embedding, prompt, several=True), prompt), strict=True)
                masks = (resampled(each, truth.shape, Resampling.BILINEAR) > 0 for each in logits)
                yield np.array(traits), np.array([iou(mask, truth) for mask in masks])


def fit_for_sam(data):
    sets = {
        "things": bsds_things(data),
        "simulated shapes": simulated_shapes(6),
        "plants": labelled(data / "cwfid", "train", 5, 4),
        "fluorescent nuclei": labelled(data / "nuclei/fluorescent", "train", 2, 7),
        "stained nuclei": labelled(data / "nuclei/stained", "train", 3, 5),
        "particles": labelled(data / "particles", "train", 5, 4),
        "pebbles": labelled(data / "pebbles", "train", 2, 7),
    }
    choices = {name: list(sam_choices(scenes)) for name, scenes in sets.items()}
    for_a_click = {name: own[::3] + own[1::3] for name, own in choices.items()}
    for_a_box = {name: own[2::3] for name, own in choices.items()}
    for title, by_set in ("FOR_A_CLICK", for_a_click), ("FOR_A_BOX", for_a_box):
        weights = weights_for([choice for own in by_set.values() for choice in own])
        print(title, weights)
        for name, own in by_set.items():
            by_score = mean_iou(own, np.eye(len(weights))[0])
            print(f"  {name}: {mean_iou(own, weights):.3f}, and by SAM's score {by_score:.3f}")


def fit_without_a_network(data):
    choices, regions, random = [], [], np.random.default_rng(0)
    for scene in bsds_things(data):
        tree = segkit.build_hierarchy(scene.image)
        survey = survey_of(tree.labels.copy(), tree.n_regions, tree.image)
        for truth in scene.objects:
            shared = np.bincount(tree.labels[truth], minlength=tree.n_regions + 1)[1:]
            for click in two_clicks(truth):
                cues, steps = segment_cues(tree, survey, click)
                both, areas = (np.bincount(steps, values).cumsum() for values in (shared, survey.areas))
                choices.append((np.column_stack(cues)[:-1], (both / (areas + truth.sum() - both))[:-1]))
            tight = bounds(truth)
            loose = np.rint(tight + random.uniform(0, LOOSENESS, 4) * np.tile(tight.shape, 2) * [-1, -1, 1, 1])
            for box in tight, Window(*loose.astype(int)).overlap(Window.whole(truth.shape)):
                cues, room = box_cues(tree, box)
                regions.append(np.column_stack([*cues, shared / truth.sum(), (room - shared) / truth.sum()])[room > 0])
    weights = weights_for(choices)
    print("SEGMENT_WEIGHTS", weights, f"{mean_iou(choices, weights):.3f}")
    cues, on, off = np.split(np.vstack(regions), [-2, -1], axis=1)
    model = LogisticRegression(C=30, fit_intercept=False)
    model.fit(np.vstack([cues, cues]), np.repeat([1, 0], len(cues)), np.append(on, off))
    print("BOX_WEIGHTS", model.coef_[0].round(2))


if __name__ == "__main__":
    folder = arguments(__doc__).parse_args().data
    fit_without_a_network(folder)
    fit_for_sam(folder)
