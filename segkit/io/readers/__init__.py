"""A reader for each image format. `registry.py` lists them, and `image_file.py` says what each must do."""
