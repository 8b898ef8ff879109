"""`segkit label`: the explorer, served for a whole folder, with a classifier that learns while the user paints."""
