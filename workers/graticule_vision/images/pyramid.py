"""Tiles at every zoom level, for images that are too large to show whole."""

from typing import IO

import numpy as np

from graticule_domain.geometry import TILE_PX
from graticule_vision.images.previews import encode_jpeg, halved
from graticule_vision.images.spool import bands


def write_pyramid(pixels: np.ndarray, target: IO[bytes]) -> list[int]:
    """Writes JPEG tiles end to end in the order of `geometry.tile_number`, and returns the offsets between them."""
    offsets = [0]
    while True:
        for band in bands(pixels, TILE_PX):
            for left in range(0, band.shape[1], TILE_PX):
                offsets.append(offsets[-1] + target.write(encode_jpeg(band[:, left : left + TILE_PX])))
        if max(pixels.shape[:2]) <= TILE_PX:
            return offsets
        pixels = halved(pixels)
