"""Features: numbers on a coarse grid that say what each part of an image shows, mostly from a pretrained network."""
