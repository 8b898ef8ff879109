"""Writes a photograph, and a simulated slide in compressed tiles, for trying an installed segkit."""

import imageio.v3 as iio
import tifffile
from skimage import data

iio.imwrite("photo.jpg", data.astronaut())
description = "Aperio Image Library v12\r\n512x512|AppMag = 20"
tissue = data.immunohistochemistry()
tifffile.imwrite("slide.svs", tissue, tile=(240, 240), compression="jpeg", description=description, metadata=None)
