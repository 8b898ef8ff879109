"""The files that results are saved as, and that labels are read from."""
