"""Strokes to masks: marks are checked, regions that two labels touch are split, and labels spread over the graph."""

from segkit.methods.strokes.api import grow

__all__ = ["grow"]
