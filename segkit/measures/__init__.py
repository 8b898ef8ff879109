"""How close a label map is to its ground truth."""
