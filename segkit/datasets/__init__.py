"""Images with their ground truth, from folders or from arrays."""
