"""Labelling images with a trained classifier: regions are described, voted on by a forest, and their borders fitted."""

from segkit.methods.classes.api import classify
from segkit.methods.classes.classifier import Classifier, load_classifier

__all__ = ["Classifier", "classify", "load_classifier"]
