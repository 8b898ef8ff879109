"""The defaults of `superpixels`. The command line shows them without importing any kernel."""

N_SEGMENTS = 400
COMPACTNESS = 3.0
MAX_SIZE_RATIO = 4.0
