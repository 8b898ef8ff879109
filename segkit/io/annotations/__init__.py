"""Writing polygons in the formats that annotation tools read."""
