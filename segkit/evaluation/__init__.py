"""Scoring segmentations against human ground truth, as the BSDS benchmarks do."""

from segkit.datasets.download import download_bsds
from segkit.datasets.loading import load_dataset
from segkit.datasets.samples import Sample
from segkit.datasets.truths import read_ground_truth
from segkit.evaluation.class_results import evaluate_classes
from segkit.evaluation.object_results import evaluate_objects, object_scores
from segkit.evaluation.results import evaluate
from segkit.evaluation.scores import Scores
from segkit.measures.boundaries import BoundaryScore, boundary_score, contour_score
from segkit.measures.classes import ClassScores, class_scores
from segkit.measures.objects import ObjectScores
from segkit.measures.regions import achievable_iou, bde, covering, gce, pri, region_scores, vi
from segkit.measures.superpixels import (
    achievable_accuracy,
    boundary_recall,
    compactness,
    undersegmentation_error,
)
from segkit.measures.truth import GroundTruth

__all__ = [
    "BoundaryScore",
    "ClassScores",
    "GroundTruth",
    "ObjectScores",
    "Sample",
    "Scores",
    "achievable_accuracy",
    "achievable_iou",
    "bde",
    "boundary_recall",
    "boundary_score",
    "class_scores",
    "compactness",
    "contour_score",
    "covering",
    "download_bsds",
    "evaluate",
    "evaluate_classes",
    "evaluate_objects",
    "gce",
    "load_dataset",
    "object_scores",
    "pri",
    "read_ground_truth",
    "region_scores",
    "undersegmentation_error",
    "vi",
]
