"""Image and label files, and the arrays that stand for images."""
