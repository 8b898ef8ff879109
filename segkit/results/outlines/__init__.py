"""From a label map to polygons: `tracing` finds the exact outlines, and `simplifying` thins them."""
