"""One module per family of formats. Each checks the header before any pixel is allocated, and gives a `Decoded`."""
