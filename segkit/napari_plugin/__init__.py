"""A napari widget over segkit's public API. Only napari imports it."""
