"""What methods return: label maps, with their tables, pictures and polygons."""
