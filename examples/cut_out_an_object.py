"""Cut the hierarchy, take the segment under a point, and save it with transparency."""

import numpy as np
from PIL import Image
from skimage import data

import segkit

photo = data.coffee()
result = segkit.build_hierarchy(photo).cut(n_segments=6)
inside = result.labels == result.labels[140, 290]
Image.fromarray(np.dstack([photo, inside.astype(np.uint8) * 255])).save("cut_out.png")
print(f"One of {result.n_segments} segments, {inside.sum():,} pixels, is in cut_out.png")
