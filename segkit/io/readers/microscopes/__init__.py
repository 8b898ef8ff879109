"""Microscopes' own formats, each through a library of the `microscopes` extra."""
