"""Counting objects with no labels: a small network says where they are, and a watershed parts them.

`view` stretches and zooms the image. `graph` runs the network, which estimates whether each pixel is in an object, that
object's size, and the pixel's *depth*: how near it is to the object's middle, from 0 to 1. `survey` repeats the two
until the size is the usual one, on a few squares if the image is large. If much of what it then sees is doubtful, it
starts again from a small copy, and keeps the less doubtful of the two. `finding` takes the depth's basins for objects.

The scripts in `metrics/counting/` train the network. Only they need torch.
"""
