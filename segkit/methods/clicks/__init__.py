"""Clicks to masks: a network outlines the object on a coarse grid, and the outline is fitted to the image."""
