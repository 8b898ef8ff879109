"""Pairs of colours with known differences: read from files, or simulated."""
