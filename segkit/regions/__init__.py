"""Connected regions of pixels, and the graph of those that touch. Every method builds on these."""
