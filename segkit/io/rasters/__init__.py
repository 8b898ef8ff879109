"""Images of any size and any number of bands, read by window, and their place on the map."""
