"""Labelling a raster a tile at a time, and stitching the tiles."""
