"""EXIF orientations: a stored image becomes upright by swapping its axes, and then flipping it."""

import numpy as np

_FLIPS_X = (2, 3, 6, 7)
_FLIPS_Y = (3, 4, 7, 8)


def swaps_axes(orientation: int) -> bool:
    return orientation in (5, 6, 7, 8)


def is_turned(orientation: int) -> bool:
    return orientation in range(2, 9)


def flipped(pixels: np.ndarray, orientation: int) -> np.ndarray:
    return pixels[:: -1 if orientation in _FLIPS_Y else 1, :: -1 if orientation in _FLIPS_X else 1]


def upright_points(points: np.ndarray, orientation: int, width: int, height: int) -> np.ndarray:
    """Moves (n, 2) points on the stored image to the upright one, whose size is given."""
    x, y = points.T[::-1] if swaps_axes(orientation) else points.T
    return np.column_stack([width - x if orientation in _FLIPS_X else x, height - y if orientation in _FLIPS_Y else y])
