"""Frozen code for the files of earlier releases. Nothing new builds on it."""
