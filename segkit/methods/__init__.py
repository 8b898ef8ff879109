"""The ways of labelling an image, a folder for each."""
