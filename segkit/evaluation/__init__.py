"""Scoring results against human ground truth, and correcting areas and counts by a random check."""

from segkit.datasets.download import download_bsds
from segkit.datasets.loading import load_dataset
from segkit.datasets.samples import Sample
from segkit.datasets.truths import read_ground_truth
from segkit.evaluation.answers import evaluate_points
from segkit.evaluation.areas import estimate_areas, estimate_areas_from_strata, sample_points
from segkit.evaluation.class_results import evaluate_classes
from segkit.evaluation.object_results import evaluate_objects, object_scores
from segkit.evaluation.results import evaluate
from segkit.evaluation.scores import Scores
from segkit.evaluation.totals import count_in_windows, estimate_count, sample_images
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
    "count_in_windows",
    "covering",
    "download_bsds",
    "estimate_areas",
    "estimate_areas_from_strata",
    "estimate_count",
    "evaluate",
    "evaluate_classes",
    "evaluate_objects",
    "evaluate_points",
    "gce",
    "load_dataset",
    "object_scores",
    "pri",
    "read_ground_truth",
    "region_scores",
    "sample_images",
    "sample_points",
    "undersegmentation_error",
    "vi",
]
